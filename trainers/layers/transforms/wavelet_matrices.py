"""Scaling the bands of small maps by cached matrices, where that beats filtering."""

from functools import lru_cache

import torch
from torch import Tensor

from .dwt import Transform, filter_bands
from .maps import along, multiply, no_autocast, pieces

_PIECE_ELEMENTS = 1 << 18


@lru_cache(maxsize=32)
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
    with no_autocast(units):
        matrices = [filter_bands(units, gains, transform)[0].flatten(1).T for gains in alone]
    return torch.stack(matrices).to(device, non_blocking=True)


@lru_cache(maxsize=256)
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


def by_one_matrix(x: Tensor, gains: tuple[float, ...], transform: Transform) -> Tensor:
    _, channels, height, width = x.shape
    pixels, y = height * width, torch.empty_like(x)
    size = (height, width) if transform.dims == 2 else (1, pixels)
    step = 1 if x.is_contiguous() else channels
    matrix = _matrix(transform, gains, size, x.device, x.dtype)
    multiply(matrix, along(x, pixels, step), along(y, pixels, step))
    return y


def by_axis(x: Tensor, gains: tuple[float, ...], transform: Transform) -> Tensor:
    """One 2D level, as `direct`·x + `mixed`·x·`lowpass`ᵀ for each map x."""
    _, channels, height, width = x.shape
    step, y = 1 if x.is_contiguous() else channels, torch.empty_like(x)
    line = Transform(transform.wavelet, 1, 1, transform.transpose)

    def matrix(length: int, *low_and_high: float) -> Tensor:
        return _matrix(line, low_and_high, (1, length), x.device, x.dtype)

    ll, lh, hl, hh = gains
    direct, mixed = matrix(height, hl, hh), matrix(height, ll - hl, lh - hh)
    lowpass = matrix(width, 1, 0)
    for piece in pieces(_PIECE_ELEMENTS, x, y, whole=True):
        source, target = (along(maps, height, width * step) for maps in piece)
        low = torch.empty_like(source)
        multiply(lowpass, along(source, width, step), along(low, width, step))
        if hl == hh:  # `direct` is a multiple of the identity
            torch.mul(source, hh, out=target)
        else:
            multiply(direct, source, target)
        multiply(mixed, low, target, beta=1)
    return y
