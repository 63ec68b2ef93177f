"""The settings that say how a run is trained."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..cache import remembered
from ..data import dataset_of
from ..data.normalisation import is_named_as_kept, of_tag, recorded
from ..data.pretraining import is_timm
from ..declarations.accepted import FLAG, Accepted, choice, number, several, whole
from ..declarations.setting import SMALL_IMAGE, Setting, Settings, Trait, declared_in, limited
from ..errors import SettingError
from ..models import model_of
from ..models.model import NAMED_WEIGHTS
from .recipes import RECIPES


def _from_recipe(name: str, accepts: Accepted, **more: Any) -> Setting:
    return Setting(name, accepts, lambda run: RECIPES[run["recipe"]][name], **more)


def _when(key: str, value: str) -> Callable[[Settings], bool]:
    return lambda run: bool(run[key] == value)


def _classifies(run: Settings) -> bool:
    return dataset_of(run).task == "classification"


def _default_recipe(run: Any) -> str:
    if is_timm(run["model"]):
        return "timm" if run["weights"] == "none" else "finetune"
    if name := model_of(run).recipe or dataset_of(run).recipe:
        return name
    return (
        "cifar10" if (run.given.get("image_size") or run.data.size) <= SMALL_IMAGE else "imagenet"
    )


def _check_recipe(run: Settings, name: str) -> str:
    accepted = [other for other in RECIPES if (other != "voc") == _classifies(run)]
    if name not in accepted:
        raise ValueError(f"{run['model']} takes {', '.join(accepted)}, not {name}")
    return name


def _default_lr(run: Settings) -> Any:
    """SGD's rate would wreck Adam, and the reverse."""
    is_sgd = run["optimizer"] == "sgd"
    if is_sgd == (RECIPES[run["recipe"]]["optimizer"] == "sgd"):
        return RECIPES[run["recipe"]]["lr"]
    return RECIPES["cifar10" if is_sgd else "lenet"]["lr"]


def _default_milestones(run: Settings) -> list[int]:
    recipe, epochs = RECIPES[run["recipe"]], run["epochs"]
    scaled = [int(epoch * epochs / recipe["epochs"] + 0.5) for epoch in recipe["milestones"]]
    return [epoch for epoch in scaled if 0 < epoch < epochs]


def _check_milestones(run: Settings, milestones: list[int]) -> list[int]:
    if milestones and milestones[-1] >= run["epochs"]:
        raise ValueError(f"expected epochs below {run['epochs']}, not {milestones}")
    return milestones


def _default_crop(run: Any) -> Any:
    return RECIPES[run["recipe"]]["crop"] or ("pad" if run.data.size <= SMALL_IMAGE else "resized")


def _default_padding(run: Settings) -> int:
    """A timm model mostly sees small images enlarged, and the padding grows with them."""
    eighth: int = round(run["image_size"] / 8)
    return eighth if is_timm(run["model"]) else min(4, eighth)


def _has_kept_weights(run: Any) -> bool:
    return _records_statistics(run) or is_named_as_kept(run["weights"])


def _records_statistics(run: Any) -> bool:
    name, is_file = run["weights"], run["weights"] not in NAMED_WEIGHTS
    return is_file and remembered(run.code, name, lambda: bool(recorded(Path(name))))


def _default_normalize(run: Settings) -> str:
    if _records_statistics(run):
        return "weights"
    if _has_kept_weights(run):
        raise SettingError(
            "weights",
            f"{run['weights']} does not record its normalisation, so set normalize to that of the "
            f"run {Path(run['weights']).stem}: data, imagenet or none",
        )
    if of_tag(run):
        return "weights"
    return "imagenet" if run["recipe"] == "imagenet" or run["weights"] != "none" else "data"


def _check_normalize(run: Settings, name: str) -> str:
    if name == "weights" and not (_records_statistics(run) or of_tag(run)):
        raise ValueError(
            "only a file from keep_weights and timm's weights record their normalisation, "
            f"and weights is {run['weights']}; give data, imagenet or none"
        )
    if name == "data" and not _classifies(run):
        raise ValueError(f"{run['model']} takes imagenet, weights or none, not data")
    return name


_PRECISIONS = {"fp32": "float32", "bf16": "bfloat16", "fp16": "float16"}
RECIPE = Setting(
    "recipe", choice(RECIPES), _default_recipe, Trait.SWITCH | Trait.INERT, check=_check_recipe
)
"""Gives other settings their defaults. Default: follows the model and the data."""

EPOCHS = _from_recipe("epochs", whole(1))
"""Default: *recipe*."""

BATCH_SIZE = _from_recipe(
    "batch_size",
    whole(1),
    check=limited("at least", lambda run: model_of(run).smallest_batch, "for batch normalisation"),
)
"""At least 2, but for `faster_rcnn` and your own model. Default: *recipe*."""

OPTIMIZER = _from_recipe("optimizer", choice(["sgd", "adam", "adamw"]), traits=Trait.SWITCH)
"""Default: *recipe*."""

LR = Setting("lr", number(0, above=True), _default_lr, Trait.FREE)
"""The starting learning rate. Default: *recipe*; with another optimiser than the recipe's, 0.1 for
SGD and 0.001 for the Adams."""

MOMENTUM = _from_recipe(
    "momentum", number(0, 1), traits=Trait.FREE, applies=_when("optimizer", "sgd")
)
"""For SGD. Default: *recipe*."""

WEIGHT_DECAY = _from_recipe("weight_decay", number(0), traits=Trait.FREE)
"""Applies to every parameter. Default: *recipe*."""

SCHEDULE = _from_recipe("schedule", choice(["step", "cosine", "constant"]), traits=Trait.SWITCH)
"""`cosine` falls to 0 over the run, step by step. Default: *recipe*."""

MILESTONES = Setting(
    "milestones",
    several(whole(1), least=0, once=False),
    _default_milestones,
    Trait.FREE,
    applies=_when("schedule", "step"),
    check=_check_milestones,
)
"""For `step`: the rate drops after each of these epochs. Given ones are not scaled. Default:
*recipe*, scaled to `epochs`."""

LR_DROP = _from_recipe(
    "lr_drop", number(0, 1, above=True), traits=Trait.FREE, applies=_when("schedule", "step")
)
"""For `step`: the factor of each drop. Default: *recipe*."""

WARMUP_STEPS = _from_recipe("warmup_steps", whole(0))
"""The rate rises linearly over this many first steps. Default: *recipe*."""

CROP = Setting(
    "crop", choice(["pad", "resized", "none"]), _default_crop, Trait.SWITCH, applies=_classifies
)
"""A random crop of the padded image, ImageNet's random resized crop, or neither. Not for
`faster_rcnn`. Default: *recipe*."""

CROP_PADDING = Setting(
    "crop_padding", whole(0, 1024), _default_padding, applies=_when("crop", "pad")
)
"""For `pad`: black pixels on each side. Default: an eighth of `image_size`; at most 4, but
for a timm model."""

FLIP = Setting(
    "flip", FLAG, lambda run: RECIPES[run["recipe"]]["flip"] and run["dataset"] != "digits"
)
"""Mirror half of the training images. Default: true; false for `digits`."""

NORMALIZE = Setting(
    "normalize",
    choice(["data", "imagenet", "weights", "none"]),
    _default_normalize,
    applies=lambda run: _classifies(run) or _has_kept_weights(run),
    check=_check_normalize,
)
"""The channel means and deviations: of a fixed sample of the images trained on, ImageNet's, those
that timm's or kept weights were trained with, or none, which leaves 0 to 1. `faster_rcnn` has it
only with kept weights, and without `data`; else it uses ImageNet's. Default: `weights` where theirs
are known; `imagenet` with that recipe or with other `weights`; else `data`."""

PRECISION = Setting("precision", choice(["auto", *_PRECISIONS.values()], _PRECISIONS), "auto")
"""See [precision and speed](training.md#precision-and-speed)."""

CHANNELS_LAST = Setting("channels_last", FLAG, lambda run: bool(model_of(run).build))
"""The faster memory layout. It breaks models that call `view` on a feature map. Default: true;
false for your own model."""

COMPILE = Setting("compile", FLAG, False, applies=_classifies)
"""Use `torch.compile`. Not for `faster_rcnn`."""

LOADER_WORKERS = Setting(
    "loader_workers", whole(1, 256), 4, Trait.INERT, applies=lambda run: run.data.streams(run)
)
"""Threads that decode images, where they are streamed."""

CHECKPOINT_SECONDS = Setting("checkpoint_seconds", number(0), 60.0, Trait.INERT)
"""The least time between checkpoints."""

TRAINING_SETTINGS = declared_in(globals())
