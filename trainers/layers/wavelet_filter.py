"""The linear map behind wavelet dropout, as an operator that saves no activation.

As a custom operator, it also hides its caches and its choice of method from torch.compile.
"""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from .dwt import Transform, filter_bands
from .maps import as_planes, multiply, no_autocast, packed, pieces

# Up to this many pixels, one matrix over the whole map beats filtering.
_LARGEST_DENSE = 64
_PIECE_ELEMENTS = 1 << 19


@lru_cache(maxsize=64)
def _projections(
    transform: Transform,
    bands: int,
    size: tuple[int, int],
    device: torch.device,
    dtype: torch.dtype,
) -> Tensor:
    """Each band's matrix, found by filtering unit vectors: (bands, H·W, H·W)."""
    units = torch.eye(size[0] * size[1], dtype=dtype, device="cpu").view(1, -1, *size)
    alone = [[float(band == kept) for band in range(bands)] for kept in range(bands)]
    matrices = [filter_bands(units, gains, transform)[0].flatten(1).T for gains in alone]
    return torch.stack(matrices).to(device, non_blocking=True)


@lru_cache(maxsize=512)
def _matrix(
    transform: Transform,
    gains: tuple[float, ...],
    size: tuple[int, int],
    device: torch.device,
    dtype: torch.dtype,
) -> Tensor:
    """The whole map, rounded to a half-precision `dtype` only once it is summed."""
    full = torch.promote_types(dtype, torch.float32)
    matrix = torch.eye(size[0] * size[1], dtype=full, device=device)
    bands = _projections(transform, len(gains), size, device, full)
    for gain, band in zip(gains, bands, strict=True):
        matrix.add_(band, alpha=gain - 1)
    return matrix.to(dtype)


def compute(
    x: Tensor, gains: Tensor, wavelet: str, levels: int, dims: int, transpose: bool
) -> Tensor:
    """Scale each band of `x` by its entry in `gains`, a CPU tensor; or apply the transpose."""
    if x.is_cuda and torch.cuda.is_current_stream_capturing():
        raise RuntimeError("wavelet dropout cannot be in a CUDA graph: one mask would be replayed")
    x = packed(x)
    y = torch.empty_like(x)
    planes, out = as_planes(x, dims), as_planes(y, dims)
    _, _, height, width = planes.shape
    transform, factors = Transform(wavelet, levels, dims, transpose), tuple(gains.tolist())
    with no_autocast(x):
        if height * width <= _LARGEST_DENSE:
            matrix = _matrix(transform, factors, (height, width), x.device, x.dtype)
            multiply(matrix, planes, out)
        else:
            # Transposed depthwise convolutions are many times slower in a CPU's half precision.
            dtype = torch.promote_types(x.dtype, torch.float32)
            if x.is_contiguous():  # they are vectorised over channels, so make every map one
                planes, out = planes.view(1, -1, height, width), out.view(1, -1, height, width)
            for piece, target in pieces(_PIECE_ELEMENTS, planes, out):
                filter_bands(packed(piece.to(dtype)), factors, transform, target)
    return y


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, gains, *ctx.options, ctx.transpose = inputs
    ctx.save_for_backward(gains)  # the map is linear, so no activation is needed


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return scale_bands(grad, *ctx.saved_tensors, *ctx.options, not ctx.transpose), *[None] * 5


scale_bands = torch.library.custom_op(
    "bandsweep::scale_bands", compute, mutates_args=(), tags=[torch.Tag.cudagraph_unsafe]
)
scale_bands.register_fake(lambda x, *_: torch.empty_like(packed(x)))
scale_bands.register_autograd(_backward, setup_context=_save)
