"""LeNet, and WaveLeNet with gain layers for its convolutions (Cotter and Kingsbury, 2018)."""

from __future__ import annotations

from collections import OrderedDict
from dataclasses import replace

from ..declarations.setting import Settings
from ..lazily import nn
from .model import MODELS, Model


def lenet(settings: Settings, classes: int) -> nn.Module:
    from ..layers import WaveletGain2d

    def block(inputs: int, outputs: int) -> nn.Module:
        layer: nn.Module
        if settings["model"] == "wavelenet":
            layer = WaveletGain2d(inputs, outputs)
        else:  # padded, as a gain layer keeps the size too, so both models have the same head
            layer = nn.Conv2d(inputs, outputs, 5, padding=2)
        return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2))

    first = settings["width"]
    second = round(first * 16 / 6)
    return nn.Sequential(
        OrderedDict(
            block1=block(3, first),
            block2=block(first, second),
            flatten=nn.Flatten(),
            fc1=nn.Linear(second * (settings["image_size"] // 4) ** 2, 120),
            relu1=nn.ReLU(),
            fc2=nn.Linear(120, 84),
            relu2=nn.ReLU(),
            fc3=nn.Linear(84, classes),
        )
    )


MODELS["lenet"] = Model(
    "LeNet",
    "LeNet",
    lenet,
    (("block1",), ("block2",)),
    2,
    width=6,
    recipe="lenet",
    smallest_image=16,
)
MODELS["wavelenet"] = replace(MODELS["lenet"], label="WaveLeNet", short_label="WaveLeNet")
