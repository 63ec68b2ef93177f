"""Methods that put a layer into the model, and the settings that they share."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, ClassVar

from ..declarations.accepted import Accepted, choice, number, several, whole
from ..declarations.setting import SMALL_IMAGE, Setting, Settings, Trait
from ..errors import SettingError
from ..lazily import nn
from ..models import model_of
from .method import Method


def _default_stages(run: Settings) -> list[int]:
    if stage := model_of(run).default_stage:
        return [stage]
    raise ValueError(f"name the submodules of {run['model']} that get the method")


def _check_stages(run: Settings, stages: list[Any]) -> list[Any]:
    count = len(model_of(run).stages)
    for stage in stages:
        if count and stage not in range(1, count + 1):
            raise ValueError(f"{run['model']} has stages 1 to {count}, not {stage!r}")
    return stages


def _check_placement(run: Settings, placement: str) -> str:
    if placement == "step":
        raise ValueError(f"step is for a method of your own; {run['method']} is a layer")
    return placement


_NUMBER = replace(whole(0), words="a stage's number or the name of a submodule of your own model")
_STAGE = Accepted(
    _NUMBER.words,
    str,
    {"pattern": r"^\w+(\.\w+)*$"},
    lambda typed: typed if isinstance(typed, str) else str(_NUMBER.check(typed)),
    lambda text: int(text) if text.isdecimal() else text,
)
P = Setting("p", number(0, 1), 0.1, Trait.FREE)
"""A built-in method's probability of dropping."""

STAGES = Setting(
    "stages",
    several(_STAGE, order=lambda stage: (isinstance(stage, str), stage)),
    _default_stages,
    check=_check_stages,
)
"""The method goes beside every convolution there, shortcuts included. Default: 4; 3 for
`faster_rcnn`; 2 for the LeNets."""

PLACEMENT = Setting(
    "placement",
    choice(["before_conv", "after_conv", "step"]),
    "before_conv",
    check=_check_placement,
)
"""`after_conv` is between the convolution and its batch normalisation. Default: `after_conv` for 1D
methods up to 64 pixels, else `before_conv`."""

PLACEMENT_1D = replace(
    PLACEMENT,
    default=lambda run: "after_conv" if run["image_size"] <= SMALL_IMAGE else "before_conv",
)


class LayerMethod(Method):
    layer_name: ClassVar[str]  # a class of `layers`, which takes the settings but the position

    def layer(self) -> nn.Module:
        """Called once for each place."""
        from .. import layers

        names = {setting.name for setting in self.settings} - {"stages", "placement"}
        built: nn.Module = getattr(layers, self.layer_name)(**{n: self.values[n] for n in names})
        return built

    def on_model(self, model: nn.Module) -> None:
        from ..layers import insert

        numbered, stages = model_of(self.values).stages, self.values["stages"]
        names = [name for stage in stages for name in numbered[stage - 1]] if numbered else stages
        try:
            insert(model, self.layer, list(map(str, names)), self.values["placement"])
        except ValueError as error:
            raise SettingError("stages", str(error)) from None
