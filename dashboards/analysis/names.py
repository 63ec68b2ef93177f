"""How settings, models, data sets and metrics are written for a reader."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ...studies.records.space import label
from ...studies.records.stored import RowRecord, RunRecord

DATASETS = {
    "cifar10": "CIFAR-10",
    "cifar100": "CIFAR-100",
    "fashion_mnist": "Fashion-MNIST",
    "imagenet": "ImageNet",
    "voc": "Pascal VOC",
    "parquet": "Parquet data",
    "folder": "image folders",
}
MODELS = {  # short, long
    "resnet18": ("R18", "ResNet-18"),
    "resnet34": ("R34", "ResNet-34"),
    "resnet50": ("R50", "ResNet-50"),
    "vgg16": ("V16", "VGG-16"),
    "faster_rcnn": ("FRCNN", "Faster R-CNN"),
    "lenet": ("LeNet", "LeNet"),
    "wavelenet": ("WaveLeNet", "WaveLeNet"),
}
_METRICS = {"accuracy": "accuracy (%)", "map": "mAP (%)"}
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def dataset(settings: Mapping[str, Any]) -> str:
    """Of our trainer's settings. Only a release of VOC has years."""
    name = str(settings.get("dataset", ""))
    is_export = name == "voc" and "years" not in settings
    return "VOC-format data" if is_export else DATASETS.get(name, name)


def metric(row: RowRecord) -> str:
    """Only our own trainer is known to score in percent."""
    return row.metric if row.trainer else _METRICS[row.metric]


def plain(value: Any, row: RowRecord) -> Any:
    """A setting as one cell: numbers, flags and words stay; the rest is written as typed.

    Our trainer stores `stages: 3` as [3]. To a user's trainer, [3] and 3 are different things.
    """
    if isinstance(value, list) and len(value) == 1 and not row.trainer:
        value = value[0]
    return value if isinstance(value, (str, int, float)) else _typed(value)


def _typed(value: Any) -> str:
    return f"[{', '.join(map(_typed, value))}]" if isinstance(value, list) else label(value)


def text(value: Any, row: RowRecord) -> str:
    return label(plain(value, row))


def symbol(key: str) -> str:
    return "η" if key == "eta" else key


def assignments(values: Mapping[str, Any], row: RowRecord) -> list[str]:
    return [f"{symbol(key)} = {text(value, row)}" for key, value in values.items()]


def listing(words: Iterable[str]) -> str:
    """The distinct words, as "a, b and c"."""
    *rest, last = list(dict.fromkeys(words)) or [""]
    return f"{', '.join(rest)} and {last}" if rest else last


def slug(text: str) -> str:
    """Safe as a file name and as a LaTeX label."""
    return re.sub(r"[^a-z0-9]+", "_", text.lower())[:80].strip("_")


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def versions(run: RunRecord) -> str:
    return ", ".join(map(" ".join, run.provenance.get("versions", {}).items()))


def printable(text: str) -> str:
    """Control characters, which could move a terminal's cursor, are spelt out."""
    if text.isprintable():
        return text
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)
