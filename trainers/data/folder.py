"""Images in one folder per class."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from ..cache import Files, reading
from ..declarations.setting import Settings
from ..errors import InputError
from .images import Original, read_original
from .labels import Unlabelled, first_labelled
from .layout import TEST_NAMES, TRAIN_NAMES, loose_split_pair, names_no_class, split_pair
from .parts import Data, hold_out
from .user_images import Stored

_LAYOUT = "Lay it out as CLASS/IMAGE, or as train/CLASS/IMAGE and test/CLASS/IMAGE"

# Some that Pillow cannot read are listed too: an error is better than a silently smaller class.
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".jp2", ".tga", ".avif", ".heic", ".heif", ".jxl"),
    *(".apng", ".dib", ".j2k", ".jpf", ".jpx", ".mpo", ".pcx", ".pfm", ".qoi"),
)


def entries(folder: Path) -> list[tuple[str, os.DirEntry[str]]]:
    """What a folder holds, less hidden things, named and ordered alike on every system."""
    with reading(folder, "a readable folder"), os.scandir(folder) as found:
        litter = (".", "__MACOSX", "__pycache__", "@eaDir")
        shown = [entry for entry in found if not entry.name.startswith(litter)]
    named = [(unicodedata.normalize("NFC", entry.name), entry) for entry in shown]
    return sorted(named, key=lambda pair: pair[0])


def walk(folder: Path, prefix: str = "") -> Iterator[tuple[str, Path]]:
    """The files under a folder, with their names from there."""
    for name, entry in entries(folder):
        if not entry.is_dir():
            yield prefix + name, folder / entry.name
        elif not (entry.is_symlink() and folder.resolve().is_relative_to(Path(entry).resolve())):
            yield from walk(folder / entry.name, f"{prefix}{name}/")


def _subfolders(folder: Path) -> dict[str, Path]:
    return {name: folder / entry.name for name, entry in entries(folder) if entry.is_dir()}


def _refuse_splits(folder: Path, pair: tuple[str, str] | None) -> None:
    if pair:
        raise InputError(
            f"{folder}: {pair[0]} and {pair[1]} look like splits in a wrong layout. {_LAYOUT}"
        )


class ClassFolders(Stored):
    def __init__(self, folder: Path, train: Stored | None = None) -> None:
        self.name, self.train = str(folder), train
        self._named: list[tuple[str, Path]] = []
        classes = _subfolders(folder)
        _refuse_splits(folder, split_pair(classes))
        if not classes or any(map(names_no_class, classes)):
            has = ", ".join(list(classes)[:5]) or "none"
            raise Unlabelled(
                f"{folder}: expected one folder of images per class, but it has {has}. {_LAYOUT}"
            )
        for label, path in classes.items():
            found = [f for f in walk(path, f"{label}/") if f[0].lower().endswith(SUFFIXES)]
            if not found:
                raise InputError(f"{path}: expected the images of a class, but it holds none")
            self._named += found
        self.files, self.count = Files(self._named), len(self._named)

    def original(self, index: int) -> Original:
        return read_original(self._named[index][1])

    def where(self, index: int) -> str:
        return str(self._named[index][1])

    def read_labels(self) -> Sequence[str]:
        return [name.partition("/")[0] for name, _ in self._named]


def _splits(train: Path, tests: list[Path], advice: str = "") -> Data:
    part = ClassFolders(train)
    splits = [partial(ClassFolders, test, part) for test in tests]
    return Data(part, partial(first_labelled, part, splits, advice))


def folder(settings: Settings) -> Data:
    root = Path(settings["data_dir"])
    found = {name.lower(): path for name, path in _subfolders(root).items()}
    train = next((found[name] for name in TRAIN_NAMES if name in found), None)
    tests = [found[name] for name in TEST_NAMES if name in found]
    if train and tests:
        return _splits(train, tests, f". To hold out a fifth instead, set data_dir to {train}")
    if tests and _subfolders(tests[0]):  # with images straight inside, it is a class named "valid"
        raise InputError(f"{root}: expected a train folder beside {tests[0].name}")
    # Classes are searched at any depth, so training_set and test_set would pass for two of them.
    inner = {path: _subfolders(path) for path in found.values()}
    if pair := loose_split_pair([path.name for path, held in inner.items() if held]):
        raise InputError(f"{root}: expected splits named train and test, not {' and '.join(pair)}")
    for path, held in inner.items():  # pooling them would score on other images than were meant
        _refuse_splits(path, split_pair(held))
    if not (train and _subfolders(train)):
        return hold_out(ClassFolders(root))
    for other in found.values():
        if other != train and any(name.lower().endswith(SUFFIXES) for name, _ in walk(other)):
            raise InputError(
                f"{root}: cannot tell whether {train.name} is the training split or a class like "
                f"{other.name}; rename the class, or point data_dir at the split"
            )
    return hold_out(ClassFolders(train))


def imagenet(settings: Settings) -> Data:
    root = Path(settings["data_dir"])
    if not {"train", "val"} <= set(_subfolders(root)):
        raise InputError(f"{root}: expected train and val, each with one folder per class")
    return _splits(root / "train", [root / "val"])
