"""Putting a run's model together: built, given its weights, and handed to the methods."""

from collections.abc import Sequence

import torch
from torch import nn

from ..data.pretraining import is_timm
from ..declarations.setting import Settings, arguments
from ..errors import SettingError
from ..layers.slots import attach
from ..methods import Method, methods_of, named_in
from ..models import model_of
from ..models.timm_models import heads_of
from ..plugins.usercode import UserCode, as_module, call, describe
from .weights import load_weights


def build_model(
    settings: Settings, classes: int, code: UserCode, methods: Sequence[Method] | None = None
) -> nn.Module:
    """The methods come last, so that they cannot move the starting weights."""
    if build := model_of(settings).build:
        model = build(settings, classes)
    else:
        built = call(code, "model", settings["model"], classes, **arguments(settings, "model"))
        model = as_module(built, "model", settings["model"])
    if any(map(nn.parameter.is_lazy, model.parameters())):
        model.eval()  # the batch that gives them their shapes must leave no statistics
        try_batch(model, settings, code, ["model"])
    if settings["weights"] != "none":
        load_weights(model, settings)
    for head in heads(model, settings, classes) if settings.get("dropout") else ():
        attach(head, "dropout", nn.Dropout(settings["dropout"]))
    for method in methods_of(settings, code) if methods is None else methods:
        method.on_model(model)
    for module in model.modules() if settings["channels_last"] else ():
        if isinstance(module, nn.Conv2d):
            module.weight.data = module.weight.data.to(memory_format=torch.channels_last)
    model.train()  # a user's may come in evaluation mode, where a method would be timed as free
    return model


def heads(model: nn.Module, settings: Settings, classes: int) -> list[nn.Module]:
    """The layers that `dropout` goes before."""
    if is_timm(settings["model"]):
        return heads_of(model)
    fitting = [m for m in model.modules() if isinstance(m, nn.Linear) and m.out_features == classes]
    if not fitting:
        raise SettingError(
            "dropout",
            f"{settings['model']} has no torch.nn.Linear with {classes} outputs to put it before",
        )
    return [fitting[-1]]


def try_batch(model: nn.Module, settings: Settings, code: UserCode, own: list[str]) -> object:
    """The output for two images. A failure is laid to the last of the settings `own`."""
    size = settings["image_size"]
    images = torch.randn(2, 3, size, size)
    if settings["channels_last"]:
        images = images.contiguous(memory_format=torch.channels_last)
    try:
        return model.get_submodule(model_of(settings).trunk)(images)
    except Exception as error:
        names = " with ".join(name for key in reversed(own) for name in named_in(settings[key]))
        problem = f"{names} fails on a batch of 2×3×{size}×{size}: {describe(error, code)}"
        raise SettingError(own[-1], problem) from error
