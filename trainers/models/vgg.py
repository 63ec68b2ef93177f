"""VGG-16 with batch normalisation, and a head that suits small images."""

from __future__ import annotations

from collections import OrderedDict

from ..declarations.setting import Settings
from ..lazily import nn
from .model import MODELS, Model

_BLOCKS = (2, 1), (2, 2), (3, 4), (3, 8), (3, 8)  # convolutions, and channels in widths
_CONVOLUTIONS = (0, 3), (7, 10), (14, 17, 20), (24, 27, 30), (34, 37, 40)  # in `features`


def vgg16(settings: Settings, classes: int) -> nn.Module:
    features, channels = nn.Sequential(), 3
    for depth, factor in _BLOCKS:
        for _ in range(depth):
            conv = nn.Conv2d(channels, settings["width"] * factor, 3, padding=1)
            nn.init.kaiming_normal_(conv.weight, mode="fan_out")  # deviation √(2/n)
            assert conv.bias is not None
            nn.init.zeros_(conv.bias)
            channels = conv.out_channels
            features.extend([conv, nn.BatchNorm2d(channels), nn.ReLU(inplace=True)])
        features.append(nn.MaxPool2d(2))
    # No dropout of its own, so that a baseline has none.
    classifier = nn.Sequential(
        *(nn.Linear(channels, channels), nn.ReLU(inplace=True)),
        *(nn.Linear(channels, channels), nn.ReLU(inplace=True)),
        nn.Linear(channels, classes),
    )
    return nn.Sequential(
        OrderedDict(
            features=features,
            avgpool=nn.AdaptiveAvgPool2d(1),
            flatten=nn.Flatten(),
            classifier=classifier,
        )
    )


MODELS["vgg16"] = Model(
    "VGG-16",
    "V16",
    vgg16,
    tuple(tuple(f"features.{number}" for number in block) for block in _CONVOLUTIONS),
    default_stage=4,
    # A block is a convolution, its normalisation and its ReLU.
    blocks=tuple(tuple(f"features.{n + 2}" for n in block) for block in _CONVOLUTIONS),
    smallest_image=32,
    pretrained="VGG16_BN_Weights.IMAGENET1K_V1",
    locate_weights=lambda model, names: (model, "classifier."),
)
