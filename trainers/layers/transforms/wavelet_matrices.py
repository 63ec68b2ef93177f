"""DWT, a gain per band, inverse DWT, by matrices that pytorch_wavelets defines."""

from functools import lru_cache

import pywt
import torch
from torch import Tensor, nn

from ...declarations.wavelets import band_names
from .compat import pytorch_wavelets
from .dwt import Dwt
from .maps import along, as_planes, multiply, pixel_stride


def _in_float64(transform: nn.Module, wavelet: str) -> nn.Module:
    """The library rounds its filters to the default dtype, so they are written again."""
    dec_lo, dec_hi, rec_lo, rec_hi = pywt.Wavelet(wavelet).filter_bank
    taps = {"h0": dec_lo[::-1], "h1": dec_hi[::-1], "g0": rec_lo, "g1": rec_hi}
    for name, buffer in transform.double().named_buffers():
        buffer.copy_(torch.tensor(taps[name[:2]], dtype=torch.float64).view_as(buffer))
    return transform


def _one_band_at_a_time(dwt: Dwt, height: int, width: int) -> Tensor:
    """Row [b, i] is what band b alone keeps of a map that is 1 at pixel i and 0 elsewhere."""
    units = torch.eye(height * width, dtype=torch.float64)[None]
    if dwt.dims == 1:
        forward, inverse = pytorch_wavelets.DWT1DForward, pytorch_wavelets.DWT1DInverse
    else:
        forward, inverse = pytorch_wavelets.DWTForward, pytorch_wavelets.DWTInverse
        units = units.unflatten(2, (height, width))
    analyse = _in_float64(forward(dwt.levels, dwt.wavelet, "zero"), dwt.wavelet)
    synthesise = _in_float64(inverse(dwt.wavelet, "zero"), dwt.wavelet)
    low, highs = analyse(units)

    parts = []
    for gains in torch.eye(len(band_names(dwt.dims, dwt.levels))):
        if dwt.dims == 1:  # a detail band is a level
            details = [high * gain for high, gain in zip(highs, gains[1:], strict=True)]
            parts.append(synthesise((low * gains[0], details))[..., :width])
        else:  # a detail band is an orientation, at every level
            details = [high * gains[1:, None, None] for high in highs]
            parts.append(synthesise((low * gains[0], details))[..., :height, :width].flatten(2))
    return torch.cat(parts)


@lru_cache(maxsize=32)
def _band_matrices(
    dwt: Dwt, size: tuple[int, ...], device: torch.device, dtype: torch.dtype
) -> Tensor:
    with torch.device("cpu"):
        transposes = _one_band_at_a_time(dwt, *size)
    matrices = transposes if dwt.transpose else transposes.mT
    return matrices.to(device, dtype, non_blocking=True)


@lru_cache(maxsize=256)
def _matrix(
    dwt: Dwt,
    gains: tuple[float, ...],
    size: tuple[int, ...],
    device: torch.device,
    dtype: torch.dtype,
) -> Tensor:
    """The whole map, rounded to a half-precision `dtype` only once it is summed."""
    full = torch.promote_types(dtype, torch.float32)
    bands = _band_matrices(dwt, size, device, full)
    matrix = torch.eye(bands.shape[1], dtype=full, device=device)
    for gain, band in zip(gains, bands, strict=True):
        matrix.add_(band, alpha=gain - 1)
    return matrix.to(dtype)


def by_one_matrix(x: Tensor, gains: tuple[float, ...], dwt: Dwt) -> Tensor:
    matrix = _matrix(dwt, gains, as_planes(x, dwt.dims).shape[2:], x.device, x.dtype)
    return multiply(matrix, x, pixel_stride(x))


def by_axis(x: Tensor, gains: tuple[float, ...], dwt: Dwt) -> Tensor:
    """One 2D level, as `direct`·x + `mixed`·x·`lowpass`ᵀ for each map x."""
    height, width = x.shape[2:]
    row_stride = width * pixel_stride(x)

    def matrix(length: int, *low_and_high: float) -> Tensor:
        return _matrix(dwt._replace(dims=1), low_and_high, (1, length), x.device, x.dtype)

    ll, lh, hl, hh = gains
    direct, mixed = matrix(height, hl, hh), matrix(height, ll - hl, lh - hh)
    lowpass = matrix(width, 1, 0)
    y = x * hh if hl == hh else multiply(direct, x, row_stride)
    low = along(multiply(lowpass, x, pixel_stride(x)), height, row_stride)
    along(y, height, row_stride).baddbmm_(mixed.expand(len(low), -1, -1), low)
    return y
