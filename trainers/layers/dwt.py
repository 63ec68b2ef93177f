"""DWT with zero padding, a gain per band, inverse DWT, computing only the bands that stand out.

The wavelet reconstructs exactly, so the bands of x sum to x, and for any number g

    Σ gain_b · band_b(x) = g·x + Σ (gain_b − g) · band_b(x).

With g the commonest gain among a level's details, most terms vanish. The approximation's term
is the same problem one level down, with g taken off every gain.
"""

from collections.abc import Sequence
from functools import lru_cache
from statistics import mode
from typing import NamedTuple

import numpy as np
import pywt
import torch
import torch.nn.functional as F
from torch import Tensor

# Whether each band of a level is highpass along (H, W), in the order of `band_names`.
# None leaves an axis untouched.
_BANDS: dict[int, tuple[tuple[int | None, int | None], ...]] = {
    1: ((None, 0), (None, 1)),
    2: ((0, 0), (1, 0), (0, 1), (1, 1)),
}


class Transform(NamedTuple):
    wavelet: str
    levels: int
    dims: int
    transpose: bool = False  # for the backward pass; an orthogonal wavelet's map is symmetric


class _Stage(NamedTuple):
    """A strided depthwise convolution into a band, and the transposed one that leads back."""

    analysis: Tensor
    synthesis: Tensor
    stride: tuple[int, ...]
    padding: tuple[int, ...]


@lru_cache(maxsize=16)
def _is_short(wavelet: str) -> bool:
    """Whether merging its filters, across axes or levels, beats applying them one by one."""
    return bool(pywt.Wavelet(wavelet).dec_len <= 8)


def _axis_filters(
    transform: Transform, high: int | None, depth: int, length: int
) -> tuple[Tensor, int, int]:
    """The (analysis, synthesis) kernels, stride and padding of `depth` levels along one axis."""
    if high is None:
        return torch.ones(2, 1, dtype=torch.float64, device="cpu"), 1, 0
    bank = pywt.Wavelet(transform.wavelet).filter_bank
    kernels = taps = [bank[high][::-1], bank[2 + high]]
    for level in range(1, depth):
        spread = [np.kron(t, np.eye(2**level)[0])[: 1 - 2**level] for t in taps]  # zeros between
        kernels = [np.convolve(k, t) for k, t in zip(kernels, spread, strict=True)]
    pair = torch.stack([torch.tensor(k, dtype=torch.float64, device="cpu") for k in kernels])
    # The end needs `extra` more zeros to complete a stride. Padding is the same on both sides,
    # so leading zero taps absorb those that come with them at the start.
    stride = 2**depth
    extra = -(length + pair.shape[1]) % stride
    pair = F.pad(pair.flip(0) if transform.transpose else pair, (extra, 0))
    return pair, stride, pair.shape[1] - stride


@lru_cache(maxsize=256)
def _stages(
    transform: Transform,
    band: int,
    depth: int,
    remainders: tuple[int, int],
    channels: int,
    device: torch.device,
    dtype: torch.dtype,
) -> list[_Stage]:
    """`remainders` are those of H and W by the stride: all that matters of the maps' size."""
    high_h, high_w = _BANDS[transform.dims][band]
    steps = [(high_h, high_w)]
    if transform.dims == 2 and not _is_short(transform.wavelet):
        steps = [(high_h, None), (None, high_w)]
    stages = []
    for step in steps:
        filters = [_axis_filters(transform, step[i], depth, remainders[i]) for i in range(2)]
        (along_h, along_w), stride, padding = zip(*filters, strict=True)
        kernels = (along_h[:, :, None] * along_w[:, None, :]).to(device, dtype, non_blocking=True)
        analysis, synthesis = (kernel.repeat(channels, 1, 1, 1) for kernel in kernels)
        stages.append(_Stage(analysis, synthesis, stride, padding))
    return stages


def _analyse(x: Tensor, stages: list[_Stage]) -> Tensor:
    for kernel, _, stride, padding in stages:
        x = F.conv2d(x, kernel, None, stride, padding, groups=x.shape[1])
    return x


def _synthesise(x: Tensor, stages: list[_Stage]) -> Tensor:
    for _, kernel, stride, padding in reversed(stages):
        x = F.conv_transpose2d(x, kernel, None, stride, padding, groups=x.shape[1])
    return x


def filter_bands(
    x: Tensor,
    gains: Sequence[float],
    transform: Transform,
    out: Tensor | None = None,
    level: int = 1,
) -> Tensor:
    """Scale the bands of (N, C, H, W) maps, along W alone in 1D. `gains` follow `band_names`."""
    details = gains[1:] if transform.dims == 2 else [gains[level]]
    common, last = mode(details), level
    # Levels with one gain are one wide band, and one longer filter steps over up to three.
    # Such a filter is fast only in channels-last.
    if transform.dims == 1 and _is_short(transform.wavelet) and x.stride(1) == 1:
        while last < min(transform.levels, level + 2) and gains[last + 1] == common:
            last += 1

    def stages(band: int, depth: int) -> list[_Stage]:
        remainders = x.shape[2] % 2**depth, x.shape[3] % 2**depth
        return _stages(transform, band, depth, remainders, x.shape[1], x.device, x.dtype)

    lowpass = stages(0, last - level + 1)
    low = _analyse(x, lowpass)
    if last == transform.levels:
        low *= gains[0] - common
    else:
        low = filter_bands(low, [gain - common for gain in gains], transform, level=last + 1)
    y = _synthesise(low, lowpass)
    for band, gain in enumerate(details, start=1):
        if gain != common:
            bandpass = stages(band, 1)
            y.add_(_synthesise(_analyse(x, bandpass), bandpass), alpha=gain - common)
    if out is not None and out.dtype == x.dtype:
        return torch.add(y, x, alpha=common, out=out)
    if common:
        y.add_(x, alpha=common)
    return y if out is None else out.copy_(y)
