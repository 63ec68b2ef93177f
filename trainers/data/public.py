"""Data sets with fixed contents. Their fingerprint is their name, as checksums vouch for it."""

import gzip
import hashlib
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from filelock import FileLock
from PIL import Image

from ..cache import cache_folder, once, reading
from ..declarations.setting import Settings
from ..errors import InputError
from .parts import Data, Part, stratified

Arrays = tuple[np.ndarray, np.ndarray]  # images as bytes, labels

FASHION_URL = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com"
FASHION_DEBIAN = Path("/usr/share/datasets/fashion-mnist")
# MD5 of the unpacked files, since Debian packs them anew.
FASHION_FILES = {
    "t10k-images-idx3-ubyte.gz": "8181f5470baa50b63fa0f6fddb340f0a",
    "t10k-labels-idx1-ubyte.gz": "15d484375f8d13e6eb1aabb0c3f46965",
    "train-images-idx3-ubyte.gz": "f4a8712d7a061bf5bd6d2ca38dc4d50a",
    "train-labels-idx1-ubyte.gz": "9018921c3c673c538a1fc5bad174d6f9",
}


class Published(Part):
    def __init__(self, name: str, count: int, classes: int, read: Callable[[], Arrays]) -> None:
        self.name, self.fingerprint = name, name
        self.count, self.class_count, self._read = count, classes, read

    def _load(self, key: str) -> np.ndarray:
        def write(path: Path) -> None:
            with FileLock(path.parent / "download.lock"):  # both parts may come in one archive
                images, labels = self._read()
            with path.open("wb") as file:
                np.savez(file, images=images, labels=labels)

        with np.load(once(f"published/{self.name}.npz", write)) as arrays:
            return np.asarray(arrays[key])

    @cached_property
    def _images(self) -> np.ndarray:
        return self._load("images")

    def image(self, index: int) -> Image.Image:
        return Image.fromarray(self._images[index]).convert("RGB")

    def read_labels(self) -> Sequence[int]:
        return list(self._load("labels").tolist())


def _source(
    name: str, counts: tuple[int, int], classes: int, size: int, read: Callable[[bool], Arrays]
) -> Data:
    train = Published(f"{name}-train", counts[0], classes, partial(read, True))
    test = Published(f"{name}-test", counts[1], classes, partial(read, False))
    return Data(train, lambda: test, size)


def _root(settings: Settings) -> Path:
    return Path(settings.get("data_dir") or cache_folder() / "downloads")


def digits(settings: Settings) -> Data:
    def read(train: bool) -> Arrays:
        from sklearn.datasets import load_digits

        bunch = load_digits()
        test, rest = stratified(bunch.target, 360, 0)
        chosen = rest if train else test
        return np.rint(bunch.images[chosen] * 255 / 16).astype(np.uint8), bunch.target[chosen]

    # The images are 8×8, which would leave a ResNet's last stage one pixel.
    return _source("digits", (1437, 360), 10, 16, read)


def cifar(settings: Settings) -> Data:
    name, root = settings["dataset"], _root(settings)

    def read(train: bool) -> Arrays:
        from torchvision import datasets

        kind = getattr(datasets, name.upper())
        expected = f"{kind.base_folder} or {kind.filename} there, or a download of {kind.url}"
        with reading(root, expected), redirect_stdout(sys.stderr):
            data = kind(root, train=train, download=True)
        return data.data, np.array(data.targets)

    return _source(name, (50_000, 10_000), int(name.removeprefix("cifar")), 32, read)


def fashion_mnist(settings: Settings) -> Data:
    folders = [_root(settings) / "FashionMNIST" / "raw", _root(settings)]
    if "data_dir" not in settings:
        folders.append(FASHION_DEBIAN)

    def read(train: bool) -> Arrays:
        prefix = "train" if train else "t10k"
        images = _fashion_file(f"{prefix}-images-idx3-ubyte.gz", folders)
        labels = _fashion_file(f"{prefix}-labels-idx1-ubyte.gz", folders)
        pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28, 28)
        return pixels, np.frombuffer(labels, np.uint8, offset=8)

    return _source("fashion_mnist", (60_000, 10_000), 10, 28, read)


def _fashion_file(name: str, folders: list[Path]) -> bytes:
    """torchvision's reader would refuse Debian's files, and unpack others into their folder."""
    path = next((f / name for f in folders if (f / name).exists()), folders[0] / name)
    with reading(path, f"this file of Fashion-MNIST, or a download of {FASHION_URL}/{name}"):
        if not path.exists():
            from torch.hub import download_url_to_file

            path.parent.mkdir(parents=True, exist_ok=True)
            download_url_to_file(f"{FASHION_URL}/{name}", str(path))
        contents = gzip.decompress(path.read_bytes())
    if hashlib.md5(contents, usedforsecurity=False).hexdigest() != FASHION_FILES[name]:
        raise InputError(f"{path}: expected Fashion-MNIST's file, but the checksum differs")
    return contents
