"""Parquet files as Hugging Face lays them out: a column of image files and one of labels."""

import json
import mmap
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image

from ..cache import Files, once, reading
from ..declarations.setting import Settings
from ..errors import InputError
from .folder import walk
from .images import Original, read_original, to_rgb
from .labels import Unlabelled, first_labelled, merged, renumber
from .layout import TEST_NAMES, TRAIN_NAMES
from .parts import Data, Label, Part, hold_out
from .user_images import Stored

_LABEL_NAMES = ("label", "labels", "fine_label")
_SHARD_NUMBER = re.compile(r"-\d+-of-\d+(-[0-9a-f]+)?|\d+")  # Hugging Face may add a hash


class _File:
    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path, "a Parquet file"), self._open() as file:
            self.rows: int = file.metadata.num_rows
            kinds = {field.name: str(field.type) for field in file.schema_arrow}
            notes = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        images = [name for name, kind in kinds.items() if "binary" in kind]
        others = [name for name in kinds if name not in images]
        labels = [name for name in _LABEL_NAMES if name in others][:1] or others
        if len(images) != 1 or len(labels) != 1:
            raise (InputError if labels else Unlabelled)(
                f"{path}: expected one column of image files and one named "
                f"{' or '.join(_LABEL_NAMES)}, not {', '.join(kinds)}"
            )
        self.image_column, self.label_column = images[0], labels[0]
        feature = notes.get("info", {}).get("features", {}).get(self.label_column, {})
        self.class_names: list[str] = feature.get("names") or []

    def _open(self) -> Any:
        from pyarrow.parquet import ParquetFile

        return ParquetFile(self.path, buffer_size=2**20, pre_buffer=False)

    def column(self, name: str) -> Iterator[Any]:
        with reading(self.path, "a whole Parquet file"), self._open() as file:
            for batch in file.iter_batches(256, columns=[name], use_threads=False):
                yield from batch.column(0).to_pylist()

    def images(self) -> Iterator[bytes]:
        for row, cell in enumerate(self.column(self.image_column)):
            contents = cell.get("bytes") if isinstance(cell, dict) else cell
            if not isinstance(contents, bytes) or not contents:
                raise InputError(f"{self.path}, row {row}: expected the bytes of an image file")
            yield contents

    @cached_property
    def cells(self) -> list[Any]:
        return list(self.column(self.label_column))

    def labels(self, class_names: list[str]) -> Sequence[Label]:
        for row, label in enumerate(self.cells):
            if not _is_label(label):
                raise InputError(
                    f"{self.path}, row {row}: expected a class's name or number, not {label!r}"
                )
        return renumber(self.path, self.cells, self.class_names, class_names)


def _is_label(cell: object) -> bool:
    return isinstance(cell, str) or (isinstance(cell, int) and cell >= 0)


class Shards(Stored):
    files: Files

    def __init__(self, paths: list[Path], train: "Shards | None" = None) -> None:
        self.name, self.train = str(paths[0]), train
        self.files = Files([("shard", path) for path in paths])
        self._shards = [_File(path) for path in paths]
        self._starts = np.cumsum([0] + [shard.rows for shard in self._shards]).tolist()
        self.count = self._starts[-1]
        if not self.count:
            raise InputError(f"{self.name}: expected images, but it has no rows")
        lists = [shard.class_names for shard in self._shards]
        self.class_names: list[str] = train.class_names if train else merged(lists)

    def _unpack(self, path: Path) -> None:
        """Parquet cannot seek to a row, so lay the files end to end, then their offsets."""
        offsets = [0]
        with path.open("wb") as file:
            for shard in self._shards:
                for contents in shard.images():
                    offsets.append(offsets[-1] + file.write(contents))
            file.write(np.array(offsets, np.int64).tobytes())
        self.files.check_unchanged()

    @cached_property
    def _unpacked(self) -> tuple[mmap.mmap, np.ndarray]:
        with once(f"unpacked/{self.contents}", self._unpack).open("rb") as file:
            blob = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return blob, np.frombuffer(blob[-8 * (len(self) + 1) :], np.int64)

    def where(self, index: int) -> str:
        shard = bisect_right(self._starts, index) - 1
        return f"{self._shards[shard].path}, row {index - self._starts[shard]}"

    def original(self, index: int) -> Original:
        blob, offsets = self._unpacked
        return read_original(blob[offsets[index] : offsets[index + 1]], self.where(index))

    def original_samples(self) -> Iterable[Original]:
        """The first rows, which need no unpacking."""
        first = islice((contents for shard in self._shards for contents in shard.images()), 7)
        return (read_original(contents, self.where(index)) for index, contents in enumerate(first))

    def samples(self) -> Iterable[Image]:
        with reading(self.name, "images that can be made 8-bit RGB"):
            return [to_rgb(original, self.white) for original in self.original_samples()]

    def read_labels(self) -> Sequence[Label]:
        if all(cell in (None, -1) for shard in self._shards for cell in shard.cells):
            raise Unlabelled(f"{self.name}: expected classes, but every label is -1 or missing")
        return [label for shard in self._shards for label in shard.labels(self.class_names)]

    @cached_property
    def renumbered(self) -> bool:
        others = [shard for shard in self._shards if shard.class_names != self.class_names]
        return any(shard.labels(self.class_names) != shard.cells for shard in others)


def parquet(settings: Settings) -> Data:
    root = Path(settings["data_dir"])
    found = {name.lower(): path for name, path in walk(root) if name.lower().endswith(".parquet")}

    def named(wanted: str) -> list[Path]:
        return [path for name, path in found.items() if wanted in re.split(r"[^a-z]+", name)]

    def split(wanted: str) -> list[Path]:
        paths = named(wanted)
        if len({path.parent for path in paths}) > 1:
            raise InputError(f"{root}: expected one data set, but several folders hold {wanted}")
        # A copy or a variant is no shard: train_small would put validation images in training.
        kinds = {_SHARD_NUMBER.sub("#", path.name.lower()): path.name for path in paths}
        if len(kinds) > 1 and any(wanted in kind for kind in kinds):
            raise InputError(
                f"{paths[0].parent}: expected {wanted} files that differ only in their "
                f"numbers, not {' and '.join(kinds.values())}"
            )
        return paths

    trains, tests = (list(filter(named, names)) for names in (TRAIN_NAMES, TEST_NAMES))
    if not trains or (tests and set(named(trains[0])) & set(named(tests[0]))):
        raise InputError(
            f"{root}: expected train*.parquet and perhaps test*.parquet, in it or in a subfolder"
        )
    train = Shards(split(trains[0]))
    if not tests:
        return hold_out(train)

    def test(name: str) -> Part:
        return Shards(split(name), train)

    advice = ". Move it away to hold out a fifth of the training images instead"
    return Data(train, partial(first_labelled, train, [partial(test, n) for n in tests], advice))
