"""Decoding many images: into one array that a machine's workers share, or as a stream."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL.Image import Image

from ..cache import digest, once
from ..declarations.setting import Settings
from .images import centre_crop
from .parts import Data, Part, select

T = TypeVar("T")
R = TypeVar("R")

DECODING_VERSION = 1  # raise it, and TRAINING_VERSION, when decoded pixels change
_THREADS = 4
_CHUNK = 256


def ahead(work: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """`map` on threads, in order, and never more than `workers + 1` results ahead.

    Pillow releases the GIL, and threads cannot outlive a killed run as processes would.
    """
    items = iter(items)
    pool = ThreadPoolExecutor(workers)
    try:
        pending: deque[Future[R]] = deque(pool.submit(work, x) for x in islice(items, workers))
        while pending:
            pending.extend(pool.submit(work, item) for item in islice(items, 1))
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _visit(part: Part, keep: Callable[[int, Image], None] | None = None) -> np.ndarray:
    """Decode every image, hand it to `keep`, and return the hashes of their pixels."""
    hashes = np.empty(len(part), np.uint64)

    def chunk(start: int) -> None:
        for index in range(start, min(start + _CHUNK, len(part))):
            image = part.image(index)
            total = hashlib.sha256(ascii(image.size).encode())
            total.update(image.tobytes())
            hashes[index] = int.from_bytes(total.digest()[:8])
            if keep:
                keep(index, image)

    # Threads only contend for the GIL on tiny images.
    threads = _THREADS if max(part.image(0).size) > 128 else 1
    list(ahead(chunk, range(0, len(part), _CHUNK), threads))  # wait for every chunk
    if part.files:
        part.files.check_unchanged()
    return hashes


def decoded(part: Part, size: int) -> np.ndarray:
    """All images as N × size × size × 3 bytes, mapped from the cache."""

    def write(path: Path) -> None:
        pixels = np.empty((len(part), size, size, 3), np.uint8)

        def keep(index: int, image: Image) -> None:
            pixels[index] = centre_crop(image, size)

        hashes = _visit(part, keep)
        once(_hashes_name(part), hashes.tofile)
        with path.open("wb") as file:
            np.save(file, pixels)

    path = once(f"decoded/{digest([part.fingerprint, size, DECODING_VERSION])}.npy", write)
    return np.asarray(np.load(path, mmap_mode="c"))  # torch wants it writable; nothing writes


def check_and_decode(settings: Settings, data: Data) -> None:
    """Every fault of the layout or the labels comes before the long work of decoding."""
    for split in ("validation", "test"):
        select(settings, data, split)

    def check(path: Path) -> None:
        data.train.check()
        data.test.check()
        path.touch()

    key = digest([data.train.fingerprint, data.test.fingerprint, DECODING_VERSION])
    once(f"checked/{key}", check)
    if not data.streams(settings):
        decoded(data.train, settings["image_size"])
        decoded(data.test, settings["image_size"])


def pixel_hashes(part: Part) -> np.ndarray:
    """64 bits an image. Making them decodes every one, so a broken file is found before any run."""
    return np.fromfile(once(_hashes_name(part), lambda path: _visit(part).tofile(path)), np.uint64)


def _hashes_name(part: Part) -> str:
    return f"pixel-hashes/{digest([part.fingerprint, DECODING_VERSION])}"
