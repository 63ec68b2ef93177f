"""DWT with zero padding, a gain per band, inverse DWT, by lowpass filters alone.

The wavelet reconstructs exactly, so along one axis x is the sum of its low and high parts, and

    a·low(x) + g·high(x) = g·x + (a − g)·low(x).

Further levels are the same problem inside low(x), with g taken off every gain.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import pywt
import torch
import torch.nn.functional as F
from torch import Tensor

from .maps import as_planes, pieces

_H, _W = 2, 3
_PIECE_ELEMENTS = 1 << 19


class Dwt(NamedTuple):
    wavelet: str
    levels: int
    dims: int
    transpose: bool  # for the backward pass


@lru_cache(maxsize=256)
def _lowpass_filters(
    dwt: Dwt, odd_length: bool, channels: int, device: torch.device, dtype: torch.dtype
) -> Tensor:
    """The analysis and the synthesis filter of each channel: (2, channels, 1, taps)."""
    wavelet = pywt.Wavelet(dwt.wavelet)
    pair = torch.tensor([wavelet.dec_lo[::-1], wavelet.rec_lo], dtype=dtype, device="cpu")
    if dwt.transpose:
        pair = pair.flip(0)
    if odd_length:
        # The signal needs one more zero at its end. A convolution pads both ends alike, so a
        # leading zero tap cancels the extra one at the start.
        pair = F.pad(pair, (1, 0))
    return pair.to(device, non_blocking=True)[:, None, None].repeat(1, channels, 1, 1)


def _low(x: Tensor, dwt: Dwt, axis: int, change: Callable[[Tensor], Tensor]) -> Tensor:
    """The low part of `x` along `axis`, with a `change` to its coefficients."""
    channels = x.shape[1]
    filters = _lowpass_filters(dwt, x.shape[axis] % 2 == 1, channels, x.device, x.dtype)
    zeros = filters.shape[-1] - 2
    if axis == _H:
        filters, stride, padding = filters.unsqueeze(4), (2, 1), (zeros, 0)
    else:
        filters, stride, padding = filters.unsqueeze(3), (1, 2), (0, zeros)
    low = change(F.conv2d(x, filters[0], stride=stride, padding=padding, groups=channels))
    return F.conv_transpose2d(low, filters[1], stride=stride, padding=padding, groups=channels)


def _filter_bands(x: Tensor, gains: Sequence[float], dwt: Dwt, level: int = 1) -> Tensor:
    """Scale the bands of (N, C, H, W) maps, along W alone in 1D."""

    def deeper(low: Tensor, taken: float) -> Tensor:
        rest = [gain - taken for gain in gains]
        if level == dwt.levels:
            return low.mul_(rest[0])
        return _filter_bands(low, rest, dwt, level + 1)

    if dwt.dims == 1:
        high = gains[level]
        return _low(x, dwt, _W, lambda low: deeper(low, high)).add_(x, alpha=high)

    # With H and W for the low parts along each axis, the map is
    # hh + (lh − hh)·W + H·((hl − hh) + (ll − lh − hl + hh)·W).
    _, lh, hl, hh = gains

    def along_w(half: Tensor) -> Tensor:
        return _low(half, dwt, _W, lambda low: deeper(low, lh + hl - hh)).add_(half, alpha=hl - hh)

    y = _low(x, dwt, _H, along_w)
    if lh != hh:
        y.add_(_low(x, dwt, _W, lambda low: low), alpha=lh - hh)
    return y.add_(x, alpha=hh)


def by_filters(x: Tensor, gains: tuple[float, ...], dwt: Dwt) -> Tensor:
    """Scale the bands of packed maps by `gains`, which follow `band_names`."""
    y = torch.empty_like(x)
    # On a CPU, depthwise convolutions are many times slower in half precision or another layout.
    dtype = torch.promote_types(x.dtype, torch.float32)
    with torch.autocast("cpu" if x.is_meta else x.device.type, enabled=False):
        for piece, out in pieces(_PIECE_ELEMENTS, as_planes(x, dwt.dims), as_planes(y, dwt.dims)):
            maps = piece.to(dtype).contiguous(memory_format=torch.channels_last)
            out.copy_(_filter_bands(maps, gains, dwt))
    return y
