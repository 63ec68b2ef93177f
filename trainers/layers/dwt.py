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

import pywt
import torch
import torch.nn.functional as F
from torch import Tensor

# Whether each band of a level is highpass along (H, W), in the order of `band_names`.
_BANDS = {1: ((None, 0), (None, 1)), 2: ((0, 0), (1, 0), (0, 1), (1, 1))}
# Above this, two 1D convolutions beat one 2D convolution.
_LONGEST_2D_FILTER = 8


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


def _axis_filters(transform: Transform, high: int | None, odd: int) -> tuple[Tensor, int, int]:
    """The (analysis, synthesis) kernels, stride and padding along one axis; None leaves it be."""
    if high is None:
        return torch.ones(2, 1, dtype=torch.float64, device="cpu"), 1, 0
    bank = pywt.Wavelet(transform.wavelet).filter_bank
    taps = torch.tensor([bank[high][::-1], bank[2 + high]], dtype=torch.float64, device="cpu")
    # An odd length needs one more zero at its end. Padding is the same on both sides, so a
    # leading zero tap absorbs the one that comes with it at the start.
    kernels = F.pad(taps.flip(0) if transform.transpose else taps, (odd, 0))
    return kernels, 2, kernels.shape[1] - 2


@lru_cache(maxsize=256)
def _stages(
    transform: Transform,
    band: int,
    odd: tuple[int, int],
    channels: int,
    device: torch.device,
    dtype: torch.dtype,
) -> list[_Stage]:
    high_h, high_w = _BANDS[transform.dims][band]
    steps = [(high_h, high_w)]
    if transform.dims == 2 and pywt.Wavelet(transform.wavelet).dec_len > _LONGEST_2D_FILTER:
        steps = [(high_h, None), (None, high_w)]
    stages = []
    for step in steps:
        filters = (_axis_filters(transform, *axis) for axis in zip(step, odd, strict=True))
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


def filter_bands(x: Tensor, gains: Sequence[float], transform: Transform, level: int = 1) -> Tensor:
    """Scale the bands of (N, C, H, W) maps, along W alone in 1D. `gains` follow `band_names`."""
    if level > transform.levels:
        return x * gains[0]
    _, channels, height, width = x.shape
    geometry = (height % 2, width % 2), channels, x.device, x.dtype
    details = gains[1:] if transform.dims == 2 else [gains[level]]
    common = mode(details)

    stages = _stages(transform, 0, *geometry)
    low = filter_bands(_analyse(x, stages), [g - common for g in gains], transform, level + 1)
    y = _synthesise(low, stages)
    for band, gain in enumerate(details, start=1):
        if gain != common:
            stages = _stages(transform, band, *geometry)
            y.add_(_synthesise(_analyse(x, stages), stages), alpha=gain - common)
    return y.add_(x, alpha=common) if common else y
