"""Decoding many images: into one array that a machine's workers share, or as a stream."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..cache import digest, once
from .images import centre_crop
from .source import Part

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


def _visit(part: Part, work: Callable[[int], object], threads: int) -> None:
    def chunk(start: int) -> None:
        for index in range(start, min(start + _CHUNK, len(part))):
            work(index)

    deque(ahead(chunk, range(0, len(part), _CHUNK), threads), maxlen=0)
    if part.files:
        part.files.check_unchanged()


def decoded(part: Part, size: int) -> np.ndarray:
    """All images as N × size × size × 3 bytes, mapped from the cache."""

    def write(path: Path) -> None:
        # Threads only contend for the GIL on tiny images.
        threads = _THREADS if max(part.image(0).size) > 128 else 1
        pixels = np.empty((len(part), size, size, 3), np.uint8)

        def decode(index: int) -> None:
            pixels[index] = centre_crop(part.image(index), size)

        _visit(part, decode, threads)
        with path.open("wb") as file:
            np.save(file, pixels)

    path = once(f"decoded/{digest(part.fingerprint, size, DECODING_VERSION)}.npy", write)
    return np.asarray(np.load(path, mmap_mode="c"))  # torch wants it writable; nothing writes


def verify(part: Part) -> None:
    """Decode every image once per machine, so that a broken one is found before any run."""

    def write(path: Path) -> None:
        _visit(part, part.image, _THREADS)
        path.touch()

    once(f"verified/{part.fingerprint}", write)
