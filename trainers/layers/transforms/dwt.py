"""DWT with zero padding, a gain per band, inverse DWT, by lowpass filters alone.

The wavelet reconstructs exactly, so along one axis x is the sum of its low and high parts, and

    a·low(x) + g·high(x) = g·x + (a − g)·low(x).

Further levels are the same problem inside low(x), with g taken off every gain.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .lowpass import Lowpass, Step, is_short, steps

_H, _W = 2, 3


class Transform(NamedTuple):
    wavelet: str
    levels: int
    dims: int
    transpose: bool = False  # for the backward pass


def _low(x: Tensor, transform: Transform, axis: int, change: Step, depth: int = 1) -> Tensor:
    """The low part of `x` along `axis`, with a `change` to its coefficients."""
    analyse, synthesise = steps(x, Lowpass(transform.wavelet, transform.transpose, axis, depth))
    return synthesise(change(analyse(x)))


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
        if is_short(transform.wavelet):
            while last < min(transform.levels, level + 2) and gains[last + 1] == high:
                last += 1
        y = _low(x, transform, _W, lambda low: deeper(low, last, high), last - level + 1)
    else:
        # With hh as `high`, and H and W for the low parts along each axis, the map is
        # hh + (lh − hh)·W + H·((hl − hh) + (ll − lh − hl + hh)·W).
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
