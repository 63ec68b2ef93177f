"""What is declared of a model, and the settings that models share."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..data.pretraining import is_timm, pretraining
from ..declarations.accepted import number, path, whole
from ..declarations.setting import Setting, Settings, Trait
from ..lazily import nn

NAMED_WEIGHTS = ("none", "pretrained", "imagenet")  # any other value is a file


def fit_for_weights(run: Settings, value: Any, needed: object) -> Any:
    if run["weights"] == "imagenet" and value != needed:
        raise ValueError(
            f"the imagenet weights need {needed}, not {value}; "
            "set weights to none for a random start"
        )
    return value


def _check_weights(run: Settings, weights: str) -> str:
    if weights not in NAMED_WEIGHTS and not Path(weights).is_file():
        raise ValueError(f"expected none, pretrained, imagenet or a file; {weights} is no file")
    if weights not in ("pretrained", "imagenet"):
        return weights
    if model_of(run).pretrained:
        return "imagenet"
    if not (is_timm(run["model"]) and pretraining(run["model"]).has_weights):
        raise ValueError(f"{run['model']} has no {weights} weights; give none or a file")
    if weights == "imagenet":  # many of timm's were trained on other images
        raise ValueError(f"give pretrained, not imagenet, for the weights of {run['model']}")
    return weights


WIDTH = Setting(
    "width",
    whole(1, 1024),
    lambda run: model_of(run).width,
    check=lambda run, width: fit_for_weights(run, width, model_of(run).width),
)
"""Channels of a built-in model's first stage. The rest scale with it. Default: 64; 6 for the
LeNets."""

WEIGHTS = Setting(
    "weights",
    path("`none`, `pretrained`, `imagenet` or the path of a file", NAMED_WEIGHTS),
    "none",
    Trait.PATH,
    check=_check_weights,
)
"""See [starting weights](training.md#starting-weights). Default: `none`; `imagenet` for
`faster_rcnn`."""


def _regulariser(name: str) -> Setting:
    def check(run: Settings, rate: float) -> float:
        if rate and name not in anatomy_of(run).regularisers:
            raise ValueError(f"{run['model']} has no place for it, so it takes only 0, not {rate}")
        return rate

    return Setting(name, number(0, 1), None, Trait.REGULARISES | Trait.FREE, None, check, 0.0)


DROPOUT = _regulariser("dropout")
"""The probability of dropping each input of the last layer. Not for `faster_rcnn`. Default: 0."""

DROP_PATH = _regulariser("drop_path")
"""Stochastic depth: the probability that an image skips the last block. It falls linearly to 0 at
the first. For the ResNets and most of timm's models. Default: 0."""

DROP_RATES = DROPOUT, DROP_PATH

Located = tuple["nn.Module", str | tuple[str, ...]]


def _last_part(model: nn.Module, names: Collection[str]) -> Located:
    return model, next(reversed(dict(model.named_parameters()))).rpartition(".")[0] + "."


@dataclass(frozen=True)
class Model:
    label: str
    short_label: str
    build: Callable[[Settings, int], nn.Module] | None  # from the settings and the classes' count
    stages: Sequence[Sequence[str]] = ()  # the submodules of stages 1, 2, ...
    default_stage: int | None = None
    settings: tuple[Setting, ...] = (WIDTH, WEIGHTS, *DROP_RATES)
    blocks: Sequence[Sequence[str]] = ()  # for `after_block`, where they differ from `stages`
    without_convolutions: Collection[int] = ()  # the numbers of such stages
    regularisers: Collection[str] = ("dropout",)  # those of `DROP_RATES` that it has a place for
    width: int = 64
    task: str = "classification"
    recipe: str | None = None  # None: that of the data
    smallest_image: int = 1
    smallest_batch: int = 2  # for batch normalisation
    pretrained: str | None = None  # torchvision's name for its ImageNet weights
    # From the names in a weights file: the part that they are for, and its head's prefix.
    locate_weights: Callable[[nn.Module, Collection[str]], Located] = _last_part
    trunk: str = ""  # the submodule that takes a plain batch, if the whole does not
    shortcut: int | None = None  # the channels into its first strided 1×1 convolution, in widths
    examine: Callable[[str], Model] | None = None  # from its name, if only building it tells all


MODELS: dict[str, Model] = {}
FAMILIES: dict[str, Callable[[str], Model]] = {}  # by the start of their names
_OWN = Model("", "", None, settings=(WEIGHTS, *DROP_RATES), smallest_image=4, smallest_batch=1)


def model_of(settings: Settings) -> Model:
    """Of a user's own model we know nothing, and its callable builds it."""
    name = settings["model"]
    family = FAMILIES.get(name[: name.find("/") + 1])
    return family(name) if family else MODELS.get(name, _OWN)


def anatomy_of(settings: Settings) -> Model:
    """`model_of` with its stages and regularisers, which may take loading torch to find."""
    model = model_of(settings)
    return model.examine(settings["model"]) if model.examine else model
