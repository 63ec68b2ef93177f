"""Pascal VOC: photographs with boxes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from PIL.Image import Image

from ..cache import Files, reading
from ..errors import InputError, SettingError
from ..tables import Settings
from .images import read_image
from .source import Part, Source

CLASSES = (
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow"),
    *("diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa"),
    *("train", "tvmonitor"),
)


class Objects(NamedTuple):
    boxes: np.ndarray  # N × (xmin, ymin, xmax, ymax); pixels count from 1, both ends included
    labels: np.ndarray  # from 1, as 0 is the background
    difficult: np.ndarray


def read_annotation(path: Path) -> tuple[Objects, tuple[float, float]]:
    """The objects, and the width and height that the annotator saw."""
    boxes, labels, difficult = [], [], []
    with reading(path, "a VOC annotation"):
        root = ElementTree.parse(path).getroot()
        # Direct children only: a person's parts have a name and a box too.
        for element in root.findall("object"):
            name = element.findtext("name", "").strip().lower()
            if name not in CLASSES:
                raise ValueError(f"{name!r} is none of {', '.join(CLASSES)}")
            corners = ("xmin", "ymin", "xmax", "ymax")
            box = [float(element.findtext(f"bndbox/{corner}", "nan")) for corner in corners]
            if not (np.isfinite(box).all() and box[0] <= box[2] and box[1] <= box[3]):
                raise ValueError(f"the corners of a {name} are {box}")
            boxes.append(box)
            labels.append(CLASSES.index(name) + 1)
            difficult.append(int(element.findtext("difficult") or 0))
        size = float(root.findtext("size/width") or 0), float(root.findtext("size/height") or 0)
    corners_array = np.array(boxes, np.float32).reshape(-1, 4)
    return Objects(corners_array, np.array(labels, np.int64), np.array(difficult, bool)), size


class Photographs(Part):
    def __init__(self, years: list[Path], listing: str) -> None:
        self.name = str(years[0])
        self.pairs: list[tuple[Path, Path]] = []
        for year in years:
            path = year / "ImageSets" / "Main" / f"{listing}.txt"
            with reading(path, "a list of image names"):
                names = path.read_text("utf-8-sig").split()
            if not names:
                raise InputError(f"{path}: expected a list of image names, but it is empty")
            images, annotations = year / "JPEGImages", year / "Annotations"
            self.pairs += [(images / f"{n}.jpg", annotations / f"{n}.xml") for n in names]
        self.files = Files([("", path) for pair in self.pairs for path in pair])

    def __len__(self) -> int:
        return len(self.pairs)

    def example(self, index: int) -> tuple[Image, Objects]:
        photograph, annotation = self.pairs[index]
        objects, size = read_annotation(annotation)
        image = read_image(photograph)
        if image.size != size:  # some annotation tools ignore the EXIF rotation
            image = read_image(photograph, upright=size != image.size[::-1])
        return image, objects

    def image(self, index: int) -> Image:
        return self.example(index)[0]

    def read_labels(self) -> Sequence[int]:
        return [0] * len(self)  # a photograph has no one class, so subsets are not stratified


def voc(settings: Settings) -> Source:
    root = Path(settings["data_dir"])

    def year(number: int, use: str) -> Path:
        name = f"VOC{number}"
        places = [root / name, root / "VOCdevkit" / name] + [root] * (root.name == name)
        for place in places:
            if place.is_dir():
                return place
        raise SettingError("data_dir", f"{root}: expected {name} or VOCdevkit/{name}, {use}")

    years = [year(number, "as `years` lists it") for number in settings["years"]]
    train = Photographs(years, "trainval")

    def open_test() -> Photographs:
        test = Photographs([year(2007, "whose test list is the test set")], "test")
        if both := set(train.pairs) & set(test.pairs):
            raise InputError(f"{min(both)[0]}: expected it in trainval.txt or test.txt, not both")
        return test

    return Source(train, open_test)
