"""Checks of whole rows: settings that do nothing, combinations that cannot run, and size."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...trainers.declarations.setting import Trait
from ..records import space
from ..records.space import canonical, label
from .budget import budget_of
from .document import FileEntry
from .fairness import check_same_images
from .options import MAX_RUNS
from .row import Row


def checked(
    rows: list[tuple[Row, set[str]]], pinned: set[str], top: Mapping[str, FileEntry]
) -> list[Row]:
    """The rows, each given with the keys its arm set, less the settings that do nothing."""
    kept = _without_idle_settings(rows, pinned)
    check_same_images(kept)
    titles = set()
    for row in kept:
        if row.title in titles:
            raise row.entries[""].error(row.arm, f"two rows would both be named {row.title}")
        titles.add(row.title)
    _check_size(kept, top)
    return kept


def _without_idle_settings(rows: list[tuple[Row, set[str]]], pinned: set[str]) -> list[Row]:
    # A pinned method or data set leaves some of the file's settings idle through no fault of it.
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


def _only(values: Mapping[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key in keys}


def _check_size(rows: list[Row], top: Mapping[str, FileEntry]) -> None:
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
