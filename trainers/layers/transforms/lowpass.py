"""The low part of maps along one axis: a wavelet's strided lowpass filter, and the way back."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import pywt
import torch
import torch.nn.functional as F
from torch import Tensor

from .maps import as_channels_last

Step = Callable[[Tensor], Tensor]

# Sums of pixels need an index entry for each tap of each pixel, which these limits keep small.
_LEAST_CHANNELS = 24
_MOST_PIXELS = 22_000


class Lowpass(NamedTuple):
    wavelet: str
    transpose: bool
    axis: int  # 2 or 3
    depth: int  # the levels that one filter steps over


@lru_cache(maxsize=16)
def is_short(wavelet: str) -> bool:
    """Whether merging its filters across levels beats applying them one by one."""
    return bool(pywt.Wavelet(wavelet).dec_len <= 8)


@lru_cache(maxsize=16)
def is_orthogonal(wavelet: str) -> bool:
    """Whether it synthesises with its analysis filter, which makes each band's map symmetric."""
    filters = pywt.Wavelet(wavelet)
    return bool(filters.dec_lo[::-1] == filters.rec_lo)


@lru_cache(maxsize=64)
def _kernels(lowpass: Lowpass) -> Tensor:
    """Analysis and synthesis. Tap t of coefficient k meets sample (k + 1)·stride − taps + t."""
    wavelet = pywt.Wavelet(lowpass.wavelet)
    kernels = taps = [wavelet.dec_lo[::-1], wavelet.rec_lo]
    for level in range(1, lowpass.depth):
        spread = [np.kron(t, np.eye(2**level)[0])[: 1 - 2**level] for t in taps]  # zeros between
        kernels = [np.convolve(k, t) for k, t in zip(kernels, spread, strict=True)]
    pair = torch.stack([torch.tensor(k, dtype=torch.float64, device="cpu") for k in kernels])
    return pair.flip(0) if lowpass.transpose else pair


@lru_cache(maxsize=256)
def _convolutions(
    lowpass: Lowpass, remainder: int, channels: int, device: torch.device, dtype: torch.dtype
) -> tuple[Step, Step]:
    """Of the axis's length, only the `remainder` by the stride matters."""
    pair, stride = _kernels(lowpass), 2**lowpass.depth
    # The end needs more zeros to complete a stride. Padding is the same on both sides, so
    # leading zero taps absorb those that come with them at the start.
    pair = F.pad(pair, (-(remainder + pair.shape[1]) % stride, 0))

    def on_axis(value: int, other: int) -> tuple[int, int]:
        return (value, other) if lowpass.axis == 2 else (other, value)

    def step(convolve: Callable[..., Tensor], taps: Tensor) -> Step:
        weight = taps.to(device, dtype, non_blocking=True).repeat(channels, 1)
        return partial(
            convolve,
            weight=weight.view(channels, 1, *on_axis(len(taps), 1)),
            stride=on_axis(stride, 1),
            padding=on_axis(len(taps) - stride, 0),
            groups=channels,
        )

    return step(F.conv2d, pair[0]), step(F.conv_transpose2d, pair[1])


def _sum_pixels(sources: Tensor, weights: Tensor, axis: int, size: list[int]) -> Step:
    """Position i along `axis` becomes Σ_t weights[i, t] · position sources[i, t].

    `size` is (N, H, W). In channels-last a pixel is a row of channels, so this is an embedding bag.
    """
    length = size[axis - 1]
    weights = weights.float() * ((sources >= 0) & (sources < length))  # zeros lie beyond the ends
    pixels = torch.arange(size[0] * size[1] * size[2], dtype=torch.int32, device="cpu").view(size)
    rows = pixels.movedim(axis - 1, -1)[..., sources.clamp(0, length - 1)]
    rows, weights = (t.movedim(2, axis - 1) for t in (rows, weights.expand_as(rows)))
    batch, height, width, taps = rows.shape
    starts = torch.arange(0, rows.numel() + 1, taps, dtype=torch.int32, device="cpu")
    rows, weights = rows.flatten(), weights.flatten()

    def step(x: Tensor) -> Tensor:
        x, channels = x.contiguous(memory_format=torch.channels_last), x.shape[1]
        table = x.as_strided((x.numel() // channels, channels), (channels, 1))
        sums = F.embedding_bag(
            rows, table, starts, mode="sum", per_sample_weights=weights, include_last_offset=True
        )
        return as_channels_last(sums, batch, channels, height, width)

    return step


@lru_cache(maxsize=128)
def _sums(lowpass: Lowpass, *size: int) -> tuple[Step, Step]:
    (analysis, synthesis), stride = _kernels(lowpass), 2**lowpass.depth
    taps, length, low_size = len(analysis), size[lowpass.axis - 1], list(size)
    count = low_size[lowpass.axis - 1] = (length + taps - 1) // stride
    indices = partial(torch.arange, device="cpu")
    samples = (indices(count)[:, None] + 1) * stride - taps + indices(taps)
    position = indices(length)[:, None]
    coefficients = position // stride + indices(-(-taps // stride))
    tap = position + taps - (coefficients + 1) * stride
    return (
        _sum_pixels(samples, analysis, lowpass.axis, list(size)),
        _sum_pixels(coefficients, synthesis[tap] * (tap >= 0), lowpass.axis, low_size),
    )


def steps(x: Tensor, lowpass: Lowpass) -> tuple[Step, Step]:
    """From maps like `x` to their lowpass coefficients, and from those back to maps."""
    batch, channels, height, width = x.shape
    # On a CPU, setting up a convolution takes as long as running one that fits the cache.
    if (
        x.is_cpu
        and x.dtype == torch.float32
        and channels >= _LEAST_CHANNELS
        and batch * height * width <= _MOST_PIXELS
        and is_short(lowpass.wavelet)
        and x.is_contiguous(memory_format=torch.channels_last)
    ):
        return _sums(lowpass, batch, height, width)
    remainder = x.shape[lowpass.axis] % 2**lowpass.depth
    return _convolutions(lowpass, remainder, channels, x.device, x.dtype)
