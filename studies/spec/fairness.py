"""Scores on different images are never ranked or compared."""

from collections.abc import Iterable
from typing import Any

from ...trainers.data import open_data
from ...trainers.declarations.setting import Trait
from ...trainers.errors import SettingError
from ..records.space import Range, canonical, ends
from .row import Row


def check_same_images(rows: Iterable[Row]) -> None:
    references: dict[str, Row] = {}
    for row in rows:
        try:
            _check_search(row)
            _check_comparison(row, references.setdefault(canonical(row.across), row))
        except SettingError as error:
            raise row.blame(error) from None


def _test_images(row: Row) -> str:
    """The fingerprint of its test set, which is the same all over its space."""
    return open_data(row.settings(row.first_point), row.code).test.fingerprint


def _check_search(row: Row) -> None:
    def images(key: str, value: Any) -> str:
        settings = row.settings(row.first_point | {key: value})
        data = open_data(settings, row.code)
        held_out = row.trainer.having(Trait.SPLITS_DATA, settings)
        return canonical([data.train.fingerprint, data.test.fingerprint, held_out])

    for key, each in row.trainer.having(Trait.SPLITS_DATA | Trait.NAMES_DATA, row.space).items():
        first, *others = ends(each) if isinstance(each, Range) else each
        if any(images(key, other) != images(key, first) for other in others):
            raise SettingError(
                key,
                "cannot be searched, as its values are scored on different images and the "
                "easiest would win; put it under across",
            )


def _check_comparison(row: Row, reference: Row) -> None:
    ours, theirs = (each.fixed | each.first_point for each in (row, reference))
    of_the_data = row.trainer.having(Trait.NAMES_DATA, ours | theirs)
    differing = [key for key in of_the_data if ours.get(key) != theirs.get(key)]
    if differing and _test_images(row) != _test_images(reference):
        raise SettingError(
            differing[0],
            f"gives other test images than {reference.title} has, so their scores cannot be "
            "compared; put it under across",
        )
