"""The same confirming runs, scored by other numbers that they recorded."""

from collections.abc import Sequence
from dataclasses import replace

from ...studies.records.stored import RowRecord, RunRecord
from ...studies.records.winner import outcome
from ...trainers.errors import InputError
from ...trainers.metrics import DIRECTIONS
from . import names
from .entries import Entry, union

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
    stride = max(entry.comparison for entry in entries) + 1
    return [
        replace(_by(entry, name), comparison=entry.comparison + number * stride, measure=name)
        for number, name in enumerate(dict.fromkeys(metrics))
        for entry in entries
    ]


def lacks(row: RowRecord, run: RunRecord, name: str) -> bool:
    """Whether a run finished without recording the number."""
    return run.state == "done" and not _is_own(row, name) and name not in run.metrics


def _is_own(row: RowRecord, name: str) -> bool:
    return name in (row.metric, row.trainer.metric_names.get("test"))


def _by(entry: Entry, name: str) -> Entry:
    row = entry.row
    if _is_own(row, name):
        return entry
    runs = [_scored(run, name) for run in row.confirm if not lacks(row, run, name)]
    row = replace(row, metric=name, direction=_direction(row, name), confirm=runs, margin=None)
    # A user's program may print any split's numbers in a confirming run.
    is_test = bool(names.known_metric(row)) and name not in _NOT_OF_THE_TEST_SET
    column = entry.column._replace(metric=names.metric(row), direction=row.direction)
    return replace(entry, row=row, column=column._replace(is_test=is_test), is_derived=True)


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
