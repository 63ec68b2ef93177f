"""Matrix products along the axes of feature maps, in either memory layout and without copies.

A *grid* is a view of (N, C, H, W) maps in memory order, (outer, H, W, inner): (N, H, W, C) for
channels-last and (N·C, H, W, 1) otherwise. The same code then serves both layouts.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

# On a CPU, temporaries of this many elements stay in cache and reuse the allocator's pages.
_PIECE_ELEMENTS = 1 << 18
_VECTOR = 16


def no_autocast(x: Tensor) -> torch.autocast:
    """A context in which products on x's device keep their operands' dtype."""
    return torch.autocast("cpu" if x.is_meta else x.device.type, enabled=False)


def packed(x: Tensor) -> Tensor:
    """`x` itself if it is in one of the two layouts, else a copy in the nearer one."""
    if x.is_contiguous() or x.is_contiguous(memory_format=torch.channels_last):
        return x
    if x.stride(1) == 1:
        return x.contiguous(memory_format=torch.channels_last)
    return x.contiguous()


def as_grid(x: Tensor, dims: int) -> Tensor:
    """The grid of packed maps. For a 1D transform each map is flattened to H·W × 1."""
    _, _, height, width = x.shape
    size = (height, width) if dims == 2 else (height * width, 1)
    if x.is_contiguous():
        return x.view(-1, *size, 1)
    return x.permute(0, 2, 3, 1).view(len(x), *size, -1)


def pieces(*grids: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Matching views of grids of one shape, each holding whole maps."""
    first = grids[0]
    if not first.is_cpu or first.numel() <= _PIECE_ELEMENTS:
        yield grids
        return
    outer, height, width, inner = first.shape
    maps = max(1, _PIECE_ELEMENTS // (height * width))
    outer_step = max(1, maps // inner)
    inner_step = inner if maps >= inner else max(1, maps // _VECTOR) * _VECTOR
    for i in range(0, outer, outer_step):
        for j in range(0, inner, inner_step):
            yield tuple(grid[i : i + outer_step, :, :, j : j + inner_step] for grid in grids)


def lines(grid: Tensor, axis: int) -> Tensor:
    """A grid as (before, length, after), around axis 1 (H) or 2 (W)."""
    return grid.flatten(2) if axis == 1 else grid.flatten(0, 1)


def multiply(matrix: Tensor, x: Tensor, out: Tensor | None = None) -> Tensor:
    """`matrix` times the middle axis of `x`, which is (before, length, after)."""
    if x.shape[2] == 1:
        rows = None if out is None else out.squeeze(2)
        return torch.mm(x.squeeze(2), matrix.T, out=rows).unsqueeze(2)
    return torch.bmm(matrix.expand(len(x), -1, -1), x, out=out)


def multiply_banded(strip: Tensor, x: Tensor) -> Tensor:
    """As `multiply`, for a banded matrix that repeats along its diagonal.

    `strip` is one block of its rows, with an equal margin of columns on each side of the
    diagonal block. With no margin and as many rows as `x` is long, it is the whole matrix.
    """
    before, length, after = x.shape
    block, window = strip.shape
    if block == window == length:
        return multiply(strip, x)
    margin = (window - block) // 2
    blocks = -(-length // block)
    span = blocks * block + 2 * margin
    # Lay the padded copy out so that each window is one wide matrix that BLAS reads in place.
    if after == 1:
        padded = x.new_empty(before, span, 1).transpose(0, 1)
    else:
        padded = x.new_empty(span, before, after)
    padded[:margin] = 0
    padded[margin : margin + length] = x.transpose(0, 1)
    padded[margin + length :] = 0
    windows = padded.flatten(1).unfold(0, window, block)  # (blocks, before·after, window)
    if after == 1:
        y = torch.bmm(windows, strip.T.expand(blocks, -1, -1))
        return y.transpose(0, 1).reshape(before, -1, 1)[:, :length]
    y = multiply(strip, windows.mT)
    return y.view(-1, before, after)[:length].transpose(0, 1)
