"""Checks of whole rows: settings that do nothing, unfair comparisons, and size."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, zip_longest
from typing import Any

from ...trainers.data import open_data
from ...trainers.declarations.setting import Trait
from ...trainers.errors import SettingError
from ..records import space
from ..records.space import Range, canonical, label
from .document import Entries
from .given import Layer, Owner
from .options import MAX_RUNS, rows_key
from .row import Row, budget_of


def checked(rows: list[tuple[Row, Layer]], pinned: set[str], top: Entries) -> list[Row]:
    """The rows, less the settings that do nothing. Each comes with all that was given for it."""
    kept = _without_idle_settings(rows, pinned)
    references: dict[str, Row] = {}
    for row in kept:  # scores on different images are never ranked or compared
        try:
            _check_search(row)
            _check_comparison(row, references.setdefault(canonical(row.across), row))
        except SettingError as error:
            raise row.blame(error) from None
    titles = set()
    for row in kept:
        if row.title in titles:
            raise row.entries[""].error(row.arm, f"two rows would both be named {row.title}")
        titles.add(row.title)
    _check_size(kept, top)
    if "components" in top:
        _check_components(kept, top["components"].content, pinned)
    return kept


def _without_idle_settings(rows: list[tuple[Row, Layer]], pinned: set[str]) -> list[Row]:
    # A method or data set given by `--set` may leave settings of the file idle. That is no fault.
    is_lenient = bool(rows[0][0].trainer.having(Trait.SWITCH, dict.fromkeys(pinned)))
    idle: dict[tuple[Owner, str], Row] = {}
    used = set()
    kept: dict[str, Row] = {}
    for row, given in rows:
        active = {key for point in row.probes() for key in row.settings(point)}
        for key in row.fixed | row.space:
            scope = (given[key].owner, key)
            if key in active:
                used.add(scope)
            elif key in pinned or not is_lenient or key in row.across:
                idle.setdefault(scope, row)
        trimmed = replace(row, ablate=_only(row.ablate, active), space=_only(row.space, active))
        kept.setdefault(canonical([row.arm, row.across, trimmed.ablate]), trimmed)
    for (owner, key), row in idle.items():
        if (owner, key) not in used:
            raise row.entries[key].error(key, _why_idle(row, owner))
    return list(kept.values())


def _why_idle(row: Row, owner: Owner) -> str:
    settings = row.settings(row.first_point)
    switches = row.trainer.having(Trait.SWITCH, settings)
    causes = ", ".join(f"{key} {label(value)}" for key, value in switches.items())
    where = {
        "shared": f"in any arm (the first has {causes})",
        "clause": f"in any row that this clause reaches (the first has {causes})",
    }.get(owner.kind, f"in the {owner.kind} {owner.name} ({causes})")
    return f"does nothing {where}; accepted there: {', '.join(settings)}"


def _only(values: dict[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key in keys}


def _check_search(row: Row) -> None:
    def images(key: str, value: Any) -> str:
        settings = row.settings(row.first_point | {key: value})
        data = open_data(settings, row.code)
        held_out = row.trainer.having(Trait.SPLITS_DATA, settings)
        return canonical([data.train.fingerprint, data.test.fingerprint, held_out])

    for key, each in row.trainer.having(Trait.SPLITS_DATA | Trait.NAMES_DATA, row.space).items():
        first, *others = space.ends(each) if isinstance(each, Range) else each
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
    # A row's test images are the same all over its space, so its first point will do.
    data = (open_data(each.settings(each.first_point), each.code) for each in (row, reference))
    if differing and len({each.test.fingerprint for each in data}) > 1:
        raise SettingError(
            differing[0],
            f"gives other test images than {reference.title} has, so their scores cannot be "
            "compared; put it under across",
        )


def _check_components(rows: list[Row], entries: Entries, pinned: set[str]) -> None:
    """A check mark must stand for a difference between the rows with and without it."""

    def ids(row: Row) -> Iterator[str]:
        return (row.run(point, 0, "test").id for point in row.probes())

    alike: dict[str, list[Row]] = {}
    for row in rows:
        alike.setdefault(canonical([row.across, next(ids(row))]), []).append(row)
    for row, other in (pair for group in alike.values() for pair in combinations(group, 2)):
        name, *more = [
            name for name, has in row.components.items() if has != other.components[name]
        ]
        if not more and all(ours == theirs for ours, theirs in zip_longest(ids(row), ids(other))):
            under_set = ", or `--set` pins its setting in every row" if pinned else ""
            raise entries[name].error(
                name,
                f"changes nothing: the rows {row.title!r} and {other.title!r} would be the same. "
                "Either the rows without it have its values too, and base must give others, or "
                f"it needs a component that this design leaves out{under_set}",
            )


def _check_size(rows: list[Row], top: Entries) -> None:
    options = rows[0].options
    is_grid = options.sampler == "grid"
    total = 0
    for row in rows:
        points = space.size(row.space) if row.space else 0  # at most: some may be alike
        if is_grid and points == math.inf:
            key = next(key for key, each in row.space.items() if space.size({key: each}) == points)
            raise row.entries[key].error(key, "the grid sampler needs a `step` or a list")
        total += options.seeds.high + budget_of(options, points).search_runs
    if total > MAX_RUNS:
        message = f"the study has {total:,} runs, more than the limit of {MAX_RUNS:,}"
        raise top[rows_key(top)].error(rows_key(top), message)
    for row in rows:
        if is_grid and "budget" in top and row.budget.search_runs > options.budget:
            message = (
                f"{options.budget} is less than the {row.budget.search_runs} runs of the grid of "
                f"{row.title}; raise it, remove it, or choose another sampler"
            )
            raise top["budget"].error("budget", message)
