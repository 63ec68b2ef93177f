"""The settings that say what a run trains on."""

from typing import Any

from ..data import DATASETS, dataset_of
from ..data.layout import is_voc_export
from ..data.pretraining import is_timm, pretraining
from ..declarations.accepted import choice, number, path, several, whole
from ..declarations.setting import SMALL_IMAGE, Setting, Trait, declared_in, limited
from ..models import model_of
from .recipes import RECIPES


def _default_image_size(run: Any) -> int:
    if size := RECIPES[run["recipe"]].get("image_size"):
        return int(size)
    if is_timm(run["model"]):
        return pretraining(run["model"]).image_size
    return max(model_of(run).smallest_image, run.data.size if run.data.size <= SMALL_IMAGE else 32)


DATASET = Setting(
    "dataset",
    choice(DATASETS, own=True),
    "digits",
    Trait.SWITCH | Trait.CALLABLE | Trait.NAMES_DATA,
)
"""See [data sets](training.md#data-sets)."""

DATA_DIR = Setting(
    "data_dir",
    path("the path of a folder"),
    traits=Trait.INERT | Trait.PATH | Trait.NAMES_DATA,
    applies=lambda run: run["dataset"] != "digits",
)
"""Where the data is. Not for `digits`. Default: the cache, for sets that download."""

YEARS = Setting(
    "years",
    several(whole(2007, 2012)),
    lambda run: [2007, 2012],
    Trait.NAMES_DATA,
    applies=lambda run: run["dataset"] == "voc" and not is_voc_export(run["data_dir"]),
)
"""The VOC releases whose `trainval` lists are trained on. Not for an export. Default: `[2007,
2012]`."""

TRAIN_SIZE = Setting(
    "train_size",
    whole(2),
    traits=Trait.SPLITS_DATA,
    check=limited("at most", lambda run: len(run.data.train), "the number of training images"),
)
"""Use a fixed, stratified subset of the training set. The validation part comes out of it. Default:
all."""

VALIDATION_FRACTION = Setting(
    "validation_fraction", number(0, 1, above=True), 0.1, Trait.SPLITS_DATA | Trait.SEARCH_ONLY
)
"""The share of the training set that search runs hold out and are scored on."""

IMAGE_SIZE = Setting(
    "image_size",
    whole(4, 4096),
    _default_image_size,
    check=limited("at least", lambda run: model_of(run).smallest_image, "for this model"),
)
"""The side of the model's input. For `faster_rcnn`, the shorter side. Default: *recipe*; a timm
model's own."""

MAX_SIZE = Setting(
    "max_size",
    whole(32, 8192),
    lambda run: round(run["image_size"] * 1000 / 600),
    applies=lambda run: dataset_of(run).task == "detection",
    check=limited("at least", lambda run: run["image_size"], "the image_size"),
)
"""For `faster_rcnn`, the limit on the longer side. Default: 5/3 of `image_size`."""

DATA_SETTINGS = declared_in(globals())
