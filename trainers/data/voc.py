"""Pascal VOC, and exports in its format: photographs with boxes."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from PIL.Image import Image

from ..cache import Files, once_json, reading
from ..declarations.setting import Settings
from ..errors import InputError, SettingError
from .folder import SUFFIXES
from .images import read_image, read_sizes
from .layout import is_voc_export
from .parts import Data, Part, some

CLASSES = (
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow"),
    *("diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa"),
    *("train", "tvmonitor"),
)

_SLACK = 2  # pixels by which a box may leave its image: tools count from 0 or 1, and round


class Objects(NamedTuple):
    boxes: np.ndarray  # N × (xmin, ymin, xmax, ymax); pixels count from 1, both ends included
    labels: np.ndarray  # from 1, as 0 is the background
    difficult: np.ndarray


class Annotation(NamedTuple):
    boxes: np.ndarray
    names: list[str]
    difficult: np.ndarray
    size: tuple[float, float]  # the width and height that the annotator saw; 0 if not given


def read_annotation(path: Path) -> Annotation:
    boxes, names, difficult = [], [], []
    with reading(path, "a VOC annotation"):
        root = ElementTree.parse(path).getroot()
        # Direct children only: a person's parts have a name and a box too.
        for element in root.findall("object"):
            name = element.findtext("name", "").strip().lower()
            if not name:
                raise ValueError("an object has no name")
            corners = ("xmin", "ymin", "xmax", "ymax")
            box = [float(element.findtext(f"bndbox/{corner}", "nan")) for corner in corners]
            if not (np.isfinite(box).all() and box[0] <= box[2] and box[1] <= box[3]):
                raise ValueError(f"the corners of a {name} are {box}")
            boxes.append(box)
            names.append(name)
            difficult.append(int(element.findtext("difficult") or 0))
        size = float(root.findtext("size/width") or 0), float(root.findtext("size/height") or 0)
    corners_array = np.array(boxes, np.float32).reshape(-1, 4)
    return Annotation(corners_array, names, np.array(difficult, bool), size)


def _check_fit(annotation: Annotation, path: Path, photograph: Path) -> bool:
    """Check that the boxes fit the photograph, and return whether they are on it when upright.

    Some tools ignore the EXIF rotation, and annotate the image as it is stored.
    """
    upright, stored = read_sizes(photograph)
    width, height = annotation.size if all(annotation.size) else upright
    expected = f"{path}: expected an annotation that fits {photograph.name}"
    expected += f", which is {upright[0]}×{upright[1]}"
    if (width, height) not in (upright, stored):
        raise InputError(f"{expected}, but it is for an image of {width:g}×{height:g}")
    for name, box in zip(annotation.names, annotation.boxes.tolist(), strict=True):
        outside = max(-box[0], -box[1], box[2] - width, box[3] - height) > _SLACK
        if outside or (max(box) <= 1 and any(corner % 1 for corner in box)):
            corners = ", ".join(f"{corner:g}" for corner in box)
            fault = "outside it" if outside else "in fractions, not pixels"
            raise InputError(f"{expected}, but the corners of a {name} are {fault}: {corners}")
    return (width, height) == upright


def _photograph(folder: Path, name: str) -> Path:
    paths = (folder / f"{name}{case}" for suffix in SUFFIXES for case in (suffix, suffix.upper()))
    return next(filter(Path.exists, paths), folder / f"{name}.jpg")


class Photographs(Part):
    files: Files
    fewest = 1

    def __init__(self, listings: list[Path], train: "Photographs | None" = None) -> None:
        self.name, self.train = str(listings[0]), train
        self.pairs: list[tuple[Path, Path]] = []
        for path in listings:
            with reading(path, "a list of image names"):
                names = list(filter(None, map(str.strip, path.read_text("utf-8-sig").splitlines())))
            if not names:
                raise InputError(f"{path}: expected a list of image names, but it is empty")
            images, annotations = path.parents[2] / "JPEGImages", path.parents[2] / "Annotations"
            self.pairs += [(_photograph(images, n), annotations / f"{n}.xml") for n in names]
        self.files = Files([("", path) for pair in self.pairs for path in pair])
        self.count = len(self.pairs)

    @cached_property
    def class_names(self) -> Sequence[str]:
        """VOC's twenty, or those of the training annotations if they name any other."""

        def find() -> list[str]:
            names = {name for _, path in self.pairs for name in read_annotation(path).names}
            self.files.check_unchanged()
            return sorted(names)

        if self.train:
            return self.train.class_names
        names: list[str] = once_json(f"classes/{self.fingerprint}.json", find)
        return CLASSES if set(names) <= set(CLASSES) else names

    def _objects(self, index: int) -> tuple[Objects, bool]:
        photograph, path = self.pairs[index]
        annotation = read_annotation(path)
        if unknown := set(annotation.names) - set(self.class_names):
            raise InputError(
                f"{path}: expected the training set's classes ({some(self.class_names)}), "
                f"not {min(unknown)!r}"
            )
        labels = np.array([self.class_names.index(name) + 1 for name in annotation.names], np.int64)
        upright = _check_fit(annotation, path, photograph)
        return Objects(annotation.boxes, labels, annotation.difficult), upright

    def example(self, index: int) -> tuple[Image, Objects]:
        objects, upright = self._objects(index)
        return read_image(self.pairs[index][0], upright=upright), objects

    def image(self, index: int) -> Image:
        return self.example(index)[0]

    def where(self, index: int) -> str:
        return str(self.pairs[index][0])

    def read_labels(self) -> Sequence[int]:
        return [0] * len(self)  # a photograph has no one class, so subsets are not stratified

    def check(self) -> None:
        if not sum(np.sum(~self._objects(index)[0].difficult) for index in range(len(self))):
            raise InputError(f"{self.name}: expected images with an object that is not difficult")


def voc(settings: Settings) -> Data:
    root = Path(settings["data_dir"])
    export = is_voc_export(root)

    def year(number: int, use: str) -> Path:
        name = f"VOC{number}"
        places = [root / name, root / "VOCdevkit" / name]
        if export or root.name == name:
            places.append(root)
        for place in places:
            if place.is_dir():
                return place / "ImageSets" / "Main"
        raise SettingError("data_dir", f"{root}: expected {name} or VOCdevkit/{name}, {use}")

    def listing(folder: Path, *names: str) -> Path:
        paths = [folder / f"{name}.txt" for name in names]
        return next(filter(Path.exists, paths), paths[0])

    years = [year(number, "as `years` lists it") for number in settings.get("years", [2007])]
    train_names = ["trainval", "train"] if export else ["trainval"]
    lists = [listing(folder, *train_names) for folder in years]
    train = Photographs(lists)

    def open_test() -> Photographs:
        names = ["test", "val"] if lists[0].stem == "train" else ["test"]
        path = listing(year(2007, "whose test list is the test set"), *names)
        test = Photographs([path], train)
        if both := set(train.pairs) & set(test.pairs):
            raise InputError(
                f"{min(both)[0]}: expected it in {lists[0].name} or {path.name}, not both"
            )
        return test

    return Data(train, open_test)
