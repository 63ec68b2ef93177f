"""What every data set is to the rest: a training part and a test part of labelled images."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from statistics import median_high
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from ..cache import Files, digest
from ..declarations.setting import Settings
from ..errors import InputError, SettingError

Indices = NDArray[np.int64]
Label = int | str

TEST_FRACTION = 0.2  # of a data set that comes with no test part
HELD_BYTES = 2 * 2**30  # decoded training images beyond this are streamed


class Part(ABC):
    """Images in a fixed order. Reading one must be safe from several threads."""

    name: str  # where it is, for errors
    count: int
    files: Files | None = None
    fewest = 2  # classes, and images to train on; a photograph with boxes has no one class

    def __len__(self) -> int:
        return self.count

    @abstractmethod
    def image(self, index: int) -> Image:
        """In 8-bit RGB, at its own size."""

    @abstractmethod
    def read_labels(self) -> Sequence[Label]: ...

    @cached_property
    def fingerprint(self) -> str:
        assert self.files
        return self.files.fingerprint

    def samples(self) -> Iterable[Image]:
        """A few images to judge their size by."""
        return (self.image(index) for index in range(0, len(self), len(self) // 7 + 1))

    def where(self, index: int) -> str:
        """An image's place, for errors."""
        return f"{self.name}, item {index}"

    def check(self) -> None:  # noqa: B027
        """Refuse what can be seen to be unsound without decoding more than a sample."""


class Subset(Part):
    def __init__(self, whole: Part, indices: Indices, role: str) -> None:
        self.whole, self.indices, self.role = whole, indices, role
        self.name, self.files, self.count = whole.name, whole.files, len(indices)

    def image(self, index: int) -> Image:
        return self.whole.image(int(self.indices[index]))

    def read_labels(self) -> Sequence[Label]:
        labels = self.whole.read_labels()
        return [labels[index] for index in self.indices]

    def where(self, index: int) -> str:
        return self.whole.where(int(self.indices[index]))

    def check(self) -> None:
        self.whole.check()

    @cached_property
    def fingerprint(self) -> str:
        return digest([self.whole.fingerprint, self.role])


class Data:
    """The test part is opened on first use, which a search run never makes."""

    def __init__(self, train: Part, open_test: Callable[[], Part], size: int | None = None) -> None:
        self.train, self._open_test, self._size = train, open_test, size

    @cached_property
    def test(self) -> Part:
        return self._open_test()

    @cached_property
    def size(self) -> int:
        """The longer side of a typical image."""
        return self._size or median_high(max(image.size) for image in self.train.samples())

    @cached_property
    def classes(self) -> list[Label]:
        """The training labels in order. A label's place here is its number in every split."""
        return sorted(set(self.train.read_labels()), key=lambda x: (isinstance(x, str), x))

    @cached_property
    def train_labels(self) -> Indices:
        return self._number(self.train)

    @cached_property
    def test_labels(self) -> Indices:
        return self._number(self.test)

    def streams(self, settings: Settings) -> bool:
        """Whether images are decoded as they are needed, rather than held as one tensor."""
        is_too_large = len(self.train) * 3 * settings["image_size"] ** 2 > HELD_BYTES
        return is_too_large or settings.get("crop") not in ("pad", "none")

    @property
    def class_names(self) -> list[Label]:
        """Of a model's outputs, less a detector's background."""
        names = list(getattr(self.train, "class_names", []))
        if self.train.fewest == 1:
            return names
        return [names[each] if names and isinstance(each, int) else each for each in self.classes]

    @property
    def class_count(self) -> int:
        """That of a published data set is known with no download."""
        return getattr(self.train, "class_count", 0) or len(self.class_names)

    def _number(self, part: Part) -> Indices:
        numbers = {label: number for number, label in enumerate(self.classes)}
        try:
            return np.array([numbers[label] for label in part.read_labels()], np.int64)
        except KeyError as error:
            raise InputError(
                f"{part.name}: expected classes that have training images "
                f"({some(self.classes)}), not {error}"
            ) from None


def some(labels: Sequence[Label]) -> str:
    return ", ".join(map(repr, labels[:10])) + (", ..." if len(labels) > 10 else "")


def stratified(labels: NDArray[np.generic], count: int, salt: int) -> tuple[Indices, Indices]:
    """Pick `count` places with the classes in proportion; return them and the rest.

    The pick is the same on every call, and a smaller one lies within a larger one.
    """
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    # NumPy promises that RandomState's stream never changes.
    shuffled = np.random.RandomState(salt).permutation(len(labels))
    grouped = shuffled[np.argsort(classes[shuffled], kind="stable")]
    rank = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes])
    order = grouped[np.argsort(rank, kind="stable")]
    return np.sort(order[:count]), np.sort(order[count:])


def hold_out(whole: Part, size: int | None = None) -> Data:
    """A data set from images that come with no test part."""
    test, train = stratified(np.array(whole.read_labels()), round(len(whole) * TEST_FRACTION), 0)
    if not len(test):
        raise InputError(f"{whole.name}: {len(whole)} images are too few to hold out a test part")
    return Data(Subset(whole, train, "train"), lambda: Subset(whole, test, "test"), size)


class Selection(NamedTuple):
    """The images of a part that a run uses."""

    part: Part
    labels: Indices  # of the whole part
    indices: Indices


def select(settings: Settings, data: Data, split: str) -> tuple[Selection, Selection]:
    """What a run trains on and what it is scored on. Neither depends on the seed."""
    if split not in ("validation", "test"):
        raise ValueError(f"split must be 'validation' or 'test', not {split!r}")
    labels, classes = data.train_labels, len(data.classes)
    if classes < data.train.fewest:
        raise InputError(f"{data.train.name}: expected at least 2 classes, not {data.classes}")
    size = settings.get("train_size", len(labels))
    if size < classes:
        raise SettingError("train_size", f"expected at least {classes}, one a class, not {size}")
    kept, _ = stratified(labels, size, 1)
    if split == "test":
        scored = Selection(data.test, data.test_labels, np.arange(len(data.test)))
    else:
        count = max(1, round(size * settings["validation_fraction"]))
        if size - count < data.train.fewest:
            raise SettingError(
                "validation_fraction", f"it leaves {size - count} of {size} images to train on"
            )
        held, rest = stratified(labels[kept], count, 2)
        scored, kept = Selection(data.train, labels, kept[held]), kept[rest]
    return Selection(data.train, labels, kept), scored
