"""What the built-in models, methods and recipes are, as far as checking a study needs to know."""

from collections.abc import Mapping
from typing import Any, NamedTuple

Settings = Mapping[str, Any]

SMALL_IMAGE = 64  # pixels; up to here, images get the CIFAR recipe, stem and placement
NARROW = 16  # channels; with fewer, a strided 1×1 convolution needs the guard in `narrow`


class Model(NamedTuple):
    stages: tuple[tuple[str, ...], ...]  # the submodules of stages 1, 2, ...
    default_stage: int
    width: int
    pretrained: str | None = None  # torchvision's name for its ImageNet weights
    smallest_image: int = 1
    recipe: str | None = None
    shortcut: int | None = None  # the channels into its first strided 1×1 convolution, in widths


_RESNET = tuple((f"layer{n}",) for n in range(1, 5))
_BACKBONE = tuple((f"backbone.body.{name}",) for (name,) in _RESNET)
_VGG_CONVOLUTIONS = (0, 3), (7, 10), (14, 17, 20), (24, 27, 30), (34, 37, 40)
_VGG = tuple(tuple(f"features.{n}" for n in block) for block in _VGG_CONVOLUTIONS)
_LENET = Model((("block1",), ("block2",)), 2, 6, smallest_image=16, recipe="lenet")

MODELS = {
    "resnet18": Model(_RESNET, 4, 64, "ResNet18_Weights.IMAGENET1K_V1", shortcut=1),
    "resnet34": Model(_RESNET, 4, 64, "ResNet34_Weights.IMAGENET1K_V1", shortcut=1),
    "resnet50": Model(_RESNET, 4, 64, "ResNet50_Weights.IMAGENET1K_V1", shortcut=4),
    "vgg16": Model(_VGG, 4, 64, "VGG16_BN_Weights.IMAGENET1K_V1", smallest_image=32),
    "lenet": _LENET,
    "wavelenet": _LENET,
    "faster_rcnn": Model(
        _BACKBONE, 3, 64, "ResNet50_Weights.IMAGENET1K_V1", smallest_image=32, shortcut=4
    ),
}


class Method(NamedTuple):
    layer: str  # its class in `layers`
    dims: int
    defaults: Settings  # its arguments; None where the default depends on other settings


METHODS = {
    "swd1d": Method(
        "WaveletDropout1d", 1, {"p": 0.1, "bands": None, "wavelet": "db3", "levels": 3}
    ),
    "swd2d": Method(
        "WaveletDropout2d", 2, {"p": 0.1, "bands": None, "wavelet": "db3", "levels": 1}
    ),
    "sfd1d": Method("FourierDropout1d", 1, {"p": 0.1, "eta": 0.1}),
    "sfd2d": Method("FourierDropout2d", 2, {"p": 0.1, "eta": 0.1}),
    "dropout2d": Method("Dropout2d", 2, {"p": 0.1}),
    "dropblock": Method("DropBlock2d", 2, {"p": 0.1, "block_size": None}),
}

_CIFAR10: Settings = {
    "epochs": 182,
    "batch_size": 128,
    "optimizer": "sgd",
    "lr": 0.1,
    "momentum": 0.9,
    "weight_decay": 1e-4,
    "schedule": "step",
    "milestones": (90, 136),
    "lr_drop": 0.1,
    "warmup_steps": 0,
    "crop": "pad",
    "flip": True,
}

RECIPES: dict[str, Settings] = {
    "cifar10": _CIFAR10,
    "cifar100": {
        **_CIFAR10,
        "epochs": 200,
        "weight_decay": 5e-4,
        "milestones": (60, 120, 160),
        "lr_drop": 0.2,
    },
    "imagenet": {
        **_CIFAR10,
        "epochs": 450,
        "milestones": (75, 150, 225, 300, 375),
        "crop": "resized",
        "image_size": 224,
    },
    "voc": {
        **_CIFAR10,
        "epochs": 12,
        "batch_size": 2,
        "lr": 0.00125,
        "milestones": (9,),
        "image_size": 600,
    },
    "lenet": {
        **_CIFAR10,
        "epochs": 200,
        "optimizer": "adam",
        "lr": 1e-3,
        "weight_decay": 1e-5,
        "schedule": "constant",
        "milestones": (100, 150),  # only used if `schedule` is set to step
        "image_size": 32,
    },
}


def arguments(settings: Settings, owner: str) -> dict[str, Any]:
    """The arguments of a user's callable: `model.depth` is `depth` of the model's."""
    prefix = f"{owner}."
    return {key[len(prefix) :]: value for key, value in settings.items() if key.startswith(prefix)}


def detects(settings: Settings) -> bool:
    return bool(settings["model"] == "faster_rcnn")


def meets_narrow_fault(settings: Settings) -> bool:
    """Whether a run on one thread may reach the fault that `narrow` avoids."""
    precision = settings.get("precision")
    is_large = precision == "bfloat16" and settings["image_size"] > SMALL_IMAGE
    if precision != "float32" and not is_large:
        return False
    if settings["model"] not in MODELS or settings["method"] not in (*METHODS, "none"):
        return True  # only running the code would tell its convolutions and their layouts
    shortcut = MODELS[settings["model"]].shortcut
    is_last = settings["channels_last"] or settings.get("compile")  # the compiler turns to it
    return bool(is_last and shortcut and shortcut * settings["width"] < NARROW)
