"""A user's `module:callable`: its source, read once, and the import of exactly that source.

Runs are identified by the source that was read, so it is also what must run: on a worker that
lacks the files, and after the user has edited them in the middle of a study.
"""

import ast
import hashlib
import importlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, nullcontext
from dataclasses import dataclass
from functools import reduce
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from ..errors import InputError, SettingError
from ..lazily import nn

CALLABLE = r"\w+(\.\w+)*:\w+(\.\w+)*"
MOVE_IT = (
    "each run is a fresh process, which cannot reach a function of this script or notebook. "
    "Move it to a file such as mine.py, and name it as the text 'mine:function'"
)


def is_callable_name(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(CALLABLE, text) is not None


def unload_user_code() -> None:
    """Leave imports to Python again, so that a notebook's `reload` sees the files as they are."""
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, UserCode)]


@dataclass(frozen=True)
class _SourceFile(SourceLoader):
    path: Path
    text: bytes | None  # None for a folder without __init__.py

    def get_filename(self, fullname: str) -> str:
        return str(self.path)

    def get_data(self, path: str) -> bytes:
        return (self.text or b"") if path == str(self.path) else Path(path).read_bytes()

    @property
    def is_folder(self) -> bool:
        return self.path.name == "__init__.py"


class UserCode(MetaPathFinder):
    """The user's modules, looked up in `root` first and then on Python's path."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._sources: dict[str, _SourceFile | None] = {}
        self._digests: dict[str, str] = {}
        self.wanted: set[str] = set()  # the libraries that the study's settings call for
        importlib.invalidate_caches()

    def digest(self, spec: str) -> str:
        """Hash the callable's file and the user's files that it imports, running none of them."""
        if spec not in self._digests:
            module = spec.partition(":")[0]
            found: dict[str, _SourceFile] = {}
            self._collect(module, found)
            parts: object = sorted((name, _meaning(source)) for name, source in found.items())
            if module not in found:
                parts = self._library_version(module)
            self._digests[spec] = hashlib.sha256(repr(parts).encode()).hexdigest()
        return self._digests[spec]

    def is_used(self) -> bool:
        return bool(self._digests)

    def files(self) -> list[Path]:
        """The user's files that the hashes cover."""
        return [each.path for each in self._sources.values() if each and each.text is not None]

    def libraries(self) -> frozenset[str]:
        """The modules that the code hashed so far imports, and that are not the user's."""
        foreign = {name for name, source in self._sources.items() if not source and "." not in name}
        return frozenset(foreign - sys.stdlib_module_names)

    def load(self, spec: str) -> Callable[..., Any]:
        self.digest(spec)
        self._activate()
        module, _, name = spec.partition(":")
        try:
            with _as_a_script(module, self.root):
                target: Any = reduce(getattr, name.split("."), importlib.import_module(module))
        except (Exception, SystemExit) as error:
            raise InputError(f"cannot load {spec}: {type(error).__name__}: {error}") from error
        if not callable(target):
            raise InputError(f"{spec} is not a function or a class")
        return target  # type: ignore[no-any-return]

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        source = self._sources.get(fullname)
        if source is None:
            return None
        folders = [str(source.path.parent)] if source.is_folder else None
        return spec_from_file_location(
            fullname, source.path, loader=source, submodule_search_locations=folders
        )

    def _activate(self) -> None:
        """Take over from an earlier study's code, and forget modules made from other source."""
        unload_user_code()
        sys.meta_path.insert(0, self)
        if str(self.root) not in sys.path:
            sys.path.append(str(self.root))  # for imports that are computed at run time
        names = [name for name, source in self._sources.items() if source and name in sys.modules]
        if any(getattr(sys.modules[n], "__loader__", None) != self._sources[n] for n in names):
            for name in names:
                del sys.modules[name]

    def _collect(self, module: str, found: dict[str, _SourceFile]) -> None:
        if module in found:
            return
        if "." in module:
            self._collect(module.rpartition(".")[0], found)
        if source := self._source(module):
            found[module] = source
            for imported in _imports(module, source):
                self._collect(imported, found)

    def _source(self, module: str) -> _SourceFile | None:
        if module not in self._sources:
            self._sources[module] = self._read(module)
        return self._sources[module]

    def _read(self, module: str) -> _SourceFile | None:
        parent, _, last = module.rpartition(".")
        if parent:
            package = self._source(parent)
            folders = [str(package.path.parent)] if package and package.is_folder else []
        elif module in sys.stdlib_module_names or module in ("bandsweep", "__main__"):
            return None
        else:
            folders = [str(self.root), *sys.path]
        spec = PathFinder.find_spec(last, folders)
        if spec is None and not parent and module not in sys.modules:
            spec = find_spec(module)  # an editable install has a finder of its own
        if spec is None:
            return None
        path = Path(spec.origin or Path(*list(spec.submodule_search_locations or [])[:1]))
        folder = path.parents[path.stem == "__init__"]
        if not parent and folder != self.root and _holds_libraries(folder):
            return None
        if spec.origin is None:
            return _SourceFile(path / "__init__.py", None)
        return _SourceFile(path, path.read_bytes()) if path.suffix == ".py" else None

    def _library_version(self, module: str) -> list[str]:
        top = module.partition(".")[0]
        if top == "__main__":
            raise InputError(MOVE_IT)
        if self._source(top) or find_spec(top) is None:
            raise InputError(f"there is no module {module} in {self.root} or on Python's path")
        return [version(name) for name in packages_distributions().get(top, [])]


@contextmanager
def _as_a_script(module: str, root: Path) -> Iterator[None]:
    """A module may parse its arguments, or open a file beside it, as soon as it is imported."""
    arguments, sys.argv = sys.argv, [module]
    try:
        with chdir(root) if root.is_dir() and Path.cwd() != root.resolve() else nullcontext():
            yield
    finally:
        sys.argv = arguments


def _holds_libraries(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages") or any(folder.glob("*.dist-info"))


def _meaning(source: _SourceFile) -> bytes:
    """A checkout with other line ends holds the same code."""
    return (source.text or b"").replace(b"\r\n", b"\n")


def _imports(module: str, source: _SourceFile) -> Iterator[str]:
    try:
        tree = ast.parse(source.text or b"")
    except SyntaxError as error:
        raise InputError(f"{source.path}, line {error.lineno}: {error.msg}") from None
    package = module.split(".") if source.is_folder else module.split(".")[:-1]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else []
            base = [*start, *filter(None, [node.module])]
            yield from (".".join([*base, alias.name]) for alias in node.names)


def call(code: UserCode, key: str, spec: str, /, *args: Any, **kwargs: Any) -> Any:
    function = code.load(spec)
    signature = inspect.signature(function)
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        raise SettingError(key, f"{spec}{signature} does not fit its arguments: {error}") from None
    try:
        return function(*args, **kwargs)
    except Exception as error:
        raise SettingError(key, f"{spec} raised {describe(error, code)}") from error


def as_module(built: object, key: str, spec: str) -> Any:
    if not isinstance(built, nn.Module):
        raise SettingError(key, f"{spec} must return a torch.nn.Module, not {type(built).__name__}")
    return built


def describe(error: Exception, code: UserCode) -> str:
    """The error with the user's last line on the way to it, in place of a traceback."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [
        f for f in frames if f.filename.startswith(str(code.root)) and "-packages" not in f.filename
    ]
    where = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{where}"
