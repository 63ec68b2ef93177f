"""Reading a study back from the store."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any

import sqlalchemy as sa

from ...trainers.errors import InputError, missing_metric
from ...trainers.kinds import Trainer, stored_trainer
from ..records import space
from ..records.run import Provenance
from ..records.space import Point
from ..records.stored import RowRecord, RunRecord, Source, StudyRecord
from ..records.winner import outcome
from . import schema, timings
from .database import Database, batches, transaction
from .leases import dead_drivers


def study_names(db: Database) -> list[str]:
    with db.snapshot() as connection:
        return sorted(connection.scalars(sa.select(schema.studies.c.name)))


def load(db: Database, name: str) -> StudyRecord:
    studies, rows = schema.studies, schema.rows
    with db.snapshot() as connection:
        study = connection.execute(studies.select().where(studies.c.name == name)).first()
        query = rows.select().where(rows.c.study == name).order_by(rows.c.position)
        records = [_row(row) for row in connection.execute(query)]
        dead = dead_drivers(connection)
        for run in connection.execute(_runs_of(name)):
            row = records[run.position]
            if run.phase == timings.TIMING:
                records[run.position] = replace(row, timing=timings.as_record(run))
            else:
                getattr(row, run.phase).append(_run(run, row, dead))
    if study is None:
        raise unknown_study(db, name)
    state = "interrupted" if study.state == "running" and study.driver in dead else study.state
    return StudyRecord(
        name, state, study.error, study.slots or 1, Source(**study.source), records, study.notice
    )


def unknown_study(db: Database, name: str) -> InputError:
    names = ", ".join(study_names(db)) or "none"
    return InputError(f"there is no study named {name!r} in {db}; its studies: {names}")


@transaction
def curves(
    connection: sa.Connection, run_ids: Iterable[str]
) -> dict[str, list[dict[str, float | None]]]:
    """Each run's metrics, epoch by epoch. None stands for a value that was not finite."""
    epochs = schema.epochs
    found = defaultdict(list)
    for batch in batches(set(run_ids)):
        query = epochs.select().where(epochs.c.run.in_(batch))
        for epoch in connection.execute(query.order_by(epochs.c.run, epochs.c.epoch)):
            found[epoch.run].append(epoch.metrics)
    return found


def _runs_of(name: str) -> sa.Executable:
    runs, links, rows, prunings = schema.runs, schema.links, schema.rows, schema.prunings
    return (
        sa.select(runs, *links.c["position", "phase", "point"], prunings.c.epoch.label("pruned_at"))
        .join_from(links, runs, runs.c.id == links.c.run)
        .join(rows, (rows.c.study == links.c.study) & (rows.c.position == links.c.position))
        .outerjoin(prunings, (prunings.c.search == rows.c.search) & (prunings.c.run == runs.c.id))
        .where(links.c.study == name, links.c.current)
        .order_by(links.c.position, links.c.number)
    )


def _row(row: sa.Row[Any]) -> RowRecord:
    description = dict(row.description)
    description["space"] = space.restore(description["space"])
    description["trainer"] = stored_trainer(description["trainer"])
    return RowRecord(**description, settled=row.settled, winner=row.winner)


def _in_this_study(stored: dict[str, Any], own: dict[str, Any], trainer: Trainer) -> dict[str, Any]:
    """The study that trained a run may have had other values for what is no part of its id."""
    for key in trainer.outside_the_id:
        if key in own:
            stored[key] = own[key]
        elif trainer.declared[key].default is None:  # so only the other study gave it
            stored.pop(key, None)
    return stored


def _run(run: sa.Row[Any], row: RowRecord, dead: set[str]) -> RunRecord:
    metric = row.metric
    state, score = outcome(run.state, run.metrics, metric)
    error = run.error
    if run.pruned_at is not None:
        state, score, error = "pruned", None, None
    elif run.driver in dead or state == "pruned":
        state = "queued"
    elif state == "failed" and error is None:
        error = missing_metric(metric, run.metrics or {})
    return RunRecord(
        id=run.id,
        phase=run.phase,
        point=run.point,
        settings=_in_this_study(run.settings, row.settings | run.point, row.trainer),
        seed=run.seed,
        state=state,
        score=score,
        epochs_done=run.pruned_at or run.epochs_done,
        seconds=run.seconds,
        error=error,
        provenance=run.provenance or Provenance(),
        started_at=run.started_at,
        finished_at=run.finished_at,
        latest=(run.metrics or {}).get(metric),
        epoch_started_at=run.epoch_started_at,
    )


def unlisted(run: Any, phase: str, point: Point) -> RunRecord:
    """A stored run that is in no row now, so that nothing names its metric."""
    stored = {f.name: getattr(run, f.name) for f in fields(RunRecord) if hasattr(run, f.name)}
    stored["provenance"] = run.provenance or {}
    return RunRecord(**stored, phase=phase, point=point, score=None)
