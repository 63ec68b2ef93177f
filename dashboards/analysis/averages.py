"""Each arm averaged over the `across` combinations, seed by seed.

One seed may be lucky in every combination, so the seed is the unit of the test, not the run.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, geometric_mean

from ...studies.records.stored import RowRecord, RunRecord, TimingRecord
from .entries import Entry, grouped
from .scores import looks_of


def families(entries: Sequence[Entry]) -> list[list[Entry]]:
    """The rows that may be averaged together: those of one study and one metric."""
    return list(grouped(entries, lambda e: (e.study, e.measure, e.row.metric)).values())


def averaged(entries: Sequence[Entry]) -> list[Entry]:
    found, groups = [], families(entries)
    names_metric = len({entry.column.metric for entry in entries}) > 1
    for number, family in enumerate(groups):
        first, size = family[0], len({entry.comparison for entry in family})
        column = first.column._replace(dataset="")
        metric = column.metric if names_metric and not first.measure else ""
        place = ", ".join(filter(None, [first.study, metric]))
        for parts in grouped(family, lambda entry: entry.arm).values():
            row = _row(parts, size)
            entry = Entry(first.study, row, number, column, first.study, "", place, first.measure)
            found.append(replace(entry, parts=tuple(parts), is_derived=True))
    return found


def _row(parts: list[Entry], size: int) -> RowRecord:
    """`size` is the number of combinations. `where` may keep an arm out of some."""
    rows = [part.row for part in parts]
    by_seed = grouped((run for row in rows for run in row.confirm), lambda run: run.seed)
    runs = (_run(by_seed[seed], size) for seed in sorted(by_seed))
    changed = (row.first_plan for row in rows if row.first_plan not in ([], row.planned_looks))
    return replace(
        rows[0],
        across={},
        space={},
        settings={},
        search=[],
        search_runs=0,
        settled=True,
        winner={} if all(row.planned_seeds for row in rows) else None,
        seeds=min(row.seeds for row in rows),
        looks=list(looks_of(parts)),
        first_plan=next(changed, []),
        is_open=any(row.is_open for row in rows),
        confirm=[run for run in runs if run],
        timing=_timing(rows) if len(rows) == size else None,
    )


def _run(runs: list[RunRecord], size: int) -> RunRecord | None:
    """One seed's runs as one. None if some combination lacks it."""
    for state in ("diverged", "failed"):
        if bad := [run for run in runs if run.state == state]:
            return bad[0]
    scores = [run.score for run in runs if run.score is not None]
    return replace(runs[0], score=fmean(scores), provenance={}) if len(scores) == size else None


def _timing(rows: list[RowRecord]) -> TimingRecord | None:
    first, ttms = rows[0].timing, [row.timing.ttm for row in rows if row.timing and row.timing.ttm]
    return first._replace(ttm=geometric_mean(ttms)) if first and len(ttms) == len(rows) else None
