"""Checks of whole rows: settings that do nothing, unfair comparisons, and size."""

import math
from dataclasses import replace
from typing import Any

from ...trainers.data import open_data
from ...trainers.declarations.setting import Trait
from ...trainers.errors import SettingError
from ..records import space
from ..records.space import Range, canonical, label
from .document import Entries
from .options import MAX_RUNS
from .row import Row, budget_of


def checked(rows: list[tuple[Row, set[str]]], pinned: set[str], top: Entries) -> list[Row]:
    """The rows, less the settings that do nothing. Each comes with the keys that its arm set."""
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
    return kept


def _without_idle_settings(rows: list[tuple[Row, set[str]]], pinned: set[str]) -> list[Row]:
    # A method or data set given by `--set` may leave settings of the file idle. That is no fault.
    is_lenient = bool(rows[0][0].trainer.having(Trait.SWITCH, dict.fromkeys(pinned)))
    idle: dict[tuple[str | None, str], Row] = {}
    used = set()
    kept: dict[str, Row] = {}
    for row, from_arm in rows:
        active = {key for point in row.probes() for key in row.settings(point)}
        for key in row.fixed | row.space:
            scope = (row.arm if key in from_arm else None, key)
            if key in active:
                used.add(scope)
            elif key in pinned or not is_lenient or key in row.across:
                idle.setdefault(scope, row)
        trimmed = replace(row, ablate=_only(row.ablate, active), space=_only(row.space, active))
        kept.setdefault(canonical([row.arm, row.across, trimmed.ablate]), trimmed)
    for (arm, key), row in idle.items():
        if (arm, key) not in used:
            raise row.entries[key].error(key, _why_idle(row, arm))
    return list(kept.values())


def _why_idle(row: Row, arm: str | None) -> str:
    settings = row.settings(row.first_point)
    switches = row.trainer.having(Trait.SWITCH, settings)
    causes = ", ".join(f"{key} {label(value)}" for key, value in switches.items())
    where = f"in the arm {arm} ({causes})" if arm else f"in any arm (the first has {causes})"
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


def _check_size(rows: list[Row], top: Entries) -> None:
    options = rows[0].options
    is_grid = options.sampler == "grid"
    total = 0
    for row in rows:
        points = space.size(row.space) if row.space else 0  # at most: some may be alike
        if is_grid and points == math.inf:
            key = next(key for key, each in row.space.items() if space.size({key: each}) == points)
            raise row.entries[key].error(key, "the grid sampler needs a `step` or a list")
        total += options.seeds + budget_of(options, points).search_runs
    if total > MAX_RUNS:
        message = f"the study has {total:,} runs, more than the limit of {MAX_RUNS:,}"
        raise top["arms"].error("arms", message)
    for row in rows:
        if is_grid and "budget" in top and row.budget.search_runs > options.budget:
            message = (
                f"{options.budget} is less than the {row.budget.search_runs} runs of the grid of "
                f"{row.title}; raise it, remove it, or choose another sampler"
            )
            raise top["budget"].error("budget", message)
