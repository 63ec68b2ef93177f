"""From pixels of more than 8 bits to bytes, on one scale for a whole data set."""

from collections.abc import Iterable
from typing import TypeGuard

import numpy as np
from PIL.Image import Image

Original = Image | np.ndarray  # an array holds counts of up to 16 bits, or floats from 0 to 1

FULL = 65535
UPPER_BYTES = "upper_bytes"  # in an image's `info`: Pillow kept only these of 16-bit colours

_WHITES = (255, 1023, 4095, 16383, FULL)  # sensors have 8, 10, 12, 14 or 16 bits
_LEAST_LEVELS = 16


def has_counts(original: Original) -> TypeGuard[np.ndarray]:
    return isinstance(original, np.ndarray) and original.dtype.kind in "iu"


def white_level(originals: Iterable[Original]) -> int:
    """The count that stands for white: the top of the fewest bits that hold every image."""
    peak = max(int(original.max()) for original in originals if has_counts(original))
    return next((white for white in _WHITES if peak <= white), FULL)


def to_bytes(pixels: np.ndarray, white: int | None) -> np.ndarray:
    """`white` is None for a data set of 8-bit images, which has no scale for a stray deep one."""
    check_range(pixels, FULL if has_counts(pixels) else 1)
    if white is None and has_counts(pixels) and 0 < pixels.max() <= _WHITES[-2]:
        raise ValueError(
            f"its 16-bit values reach only {pixels.max()}, so it would be nearly black among "
            "8-bit images; save them all at one depth"
        )
    return np.asarray(np.rint(_levels(pixels, white).clip(max=255)), np.uint8)


def check_range(pixels: np.ndarray, top: int) -> None:
    if not (pixels.min() >= 0 and pixels.max() <= top):
        raise ValueError(f"values must be from 0 to {top}, not {pixels.min()} to {pixels.max()}")


def _levels(pixels: np.ndarray, white: int | None) -> np.ndarray:
    return pixels.astype(np.float32) * (255 / (white or FULL) if has_counts(pixels) else 255)


def check_contrast(originals: Iterable[Original], white: int | None) -> None:
    """Raise ValueError if 8 bits lose most of what these images, taken together, show."""
    ends, upper, lossy = [], [], False
    for original in originals:
        if isinstance(original, np.ndarray):
            levels = _levels(original, white)
            lossy |= not np.allclose(levels, np.rint(levels.clip(max=255)), atol=0.01)
            ends += _ends(levels.clip(max=255))
        elif original.info.get(UPPER_BYTES):
            upper.append(int(np.asarray(original)[..., :3].max()))
    if lossy and np.ptp(ends) < _LEAST_LEVELS:
        raise ValueError(
            f"but for single pixels, they span only levels {min(ends):.1f} to {max(ends):.1f} of "
            "255; stretch all of them alike, from the darkest value that matters to the brightest"
        )
    if upper and max(upper) <= _WHITES[-2] >> 8:
        raise ValueError(
            f"Pillow reads only the upper 8 bits of 16-bit colours, which reach {max(upper)} of "
            "255 here; convert all of them alike to 8 bits"
        )


def _ends(levels: np.ndarray) -> list[float]:
    """The darkest and brightest level of two neighbours, so that no dead or hot pixel counts."""
    pairs = (levels[1:], levels[:-1]), (levels[:, 1:], levels[:, :-1])
    return [
        min(np.maximum(*pair).min(initial=levels.max()) for pair in pairs),
        max(np.minimum(*pair).max(initial=levels.min()) for pair in pairs),
    ]
