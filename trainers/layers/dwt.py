"""DWT with zero padding, a gain per band, inverse DWT, by lowpass filters alone.

The wavelet reconstructs exactly, so along one axis x is the sum of its low and high parts, and

    a·low(x) + g·high(x) = g·x + (a − g)·low(x).

Further levels are the same problem inside low(x), with g taken off every gain.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pywt
import torch
import torch.nn.functional as F
from torch import Tensor

_H, _W = 2, 3


class Transform(NamedTuple):
    wavelet: str
    levels: int
    dims: int
    transpose: bool = False  # for the backward pass; an orthogonal wavelet's map is symmetric


class _Lowpass(NamedTuple):
    """A strided depthwise convolution, and the transposed one that leads back."""

    analysis: Tensor
    synthesis: Tensor
    stride: tuple[int, int]
    padding: tuple[int, int]


@lru_cache(maxsize=16)
def _is_short(wavelet: str) -> bool:
    """Whether merging its filters across levels beats applying them one by one."""
    return bool(pywt.Wavelet(wavelet).dec_len <= 8)


@lru_cache(maxsize=256)
def _lowpass(
    transform: Transform,
    axis: int,
    depth: int,
    remainder: int,
    channels: int,
    device: torch.device,
    dtype: torch.dtype,
) -> _Lowpass:
    """`depth` levels along `axis`, of whose length only the `remainder` by the stride matters."""
    wavelet = pywt.Wavelet(transform.wavelet)
    kernels = taps = [wavelet.dec_lo[::-1], wavelet.rec_lo]
    for level in range(1, depth):
        spread = [np.kron(t, np.eye(2**level)[0])[: 1 - 2**level] for t in taps]  # zeros between
        kernels = [np.convolve(k, t) for k, t in zip(kernels, spread, strict=True)]
    pair = torch.stack([torch.tensor(k, dtype=torch.float64, device="cpu") for k in kernels])
    # The end needs `extra` more zeros to complete a stride. Padding is the same on both sides,
    # so leading zero taps absorb those that come with them at the start.
    stride = 2**depth
    extra = -(remainder + pair.shape[1]) % stride
    pair = F.pad(pair.flip(0) if transform.transpose else pair, (extra, 0))
    padding = pair.shape[1] - stride
    pair = pair.to(device, dtype, non_blocking=True)
    analysis, synthesis = (kernel.repeat(channels, 1, 1, 1) for kernel in pair)
    if axis == _W:
        return _Lowpass(analysis, synthesis, (1, stride), (0, padding))
    shape = channels, 1, -1, 1
    return _Lowpass(analysis.view(shape), synthesis.view(shape), (stride, 1), (padding, 0))


def _low(
    x: Tensor, transform: Transform, axis: int, change: Callable[[Tensor], Tensor], depth: int = 1
) -> Tensor:
    """The low part of `x` along `axis`, with a `change` to its coefficients."""
    channels = x.shape[1]
    analysis, synthesis, stride, padding = _lowpass(
        transform, axis, depth, x.shape[axis] % 2**depth, channels, x.device, x.dtype
    )
    coefficients = change(F.conv2d(x, analysis, None, stride, padding, groups=channels))
    return F.conv_transpose2d(coefficients, synthesis, None, stride, padding, groups=channels)


def filter_bands(
    x: Tensor,
    gains: Sequence[float],
    transform: Transform,
    out: Tensor | None = None,
    level: int = 1,
) -> Tensor:
    """Scale the bands of (N, C, H, W) maps, along W alone in 1D. `gains` follow `band_names`."""

    def deeper(low: Tensor, done: int, taken: float) -> Tensor:
        if done == transform.levels:
            return low.mul_(gains[0] - taken)
        return filter_bands(low, [gain - taken for gain in gains], transform, level=done + 1)

    if transform.dims == 1:
        high, last = gains[level], level
        # Levels with one gain are one wide band, and one longer filter steps over up to three.
        if _is_short(transform.wavelet):
            while last < min(transform.levels, level + 2) and gains[last + 1] == high:
                last += 1
        y = _low(x, transform, _W, lambda low: deeper(low, last, high), last - level + 1)
    else:
        _, lh, hl, high = gains

        def along_w(half: Tensor) -> Tensor:
            rest = _low(half, transform, _W, lambda low: deeper(low, level, lh + hl - high))
            return rest if hl == high else rest.add_(half, alpha=hl - high)

        y = _low(x, transform, _H, along_w)
        if lh != high:
            y.add_(_low(x, transform, _W, lambda low: low), alpha=lh - high)
    if out is not None:
        return torch.add(y, x, alpha=high, out=out)
    return y.add_(x, alpha=high) if high else y
