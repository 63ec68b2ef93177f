"""The orthonormal DCT-II of (N, C, H, W) maps, by the fastest method for their size."""

import math
from functools import lru_cache

import torch
import torch.nn.functional as F
import torch_dct
from torch import Tensor

from .maps import along, as_channels_last, in_layout, layout_of, multiply, packed


def _by_matrix(length: int, dtype: torch.dtype) -> bool:
    """Whether a matrix beats the FFT, which is slow for lengths with a prime factor above 13."""
    awkward = (2 * 3 * 5 * 7 * 11 * 13) ** 10 % length
    # In half precision, the rounding of a longer matrix would show on smooth maps.
    return length <= (600 if awkward and dtype.itemsize > 2 else 200)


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


def _product(matrix: Tensor, x: Tensor, step: int) -> Tensor:
    """`matrix` along the axis of packed maps whose stride is `step`."""
    source = along(x, len(matrix), step)
    if step == 1 and x.is_cpu and x.dtype == torch.float32 and len(matrix) >= 24:
        # As a 1×1 convolution it runs in oneDNN, twice as fast as MKL on AMD's processors. The
        # dilation changes nothing, but keeps torch from handing it back to MKL.
        rows = as_channels_last(x, 1, len(matrix), 1, len(source))
        y = F.conv2d(rows, matrix[..., None, None], dilation=2)
        return y.contiguous(memory_format=torch.channels_last).as_strided(x.shape, x.stride())
    y = torch.empty_like(x)
    multiply(matrix, source, along(y, len(matrix), step))
    return y


def dct(x: Tensor, *, inverse: bool = False) -> Tensor:
    """The coefficients of `x`, or with `inverse` its pixels, in whichever layout is faster."""
    _, channels, height, width = x.shape
    half = x.element_size() == 2
    last = layout_of(x) == torch.channels_last and max(height, width) <= (200 if half else 40)
    x = packed(x) if last else in_layout(x, torch.contiguous_format)
    step = channels if last else 1

    def matrix(*size: int) -> Tensor:
        forward = _matrix(*size, x.device, x.dtype)
        return forward.T if inverse else forward

    if height * width <= (144 if not last else 64 if half else 36):
        return _product(matrix(height, width), x, step)
    for axis, length, stride in ((3, width, step), (2, height, width * step)):
        if length == 1:
            continue
        if _by_matrix(length, x.dtype):
            x = _product(matrix(1, length), x, stride)
        else:  # FFTs lack half precision
            rows = x.transpose(axis, 3).to(torch.promote_types(x.dtype, torch.float32))
            rows = _idct_by_fft(rows) if inverse else _dct_by_fft(rows)
            x = rows.to(x.dtype).transpose(axis, 3).contiguous()
    return x
