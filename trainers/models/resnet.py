"""ResNets of any width, with torchvision's blocks and parameter names."""

from __future__ import annotations

from collections import OrderedDict

from ..declarations.accepted import choice
from ..declarations.setting import SMALL_IMAGE, Setting, Settings
from ..lazily import nn
from .model import DROP_RATES, MODELS, WEIGHTS, WIDTH, Model, fit_for_weights

STEM = Setting(
    "stem",
    choice(["cifar", "imagenet"]),
    lambda run: (
        "imagenet" if run["image_size"] > SMALL_IMAGE or run["weights"] == "imagenet" else "cifar"
    ),
    check=lambda run, stem: fit_for_weights(run, stem, "imagenet"),
)
"""A ResNet's first layers: 3×3, or 7×7 with stride 2 and pooling. Default: `cifar` up to 64 pixels,
unless `weights` is `imagenet`."""


def resnet(settings: Settings, classes: int) -> nn.Module:
    """PyTorch's own initialisation, which is Kaiming uniform, is left as it is."""
    from torchvision.models.resnet import BasicBlock, Bottleneck

    block = Bottleneck if settings["model"] == "resnet50" else BasicBlock
    depths = (2, 2, 2, 2) if settings["model"] == "resnet18" else (3, 4, 6, 3)
    width, small = settings["width"], settings["stem"] == "cifar"
    kernel, stride = (3, 1) if small else (7, 2)
    parts: OrderedDict[str, nn.Module] = OrderedDict(
        conv1=nn.Conv2d(3, width, kernel, stride, kernel // 2, bias=False),
        bn1=nn.BatchNorm2d(width),
        relu=nn.ReLU(inplace=True),
        maxpool=nn.Identity() if small else nn.MaxPool2d(3, 2, 1),
    )
    channels = width
    for stage, depth in enumerate(depths):
        inner, blocks = width * 2**stage, []
        outer = inner * block.expansion
        for number in range(depth):
            stride = 2 if stage and not number else 1
            shortcut = None
            if stride > 1 or channels != outer:
                projection = nn.Conv2d(channels, outer, 1, stride, bias=False)
                shortcut = nn.Sequential(projection, nn.BatchNorm2d(outer))
            blocks.append(block(channels, inner, stride, shortcut))
            channels = outer
        parts[f"layer{stage + 1}"] = nn.Sequential(*blocks)
    parts.update(avgpool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten())
    parts["fc"] = nn.Linear(channels, classes)
    if rate := settings.get("drop_path"):
        _add_drop_path([m for part in parts.values() for m in part.children()], rate)
    return nn.Sequential(parts)


def _add_drop_path(blocks: list[nn.Module], last_rate: float) -> None:
    """After the last normalisation of each branch. The first block is never skipped."""
    from torchvision.ops import StochasticDepth

    from ..layers.slots import attach

    for number, block in enumerate(blocks[1:], 1):
        norm = block.get_submodule("bn3" if hasattr(block, "bn3") else "bn2")
        attach(norm, "drop_path", StochasticDepth(last_rate * number / (len(blocks) - 1), "row"))


for _layers, _shortcut in (18, 1), (34, 1), (50, 4):
    MODELS[f"resnet{_layers}"] = Model(
        f"ResNet-{_layers}",
        f"R{_layers}",
        resnet,
        tuple((f"layer{number}",) for number in range(1, 5)),
        default_stage=4,
        settings=(WIDTH, STEM, WEIGHTS, *DROP_RATES),
        regularisers=("dropout", "drop_path"),
        pretrained=f"ResNet{_layers}_Weights.IMAGENET1K_V1",
        shortcut=_shortcut,
    )
