"""The same confirming runs, scored by other numbers that they recorded."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from ...studies.records.stored import RowRecord, RunRecord
from ...studies.records.winner import outcome
from ...trainers.errors import InputError
from ...trainers.metrics import DIRECTIONS
from . import names
from .entries import Entry, arranged, grouped, union

_NOT_OF_THE_TEST_SET = ("train_loss", "generalisation_gap")


def measured_by(entries: Sequence[Entry], metrics: Sequence[str]) -> list[Entry]:
    """Every row once for each metric, in comparisons of their own. Searches are left alone."""
    rows = [entry.row for entry in entries]
    recorded = union(run.metrics for row in rows for run in row.confirm if run.state == "done")
    known = {
        *recorded,
        *(name for row in rows for name in (row.metric, *row.trainer.metric_labels)),
    }
    for name in metrics:
        if name not in known:
            choices = ", ".join(recorded) or "nothing yet"
            raise InputError(f"--metric: no confirming run has {name!r}; they recorded {choices}")
    return [
        replace(entry, comparison=entry.comparison + number * len(entries))
        for number, name in enumerate(dict.fromkeys(metrics))
        for entry in _by(entries, name)
    ]


def lacks(row: RowRecord, run: RunRecord, name: str) -> bool:
    """Whether a run finished without recording the number."""
    return run.state == "done" and not _is_own(row, name) and name not in run.metrics


def _is_own(row: RowRecord, name: str) -> bool:
    return name in (row.metric, row.trainer.metric_names.get("test"))


def _by(entries: Sequence[Entry], name: str) -> list[Entry]:
    """Arranged anew, as studies that differed only in their metric would now share cells."""
    groups = grouped(entries, lambda entry: entry.comparison).values()
    placed = arranged([(group[0].study, [_row(e.row, name) for e in group]) for group in groups])
    found = []
    for old, new in zip(chain(*groups), placed, strict=True):
        is_own = _is_own(old.row, name)
        # A user's program may print any split's numbers in a confirming run.
        is_test = is_own or (bool(names.known_metric(new.row)) and name not in _NOT_OF_THE_TEST_SET)
        column, is_derived = new.column._replace(is_test=is_test), old.is_derived or not is_own
        found.append(replace(new, column=column, measure=name, is_derived=is_derived))
    return found


def _row(row: RowRecord, name: str) -> RowRecord:
    if _is_own(row, name):
        return row
    runs = [_scored(run, name) for run in row.confirm if not lacks(row, run, name)]
    return replace(row, metric=name, direction=_direction(row, name), confirm=runs, margin=None)


def _scored(run: RunRecord, name: str) -> RunRecord:
    if run.state != "done":
        return run
    state, score = outcome(run.state, run.metrics, name)
    return replace(run, state=state, score=score)


def _direction(row: RowRecord, name: str) -> str:
    """Empty if we do not know which way is better. A user's `loss` may be anything."""
    if row.trainer.declared:
        return DIRECTIONS.get(name.partition(".")[0], "")
    return row.direction if name == row.trainer.metric_names.get("validation") else ""
