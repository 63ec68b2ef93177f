"""One axis of the dual-tree complex wavelet transform, as matrices.

The filters are near_sym_a and qshift_a with symmetric extension. Sizes are padded and cropped
as pytorch_wavelets' 2D transform does it.
"""

from functools import lru_cache

import torch
from torch import Tensor

from .compat import pytorch_wavelets


def band_lengths(length: int, scales: int) -> list[int]:
    """Real samples per band at each scale: twice the complex ones, as the two trees alternate."""
    lengths = [(length + 1) // 2 * 2]
    for _ in range(1, scales):
        lengths.append((lengths[-1] + 3) // 4 * 2)
    return lengths


def _filters(coefficients: tuple[object, ...]) -> list[Tensor]:
    # The library's own preparation would round them to float32.
    return [torch.tensor(c, device="cpu").flip(0).view(1, 1, -1, 1) for c in coefficients]


def _identity(size: int) -> Tensor:
    return torch.eye(size, dtype=torch.float64, device="cpu")[None, None]


@lru_cache(maxsize=16)
def _matrices(length: int, scales: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    bank, tables = pytorch_wavelets.dtcwt.lowlevel, pytorch_wavelets.dtcwt.coeffs
    h0, g0, h1, g1 = _filters(tables.biort("near_sym_a"))
    h0a, h0b, g0a, g0b, h1a, h1b, g1a, g1b = _filters(tables.qshift("qshift_a"))
    lengths = band_lengths(length, scales)

    signal = _identity(length)
    if length % 2:
        signal = torch.cat([signal, signal[:, :, -1:]], dim=2)
    analysis = [bank.colfilter(signal, h) for h in (h0, h1)]
    synthesis = [bank.colfilter(_identity(lengths[0]), g)[:, :, :length] for g in (g0, g1)]
    for size in lengths[1:]:
        low, back = analysis[-2], synthesis[-2]
        extra = low.shape[2] % 4 // 2  # a row at each end, to reach a multiple of 4
        if extra:
            low = torch.cat([low[:, :, :1], low, low[:, :, -1:]], dim=2)
        for ha, hb, ga, gb, high in ((h0a, h0b, g0a, g0b, False), (h1a, h1b, g1a, g1b, True)):
            analysis.append(bank.coldfilt(low, hb, ha, high))
            upsampled = bank.colifilt(_identity(size), gb, ga, high)
            synthesis.append(back @ upsampled[:, :, extra : 2 * size - extra])
    both = torch.stack([torch.cat(analysis, dim=2)[0, 0], torch.cat(synthesis, dim=3)[0, 0].T])
    return both.to(device, dtype, non_blocking=True)


# A custom operator, so that torch.compile does not trace the cache.
@torch.library.custom_op("bandsweep::dtcwt_matrices", mutates_args=())
def _copy_of_matrices(like: Tensor, length: int, scales: int) -> Tensor:
    return _matrices(length, scales, like.device, like.dtype).clone()


_copy_of_matrices.register_fake(
    lambda like, length, scales: like.new_empty(2, 2 * sum(band_lengths(length, scales)), length)
)


def axis_matrices(like: Tensor, length: int, scales: int) -> tuple[Tensor, ...]:
    """For each scale, finest first, a tensor of shape (2, 2, band length, `length`).

    The first index picks analysis or transposed synthesis, and the second lowpass or highpass.
    """
    lengths = band_lengths(length, scales)
    stacked: Tensor = _copy_of_matrices(like.new_empty(0), length, scales)
    return tuple(part.unflatten(1, (2, -1)) for part in stacked.split([2 * n for n in lengths], 1))
