"""The models, built from a run's settings."""

from collections.abc import Callable
from functools import partial

import torch
from torch import nn

from .. import layers
from ..declarations.known import METHODS, MODELS, Settings, arguments, detects
from ..errors import SettingError
from ..plugins.calling import call, describe
from ..plugins.usercode import UserCode
from .detector import faster_rcnn
from .lenet import lenet
from .resnet import resnet
from .vgg import vgg16
from .weights import load_weights

BUILDERS: dict[str, Callable[[Settings, int], nn.Module]] = {
    "resnet18": resnet,
    "resnet34": resnet,
    "resnet50": resnet,
    "vgg16": vgg16,
    "lenet": lenet,
    "wavelenet": lenet,
    "faster_rcnn": faster_rcnn,
}


def build_model(settings: Settings, classes: int, code: UserCode) -> nn.Module:
    """The model with its weights, and the method put in last so that it cannot move them."""
    build = BUILDERS.get(settings["model"])
    model = build(settings, classes) if build else _own(settings, "model", code, classes)
    if any(map(nn.parameter.is_lazy, model.parameters())):
        model.eval()  # the batch that gives them their shapes must leave no statistics
        try_batch(model, settings, code, ["model"])
    if settings["weights"] != "none":
        load_weights(model, settings)
    if settings["method"] != "none":
        _insert_method(model, settings, code)
    for module in model.modules() if settings["channels_last"] else ():
        if isinstance(module, nn.Conv2d):
            module.weight.data = module.weight.data.to(memory_format=torch.channels_last)
    model.train()  # a user's may come in evaluation mode, where a method would be timed as free
    return model


def try_batch(model: nn.Module, settings: Settings, code: UserCode, own: list[str]) -> object:
    """The output for two images. A failure is laid to the settings `own`, the user's callables."""
    size = settings["image_size"]
    images = torch.randn(2, 3, size, size)
    if settings["channels_last"]:
        images = images.contiguous(memory_format=torch.channels_last)
    try:
        return (model.get_submodule("backbone") if detects(settings) else model)(images)
    except Exception as error:
        names = " with ".join(settings[key] for key in reversed(own))
        problem = f"{names} fails on a batch of 2×3×{size}×{size}: {describe(error, code)}"
        raise SettingError(own[-1], problem) from error


def _own(settings: Settings, key: str, code: UserCode, *args: int) -> nn.Module:
    built = call(code, key, settings[key], *args, **arguments(settings, key))
    if not isinstance(built, nn.Module):
        kind = type(built).__name__
        raise SettingError(key, f"{settings[key]} must return a torch.nn.Module, not {kind}")
    return built


def _insert_method(model: nn.Module, settings: Settings, code: UserCode) -> None:
    if method := METHODS.get(settings["method"]):
        options = {key: settings[key] for key in method.defaults}
        factory = partial(getattr(layers, method.layer), **options)
    else:
        factory = partial(_own, settings, "method", code)
    if known := MODELS.get(settings["model"]):
        names = [name for stage in settings["stages"] for name in known.stages[stage - 1]]
    else:
        names = [str(stage) for stage in settings["stages"]]
    try:
        layers.insert(model, factory, names, settings["placement"])
    except ValueError as error:
        raise SettingError("stages", str(error)) from None
