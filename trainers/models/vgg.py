"""VGG-16 with batch normalisation, and a head that suits small images."""

from collections import OrderedDict

from torch import nn

from ..declarations.known import Settings

_BLOCKS = (2, 1), (2, 2), (3, 4), (3, 8), (3, 8)  # convolutions, and channels in widths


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
    # No dropout: the method under study is the only regulariser of its kind.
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
