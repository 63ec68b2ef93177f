"""The settings that say what a run trains on."""

from typing import Any

from ..data import DATASETS, dataset_of
from ..data.layout import is_voc_export
from ..declarations.accepted import choice, number, path, several, whole
from ..declarations.setting import SMALL_IMAGE, Setting, Trait, limited
from ..models import model_of
from .recipes import RECIPES


def _default_image_size(run: Any) -> int:
    if size := RECIPES[run["recipe"]].get("image_size"):
        return int(size)
    return max(model_of(run).smallest_image, run.data.size if run.data.size <= SMALL_IMAGE else 32)


DATA_SETTINGS = (
    Setting(
        "dataset",
        choice(DATASETS, own=True),
        "See [data sets](training.md#data-sets)",
        "digits",
        traits=Trait.SWITCH | Trait.CALLABLE | Trait.NAMES_DATA,
    ),
    Setting(
        "data_dir",
        path("the path of a folder"),
        "Where the data is. Not for `digits`",
        default_words="the cache, for sets that download",
        traits=Trait.INERT | Trait.PATH | Trait.NAMES_DATA,
        applies=lambda run: run["dataset"] != "digits",
    ),
    Setting(
        "years",
        several(whole(2007, 2012)),
        "The VOC releases whose `trainval` lists are trained on. Not for an export",
        lambda run: [2007, 2012],
        "`[2007, 2012]`",
        Trait.NAMES_DATA,
        applies=lambda run: run["dataset"] == "voc" and not is_voc_export(run["data_dir"]),
    ),
    Setting(
        "train_size",
        whole(2),
        "Use a fixed, stratified subset of the training set. The validation part comes out of it",
        default_words="all",
        traits=Trait.SPLITS_DATA,
        check=limited("at most", lambda run: len(run.data.train), "the number of training images"),
    ),
    Setting(
        "validation_fraction",
        number(0, 1, above=True),
        "The share of the training set that search runs hold out and are scored on",
        0.1,
        traits=Trait.SPLITS_DATA | Trait.SEARCH_ONLY,
    ),
    Setting(
        "image_size",
        whole(4, 4096),
        "The side of the model's input. For `faster_rcnn`, the shorter side",
        _default_image_size,
        "*recipe*",
        check=limited("at least", lambda run: model_of(run).smallest_image, "for this model"),
    ),
    Setting(
        "max_size",
        whole(32, 8192),
        "For `faster_rcnn`, the limit on the longer side",
        lambda run: round(run["image_size"] * 1000 / 600),
        "5/3 of `image_size`",
        applies=lambda run: dataset_of(run).task == "detection",
        check=limited("at least", lambda run: run["image_size"], "the image_size"),
    ),
)
