"""ResNets of any width, with torchvision's blocks and parameter names."""

from collections import OrderedDict

from torch import nn
from torchvision.models.resnet import BasicBlock, Bottleneck

from ..declarations.known import Settings

_DEPTHS = {
    "resnet18": (BasicBlock, (2, 2, 2, 2)),
    "resnet34": (BasicBlock, (3, 4, 6, 3)),
    "resnet50": (Bottleneck, (3, 4, 6, 3)),
}


def resnet(settings: Settings, classes: int) -> nn.Module:
    """PyTorch's own initialisation, which is Kaiming uniform, is left as it is."""
    block, depths = _DEPTHS[settings["model"]]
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
    return nn.Sequential(parts)
