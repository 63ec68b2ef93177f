"""The files that a run used, and whether they still are what they were."""

import fnmatch
import hashlib
import json
import os
import re
import socket
import stat
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

from ...trainers.cache import atomic, cache_folder, digest

# In place of a file's hash: it was missing; only its name was seen; it changed after it was read.
ABSENT, LISTED, UNKNOWN = "absent", "listed", "unknown"
# Whether a run read a file before it wrote it, or afterwards.
READ_FIRST, READ_BACK = "read first", "read back"

_SMALL_BYTES = 2**20
_relpath = lru_cache(maxsize=2**16)(os.path.relpath)  # slow, and many files share a folder
_NEVER = re.compile(
    r"/(\.git|__pycache__|\.ipynb_checkpoints|\.DS_Store|torchinductor_[^/]*"
    r"|site-packages|dist-packages|[^/]*\.(dist|egg)-info)(/|$)"
)


@dataclass(frozen=True)
class Inputs:
    """Names start at `root`, the study's folder as it then was."""

    root: str
    host: str
    files: dict[str, str]
    patterns: list[str]  # FOLDER/*.SUFFIX, FOLDER/*/ or FOLDER/**: `files` has all their members

    def pack(self) -> bytes:
        return zlib.compress(json.dumps(vars(self), sort_keys=True).encode(), 1)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return cls(**json.loads(zlib.decompress(packed)))


def members(pattern: str) -> Iterator[str]:
    folder, _, kind = pattern.rpartition("/*")
    with suppress(OSError), os.scandir(folder) as found:
        for entry in found:
            if entry.name.startswith(".") or _NEVER.search(f"/{entry.name}"):
                continue
            if not entry.is_dir():
                if kind == "*" or entry.name.endswith(kind):
                    yield entry.path
            elif kind == "/":
                yield entry.path
            elif kind == "*" and not Path(folder).resolve().is_relative_to(Path(entry).resolve()):
                yield from members(f"{entry.path}/**")


class Project:
    """A study's folder as it now is. A file is hashed again only if its size or a time changed."""

    def __init__(self, root: Path, ignore: Sequence[str]) -> None:
        self.root = str(root.resolve())
        patterns = [os.path.normpath(Path(self.root) / Path(each).expanduser()) for each in ignore]
        self._ignored = re.compile(
            "|".join(fnmatch.translate(each + end) for each in patterns for end in ("", "/*"))
            or "$^"
        )
        self._file = cache_folder() / "hashes" / f"project-{digest([self.root])}.json"
        self._has_news = False

    def ignores(self, path: str) -> bool:
        start = len(self.root) if path.startswith(self.root) else 0
        return bool(_NEVER.search(path, start) or self._ignored.match(path))

    def name(self, path: str) -> str:
        if path.startswith(f"{self.root}/"):
            return path[len(self.root) + 1 :]
        folder, _, last = path.rstrip("/").rpartition("/")
        name = f"{_relpath(folder or '/', self.root)}/{last}"
        return f"{name}/" if path.endswith("/") else name

    def look(self, path: str) -> tuple[str, float]:
        """The hash of its contents, and when it last changed."""
        try:
            facts = os.stat(path)
            if not stat.S_ISREG(facts.st_mode):
                return LISTED, 0
            stamp = f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns} "
            if not (known := self._hashes.get(path, "")).startswith(stamp):
                known = self._hashes[path] = stamp + _hash(path, facts.st_size)
                self._has_news = True
        except OSError:
            return ABSENT, 0
        return known[len(stamp) :], facts.st_ctime

    def mark(self, path: str) -> str:
        """Tells one state of an output from another, without reading a large checkpoint."""
        try:
            facts = os.stat(path)
            if stat.S_ISREG(facts.st_mode) and facts.st_size <= _SMALL_BYTES:
                return _hash(path, facts.st_size)
        except OSError:
            return ABSENT
        return f"{facts.st_size} {facts.st_mtime_ns}"

    def changes(self, inputs: Inputs) -> Iterator[tuple[str, str]]:
        """Each name whose file differs from the record, with its present path."""
        is_local = inputs.host == socket.gethostname()
        for name, was in inputs.files.items():
            for path in self._places(name, inputs.root):
                now = LISTED if was == LISTED and os.path.lexists(path) else self.look(path)[0]
                is_out_of_sight = now == ABSENT and not is_local and name.startswith("..")
                if now != was and not is_out_of_sight and not self.ignores(path):
                    yield name, path
        for pattern in inputs.patterns:
            folder, star, kind = f"./{pattern}".rpartition("/*")
            for place in self._places(os.path.normpath(folder), inputs.root):
                for path in members(os.path.normpath(place) + star + kind):
                    name = os.path.normpath(folder + path[len(os.path.normpath(place)) :])
                    if name not in inputs.files and not self.ignores(path):
                        yield name, path

    def save(self) -> None:
        if self._has_news:
            self._has_news = False
            with suppress(OSError), atomic(self._file) as partial:  # it only saves time
                partial.write_text(json.dumps(self._hashes))

    def _places(self, name: str, old_root: str) -> list[str]:
        """A file outside a folder that has moved may have come along, or stayed."""
        if not name.startswith("../"):
            return [f"{self.root}/{name}"]
        places = list({os.path.normpath(f"{root}/{name}") for root in (self.root, old_root)})
        return [path for path in places if os.path.lexists(path)] or places[:1]

    @cached_property
    def _hashes(self) -> dict[str, str]:
        try:
            return dict(json.loads(self._file.read_text()))
        except (OSError, ValueError):
            return {}


def _hash(path: str, size: int) -> str:
    with open(path, "rb", buffering=0) as file:
        is_small = size <= _SMALL_BYTES
        total = hashlib.sha256(file.read()) if is_small else hashlib.file_digest(file, "sha256")
    return total.hexdigest()[:20]
