"""Reading back from the store: a study, one run, and the runs that might be reused."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import fields, replace
from typing import Any, NamedTuple

import sqlalchemy as sa

from ...trainers.errors import InputError, missing_metric
from ...trainers.kinds import stored_trainer
from ...trainers.plugins.logged import Metrics
from ..records import space
from ..records.inputs import Inputs
from ..records.run import Provenance
from ..records.stored import Details, RowRecord, RunRecord, Source, StudyRecord, TimingRecord
from ..records.winner import outcome
from .database import Database, batches, transaction
from .leases import dead_drivers
from .schema import TIMING, epochs, inputs, links, outputs, prunings, rows, runs, studies, written

_TIMING_STATES = {"done": "done", "diverged": "unsteady", "failed": "failed"}


class Candidate(NamedTuple):
    id: str
    state: str
    inputs: str | None  # the id of its record; None if it used no file, or is from schema 0001
    provenance: Provenance
    finished_at: float | None
    has_written: bool
    is_ours: bool  # it is in the study's present table
    is_foreign: bool  # it is in the present table of a study in another folder


class Writer(NamedTuple):
    """A run that wrote some file."""

    mark: str  # the file as the run left it; see `Project.mark`
    use: str  # `inputs.READ_FIRST`, `inputs.READ_BACK`, or empty if it did not read it
    run: str
    inputs: str | None
    started_at: float
    finished_at: float | None

    def overlaps(self, other: "Writer") -> bool:
        ends = (each.finished_at or each.started_at for each in (self, other))
        return max(self.started_at, other.started_at) < min(ends)


def study_names(db: Database) -> list[str]:
    with db.snapshot() as connection:
        return sorted(connection.scalars(sa.select(studies.c.name)))


def load(db: Database, name: str, *, with_curves: bool = False) -> StudyRecord:
    with db.snapshot() as connection:
        study = connection.execute(studies.select().where(studies.c.name == name)).first()
        query = rows.select().where(rows.c.study == name).order_by(rows.c.position)
        records = [_row(row) for row in connection.execute(query)]
        dead = dead_drivers(connection)
        for run in connection.execute(_runs_of(name)):
            row = records[run.position]
            if run.phase == TIMING:
                records[run.position] = replace(row, timing=_timing(run))
            else:
                getattr(row, run.phase).append(_run(run, row, dead))
    if study is None:
        raise unknown_study(db, name)
    if with_curves:
        _add_curves(db, records)
    state = "interrupted" if study.state == "running" and study.driver in dead else study.state
    source = Source(**study.source)
    return StudyRecord(name, state, study.error, study.slots or 1, source, records, study.notice)


def unknown_study(db: Database, name: str) -> InputError:
    names = ", ".join(study_names(db)) or "none"
    return InputError(f"there is no study named {name!r} in {db}; its studies: {names}")


@transaction
def curves(connection: sa.Connection, run_ids: Iterable[str]) -> dict[str, list[Metrics]]:
    """Each run's metrics, epoch by epoch. None stands for a value that was not finite."""
    found = defaultdict(list)
    for batch in batches(set(run_ids)):
        query = epochs.select().where(epochs.c.run.in_(batch))
        for epoch in connection.execute(query.order_by(epochs.c.run, epochs.c.epoch)):
            found[epoch.run].append(epoch.metrics)
    return found


def details(db: Database, start: str) -> Details:
    """The one run whose id begins with `start`. The id's leading r may be left out."""
    prefix = "r" + start.lower().removeprefix("r")
    with db.snapshot() as connection:
        query = runs.select().where(runs.c.id.startswith(prefix, autoescape=True))
        query = query.where(runs.c.split != TIMING)
        found = connection.execute(query.order_by(runs.c.id).limit(6)).all()
        if not found:
            message = f"no run's id starts with {start!r} in {db}; the runs table lists them"
            raise InputError(message)
        if len(found) > 1:
            some = ", ".join(run.id if number < 5 else "…" for number, run in enumerate(found))
            raise InputError(f"several runs' ids start with {start!r}: {some}")
        (stored,) = found
        query = links.select().where(links.c.run == stored.id)
        uses = connection.execute(query.order_by(links.c.current.desc(), links.c.study)).all()
        output = connection.scalar(sa.select(outputs.c.text).where(outputs.c.run == stored.id))
    records = {name: load(db, name) for name in dict.fromkeys(use.study for use in uses)}
    its_rows = [(use.study, records[use.study].rows[use.position]) for use in uses if use.current]
    listed = (run for _, row in its_rows for run in row.runs if run.id == stored.id)
    return Details(
        run=next(listed, None) or _unlisted(stored, uses[0]),
        split=stored.split,
        content_id=stored.origin or stored.id,
        study=records[uses[0].study],
        rows=its_rows,
        curve=curves(db, [stored.id]).get(stored.id, []),
        inputs=Inputs.unpack(packed_inputs(db, stored.inputs)) if stored.inputs else None,
        output=output or "",
    )


def _add_curves(db: Database, records: list[RowRecord]) -> None:
    """A run that one row pruned may have gone on for another, so each is cut where its row ends."""
    found = curves(db, (run.id for row in records for run in row.runs))
    for row in records:
        for phase in (row.search, row.confirm):
            phase[:] = [replace(r, curve=found.get(r.id, [])[: r.epochs_done]) for r in phase]


def _runs_of(name: str) -> sa.Executable:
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


def _timing(stored: sa.Row[Any]) -> TimingRecord:
    state = _TIMING_STATES.get(stored.state, "queued")
    ttm = stored.metrics["ttm"] if state == "done" else None
    device = (stored.provenance or {}).get("device", "an unknown device")
    return TimingRecord(stored.id, state, ttm, device, stored.error)


def _run(run: sa.Row[Any], row: RowRecord, dead: set[str]) -> RunRecord:
    state, score = outcome(run.state, run.metrics, row.metric)
    error = run.error
    if run.pruned_at is not None:
        state, score, error = "pruned", None, None
    elif run.driver in dead or state == "pruned":
        state = "queued"
    elif state == "failed" and error is None:
        error = missing_metric(row.metric, run.metrics or {})
    return RunRecord(
        id=run.id,
        phase=run.phase,
        point=run.point,
        settings=row.trainer.as_given(run.settings, row.settings | run.point),
        seed=run.seed,
        state=state,
        score=score,
        epochs_done=run.pruned_at or run.epochs_done,
        seconds=run.seconds,
        error=error,
        provenance=run.provenance or Provenance(),
        started_at=run.started_at,
        finished_at=run.finished_at,
        latest=(run.metrics or {}).get(row.metric),
        epoch_started_at=run.epoch_started_at,
        metrics=run.metrics or {},
    )


def _unlisted(run: sa.Row[Any], link: sa.Row[Any]) -> RunRecord:
    """A stored run that is in no row now, so that nothing names its metric."""
    stored = {f.name: getattr(run, f.name) for f in fields(RunRecord) if hasattr(run, f.name)}
    stored["provenance"] = run.provenance or {}
    stored["metrics"] = run.metrics or {}
    return RunRecord(**stored, phase=link.phase, point=link.point, score=None)


_IDS: Any = sa.bindparam("ids", expanding=True)
_LINKED = sa.exists().select_from(links.join(studies, studies.c.name == links.c.study))
_LINKED = _LINKED.where(links.c.run == runs.c.id, links.c.current)
_IS_OURS = links.c.study == sa.bindparam("study")
_CANDIDATES = sa.select(
    sa.func.coalesce(runs.c.origin, runs.c.id),
    *runs.c["id", "state", "inputs", "provenance", "finished_at"],
    sa.exists().where(written.c.run == runs.c.id),
    _LINKED.where(_IS_OURS),
    _LINKED.where(~_IS_OURS, studies.c.source["folder"].as_string() != sa.bindparam("folder")),
).where(runs.c.id.in_(_IDS) | runs.c.origin.in_(_IDS))


@transaction
def candidates(
    connection: sa.Connection, contents: Collection[str], study: str, folder: str
) -> dict[str, list[Candidate]]:
    """The stored runs that have each content. A content is named by the id that it gives."""
    found = defaultdict(list)
    for batch in batches(contents):
        parameters = {"ids": batch, "study": study, "folder": folder}
        for origin, *values in connection.execute(_CANDIDATES, parameters):
            candidate = Candidate(*values)
            found[origin].append(candidate._replace(provenance=candidate.provenance or {}))
    return found


@transaction
def packed_inputs(connection: sa.Connection, id: str) -> bytes:
    query = sa.select(inputs.c.packed).where(inputs.c.id == id)
    return bytes(connection.execute(query).scalar_one())


@transaction
def studies_of(connection: sa.Connection, run_id: str) -> frozenset[str]:
    return frozenset(connection.scalars(sa.select(links.c.study).where(links.c.run == run_id)))


@transaction
def writers(connection: sa.Connection, names: Collection[str]) -> list[tuple[str, Writer]]:
    """Each file that a run of these studies wrote, with that run."""
    query = sa.select(written.c.marks, *runs.c["id", "inputs", "started_at", "finished_at"])
    query = query.join(runs, runs.c.id == written.c.run)
    query = query.where(runs.c.id.in_(sa.select(links.c.run).where(links.c.study.in_(names))))
    return [
        (name, Writer(*mark, *run))
        for marks, *run in connection.execute(query)
        for name, mark in marks.items()
    ]
