"""DWT, a gain per band, inverse DWT: computed as the one linear map that they amount to.

It is a custom operator, so that torch.compile sees neither its caches nor its choice of method.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .dwt import approximations, band_weights, reach
from .products import as_grid, lines, multiply, multiply_banded, no_autocast, packed, pieces

_BLOCK = 16  # rows per block of a banded product
_COPY_COST = 48  # what a banded product's two copies cost, in multiplications per element
_LONGEST_DENSE = 256
_LARGEST_DENSE_2D = 64


class _Transform(NamedTuple):
    """Everything but the size that cached matrices depend on."""

    wavelet: str
    levels: int
    transpose: bool
    device: torch.device
    dtype: torch.dtype


@lru_cache(maxsize=64)
def _mixer(
    bands: str, dims: int, levels: int, device: torch.device, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    """The weights of the Q matrices are `fixed + per_gain @ gains`."""
    weights = band_weights(dims, levels)
    per_gain = torch.stack([weights[band].flatten() for band in bands.split()], dim=1)
    fixed = torch.stack(list(weights.values())).sum(0).flatten() - per_gain.sum(1)
    return fixed.to(device, dtype, non_blocking=True), per_gain.to(device, dtype, non_blocking=True)


@lru_cache(maxsize=32)
def _strips(transform: _Transform, length: int) -> Tensor:
    """The Q matrices of one axis, as `multiply_banded` takes them: whole if the axis is short."""
    wavelet, levels, transpose, device, dtype = transform
    rows, margin = max(_BLOCK, 2**levels), min(reach(wavelet, levels), length)
    if length <= min(rows + 2 * margin + _COPY_COST, _LONGEST_DENSE):
        rows, margin = length, 0
    return approximations(wavelet, levels, rows, margin, transpose, device).to(dtype)


@lru_cache(maxsize=32)
def _kroneckers(transform: _Transform, height: int, width: int) -> Tensor:
    """Every Q_j ⊗ Q_k of a small map: ((levels + 1)², H·W, H·W)."""
    along_h, along_w = _strips(transform, height), _strips(transform, width)
    return torch.stack([torch.kron(q_j, q_k) for q_j in along_h for q_k in along_w])


def _mix(weights: Tensor, matrices: Tensor, dtype: torch.dtype) -> Tensor:
    return (weights @ matrices.flatten(1)).unflatten(-1, matrices.shape[1:]).to(dtype)


def _filter_flat(strip: Tensor, grid: Tensor, out: Tensor) -> None:
    """One matrix over all the pixels of each map."""
    if strip.shape[0] == strip.shape[1] == grid.shape[1] * grid.shape[2]:
        multiply(strip, grid.flatten(1, 2), out=out.flatten(1, 2))
        return
    for piece, target in pieces(grid, out):
        target.flatten(1, 2).copy_(multiply_banded(strip, piece.flatten(1, 2)))


def _filter_separable(along_h: Tensor, along_w: Tensor, grid: Tensor, out: Tensor) -> None:
    """The sum over j of `along_h[j]` ⊗ `along_w[j]`, where `along_h[0]` is the identity."""
    for piece, target in pieces(grid, out):
        rows = lines(piece, 2)
        total = multiply_banded(along_w[0], rows).view(piece.shape)
        for q, mixed in zip(along_h[1:], along_w[1:], strict=True):
            term = multiply_banded(mixed, rows).view(piece.shape)
            term = multiply_banded(q, lines(term, 1)).view(piece.shape)
            total = torch.add(total, term, out=target)


def compute(
    x: Tensor, gains: Tensor, bands: str, wavelet: str, levels: int, dims: int, transpose: bool
) -> Tensor:
    """Scale the space-separated `bands` of `x` by `gains`, or apply the transpose of that map."""
    x = packed(x)
    y = torch.empty_like(x)
    grid, out = as_grid(x, dims), as_grid(y, dims)
    _, height, width, _ = grid.shape
    transform = _Transform(wavelet, levels, transpose, x.device, gains.dtype)
    # Matrices are cached and mixed at full precision, and rounded to x's once.
    with no_autocast(x):
        weights = torch.addmv(*_mixer(bands, dims, levels, x.device, gains.dtype), gains)
        if dims == 1:
            _filter_flat(_mix(weights, _strips(transform, height), x.dtype), grid, out)
        elif height * width <= _LARGEST_DENSE_2D:
            _filter_flat(_mix(weights, _kroneckers(transform, height, width), x.dtype), grid, out)
        else:
            along_w = _mix(weights.view(levels + 1, -1), _strips(transform, width), x.dtype)
            _filter_separable(_strips(transform, height).to(x.dtype), along_w, grid, out)
    return y


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, gains, *ctx.options, ctx.transpose = inputs
    ctx.save_for_backward(gains)  # the map is linear, so no activation is needed


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return scale_bands(grad, *ctx.saved_tensors, *ctx.options, not ctx.transpose), *[None] * 6


scale_bands = torch.library.custom_op("bandsweep::scale_bands", compute, mutates_args=())
scale_bands.register_fake(lambda x, *_: torch.empty_like(packed(x)))
scale_bands.register_autograd(_backward, setup_context=_save)
