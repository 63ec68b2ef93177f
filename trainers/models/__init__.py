"""The models, built from a run's settings."""

from collections.abc import Callable
from functools import partial

from torch import nn

from .. import layers
from ..errors import SettingError
from ..plugins import call
from ..tables import METHODS, MODELS, Settings, arguments
from ..usercode import UserCode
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
    if settings["weights"] != "none":
        load_weights(model, settings)
    if settings["method"] != "none":
        _insert_method(model, settings, code)
    return model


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
