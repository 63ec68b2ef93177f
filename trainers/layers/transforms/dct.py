"""The orthonormal DCT-II of (N, C, H, W) maps: by matrices for short axes, else by the FFT."""

from functools import lru_cache

import scipy  # it loads scipy.fft on first use, which only long axes need
import torch
import torch_dct
from torch import Tensor

from .maps import along, multiply, packed, pixel_stride

_MOST_PIXELS = 64  # for one matrix to transform both axes at once
_LONGEST_AXIS = 200  # for a matrix to beat the FFT


@lru_cache(maxsize=32)
def _matrix(height: int, width: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    """The transform of a flattened map of this size."""
    units = [torch.eye(size, dtype=torch.float64, device=device) for size in (height, width)]
    along_h, along_w = (torch_dct.dct(unit, norm="ortho").T.contiguous() for unit in units)
    return torch.kron(along_h, along_w).to(dtype)


def _by_scipy(x: Tensor, inverse: bool) -> Tensor:
    transform = scipy.fft.idct if inverse else scipy.fft.dct
    y = transform(x.detach().numpy(), axis=1, norm="ortho", workers=torch.get_num_threads())
    return torch.from_numpy(y)


def _by_torch_dct(x: Tensor, inverse: bool) -> Tensor:
    transform = torch_dct.idct if inverse else torch_dct.dct
    y: Tensor = transform(x.mT, norm="ortho")
    return y.mT


def _by_fft(x: Tensor, length: int, stride: int, inverse: bool) -> Tensor:
    # SciPy is several times as fast as torch-dct, but only runs on a CPU.
    transform = _by_scipy if x.is_cpu else _by_torch_dct
    dtype = torch.promote_types(x.dtype, torch.float32)  # FFTs lack half precision
    y = transform(along(x, length, stride).to(dtype), inverse)
    return y.to(x.dtype).contiguous().as_strided(x.shape, x.stride())


def dct(x: Tensor, *, inverse: bool = False) -> Tensor:
    """The coefficients of `x`, or with `inverse` its pixels, in the same layout."""
    x = packed(x)
    height, width = x.shape[2:]
    step = pixel_stride(x)

    def matrix(*size: int) -> Tensor:
        forward = _matrix(*size, x.device, x.dtype)
        return forward.T if inverse else forward

    if height * width <= _MOST_PIXELS:
        return multiply(matrix(height, width), x, step)
    for length, stride in ((width, step), (height, width * step)):
        if length > _LONGEST_AXIS:
            x = _by_fft(x, length, stride, inverse)
        elif length > 1:
            x = multiply(matrix(1, length), x, stride)
    return x
