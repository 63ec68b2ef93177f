"""The data sets. Only `feeds` and `boxes` load torch, so a study file is checked quickly."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..cache import remembered
from ..declarations.known import Settings, arguments
from ..errors import InputError, SettingError
from ..plugins.usercode import UserCode
from . import folder, own_data, parquet, public, voc
from .parts import Data


class Dataset(NamedTuple):
    open: Callable[[Settings], Data]
    recipe: str | None = None  # None: by the size of its images
    needs_folder: bool = True


DATASETS = {
    "digits": Dataset(public.digits, "cifar10", needs_folder=False),
    "cifar10": Dataset(public.cifar, "cifar10", needs_folder=False),
    "cifar100": Dataset(public.cifar, "cifar100", needs_folder=False),
    "fashion_mnist": Dataset(public.fashion_mnist, "cifar10", needs_folder=False),
    "imagenet": Dataset(folder.imagenet, "imagenet"),
    "voc": Dataset(voc.voc, "voc"),
    "parquet": Dataset(parquet.parquet),
    "folder": Dataset(folder.folder),
}


def open_data(settings: Settings, code: UserCode) -> Data:
    """Find the data and list it. Nothing is downloaded or decoded yet."""
    name, where = settings["dataset"], settings.get("data_dir")
    options = None if name in DATASETS else json.dumps(arguments(settings, "dataset"))
    key = name, where, options, *settings.get("years", ())
    return remembered(code, key, lambda: _open(settings, code))


def _open(settings: Settings, code: UserCode) -> Data:
    name, where = settings["dataset"], settings.get("data_dir")
    dataset = DATASETS.get(name)
    if dataset and dataset.needs_folder:
        if where is None:
            raise SettingError("dataset", f"{name} needs data_dir, the folder that holds it")
        if not Path(where).is_dir():
            raise SettingError("data_dir", f"expected a folder; {where} is none")
    try:
        return dataset.open(settings) if dataset else own_data.own(settings, code)
    except SettingError:
        raise
    except InputError as error:
        raise SettingError("data_dir" if dataset else "dataset", str(error)) from error
