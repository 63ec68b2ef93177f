"""The orthonormal DCT-II of (N, C, H, W) maps, by the fastest method for their size.

Coefficients are always in the default layout, where each map's are adjacent for ranking.
"""

import math
from functools import lru_cache

import torch
import torch.nn.functional as F
import torch_dct
from torch import Tensor

from .maps import in_layout, layout_of, multiply_maps

_LARGEST_DENSE = 64  # pixels that one matrix transforms at once


def _by_matrix(length: int, dtype: torch.dtype) -> bool:
    """Whether a matrix beats the FFT, which is slow for lengths with a prime factor above 13."""
    if dtype.itemsize == 2:  # a longer matrix's rounding would show on smooth maps
        return length <= 160
    return length <= (600 if (2 * 3 * 5 * 7 * 11 * 13) ** 10 % length else 200)


@lru_cache(maxsize=32)
def _matrix(height: int, width: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    """The transform of a flattened map of this size."""
    units = [torch.eye(size, dtype=torch.float64, device=device) for size in (height, width)]
    along_h, along_w = (torch_dct.dct(unit, norm="ortho").T.contiguous() for unit in units)
    return torch.kron(along_h, along_w).to(dtype)


# Makhoul's method. Order the samples evens first, then odds backwards; take the real FFT and
# turn term k by −πk/2n. Its real part is then coefficient k, and its imaginary part is minus
# coefficient n − k. torch-dct does the same with a full FFT and several times the passes.
@lru_cache(maxsize=32)
def _twiddles(length: int, device: torch.device, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    k = torch.arange(length // 2 + 1, dtype=torch.float64, device=device)
    norms = (1 + k.clamp(max=1)).div(length).sqrt()
    twiddles = torch.polar(norms, k * (-math.pi / (2 * length)))
    return twiddles.to(dtype.to_complex()), (1 / twiddles).to(dtype.to_complex())


def _dct_by_fft(x: Tensor) -> Tensor:
    length = x.shape[-1]
    terms: Tensor = torch.fft.rfft(torch.cat([x[..., ::2], x[..., 1::2].flip(-1)], dim=-1))
    terms *= _twiddles(length, x.device, x.dtype)[0]
    return torch.cat([terms.real, terms.imag[..., 1 : (length + 1) // 2].flip(-1).neg_()], dim=-1)


def _idct_by_fft(x: Tensor) -> Tensor:
    length = x.shape[-1]
    half = length // 2
    imaginary = torch.cat([x.new_zeros(*x.shape[:-1], 1), x[..., length - half :].flip(-1)], dim=-1)
    terms = torch.complex(x[..., : half + 1], imaginary.neg_())
    ordered = torch.fft.irfft(terms.mul_(_twiddles(length, x.device, x.dtype)[1]), length)
    y = x.new_empty(x.shape)
    y[..., ::2], y[..., 1::2] = (
        ordered[..., : length - half],
        ordered[..., length - half :].flip(-1),
    )
    return y


def _product(x: Tensor, matrix: Tensor) -> Tensor:
    """`matrix` times each row of `x`."""
    length = len(matrix)
    if not x.is_cpu or x.dtype != torch.float32 or length < 24:
        return x @ matrix.T
    # As a 1×1 convolution it runs in oneDNN, twice as fast as MKL on AMD's processors. The
    # dilation changes nothing, but keeps torch from handing it back to MKL.
    pixels = x.reshape(1, 1, -1, length).permute(0, 3, 1, 2)
    y = F.conv2d(pixels, matrix[..., None, None], dilation=2)
    return y.permute(0, 2, 3, 1).reshape(x.shape)


def _along_rows(x: Tensor, inverse: bool) -> Tensor:
    length = x.shape[-1]
    if length == 1:
        return x
    if _by_matrix(length, x.dtype):
        matrix = _matrix(1, length, x.device, x.dtype)
        return _product(x, matrix.T if inverse else matrix)
    rows = x.to(torch.promote_types(x.dtype, torch.float32))  # FFTs lack half precision
    return (_idct_by_fft(rows) if inverse else _dct_by_fft(rows)).to(x.dtype)


def dct(x: Tensor, *, inverse: bool = False, out: Tensor | None = None) -> Tensor:
    """The coefficients of `x`, or with `inverse` its pixels, in `out` or a new tensor."""
    height, width = x.shape[2:]
    if height * width <= _LARGEST_DENSE:
        matrix = _matrix(height, width, x.device, x.dtype)
        return multiply_maps(
            matrix.T if inverse else matrix, x, x.new_empty(x.shape) if out is None else out
        )
    y = _along_rows(in_layout(x, torch.contiguous_format), inverse)
    if height > 1 and _by_matrix(height, x.dtype):
        matrix = _matrix(1, height, x.device, x.dtype)
        y = (matrix.T if inverse else matrix) @ y
    else:
        y = _along_rows(y.mT, inverse).mT
    return y.contiguous() if out is None else out.copy_(in_layout(y, layout_of(out)))
