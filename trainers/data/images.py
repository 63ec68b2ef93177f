"""From image files as people have them to upright 8-bit RGB, and crops of that."""

import math
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..cache import reading

BILINEAR = Image.Resampling.BILINEAR


def read_image(file: Path | bytes, name: object = None, *, upright: bool = True) -> Image.Image:
    with (
        reading(name or file, "a whole image that Pillow can read"),
        Image.open(BytesIO(file) if isinstance(file, bytes) else file) as image,
    ):
        return to_rgb(ImageOps.exif_transpose(image) if upright else image)


def to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these to white
        top = 1 if image.mode == "F" else 65535
        image = Image.fromarray(to_bytes(np.asarray(image), top))
    if image.has_transparency_data:  # the colours under clear pixels are arbitrary
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")


def to_bytes(pixels: np.ndarray, top: int) -> np.ndarray:
    if not (pixels.min() >= 0 and pixels.max() <= top):
        raise ValueError(f"values must be from 0 to {top}, not {pixels.min()} to {pixels.max()}")
    return np.asarray(np.rint(pixels.astype(np.float32) * (255 / top)), np.uint8)


def centre_crop(image: Image.Image, size: int, share: float = 1.0) -> np.ndarray:
    """The central square that spans `share` of the shorter side, resized."""
    side = min(image.size) * share
    left, top = (image.width - side) / 2, (image.height - side) / 2
    box = left, top, image.width - left, image.height - top
    return np.asarray(image.resize((size, size), BILINEAR, box))


def random_crop(image: Image.Image, size: int, rng: np.random.Generator) -> np.ndarray:
    """ImageNet's usual crop: 8% to 100% of the area, at a ratio from 3:4 to 4:3, resized."""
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
