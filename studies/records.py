"""Reading a study back from the store: all that tables, figures and `status` are made of."""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from ..trainers.errors import InputError
from . import schema, space
from .database import Database, batches, transaction
from .leases import dead_drivers
from .space import Point, Space
from .winner import Outcome, Standing, missing_metric, outcome, standings

UNFINISHED = ("queued", "running")
# No part of a run's id, so the study that trained it may have had other values.
OUTSIDE_THE_ID = (
    *("data_dir", "weights", "recipe"),
    *("validation_fraction", "loader_workers", "checkpoint_seconds"),
)


@dataclass(frozen=True)
class RunRecord:
    id: str
    phase: str  # search (scored on validation), confirm (on the test set) or timing
    point: Point  # the searched values
    settings: dict[str, Any]
    seed: int
    state: str  # queued, running, done, pruned, diverged or failed
    score: float | None  # the last epoch's; only a run that is done has one
    epochs_done: int
    seconds: float  # over all its attempts
    error: str | None
    provenance: dict[str, Any]  # device, host, versions, weights; empty until it starts
    started_at: float | None
    finished_at: float | None
    latest: float | None = None  # the score of the last epoch so far
    epoch_started_at: float | None = None


@dataclass(frozen=True)
class RowRecord:
    arm: str
    title: str  # the arm with its `across` and `ablate` values; unique in the study
    is_reference: bool
    across: Point
    ablate: Point
    space: Space  # empty if the row has nothing to search
    settings: dict[str, Any]  # the resolved settings that are not searched
    trainer: str | None  # a user's own
    metric: str
    direction: str
    sampler: str  # as it ran: `auto` over a space that fits the budget is `grid`
    pruner: str | None
    search_runs: int  # planned
    seeds: int  # planned
    settled: bool  # the search is over
    winner: Point | None  # None until then, or if no search run has a score; {} with no search
    test_images: str | None = None  # their fingerprint; None if it is not known
    overlap: int = 0  # test images that are training images too
    search: list[RunRecord] = field(default_factory=list)
    confirm: list[RunRecord] = field(default_factory=list)
    timing: list[RunRecord] = field(default_factory=list)  # at most one; its score is the TTM

    @property
    def runs(self) -> list[RunRecord]:
        return self.search + self.confirm

    @property
    def planned_seeds(self) -> int:
        """None are trained if the search found nothing."""
        return 0 if self.settled and self.winner is None else self.seeds

    def standings(self) -> list[Standing]:
        """The tried settings, best first, by the rule that chose the winner."""
        results = ((run.point, Outcome(run.state, run.score)) for run in self.search)
        return standings(results, self.direction)

    @cached_property
    def ranking(self) -> list[tuple[Standing, dict[str, Any]]]:
        """The standings with their full settings; kept, as every table and figure asks."""
        settings = {id(run.point): run.settings for run in self.search}  # a standing shares it
        return [(each, settings[id(each.point)]) for each in self.standings()]


@dataclass(frozen=True)
class StudyRecord:
    name: str
    state: str  # new, queued, running, paused, interrupted, incomplete or done
    error: str | None  # why it stopped early
    slots: int  # runs at a time when it last ran
    source: dict[str, Any]  # text, label, folder, overrides, cwd
    rows: list[RowRecord]  # by `across` combination, then arm, then ablated value
    notice: str | None = None  # what its last command met that stopped nothing


def dashboard_name(study: str, row_title: str, *, searched: bool) -> str:
    """The name of a row's Optuna study. It says which split its values are from."""
    if len(row_title) > 380:  # Optuna's column holds 512 characters
        row_title = f"{row_title[:370]}… {zlib.crc32(row_title.encode()):08x}"
    return f"{study} / {row_title} ({'validation' if searched else 'test'})"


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
            getattr(row, run.phase).append(_run(run, row, dead))
    if study is None:
        raise unknown_study(db, name)
    state = "interrupted" if study.state == "running" and study.driver in dead else study.state
    return StudyRecord(
        name, state, study.error, study.slots or 1, study.source, records, study.notice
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
    description = {**row.description, "space": space.restore(row.description["space"])}
    return RowRecord(**description, settled=row.settled, winner=row.winner)


def _in_this_study(stored: dict[str, Any], own: dict[str, Any], row: RowRecord) -> dict[str, Any]:
    if row.trainer:
        return stored
    if "data_dir" not in own:
        stored.pop("data_dir", None)
    return stored | {key: own[key] for key in OUTSIDE_THE_ID if key in own}


def _run(run: sa.Row[Any], row: RowRecord, dead: set[str]) -> RunRecord:
    metric = "ttm" if run.phase == "timing" else row.metric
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
        settings=_in_this_study(run.settings, row.settings | run.point, row),
        seed=run.seed,
        state=state,
        score=score,
        epochs_done=run.pruned_at or run.epochs_done,
        seconds=run.seconds,
        error=error,
        provenance=run.provenance or {},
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
