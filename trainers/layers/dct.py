"""The orthonormal DCT-II of the maps in a grid, by whichever method is fastest for their size."""

from functools import lru_cache

import torch
import torch_dct
from torch import Tensor

from .products import lines, multiply

_LARGEST_DENSE_2D = 64
_LONGEST_DENSE = 512


@lru_cache(maxsize=32)
def _matrix(height: int, width: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    """The transform of a flattened map of this size."""
    units = [torch.eye(size, dtype=torch.float64, device=device) for size in (height, width)]
    along_h, along_w = (torch_dct.dct(unit, norm="ortho").T.contiguous() for unit in units)
    return torch.kron(along_h, along_w).to(dtype)


def _dense(x: Tensor, height: int, width: int, inverse: bool) -> Tensor:
    matrix = _matrix(height, width, x.device, x.dtype)
    return multiply(matrix.T if inverse else matrix, x)


def _by_fft(x: Tensor, inverse: bool) -> Tensor:
    rows = x.mT.to(torch.promote_types(x.dtype, torch.float32))  # FFTs lack half precision
    y: Tensor = (torch_dct.idct if inverse else torch_dct.dct)(rows, norm="ortho")
    return y.mT.to(x.dtype).contiguous()


def dct(grid: Tensor, inverse: bool = False) -> Tensor:
    """A new, contiguous grid of coefficients, or with `inverse` of pixels."""
    shape = _, height, width, _ = grid.shape
    if height * width <= _LARGEST_DENSE_2D:
        return _dense(grid.flatten(1, 2), height, width, inverse).view(shape)
    for axis, length in ((2, width), (1, height)):
        if length > _LONGEST_DENSE:
            grid = _by_fft(lines(grid, axis), inverse).view(shape)
        elif length > 1:
            grid = _dense(lines(grid, axis), length, 1, inverse).view(shape)
    return grid
