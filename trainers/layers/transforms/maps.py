"""Handling (N, C, H, W) maps in the default layout and in channels-last, with few copies."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext

import torch
import torch.nn.functional as F
from torch import Tensor

_LEAST_MAPS = 32  # pieces are multiples of this, which fills a CPU's vector registers


def no_autocast(x: Tensor) -> AbstractContextManager[object]:
    """A context in which operations on x's device keep their operands' dtype."""
    kind = "cpu" if x.is_meta else x.device.type
    return torch.autocast(kind, enabled=False) if torch.is_autocast_enabled(kind) else nullcontext()


def layout_of(x: Tensor) -> torch.memory_format:
    """The layout that `x` is in, or for a slice the one that it was cut from."""
    last = x.stride(1) == 1 or x.is_contiguous(memory_format=torch.channels_last)
    return torch.channels_last if last and not x.is_contiguous() else torch.contiguous_format


def packed(x: Tensor) -> Tensor:
    return x.contiguous(memory_format=layout_of(x))


def as_channels_last(x: Tensor, batch: int, channels: int, height: int, width: int) -> Tensor:
    """The memory of a packed tensor, read as channels-last maps of this shape."""
    row = width * channels
    return x.as_strided((batch, channels, height, width), (height * row, 1, row, channels))


def in_layout(x: Tensor, layout: torch.memory_format) -> Tensor:
    """`x.contiguous` in `layout`, several times faster on a CPU."""
    x = packed(x)
    if not x.is_cpu or x.is_contiguous(memory_format=layout):
        return x.contiguous(memory_format=layout)
    if x.element_size() == 2:  # only items of one byte or four are transposed quickly
        return in_layout(x.float(), layout).to(x.dtype)
    # Each sample is a matrix to transpose, which only the shuffle of a pixel's channels vectorises.
    batch, channels, height, width = x.shape
    size = channels * height * width
    pixels = x.as_strided((1, size, batch, 1), (batch * size, 1, size, size))
    rows = channels if x.is_contiguous() else height * width
    samples = F.channel_shuffle(pixels, rows)[0, :, :, 0].T.contiguous().view(x.shape)
    return samples if layout == torch.contiguous_format else as_channels_last(samples, *x.shape)


def as_planes(x: Tensor, dims: int) -> Tensor:
    """A view of packed maps for a transform in `dims` dimensions: in 1D they are 1 × H·W."""
    if dims == 2:
        return x
    batch, channels, height, width = x.shape
    shape = batch, channels, 1, height * width
    return x.view(shape) if x.is_contiguous() else as_channels_last(x, *shape)


def pieces(elements: int, *tensors: Tensor, whole: bool = False) -> Iterator[tuple[Tensor, ...]]:
    """Matching slices of tensors of one shape, about `elements` long: of maps, or `whole` samples.

    On a CPU, small temporaries stay in cache and reuse the allocator's pages. A GPU takes it all.
    """
    first = tensors[0]
    if not first.is_cpu or first.numel() <= elements:
        yield tensors
        return
    batch, channels, height, width = first.shape
    maps = max(1, elements // (height * width * _LEAST_MAPS)) * _LEAST_MAPS
    maps = max(maps, channels) if whole else maps
    samples = max(1, maps // channels)
    for i in range(0, batch, samples):
        for j in range(0, channels, maps):
            yield tuple(tensor[i : i + samples, j : j + maps] for tensor in tensors)


def along(x: Tensor, length: int, step: int) -> Tensor:
    """A (batch, length, step) view of packed maps, around the axis whose stride is `step`."""
    return x.as_strided((x.numel() // (length * step), length, step), (length * step, step, 1))


def multiply(matrix: Tensor, x: Tensor, out: Tensor, beta: float = 0) -> None:
    """out = matrix @ x + beta·out for each matrix in the batch `x`. Autocast leaves this alone."""
    if out.shape[2] == 1:
        out[..., 0].addmm_(x[..., 0], matrix.T, beta=beta)
    else:
        out.baddbmm_(matrix.expand(x.shape[0], -1, -1), x, beta=beta)
