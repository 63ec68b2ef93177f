"""From image files as people have them to upright 8-bit RGB, and crops of that."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import TypeGuard

import numpy as np
from PIL import ExifTags, Image

from ..cache import reading

BILINEAR = Image.Resampling.BILINEAR

SCORED_SHARE = 224 / 256  # of the shorter side, for a model trained on resized crops
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


# An array holds counts of up to 16 bits, or floats from 0 to 1.
Original = Image.Image | np.ndarray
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


@contextmanager
def _opened(file: Path | bytes, name: object = None) -> Iterator[Image.Image]:
    with (
        reading(name or file, "a whole image that Pillow can read"),
        Image.open(BytesIO(file) if isinstance(file, bytes) else file) as image,
    ):
        yield image


def _turn(image: Image.Image) -> Image.Transpose | None:
    """What makes the image upright. Pillow's `exif_transpose` would fail on any malformed tag."""
    with suppress(Exception):  # a viewer, too, shows an image with broken EXIF as it is stored
        return _TURNS[image.getexif()[ExifTags.Base.Orientation]]
    return None


def read_sizes(path: Path) -> tuple[tuple[int, int], tuple[int, int]]:
    """From the header: the width and height when upright, and as stored."""
    with _opened(path) as image:
        sideways = _turn(image) in [_TURNS[orientation] for orientation in (5, 6, 7, 8)]
        return (image.height, image.width) if sideways else image.size, image.size


def read_original(file: Path | bytes, name: object = None, *, upright: bool = True) -> Original:
    with _opened(file, name) as image:
        return as_original(image, upright=upright)


def as_original(image: Image.Image, *, upright: bool) -> Original:
    if re.search(";16[BLN]", str(getattr(image, "tile", ""))):  # loading forgets the file's depth
        image.info[UPPER_BYTES] = True
    image.load()
    if upright and (turn := _turn(image)) is not None:
        image = image.transpose(turn)
    # Pillow's own conversion would clip these modes to white.
    return np.asarray(image) if image.mode.startswith(("I", "F")) else image


def read_image(file: Path | bytes, name: object = None, *, upright: bool = True) -> Image.Image:
    with reading(name or file, "an image that can be made 8-bit RGB"):
        return to_rgb(read_original(file, name, upright=upright), FULL)


def to_rgb(image: Original, white: int | None) -> Image.Image:
    if isinstance(image, np.ndarray):
        image = Image.fromarray(to_bytes(image, white))
    if image.has_transparency_data:  # the colours under clear pixels are arbitrary
        ground = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(ground, image.convert("RGBA"))
    return image.convert("RGB")


def centre_crop(image: Image.Image, size: int, share: float = 1.0) -> np.ndarray:
    """The central square that spans `share` of the shorter side, resized."""
    side = min(image.size) * share
    left, top = (image.width - side) / 2, (image.height - side) / 2
    box = left, top, image.width - left, image.height - top
    return np.asarray(image.resize((size, size), BILINEAR, box))


def random_crop(image: Image.Image, size: int, rng: np.random.Generator) -> np.ndarray:
    """ImageNet's usual crop: 8% to 100% of the area, at a ratio from 3:4 to 4:3, resized.

    torchvision's draws from the global generator, so on threads a seed would not fix its crops.
    """
    for _ in range(10):
        area = image.width * image.height * rng.uniform(0.08, 1)
        ratio = (4 / 3) ** rng.uniform(-1, 1)
        width, height = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if 0 < width <= image.width and 0 < height <= image.height:
            left = int(rng.integers(image.width - width + 1))
            top = int(rng.integers(image.height - height + 1))
            box = left, top, left + width, top + height
            return np.asarray(image.resize((size, size), BILINEAR, box))
    return centre_crop(image, size)
