"""What is declared of a model, and the settings that models share."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..declarations.accepted import path, whole
from ..declarations.setting import Setting, Settings, Trait
from ..lazily import nn

NAMED_WEIGHTS = ("none", "imagenet")  # any other value is a file


def fit_for_weights(run: Settings, value: Any, needed: object) -> Any:
    if run["weights"] == "imagenet" and value != needed:
        raise ValueError(
            f"the imagenet weights need {needed}, not {value}; "
            "set weights to none for a random start"
        )
    return value


def _check_weights(run: Settings, weights: str) -> str:
    if weights == "imagenet" and not model_of(run).pretrained:
        raise ValueError(f"{run['model']} has no imagenet weights; give none or a file")
    if weights not in NAMED_WEIGHTS and not Path(weights).is_file():
        raise ValueError(f"expected none, imagenet or a file; {weights} is no file")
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
    path("`none`, `imagenet` or the path of a file", NAMED_WEIGHTS),
    "none",
    Trait.PATH,
    check=_check_weights,
)
"""See [starting weights](training.md#starting-weights). Default: `none`; `imagenet` for
`faster_rcnn`."""


def _last_part(model: nn.Module, names: Collection[str]) -> tuple[nn.Module, str]:
    return model, next(reversed(dict(model.named_parameters()))).rpartition(".")[0] + "."


@dataclass(frozen=True)
class Model:
    label: str
    short_label: str
    build: Callable[[Settings, int], nn.Module] | None  # from the settings and the classes' count
    stages: tuple[tuple[str, ...], ...] = ()  # the submodules of stages 1, 2, ...
    default_stage: int | None = None
    settings: tuple[Setting, ...] = (WIDTH, WEIGHTS)
    width: int = 64
    task: str = "classification"
    recipe: str | None = None  # None: that of the data
    smallest_image: int = 1
    smallest_batch: int = 2  # for batch normalisation
    pretrained: str | None = None  # torchvision's name for its ImageNet weights
    # From the names in a weights file: the part that they are for, and its head's prefix.
    locate_weights: Callable[[nn.Module, Collection[str]], tuple[nn.Module, str]] = _last_part
    trunk: str = ""  # the submodule that takes a plain batch, if the whole does not
    shortcut: int | None = None  # the channels into its first strided 1×1 convolution, in widths


MODELS: dict[str, Model] = {}
_OWN = Model("", "", None, settings=(WEIGHTS,), smallest_image=4, smallest_batch=1)


def model_of(settings: Settings) -> Model:
    """Of a user's own model we know nothing, and its callable builds it."""
    return MODELS.get(settings["model"], _OWN)
