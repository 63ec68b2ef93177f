"""A user's labelled images, with what holds for them whether in folders, Parquet or code."""

from abc import abstractmethod
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from PIL.Image import Image

from ..cache import digest, once_json, reading
from ..errors import InputError
from .images import FULL, Original, check_contrast, has_counts, to_rgb, white_level
from .parts import Part

_SAMPLE = 64


class Stored(Part):
    train: "Stored | None"  # of a test part, which takes its scale and its classes' numbers

    @abstractmethod
    def original(self, index: int) -> Original: ...

    def image(self, index: int) -> Image:
        return self.convert(index, self.original(index))

    def convert(self, index: int, original: Original) -> Image:
        with reading(self.where(index), "an image that can be made 8-bit RGB"):
            return to_rgb(original, self.white)

    def original_samples(self) -> Iterable[Original]:
        return map(self.original, range(0, len(self), len(self) // 7 + 1))

    @property
    def stamp(self) -> str | None:
        """Changes whenever the images may have. None if only reading them can tell."""
        return self.files.stamp if self.files else None

    @cached_property
    def white(self) -> int | None:
        def measure() -> int | None:
            if not any(map(has_counts, self.original_samples())):
                return None
            return white_level(map(self.original, range(len(self))))

        if self.train:
            return self.train.white
        return once_json(f"white/{self.stamp}.json", measure) if self.stamp else measure()

    @cached_property
    def contents(self) -> str:
        assert self.files
        return self.files.fingerprint

    @cached_property
    def renumbered(self) -> bool:
        """Whether some label differs from the number that is stored."""
        return False

    @cached_property
    def fingerprint(self) -> str:
        """The contents, and how they are read if that is not as they stand."""
        if self.white in (None, FULL) and not self.renumbered:
            return self.contents
        return digest([self.contents, self.white, self.read_labels()])

    def check(self) -> None:
        # At random, since even steps could fall on one class.
        sample = np.random.RandomState(0).permutation(len(self))[:_SAMPLE].tolist()
        blank = _blank(map(self.image, sample))  # first, as it names a file that cannot be read
        with reading(self.name, "images that keep their contrast in 8 bits"):
            check_contrast(map(self.original, sample), self.white)
        if blank:
            raise InputError(
                f"{self.name}: expected images that differ, but they come out in one flat colour, "
                "as white on a transparent ground does"
            )


def _blank(images: Iterable[Image]) -> bool:
    palettes = (image.getcolors(1) for image in images)  # None for more than one colour
    colours = {palette and palette[0][1] for palette in palettes}
    return len(colours) == 1 and None not in colours
