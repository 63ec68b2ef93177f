"""The orthonormal DCT-II of (N, C, H, W) maps, by the fastest method for their size."""

from functools import lru_cache

import torch
import torch.nn.functional as F
import torch_dct
from torch import Tensor

from .fft import by_fft
from .maps import along, as_channels_last, in_layout, layout_of, multiply, packed

_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"


def _limits(x: Tensor) -> tuple[int, int]:
    """The longest axis that a matrix should multiply: in channels-last, and in any layout."""
    if x.is_cpu and not _AVX512:
        return 72, 72
    return 200 if x.element_size() == 2 else 40, 200


@lru_cache(maxsize=32)
def _matrix(height: int, width: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    """The transform of a flattened map of this size."""
    units = [torch.eye(size, dtype=torch.float64, device=device) for size in (height, width)]
    along_h, along_w = (torch_dct.dct(unit, norm="ortho").T.contiguous() for unit in units)
    return torch.kron(along_h, along_w).to(dtype)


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
    longest_in_last, longest = _limits(x)
    transposing_pays = any(longest_in_last < side <= longest for side in (height, width))
    last = layout_of(x) == torch.channels_last and not transposing_pays
    x = packed(x) if last else in_layout(x, torch.contiguous_format)
    step = channels if last else 1

    def matrix(*size: int) -> Tensor:
        forward = _matrix(*size, x.device, x.dtype)
        return forward.T if inverse else forward

    most_pixels = 144 if not last else 64 if x.element_size() == 2 else 36
    if height * width <= most_pixels and max(height, width) <= longest:
        return _product(matrix(height, width), x, step)
    for length, stride in ((width, step), (height, width * step)):
        if length == 1:
            continue
        if length <= longest:
            x = _product(matrix(1, length), x, stride)
        else:
            x = by_fft(along(x, length, stride), inverse).as_strided(x.shape, x.stride())
    return x
