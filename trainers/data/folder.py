"""Images in one folder per class."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL.Image import Image

from ..cache import Files, reading
from ..errors import InputError
from ..tables import Settings
from .images import read_image
from .source import Part, Source, hold_out

TRAIN_NAMES = ("train", "training")
TEST_NAMES = ("test", "testing", "val", "valid", "validation")  # the first one found serves

# Some that Pillow cannot read are listed too: an error is better than a silently smaller class.
_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".jp2", ".tga", ".avif", ".heic", ".heif", ".jxl"),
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


class ClassFolders(Part):
    def __init__(self, folder: Path) -> None:
        self.name = str(folder)
        self._named: list[tuple[str, Path]] = []
        for label, path in _subfolders(folder).items():
            found = [f for f in walk(path, f"{label}/") if f[0].lower().endswith(_SUFFIXES)]
            if not found:
                raise InputError(f"{path}: expected the images of a class, but it holds none")
            self._named += found
        if not self._named:
            raise InputError(f"{folder}: expected one folder of images per class, but it has none")
        self.files = Files(self._named)

    def __len__(self) -> int:
        return len(self._named)

    def image(self, index: int) -> Image:
        return read_image(self._named[index][1])

    def read_labels(self) -> Sequence[str]:
        return [name.partition("/")[0] for name, _ in self._named]


def folder(settings: Settings) -> Source:
    root = Path(settings["data_dir"])
    found = {name.lower(): path for name, path in _subfolders(root).items()}
    train = next((found[name] for name in TRAIN_NAMES if name in found), None)
    test = next((found[name] for name in TEST_NAMES if name in found), None)
    if train and test:
        return Source(ClassFolders(train), lambda: ClassFolders(test))
    if test and _subfolders(test):  # with images straight inside, it is a class named "valid"
        raise InputError(f"{root}: expected a train folder beside {test.name}")
    # Classes are searched at any depth, so training_set and test_set would pass for two of them.
    nested = [path.name for path in found.values() if _subfolders(path)]
    trains, tests = (
        [name for name in nested if re.search(f"(?<![a-z])({start})", name.lower())]
        for start in ("train", "test|val|eval")
    )
    if trains and tests:
        raise InputError(
            f"{root}: expected splits named train and test, not {trains[0]} and {tests[0]}"
        )
    if not (train and _subfolders(train)):
        return hold_out(ClassFolders(root))
    for other in found.values():
        if other != train and any(name.lower().endswith(_SUFFIXES) for name, _ in walk(other)):
            raise InputError(
                f"{root}: cannot tell whether {train.name} is the training split or a class like "
                f"{other.name}; rename the class, or point data_dir at the split"
            )
    return hold_out(ClassFolders(train))


def imagenet(settings: Settings) -> Source:
    root = Path(settings["data_dir"])
    if not {"train", "val"} <= set(_subfolders(root)):
        raise InputError(f"{root}: expected train and val, each with one folder per class")
    return Source(ClassFolders(root / "train"), lambda: ClassFolders(root / "val"))
