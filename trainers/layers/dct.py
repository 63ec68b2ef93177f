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


# Makhoul's method. Take sample 0, the odd ones, then the even ones backwards; apply the real
# FFT and turn term k by πk/2n. Its real part is then coefficient k, and its imaginary part is
# coefficient n − k. torch-dct does the same with a full FFT and several times the passes.
@lru_cache(maxsize=32)
def _fft_plan(
    length: int, inverse: bool, device: torch.device, dtype: torch.dtype
) -> tuple[Tensor, Tensor, Tensor]:
    """The order in which to read the input, the terms' factors, and the result's order."""
    i = torch.arange(length, device=device)
    k = i[: length // 2 + 1]
    norms = (1 + k.clamp(max=1).double()).div(length).sqrt()
    twiddles = torch.polar(norms, k.double() * (math.pi / (2 * length)))
    if inverse:
        pairs = torch.stack([k, -k % length], dim=1).flatten()
        places = torch.where(i % 2 == 1, (i + 1) // 2, -(i // 2) % length)
        return pairs, (1 / twiddles).to(dtype.to_complex()), places
    samples = torch.cat([i[:1], i[1::2], i[2::2].flip(0)])
    parts = torch.where(i <= length // 2, 2 * i, 2 * (length - i) + 1)
    return samples, twiddles.to(dtype.to_complex()), parts


def _by_fft(x: Tensor, inverse: bool) -> Tensor:
    """The transform along the last axis."""
    length = x.shape[-1]
    first, twiddles, last = _fft_plan(length, inverse, x.device, x.dtype)
    rows = x.reshape(-1, length).index_select(1, first)
    if inverse:
        terms = torch.view_as_complex(rows.unflatten(1, (-1, 2)))
        rows = torch.fft.irfft(terms.mul_(twiddles), length)
    else:
        rows = torch.view_as_real(torch.fft.rfft(rows).mul_(twiddles)).flatten(1)
    return rows.index_select(1, last).view(x.shape)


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
            x = _by_fft(rows, inverse).to(x.dtype).transpose(axis, 3).contiguous()
    return x
