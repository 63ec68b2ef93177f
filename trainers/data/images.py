"""From image files as people have them to upright 8-bit RGB, and crops of that."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from ..cache import reading
from .depth import FULL, UPPER_BYTES, Original, to_bytes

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
