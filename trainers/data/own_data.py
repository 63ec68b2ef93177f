"""A user's data set: `callable(split, **arguments)` gives a sequence of (image, label)."""

import hashlib
import os
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property, partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from PIL import Image

from ..cache import Files, digest, once_json, reading
from ..declarations.setting import Settings, arguments
from ..errors import InputError
from ..plugins.usercode import UserCode, call
from .images import Original, as_original, check_range, read_original
from .labels import first_labelled, renumber
from .parts import Data, Label
from .user_images import Stored


def to_original(item: Any) -> Original:
    if isinstance(item, str | os.PathLike):
        return read_original(Path(item))
    if isinstance(item, Image.Image):
        return as_original(item, upright=False)  # its maker may have turned it already
    pixels = np.asarray(item)
    if pixels.ndim == 3:
        # Tensors put the channels first, and arrays last unless the shape says otherwise.
        first, last = pixels.shape[0] in (1, 3, 4), pixels.shape[2] in (1, 3, 4)
        if first and not (last and isinstance(item, np.ndarray)):
            pixels = pixels.transpose(1, 2, 0)
        if pixels.shape[2] == 1:
            pixels = pixels[..., 0]
    if pixels.ndim != 2 and pixels.shape[2:] not in ((3,), (4,)):
        raise ValueError(f"an image must have 1, 3 or 4 channels, not the shape {pixels.shape}")
    if pixels.dtype.kind in "fb" or pixels.dtype == np.uint16:
        return pixels
    check_range(pixels, 255)
    return Image.fromarray(pixels.astype(np.uint8))


def _to_label(item: Any) -> Label:
    label = item.item() if hasattr(item, "item") else item
    if isinstance(label, str):
        return label
    if isinstance(label, int | float) and label == int(label):
        return int(label)
    raise ValueError(f"a label must be a name or a whole number, not {label!r}")


class Items(Stored):
    """Identified by the pixels and labels that come out, wherever the callable finds them."""

    def __init__(self, name: str, make: Callable[[], Any], train: "Items | None" = None) -> None:
        self.name, self.train, self._make, self._lock = name, train, make, Lock()
        self._items = make()
        with reading(name, "a sequence of (image, label), such as a list"):
            self.count = len(self._items)
        if not self.count:
            raise InputError(f"{name}: expected images, but there are none")
        if self.stamp:
            facts = once_json(f"own/{digest([self.stamp, self.white])}.json", self._survey)
        else:
            facts = self._survey()
        self.contents, self._given = facts
        if {-1, 0, 1, 2} <= set(self._given) and -2 not in self._given:
            raise InputError(
                f"{self.where(self._given.index(-1))}: expected a class, but -1 beside 0, 1, 2... "
                "marks an image that has none. Leave these out, or give their class a name"
            )
        self.class_names = _class_names(self._items, self._given)
        self._labels = renumber(name, self._given, self.class_names, (train or self).class_names)
        self.renumbered = self._labels != self._given

    def _fetch(self, index: int, items: Any) -> tuple[Any, Label]:
        # The user's code need not be safe for threads.
        with reading(self.where(index), "(image, label)"), self._lock:
            image, label = items[index]
            return image, _to_label(label)

    def _original(self, index: int, image: Any) -> Original:
        with reading(self.where(index), "(image, label)"):
            return to_original(image)

    def _example(self, index: int, items: Any) -> tuple[tuple[int, int], Label, bytes]:
        item, label = self._fetch(index, items)
        image = self.convert(index, self._original(index, item))
        return image.size, label, image.tobytes()

    @cached_property
    def stamp(self) -> str | None:
        """Only items that are all paths can be known to be unchanged without decoding them."""
        named = []
        for index in range(len(self)):
            image, label = self._fetch(index, self._items)
            if not isinstance(image, str | os.PathLike):
                return None
            named.append((repr(label), Path(image).absolute()))
        return Files(named).stamp

    def _survey(self) -> tuple[str, list[Label]]:
        total, labels = hashlib.sha256(), []
        again, probes = self._make(), range(0, len(self), len(self) // 16 + 1)
        for index in range(len(self)):
            size, label, pixels = self._example(index, self._items)
            if index in probes and self._example(index, again) != (size, label, pixels):
                raise InputError(
                    f"{self.name}: item {index} differs between two calls. Seed what is random, "
                    "and leave augmentation to the recipe"
                )
            total.update(ascii((size, label)).encode() + pixels)
            labels.append(label)
        return total.hexdigest()[:32], labels

    def original(self, index: int) -> Original:
        return self._original(index, self._fetch(index, self._items)[0])

    def read_labels(self) -> Sequence[Label]:
        return list(self._labels)


def _class_names(items: Any, labels: list[Label]) -> list[str]:
    """torchvision's `classes`, unless the labels show that the user has numbered them anew."""
    while not hasattr(items, "classes") and hasattr(items, "dataset"):  # as in torch's Subset
        items = items.dataset
    names = getattr(items, "classes", None)
    if isinstance(names, list | tuple) and set(labels) == set(range(len(names))):
        return list(map(str, names))
    return []


def own(settings: Settings, code: UserCode) -> Data:
    spec, given = settings["dataset"], arguments(settings, "dataset")
    if "data_dir" in settings:
        given = given | {"data_dir": Path(settings["data_dir"])}
    # A copy that holds the same source: the memo is keyed weakly by `code`, and must not hold it.
    code.digest(spec)
    loader = copy(code)

    def part(split: str, train: Items | None = None) -> Items:
        make = partial(call, loader, "dataset", spec, split, **given)
        return Items(f"{spec}({split!r})", make, train)

    train = part("train")
    return Data(train, partial(first_labelled, train, [partial(part, "test", train)]))
