"""Work that is done once: per machine, in the cache folder, or per reading of a study."""

import hashlib
import json
import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from glob import escape
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4
from weakref import WeakKeyDictionary

from .errors import InputError
from .plugins.usercode import UserCode

T = TypeVar("T")

_memos: WeakKeyDictionary[UserCode, dict[Hashable, Any]] = WeakKeyDictionary()


def remembered(code: UserCode, key: Hashable, make: Callable[[], T]) -> T:
    """Keep a value as long as `code`. Each reading of a study has a new one, and so sees edits."""
    memo: dict[Hashable, T] = _memos.setdefault(code, {})
    if key not in memo:
        memo[key] = make()
    return memo[key]


def cache_folder() -> Path:
    if folder := os.environ.get("BANDSWEEP_CACHE"):
        return Path(folder).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bandsweep"


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a file to write, which becomes `path` only when it is whole and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{uuid4().hex}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partial(path: Path) -> None:
    """Remove what killed writers of `path` left behind."""
    for partial in path.parent.glob(f"{escape(path.name)}.*.partial"):
        partial.unlink(missing_ok=True)


def once(name: str, write: Callable[[Path], object]) -> Path:
    """The cache's file `name`. One process writes it while any others wait."""
    path = cache_folder() / name
    try:
        if not path.exists():
            from filelock import FileLock

            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{path}.lock"):
                if not path.exists():
                    remove_partial(path)
                    with atomic(path) as partial:
                        write(partial)
    except OSError as error:
        raise InputError(f"cannot prepare {path} (BANDSWEEP_CACHE moves it): {error}") from error
    return path


def once_json(name: str, make: Callable[[], Any]) -> Any:
    return json.loads(once(name, lambda path: path.write_text(json.dumps(make()))).read_text())


class Files:
    """Named files, whose contents are hashed again only when a size or a time has changed."""

    def __init__(self, named: Sequence[tuple[str, Path]]) -> None:
        self.named = named

    def _stamp(self) -> str:
        total = hashlib.sha256()
        for name, path in self.named:
            with reading(path):
                stat = path.stat()
            # ctime too, as `cp -p` and archives set mtime back.
            facts = name, str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
            total.update(ascii(facts).encode())
        return total.hexdigest()[:32]

    @cached_property
    def stamp(self) -> str:
        return self._stamp()

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the names and the contents, whatever folder the files are in."""
        return str(once_json(f"hashes/{self.stamp}.json", self._hash))

    def _hash(self) -> str:
        total = hashlib.sha256()
        for name, path in self.named:
            with reading(path), path.open("rb") as file:
                total.update(ascii(name).encode() + hashlib.file_digest(file, "sha256").digest())
        return total.hexdigest()[:32]

    def check_unchanged(self) -> None:
        """Call before storing anything under the fingerprint."""
        if self._stamp() != self.stamp:
            raise InputError(
                f"files in or near {self.named[0][1].parent} changed while in use; run again"
            )


@contextmanager
def reading(what: object, expected: str = "a readable file") -> Iterator[None]:
    """Turn whatever a decoder raises on a broken file into one error that names it."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{what}: expected {expected} ({error})") from error
