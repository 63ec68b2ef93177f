"""The linear map behind wavelet dropout, as an operator that saves no activation."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..declarations.wavelets import band_names
from .operators import operator
from .transforms.dwt import Transform, filter_bands
from .transforms.lowpass import is_orthogonal, is_short
from .transforms.maps import as_planes, in_layout, layout_of, no_autocast, packed, pieces
from .transforms.wavelet_matrices import by_axis, by_one_matrix

_PIECE_ELEMENTS = 1 << 19


def by_filters(x: Tensor, gains: tuple[float, ...], transform: Transform) -> Tensor:
    x, y = x.detach(), torch.empty_like(x)  # or embedding bags prepare for a backward pass
    planes, out = as_planes(x, transform.dims), as_planes(y, transform.dims)
    if x.is_contiguous():  # convolutions are vectorised over channels, so regroup the maps
        count = x.shape[0] * x.shape[1]
        channels = math.gcd(count, 64) if count % 16 == 0 else count
        planes, out = (maps.view(-1, channels, *maps.shape[2:]) for maps in (planes, out))
    # Transposed depthwise convolutions are many times slower in a CPU's half precision.
    dtype = torch.promote_types(x.dtype, torch.float32)
    with no_autocast(x):
        for piece, target in pieces(_PIECE_ELEMENTS, planes, out):
            maps = in_layout(piece.to(dtype), torch.channels_last)
            if dtype == x.dtype and not x.is_contiguous():
                filter_bands(maps, gains, transform, out=target)
            else:
                target.copy_(in_layout(filter_bands(maps, gains, transform), layout_of(x)))
    return y


def _method(x: Tensor, transform: Transform) -> Callable[..., Tensor]:
    """The fastest for these maps, as measured on a CPU."""
    _, channels, height, width = x.shape
    separable = transform.dims == 2 and transform.levels == 1
    most_pixels, longest_side = 64, 0
    if x.element_size() == 2:  # half-precision products are four times as fast
        most_pixels, longest_side = 144 if separable else 256, 64
    elif x.is_cpu and not x.is_contiguous():  # the other methods are at their best here
        quick_filters = transform.dims == 1 and channels >= 32 and is_short(transform.wavelet)
        most_pixels, longest_side = 36 if separable or quick_filters else 64, 13
    if height * width <= most_pixels:
        return by_one_matrix
    return by_axis if separable and max(height, width) <= longest_side else by_filters


def compute(
    x: Tensor,
    kept: Tensor,
    p: Tensor,
    bands: str,
    wavelet: str,
    levels: int,
    dims: int,
    transpose: bool,
) -> Tensor:
    """Scale those of `bands` that are `kept`, and zero the rest; or apply that map's transpose.

    `bands` are separated by spaces. `kept`, with an entry for every band, and `p` are on the CPU.
    """
    if x.is_cuda and torch.cuda.is_current_stream_capturing():
        raise RuntimeError("wavelet dropout cannot be in a CUDA graph: one mask would be replayed")
    rate, listed = p.item(), bands.split()
    gains = tuple(
        stays / (1 - rate) if name in listed else 1.0
        for name, stays in zip(band_names(dims, levels), kept.tolist(), strict=True)
    )
    # Where it can, the backward pass shares the forward pass's caches.
    transform = Transform(wavelet, levels, dims, transpose and not is_orthogonal(wavelet))
    x = packed(x)
    return _method(x, transform)(x, gains, transform)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, *ctx.options, ctx.transpose = inputs  # the map is linear, so no activation is needed


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    grad = scale_bands(grad, *ctx.options, not ctx.transpose)
    return grad, *[None] * (len(ctx.needs_input_grad) - 1)


scale_bands = operator(
    "scale_bands",
    compute,
    fake=lambda x, *_: torch.empty_like(packed(x)),
    save=_save,
    backward=_backward,
    tags=(torch.Tag.cudagraph_unsafe,),
)
