"""The zero-padded DWT as matrices.

Q_j takes a signal to its level-j approximation and back, and Q_0 is the identity. Every band's
projection is made of these: in 1D the level-j detail is Q_(j-1) − Q_j. With zero padding Q_j is
a cut-out of one endless banded matrix that repeats every 2^j rows, whatever the signal's length.
"""

from functools import lru_cache

import pywt
import torch
from torch import Tensor

from ..wavelets import band_names
from .compat import pytorch_wavelets


def _approximate(x: Tensor, wavelet: str, level: int) -> Tensor:
    """Q_level applied to signals of shape (N, 1, 1, length)."""
    if level == 0:
        return x
    # The library's modules round their filters to float32; its functions take ours.
    bank = pytorch_wavelets.dwt.lowlevel
    dec_lo, dec_hi, rec_lo, rec_hi = x.new_tensor(pywt.Wavelet(wavelet).filter_bank)
    low = bank.afb1d(x, dec_lo.flip(0), dec_hi.flip(0), mode="zero")[:, :1]
    low = _approximate(low, wavelet, level - 1)
    y: Tensor = bank.sfb1d(low, torch.zeros_like(low), rec_lo, rec_hi, mode="zero")
    return y[..., : x.shape[-1]]


@lru_cache(maxsize=64)
def reach(wavelet: str, levels: int) -> int:
    """How far from the diagonal Q_levels can be non-zero."""
    return int((pywt.Wavelet(wavelet).dec_len - 1) * (2**levels - 1))


@lru_cache(maxsize=16)
def _responses(wavelet: str, levels: int, device: torch.device) -> Tensor:
    """One period of each Q's columns, from `reach` + 1 above the diagonal to as far below."""
    period, radius = 2**levels, reach(wavelet, levels) + 1
    start = -(-radius // period) * period
    phases = torch.arange(period, device="cpu")
    impulses = torch.zeros(period, 1, 1, 2 * start + period, dtype=torch.float64, device="cpu")
    impulses[phases, 0, 0, start + phases] = 1
    columns = torch.stack([_approximate(impulses, wavelet, j) for j in range(levels + 1)])
    rows = start + phases[:, None] + torch.arange(-radius, radius + 1, device="cpu")
    return columns[:, phases[:, None], 0, 0, rows].to(device, non_blocking=True)


def approximations(
    wavelet: str, levels: int, rows: int, margin: int, transpose: bool, device: torch.device
) -> Tensor:
    """The first `rows` rows of Q_0 … Q_levels, in float64: (levels + 1, rows, rows + 2·margin)."""
    radius = reach(wavelet, levels) + 1
    row = torch.arange(rows, device=device)[:, None]
    column = torch.arange(-margin, rows + margin, device=device)[None, :]
    if transpose:  # only an orthogonal wavelet's Q is symmetric
        row, column = column, row
    offset = (row - column).clamp(-radius, radius)  # the responses end in a zero
    return _responses(wavelet, levels, device)[:, column % 2**levels, radius + offset]


def band_weights(dims: int, levels: int) -> dict[str, Tensor]:
    """Each band's projection as weights: of Q_j in 1D, of Q_j (along H) ⊗ Q_k (along W) in 2D."""
    low = torch.eye(levels + 1, dtype=torch.float64, device="cpu")
    high = low[:-1] - low[1:]
    if dims == 1:
        weights = [low[-1], *high]
    else:  # a detail band spans all levels; LH is high along H and low along W
        weights = [low[-1].outer(low[-1]), high.T @ low[1:], low[1:].T @ high, high.T @ high]
    return dict(zip(band_names(dims, levels), weights, strict=True))
