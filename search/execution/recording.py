"""What a run used: the files in the log of what it opened, and the versions of its libraries."""

import ast
import os
import platform
import re
import shutil
import socket
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import distributions
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any, NamedTuple

from ...studies.records import inputs
from ...studies.records.inputs import ABSENT, READ_BACK, READ_FIRST, Inputs, Project, members
from ...trainers.cache import cache_folder
from ...trainers.declarations.setting import Trait
from ...trainers.kinds import Trainer
from ...trainers.plugins.usercode import UserCode
from .hook.sitecustomize import APPEND, KINDS, LIBRARIES, LIST, MISS, READ, UPDATE, WRITE
from .job import TrainingJob

_START = "s"
_PACKAGE = Path(__file__).parents[2]
_SYSTEM = ("/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/run", "/sbin", "/sys", "/System")
_SYSTEM_TOO = ("/usr/bin", "/usr/include", "/usr/lib", "/usr/local/lib", "/usr/share", "/var/cache")
_CLOCK_LAG = 0.02  # files are stamped by a coarser clock
_project = cache(Project)  # a worker's runs share one, as it remembers the files' hashes
_OURS = ("bandsweep", "torch", "torchvision", "numpy", "pillow", "optuna", "ray")


class Found(NamedTuple):
    inputs: bytes | None  # a packed `Inputs`
    written: dict[str, tuple[str, str]]  # each file's mark and use
    libraries: dict[str, str]  # their versions


class Recording:
    """Begins an attempt at a run. An earlier one is resumed only if its inputs are unchanged."""

    def __init__(self, job: TrainingJob, log: Path, code: UserCode) -> None:
        self._job, self._log = job, log
        self._project = _project(code.root, job.options.ignore)
        self._cached: tuple[int, Found] | None = None
        self._log.parent.mkdir(parents=True, exist_ok=True)
        if not self._log.exists() or not _Reading(job, log, self._project).stands():
            shutil.rmtree(job.order.out, ignore_errors=True)
            for file in job.left_by_attempts() if self._log.exists() else ():
                file.unlink(missing_ok=True)
            self._log.write_bytes(os.fsencode(f"{time.time()} {_START} {self._project.root}\0"))

    def read(self) -> Found:
        size = self._log.stat().st_size
        if self._cached is None or self._cached[0] != size or size < 100_000:
            self._cached = size, _Reading(self._job, self._log, self._project).found()
            self._project.save()
        return self._cached[1]


class _Reading:
    def __init__(self, job: TrainingJob, log: Path, project: Project) -> None:
        self._job, self._project = job, project
        self._opened: dict[str, dict[str, float]] = {kind: {} for kind in _START + KINDS}
        for entry in os.fsdecode(log.read_bytes()).split("\0")[:-1]:
            stamp, kind, path = entry.split(" ", 2)
            if path.endswith(".pyc") and kind == READ:
                with suppress(ValueError):
                    path = source_from_cache(path)
            if "/." in path or "//" in path or path.endswith("/"):
                path = os.path.normpath(path)
            self._opened[kind].setdefault(path, float(stamp))
        self._started = min(self._opened[_START].values(), default=0)
        self._excluded = self._exclusions()
        self._read = {path: at for path, at in self._opened[READ].items() if self._counts(path)}
        self._written = set(filter(self._counts, self._opened[WRITE] | self._opened[APPEND]))
        for path, when in self._opened[UPDATE].items():  # as np.memmap opens even to read
            if self._counts(path) and _changed_at(path) > when - _CLOCK_LAG:
                self._written.add(path)
            elif self._counts(path):
                self._read[path] = when

    def stands(self) -> bool:
        """Whether all that it has read, or may have read from C, is as it was."""
        last_epoch = max(self._started, _changed_at(str(self._job.order.journal)))
        named = filter(self._may_be_input, self._named())
        read = {path: last_epoch for each in named for path in _all(each)}
        read |= {path: self._started for each in self._given() for path in _all(each)} | self._read
        is_changed = (_changed_at(path) > read[path] for path in read.keys() - self._written)
        return self._project.root in self._opened[_START] and not any(is_changed)

    def found(self) -> Found:
        project, files, patterns, outputs = self._project, {}, [], set(self._written)
        for path in (*self._given(), *filter(self._is_input, self._named())):
            if os.path.isdir(path):
                patterns.append(f"{path}/**")
            self._read = dict.fromkeys(_all(path), self._started) | self._read
        for path, when in self._read.items():
            if path not in self._written:
                files[path], changed_at = project.look(path)
                if changed_at > when:
                    files[path] = inputs.UNKNOWN
                elif changed_at > self._started:  # written from C, or by another run
                    outputs.add(path)
        for path in filter(self._counts, self._opened[MISS]):
            if _kind(path)[1] and path not in self._written and not os.path.lexists(path):
                files[path] = ABSENT
        for pattern in self._listings():
            patterns.append(pattern)
            files.update({path: inputs.LISTED for path in members(pattern) if path not in files})
        names = {project.name(path): state for path, state in files.items()}
        record = Inputs(project.root, socket.gethostname(), names, [*map(project.name, patterns)])
        marks = {project.name(path): (project.mark(path), self._use(path)) for path in outputs}
        return Found(
            record.pack() if names or patterns else None,
            {name: (mark, use) for name, (mark, use) in marks.items() if mark != ABSENT or use},
            self._libraries(),
        )

    def _use(self, path: str) -> str:
        """Whether it also read a file that it wrote whole, and so may have read another run's."""
        read, written = (self._opened[kind].get(path) for kind in (READ, WRITE))
        return "" if not (read and written) else READ_FIRST if read < written else READ_BACK

    def _counts(self, path: str) -> bool:
        return not (self._excluded.match(path) or self._project.ignores(path))

    def _exclusions(self) -> re.Pattern[str]:
        """Libraries, the system, caches and our own files. The study's folder may lie in these."""
        folders = [*_SYSTEM, *_SYSTEM_TOO, os.environ.get("XDG_CACHE_HOME"), cache_folder()]
        folders += [self._job.files, *filter(_is_python_s, self._opened[LIBRARIES])]
        folders += [_PACKAGE / name for name in ("search", "studies", "trainers", "__init__.py")]
        # These are in the run's id, wherever they lie.
        folders += self._job.trainer.having(Trait.PATH, self._job.run.settings).values()
        starts = [f"{re.escape(str(folder))}(/|$)" for folder in folders if folder]
        starts += [re.escape(f"{Path.home()}/."), r".*/python3\d+\.zip$"]
        return re.compile("|".join(s for s in starts if not re.match(s, self._project.root)))

    def _given(self) -> list[str]:
        """`inputs`, and a command's program and script: they count whatever the run does."""
        options, words = self._job.options, self._job.trainer.words
        start = [word for word in words[:2] if "{" not in word]
        scripts = [path for path in map(self._absolute, start) if os.path.isfile(path)]
        if words and not self._opened[LIBRARIES]:  # its Python, if any, went unheard
            scripts += (path for path in _all(self._project.root) if path.endswith(".py"))
        return [*map(self._absolute, options.inputs), *filter(self._counts, scripts)]

    def _named(self) -> list[str]:
        trainer, given = self._job.trainer, self._job.run.settings
        # A data set's arguments are judged by the images that they give.
        in_the_id = {*trainer.declared, *trainer.having(Trait.NAMES_DATA, given)}
        settings = {key: value for key, value in given.items() if key not in in_the_id}
        literals = [word.rpartition("=")[2] for word in trainer.words]
        named = [self._absolute(text) for text in _texts([settings, literals]) if text.strip()]
        for path in named:  # it grows by the files that shell scripts name
            if path.endswith(".sh") and os.path.isfile(path):
                text = Path(path).read_text(errors="replace")
                found = map(self._absolute, dict.fromkeys(re.findall(r"[\w./~-]+", text)))
                named += [each for each in found if each not in named and os.path.isfile(each)]
        return named

    def _may_be_input(self, path: str) -> bool:
        """A setting may as well name the place for the run's output, or the whole project."""
        if not os.path.exists(path) or self._holds_the_project(path) or not self._counts(path):
            return False
        return not any(f"{written}/".startswith(f"{path}/") for written in self._written)

    def _is_input(self, path: str) -> bool:
        """What changed during the run is taken for output that was written from C."""
        return self._may_be_input(path) and all(
            _changed_at(each) < self._started for each in {path, *_all(path)}
        )

    def _holds_the_project(self, folder: str) -> bool:
        return f"{self._project.root}/".startswith(folder.rstrip("/") + "/")

    def _listings(self) -> Iterator[str]:
        """In a folder that it listed, more of the kind that it read there would have been read."""
        kinds: dict[str, set[str]] = {}
        for folder, suffix in {_kind(path) for path in self._read.keys() - self._written}:
            kinds.setdefault(folder, set()).add(suffix)
        above = {str(parent) for folder in kinds for parent in Path(folder).parents}
        written = set(map(_kind, self._written))
        above -= {str(parent) for folder, _ in written for parent in Path(folder).parents}
        for folder in self._opened[LIST]:
            suffixes = kinds.get(folder, set()) - {".py", ""}
            yield from (f"{folder}/*{s}" for s in sorted(suffixes) if (folder, s) not in written)
            if folder in above and not self._holds_the_project(folder):
                yield f"{folder}/*/"

    def _libraries(self) -> dict[str, str]:
        """Those that the user's files import."""
        sources = (path for path in self._read if path.endswith(".py"))
        modules = {name for path in sources for name in _imported(path, _changed_at(path))}
        if self._job.trainer.words and modules & {"timm", "lightning", "pytorch_lightning"}:
            modules.add("torch")
        return _of_modules(modules - sys.stdlib_module_names, tuple(self._opened[LIBRARIES]))

    def _absolute(self, text: str) -> str:
        return os.path.abspath(os.path.join(self._project.root, os.path.expanduser(text)))


def _changed_at(path: str) -> float:
    try:
        return os.stat(path).st_ctime
    except (OSError, ValueError):
        return 0


def _all(path: str) -> list[str]:
    return list(members(f"{path}/**")) if os.path.isdir(path) else [path]


def _kind(path: str) -> tuple[str, str]:
    folder, _, name = path.rpartition("/")
    return folder, name[name.rfind(".") :] if "." in name else ""


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str) and "\0" not in value:
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


@cache
def _is_python_s(folder: str) -> bool:
    """Whether an entry of a Python's path holds the standard library or installed ones."""
    return Path(folder, "os.py").exists() or any(Path(folder).glob("*.dist-info"))


@cache
def _imported(path: str, changed_at: float) -> frozenset[str]:
    names: list[str] = []
    with suppress(OSError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(Path(path).read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.append(node.module)
    return frozenset(name.partition(".")[0] for name in names)


def versions(trainer: Trainer, code: UserCode, wanted: Iterable[str]) -> dict[str, str]:
    """Of our libraries, of those `wanted`, and of those that the user's code imports.

    A command may have a Python of its own, so only its record tells the libraries that it used.
    """
    path = tuple(sys.path)
    if trainer.words:
        return dict(_of_distributions(("bandsweep",), path))
    found = {"python": platform.python_version()} | _of_distributions(
        (*_OURS, *sorted(wanted)), path
    )
    return found | _of_modules(code.libraries() - {*_OURS, "PIL"}, path)


def _of_modules(modules: Iterable[str], path: tuple[str, ...]) -> dict[str, str]:
    return dict(pair for module in sorted(modules) for pair in _installed(path).get(module, []))


@cache
def _of_distributions(names: tuple[str, ...], path: tuple[str, ...]) -> dict[str, str]:
    firsts = {name: next(iter(distributions(name=name, path=list(path))), None) for name in names}
    return {name: found.version for name, found in firsts.items() if found}


@cache
def _installed(path: tuple[str, ...]) -> dict[str, list[tuple[str, str]]]:
    """Each top-level module's distributions. The standard library's map is of this Python alone."""
    found: dict[str, list[tuple[str, str]]] = {}
    for each in reversed(list(distributions(path=list(path)))):  # the first on the path counts
        listed = each.read_text("top_level.txt") or each.read_text("RECORD") or ""
        modules = {line.split("/")[0].split(".")[0].strip() for line in listed.splitlines()}
        metadata = each.metadata
        for module in modules:
            found.setdefault(module, []).append((metadata["Name"], metadata["Version"]))
    return found
