"""Telling what a folder holds by the names in it, such as splits from classes."""

import re
from collections.abc import Iterable
from itertools import product
from pathlib import Path

TRAIN_NAMES = ("train", "training")
TEST_NAMES = ("test", "testing", "val", "valid", "validation")  # the first labelled one serves

_TRAIN = re.compile("train(ing)?")
_TEST = re.compile("test(ing)?|eval(uation)?|val(id(ation)?)?|dev|hold_?out")
_FILLER = re.compile("images?|imgs?|photos?|pictures?|files?|data|sets?|split|[^a-z]")


def split_pair(names: Iterable[str]) -> tuple[str, str] | None:
    """Two names that differ as splits do: `x_train` and `x_test`, not `train` and `test_tube`."""
    lowered = {name: name.lower() for name in names}

    def rests(word: re.Pattern[str]) -> list[tuple[str, str]]:
        found = {name: lower for name, lower in lowered.items() if word.search(lower)}
        return [(name, _FILLER.sub("", word.sub("", lower))) for name, lower in found.items()]

    pairs = product(rests(_TRAIN), rests(_TEST))
    return next(((train, test) for (train, a), (test, b) in pairs if a == b), None)


def loose_split_pair(names: list[str]) -> tuple[str, str] | None:
    """Two names with a word that starts as a split's does, for folders that hold folders."""
    trains, tests = (
        [name for name in names if re.search(f"(?<![a-z])({start})", name.lower())]
        for start in ("train", "test|val|eval")
    )
    return next(product(trains, tests), None)


def names_no_class(name: str) -> bool:
    """As `images` beside `masks`, or `images_001` beside a table of labels."""
    return re.fullmatch(r"(images|imgs)[\W\d_]*", name.lower()) is not None


def is_voc_export(root: str | Path | None) -> bool:
    """Someone's own data in VOC's format, rather than a release of VOC."""
    root = Path(root or "")
    return (root / "Annotations").is_dir() and not re.fullmatch(r"VOC\d{4}", root.name)
