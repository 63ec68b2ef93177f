"""The data sets. Only `feeds` and `boxes` load torch, so a study file is checked quickly."""

import json
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from ..cache import remembered
from ..declarations.setting import Settings, arguments
from ..errors import InputError, SettingError
from ..plugins.usercode import UserCode

if TYPE_CHECKING:
    from .parts import Data


class Dataset(NamedTuple):
    label: str
    reader: str  # MODULE:FUNCTION of this room. It is named, as `status` should not load NumPy
    recipe: str | None = None  # None: by the size of its images
    needs_folder: bool = True
    model: str = "resnet18"
    task: str = "classification"


DATASETS = {
    "digits": Dataset("digits", "public:digits", "cifar10", needs_folder=False),
    "cifar10": Dataset("CIFAR-10", "public:cifar", "cifar10", needs_folder=False),
    "cifar100": Dataset("CIFAR-100", "public:cifar", "cifar100", needs_folder=False),
    "fashion_mnist": Dataset(
        "Fashion-MNIST", "public:fashion_mnist", "cifar10", needs_folder=False
    ),
    "imagenet": Dataset("ImageNet", "folder:imagenet", "imagenet", model="resnet50"),
    "voc": Dataset("Pascal VOC", "voc:voc", "voc", model="faster_rcnn", task="detection"),
    "parquet": Dataset("Parquet data", "parquet:parquet"),
    "folder": Dataset("image folders", "folder:folder"),
}
_OWN = Dataset("", "own_data:own", needs_folder=False)


def dataset_of(settings: Settings) -> Dataset:
    return DATASETS.get(settings["dataset"], _OWN)


def open_data(settings: Settings, code: UserCode) -> "Data":
    """Find the data and list it. Nothing is downloaded or decoded yet."""
    name, where = settings["dataset"], settings.get("data_dir")
    options = None if name in DATASETS else json.dumps(arguments(settings, "dataset"))
    key = name, where, options, *settings.get("years", ())
    return remembered(code, key, lambda: _open(settings, code))


def _open(settings: Settings, code: UserCode) -> "Data":
    name, where, dataset = settings["dataset"], settings.get("data_dir"), dataset_of(settings)
    if dataset.needs_folder:
        if where is None:
            raise SettingError("dataset", f"{name} needs data_dir, the folder that holds it")
        if not Path(where).is_dir():
            raise SettingError("data_dir", f"expected a folder; {where} is none")
    read = resolve_name(f"{__name__}.{dataset.reader}")
    try:
        data: Data = read(settings, code) if dataset is _OWN else read(settings)
    except SettingError:
        raise
    except InputError as error:
        raise SettingError("dataset" if dataset is _OWN else "data_dir", str(error)) from error
    return data
