"""What counts as a block, and how its output is read as (N, C, H, W) maps."""

from collections.abc import Sequence
from math import isqrt

from torch import Tensor, cat, nn

from .slots import CONVOLUTIONS, Slot, class_of, own_children, own_modules

_WEIGHTED = (*CONVOLUTIONS, nn.Linear)
_LISTS = (nn.ModuleList, nn.ModuleDict)
_ON_THE_LAST_AXIS = (nn.Linear, nn.LayerNorm, nn.RMSNorm)
# Their blocks give tokens window by window, in shapes that could pass for a grid.
_REORDERING = ("timm.models.hiera", "timm.models.nest")
# They have linear layers, so with as many channels as rows their shape would not tell.
_CHANNELS_FIRST = ("CNBlock", "ConvNeXtBlock", "MaxxVitBlock")


def has_weights(module: nn.Module) -> bool:
    return any(isinstance(part, _WEIGHTED) for part in own_modules(module))


def blocks_of(module: nn.Module) -> list[nn.Module]:
    """The blocks of a stage. Any other module is one block."""
    children = own_children(module)
    if isinstance(children.get("blocks"), (nn.Sequential, *_LISTS)):  # as in timm's stages
        return blocks_of(children["blocks"])
    parts = [child for child in children.values() if has_weights(child)]
    is_chain = class_of(module).forward is nn.Sequential.forward
    is_stage = is_chain and parts and not any(isinstance(part, _WEIGHTED) for part in parts)
    if not (is_stage or isinstance(module, _LISTS)):
        return [module]
    return [block for part in parts for block in (blocks_of(part) if _is_list(part) else [part])]


def _is_list(module: nn.Module) -> bool:
    return isinstance(module, _LISTS) or "blocks" in own_children(module)


class BlockSlot(Slot):
    """Gives its layers maps, whether the block puts out maps in either layout or tokens."""

    def learn(self, lineage: Sequence[nn.Module]) -> "BlockSlot":
        """`lineage` runs from the block up to the model."""
        # An activation tells nothing of its axes, but the weights around it do.
        parts = list(own_modules(next(filter(has_weights, lineage), lineage[0])))
        weighted = (part for part in parts if isinstance(part, _WEIGHTED))
        self.widths = tuple(sorted({_width(part) for part in weighted}))
        self.has_convolution = any(isinstance(part, CONVOLUTIONS) for part in parts)
        self.has_linear = any(isinstance(part, _ON_THE_LAST_AXIS) for part in parts)
        self.is_reordered = any(
            type(part).__module__ in _REORDERING
            or (isinstance(part, nn.MultiheadAttention) and not part.batch_first)
            for part in parts
        )
        counts = (getattr(each, "num_prefix_tokens", None) for each in lineage)
        self.prefix: int = next((count for count in counts if count is not None), 1)
        grids = (getattr(getattr(each, "patch_embed", None), "grid_size", None) for each in lineage)
        self.grid: tuple[int, int] | None = next(filter(None, grids), None)
        self.block = type(lineage[0]).__name__
        return self

    def run(self, x: Tensor) -> Tensor:
        if not isinstance(x, Tensor) or x.ndim not in (3, 4) or self.is_reordered:
            raise self._unreadable(x)
        if x.ndim == 3:
            return self._run_on_tokens(x)
        if self.block in _CHANNELS_FIRST or self._has_channels_first(x):
            return super().run(x)
        return super().run(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).contiguous()

    def _has_channels_first(self, x: Tensor) -> bool:
        _, a, b, c = x.shape
        first = self.has_convolution and (a in self.widths or b == c or not self.has_linear)
        last = c in self.widths and (self.has_linear or (a == b and a not in self.widths))
        if first and last:  # then the maps are taken to be square
            first, last = b == c, a == b
        if first == last:
            raise self._unreadable(x)
        return first

    def _run_on_tokens(self, x: Tensor) -> Tensor:
        """Class and register tokens come first, if the model has added them yet."""
        _, count, channels = x.shape
        for prefix in (self.prefix, 0) if self.has_linear and channels in self.widths else ():
            if grid := self._grid_of(count - prefix):
                maps = x[:, prefix:].unflatten(1, grid).permute(0, 3, 1, 2)
                patches = super().run(maps).flatten(2).transpose(1, 2)
                return cat([x[:, :prefix], patches], 1)
        raise self._unreadable(x)

    def _grid_of(self, count: int) -> tuple[int, int] | None:
        if self.grid and self.grid[0] != self.grid[1]:
            return self.grid if count == self.grid[0] * self.grid[1] else None
        side = isqrt(max(count, 1))
        return (side, side) if side * side == count else None

    def _unreadable(self, x: object) -> ValueError:
        output = f"of shape {tuple(x.shape)}" if isinstance(x, Tensor) else f"a {type(x).__name__}"
        return ValueError(
            f"after_block cannot tell the channels, rows and columns in the output of "
            f"{self.block}, {output}"
        )


def _width(module: nn.Module) -> int:
    return int(getattr(module, "out_features", 0) or getattr(module, "out_channels", 0))
