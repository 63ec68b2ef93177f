"""DropBlock (Ghiasi, Lin and Le, 2018)."""

from dataclasses import replace

from ..declarations.accepted import whole
from ..declarations.setting import SMALL_IMAGE, Setting
from .layer_method import PLACEMENT, STAGES, LayerMethod, P


def _odd(size: int) -> int:
    if size % 2 == 0:
        raise ValueError(f"expected an odd number, not {size}")
    return size


BLOCK_SIZE = Setting(
    "block_size",
    replace(whole(1), words="an odd number", after=_odd),
    lambda run: 3 if run["image_size"] <= SMALL_IMAGE else 7,
)
"""The side of DropBlock's blocks. Default: 3 up to 64 pixels, else 7."""


class DropBlock(LayerMethod, name="dropblock"):
    layer_name = "DropBlock2d"
    settings = P, STAGES, PLACEMENT, BLOCK_SIZE
