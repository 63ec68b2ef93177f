"""Checks of whole rows: settings that do nothing, combinations that cannot run, and size."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...trainers.config.resolve import SWITCHES
from ..records import space
from ..records.space import canonical, label
from .document import FileEntry
from .fairness import check_same_images
from .options import MAX_RUNS
from .row import Row


def checked(
    rows: list[tuple[Row, set[str]]], pinned: set[str], top: Mapping[str, FileEntry]
) -> list[Row]:
    """The rows, each given with the keys its arm set, less the settings that do nothing."""
    if rows[0][0].options.program:
        kept = [row for row, _ in rows]
        for row in kept:
            row.common_settings()  # a dotted name may not fit its mapping
    else:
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
    is_lenient = not pinned.isdisjoint(SWITCHES)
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
    causes = ", ".join(f"{key} {label(settings[key])}" for key in SWITCHES if key in settings)
    where = f"in the arm {arm} ({causes})" if arm else f"in any arm (the first has {causes})"
    return f"does nothing {where}; accepted there: {', '.join(settings)}"


def _only(values: Mapping[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key in keys}


def _check_size(rows: list[Row], top: Mapping[str, FileEntry]) -> None:
    options = rows[0].options
    is_grid = options.sampler == "grid"
    total: float = 0
    for row in rows:
        runs = space.size(row.space) * options.search_seeds if row.space else 0
        if is_grid and runs == math.inf:
            key = next(key for key, each in row.space.items() if space.size({key: each}) == runs)
            raise row.entries[key].error(key, "the grid sampler needs a `step` or a list")
        total += options.seeds + (runs if is_grid else min(runs, options.budget))
    if total > MAX_RUNS:
        message = f"the study has {total:,} runs, more than the limit of {MAX_RUNS:,}"
        raise top["arms"].error("arms", message)
    for row in rows:
        if is_grid and "budget" in top and row.search_runs > options.budget:
            message = (
                f"{options.budget} is less than the {row.search_runs} runs of the grid of "
                f"{row.title}; raise it, remove it, or choose another sampler"
            )
            raise top["budget"].error("budget", message)
