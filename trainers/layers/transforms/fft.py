"""The orthonormal DCT-II of a long axis, by the FFT."""

import math
from functools import lru_cache

import scipy  # it loads scipy.fft on first use, which only long axes need
import torch
from torch import Tensor


# Makhoul's method. Take sample 0, the odd ones, then the even ones backwards; apply the real
# FFT and turn term k by πk/2n. Its real part is then coefficient k, and its imaginary part is
# coefficient n − k. torch-dct does the same with a full FFT and several times the passes.
@lru_cache(maxsize=32)
def _plan(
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


def _by_torch(x: Tensor, inverse: bool) -> Tensor:
    batch, length, step = x.shape
    first, twiddles, last = _plan(length, inverse, x.device, x.dtype)
    rows = x.mT.reshape(-1, length).index_select(1, first)
    if inverse:
        terms = torch.view_as_complex(rows.unflatten(1, (-1, 2)))
        rows = torch.fft.irfft(terms.mul_(twiddles), length)
    else:
        rows = torch.view_as_real(torch.fft.rfft(rows).mul_(twiddles)).flatten(1)
    return rows.index_select(1, last).view(batch, step, length).mT


def _by_scipy(x: Tensor, inverse: bool) -> Tensor:
    transform = scipy.fft.idct if inverse else scipy.fft.dct
    y = transform(x.detach().numpy(), axis=1, norm="ortho", workers=torch.get_num_threads())
    return torch.from_numpy(y)


def by_fft(x: Tensor, inverse: bool) -> Tensor:
    """The transform of the middle one of three axes. torch has no DCT, and SciPy only a CPU's."""
    full = x.to(torch.promote_types(x.dtype, torch.float32))  # FFTs lack half precision
    return (_by_scipy if x.is_cpu else _by_torch)(full, inverse).to(x.dtype).contiguous()
