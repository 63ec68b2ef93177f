"""Methods that put a layer into the model, and the settings that they share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

from ..data.pretraining import is_timm
from ..declarations.accepted import Accepted, choice, number, several, whole
from ..declarations.setting import SMALL_IMAGE, Setting, Settings, Trait
from ..errors import SettingError
from ..lazily import nn
from ..models import anatomy_of
from .method import Method


def _default_stages(run: Settings) -> list[int]:
    if stage := anatomy_of(run).default_stage:
        return [stage]
    raise ValueError(f"name the submodules of {run['model']} that get the method")


def _check_stages(run: Settings, stages: list[Any]) -> list[Any]:
    model, placement = anatomy_of(run), run["placement"]
    count = len(model.stages)
    for stage in stages:
        is_a_name = isinstance(stage, str) and is_timm(run["model"])
        if count and stage not in range(1, count + 1) and not is_a_name:
            raise ValueError(f"{run['model']} has stages 1 to {count}, not {stage!r}")
        where = f"stage {stage} of {run['model']}"
        if placement != "after_block" and stage in model.without_convolutions:
            raise ValueError(f"{where} has no convolution, so it needs `placement: after_block`")
        if not _submodules(run, stage, placement):
            raise ValueError(f"{where} has no blocks, so it needs before_conv or after_conv")
    return stages


def _default_placement(run: Settings, beside: str = "before_conv") -> str:
    return "after_block" if anatomy_of(run).without_convolutions else beside


def _check_placement(run: Settings, placement: str) -> str:
    if placement == "step":
        raise ValueError(f"step is for a method of your own; {run['method']} is a layer")
    return placement


def _submodules(settings: Settings, stage: int | str, placement: str) -> Sequence[str]:
    model = anatomy_of(settings)
    numbered = model.blocks if placement == "after_block" and model.blocks else model.stages
    return numbered[stage - 1] if numbered and isinstance(stage, int) else [str(stage)]


_NUMBER = replace(
    whole(0), words="a stage's number or the name of a submodule of timm's or your own model"
)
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
"""The method goes beside every convolution there, shortcuts included, or after every block.
Default: 4; 3 for `faster_rcnn`; 2 for the LeNets; [by the model](training.md#timms-models) for
timm's."""

PLACEMENT = Setting(
    "placement",
    choice(["before_conv", "after_conv", "after_block", "step"]),
    _default_placement,
    check=_check_placement,
)
"""`after_conv` is between the convolution and its batch normalisation. Default: `after_block` if a
numbered stage of the model has no convolution; `after_conv` for 1D methods up to 64 pixels; else
`before_conv`."""

PLACEMENT_1D = replace(
    PLACEMENT,
    default=lambda run: _default_placement(
        run, "after_conv" if run["image_size"] <= SMALL_IMAGE else "before_conv"
    ),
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

        stages, placement = self.values["stages"], self.values["placement"]
        names = [name for stage in stages for name in _submodules(self.values, stage, placement)]
        try:
            insert(model, self.layer, names, placement)
        except ValueError as error:
            raise SettingError("stages", str(error)) from None
