"""The pixel-domain baselines: torch's and torchvision's masks, with our layers' guarantees."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.ops import drop_block2d

from .arguments import check_count
from .dropout_layer import DropoutLayer, fresh_token


# The libraries take the rate as a float, which torch.compile would bake into its graph.
@torch.library.custom_op(
    "bandsweep::spatial_mask", mutates_args=(), tags=[torch.Tag.nondeterministic_seeded]
)
def _mask(ones: Tensor, p: Tensor, block_size: int | None, token: Tensor) -> Tensor:
    """What DropBlock makes of `ones`; with no block size, what channel dropout does."""
    mask = ones.clone(memory_format=torch.contiguous_format)
    if block_size is None:
        return F.dropout2d(mask, float(p), inplace=True)
    side = min(block_size, *ones.shape[2:])
    drop_block2d(mask, float(p), side - 1 + side % 2, inplace=True)  # blocks must be odd
    return mask


_mask.register_fake(lambda ones, *_: ones.new_empty(ones.shape))


def _apply_mask(x: Tensor, shape: tuple[int, ...], p: Tensor, block_size: int | None) -> Tensor:
    # DropBlock counts the kept pixels in the mask's dtype, and float16 would overflow.
    one = x.new_ones((), dtype=torch.promote_types(x.dtype, torch.float32))
    mask: Tensor = _mask(one.expand(shape), p, block_size, fresh_token())
    return x * mask.to(x.dtype)


class Dropout2d(DropoutLayer):
    """Zeroes each map with probability `p` and scales the rest, as `torch.nn.Dropout2d`."""

    def _drop(self, x: Tensor) -> Tensor:
        return _apply_mask(x, (*x.shape[:2], 1, 1), self._p, None)


class DropBlock2d(DropoutLayer):
    """Zeroes square blocks, about `p` of each map, as `torchvision.ops.DropBlock2d`.

    On a map smaller than `block_size`, the block is the largest odd one that fits.
    """

    def __init__(self, p: float, block_size: int) -> None:
        super().__init__(p)
        self.block_size = check_count("block_size", block_size)
        if block_size % 2 == 0:
            raise ValueError(f"block_size must be odd, not {block_size!r}")

    def _drop(self, x: Tensor) -> Tensor:
        return _apply_mask(x, x.shape, self._p, self.block_size)

    def extra_repr(self) -> str:
        return f"p={self.p}, block_size={self.block_size}"
