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
from ..errors import InputError
from ..plugins import call
from ..tables import Settings, arguments
from ..usercode import UserCode
from .folder import walk
from .images import read_image, to_bytes, to_rgb
from .source import Label, Part, Source


def _to_image(item: Any) -> Image.Image:
    if isinstance(item, str | os.PathLike):
        return read_image(Path(item))
    if isinstance(item, Image.Image):
        return to_rgb(item)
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
    if pixels.dtype != np.uint8:
        top = 1 if pixels.dtype.kind in "fb" else 65535 if pixels.dtype == np.uint16 else 255
        pixels = to_bytes(pixels, top)
    return to_rgb(Image.fromarray(pixels))


def _to_label(item: Any) -> Label:
    label = item.item() if hasattr(item, "item") else item
    if isinstance(label, str):
        return label
    if isinstance(label, int | float) and label == int(label):
        return int(label)
    raise ValueError(f"a label must be a name or a whole number, not {label!r}")


class Items(Part):
    """Identified by the pixels and labels that come out, wherever the callable finds them."""

    def __init__(self, name: str, make: Callable[[], Any], stamp: str | None) -> None:
        self.name, self._make, self._lock = name, make, Lock()
        facts = once_json(f"own/{stamp}.json", self._survey) if stamp else self._survey()
        self.fingerprint = facts[0]
        self._labels: list[Label] = facts[1]

    @cached_property
    def _items(self) -> Any:
        return self._make()

    def _example(self, index: int, items: Any = None) -> tuple[Image.Image, Label]:
        with reading(f"{self.name}, item {index}", "(image, label)"):
            with self._lock:  # the user's code need not be safe for threads
                image, label = (self._items if items is None else items)[index]
            return _to_image(image), _to_label(label)

    def _survey(self) -> tuple[str, list[Label]]:
        with reading(self.name, "a sequence of (image, label), such as a list"):
            count = len(self._items)
        if not count:
            raise InputError(f"{self.name}: expected images, but there are none")
        total, labels = hashlib.sha256(), []
        again, probes = self._make(), range(0, count, count // 16 + 1)
        for index in range(count):
            image, label = self._example(index)
            if index in probes and self._example(index, again) != (image, label):
                raise InputError(
                    f"{self.name}: item {index} differs between two calls. Seed what is random, "
                    "and leave augmentation to the recipe"
                )
            total.update(ascii((image.size, label)).encode() + image.tobytes())
            labels.append(label)
        return total.hexdigest()[:32], labels

    def __len__(self) -> int:
        return len(self._labels)

    def image(self, index: int) -> Image.Image:
        return self._example(index)[0]

    def read_labels(self) -> Sequence[Label]:
        return list(self._labels)


def own(settings: Settings, code: UserCode) -> Source:
    spec, options = settings["dataset"], arguments(settings, "dataset")
    folder = Path(settings["data_dir"]) if "data_dir" in settings else None
    given = options | ({"data_dir": folder} if folder else {})
    # A copy that holds the same source: the memo is keyed weakly by `code`, and must not hold it.
    code.digest(spec)
    loader = copy(code)

    def part(split: str) -> Items:
        stamp = None
        if folder and folder.is_dir():  # spares reading every item until a file there changes
            files = Files([(name, path) for name, path in walk(folder) if path.exists()])
            stamp = digest(spec, loader.digest(spec), options, split, files.stamp)
        make = partial(call, loader, "dataset", spec, split, **given)
        return Items(f"{spec}({split!r})", make, stamp)

    return Source(part("train"), partial(part, "test"))
