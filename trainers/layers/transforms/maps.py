"""Handling (N, C, H, W) maps in the default layout and in channels-last, with few copies."""

from collections.abc import Iterator

import torch
from torch import Tensor

_LEAST_MAPS = 32  # pieces are multiples of this, which fills a CPU's vector registers


def layout_of(x: Tensor) -> torch.memory_format:
    """The layout that `x` is in, or for a slice the one that it was cut from."""
    last = x.stride(1) == 1 or x.is_contiguous(memory_format=torch.channels_last)
    return torch.channels_last if last and not x.is_contiguous() else torch.contiguous_format


def packed(x: Tensor) -> Tensor:
    """`x` in its own layout, with no gaps in memory."""
    return x.contiguous(memory_format=layout_of(x))


def pixel_stride(x: Tensor) -> int:
    """The distance in memory between neighbouring pixels of packed maps."""
    return 1 if x.is_contiguous() else x.shape[1]


def as_planes(x: Tensor, dims: int) -> Tensor:
    """A view of packed maps for a transform in `dims` dimensions: in 1D they are 1 × H·W."""
    if dims == 2:
        return x
    batch, channels, height, width = x.shape
    shape, sample = (batch, channels, 1, height * width), channels * height * width
    if x.is_contiguous():
        return x.view(shape)
    return x.as_strided(shape, (sample, 1, sample, channels))


def pieces(elements: int, *tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Matching slices of tensors of one shape, about `elements` long and made of whole maps.

    On a CPU, small temporaries stay in cache and reuse the allocator's pages. A GPU takes it all.
    """
    first = tensors[0]
    if not first.is_cpu or first.numel() <= elements:
        yield tensors
        return
    batch, channels, height, width = first.shape
    maps = max(1, elements // (height * width * _LEAST_MAPS)) * _LEAST_MAPS
    samples = max(1, maps // channels)
    for i in range(0, batch, samples):
        for j in range(0, channels, maps):
            yield tuple(tensor[i : i + samples, j : j + maps] for tensor in tensors)


def along(x: Tensor, length: int, stride: int) -> Tensor:
    """A (batch, length, stride) view of packed maps, around the axis that has this stride."""
    batch = x.numel() // (length * stride)
    return x.as_strided((batch, length, stride), (length * stride, stride, 1))


def multiply(matrix: Tensor, x: Tensor, stride: int) -> Tensor:
    """A square matrix applied along the axis of packed maps that has this stride."""
    y = torch.empty_like(x)
    source, out = along(x, len(matrix), stride), along(y, len(matrix), stride)
    # Autocast leaves products with `out` alone, so they keep the maps' dtype.
    if stride == 1:
        torch.mm(source[..., 0], matrix.T, out=out[..., 0])
    else:
        torch.bmm(matrix.expand(len(source), -1, -1), source, out=out)
    return y
