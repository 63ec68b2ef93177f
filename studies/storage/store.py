"""Every write to our tables. Each function is one transaction, and is safe to repeat."""

import hashlib
import time
from collections import Counter
from collections.abc import Collection
from dataclasses import asdict
from typing import Any, NamedTuple

import sqlalchemy as sa

from ...trainers.errors import InputError, StoreError
from ...trainers.plugins.logged import Metrics
from ..records import space
from ..records.run import Link, Provenance, Report, Run, Timing
from ..records.seeds import Seen, seen_in
from ..records.space import Point
from ..records.stored import RowRecord, Source
from ..records.winner import has_result
from . import schema
from .database import batches, transaction, upsert
from .schema import TIMING, epochs, inputs, links, prunings, rows, runs, studies, trials

IS_WAITING = studies.c.state.in_(["queued", "interrupted"])


class StudyState(NamedTuple):
    state: str
    driver: str | None
    precision: str | None
    pins: dict[str, Any] | None  # the fields of `Pins` other than `precision`; None in schema 0001


class StoredRun(NamedTuple):
    id: str
    state: str
    metrics: Metrics | None
    epochs_done: int
    seconds: float
    provenance: Provenance | None
    started_at: float | None
    finished_at: float | None


class StudyBusy(InputError):
    """Another driver is running the study."""


@transaction
def take_study(connection: sa.Connection, name: str, source: Source, driver: str) -> None:
    """Become its only driver. What is stored of it stays as it is until `begin`."""
    is_free = studies.c.driver.is_(None) | (studies.c.driver == driver)
    if source.submitted_at:  # it may since have been paused, deleted or submitted anew
        is_free &= IS_WAITING & (studies.c.submitted_at == source.submitted_at)
    else:
        first = {"name": name, "source": asdict(source), "state": "new"}
        connection.execute(upsert(connection, studies), first)
    take = studies.update().where(studies.c.name == name, is_free)
    resumed = sa.case((studies.c.state == "paused", "interrupted"), else_=studies.c.state)
    if not connection.execute(take.values(driver=driver, state=resumed)).rowcount:
        raise busy(connection, name)


def busy(connection: sa.Connection, name: str) -> StudyBusy:
    owner = sa.select(schema.drivers).join(studies, studies.c.driver == schema.drivers.c.id)
    found = connection.execute(owner.where(studies.c.name == name)).first()
    who = f"process {found.pid} on {found.host}" if found else "another process"
    return StudyBusy(f"the study {name} is being run by {who}; `bandsweep stop` pauses it")


@transaction
def update_study(connection: sa.Connection, /, name: str, driver: str, **values: Any) -> None:
    mine = (studies.c.name == name) & (studies.c.driver == driver)
    connection.execute(studies.update().where(mine).values(**values))


@transaction
def study_state(connection: sa.Connection, name: str) -> StudyState | None:
    query = sa.select(*studies.c[StudyState._fields]).where(studies.c.name == name)
    return next((StudyState(*found) for found in connection.execute(query)), None)


@transaction
def searches(connection: sa.Connection, name: str) -> dict[str, str]:
    """The id of each row's search, by the row's title."""
    found = connection.execute(rows.select().where(rows.c.study == name))
    return {row.description["title"]: row.search for row in found}


@transaction
def has_results(connection: sa.Connection, name: str, precision: str) -> bool:
    mine = sa.select(links.c.run).where(links.c.study == name, links.c.phase != TIMING)
    query = sa.exists().where(runs.c.id.in_(mine), runs.c.state.in_(["done", "diverged"]))
    query = query.where(runs.c.settings["precision"].as_string() == precision)
    return bool(connection.scalar(sa.select(query)))


@transaction
def begin(
    connection: sa.Connection,
    name: str,
    source: Source,
    new_rows: list[tuple[str, RowRecord]],  # each with the id of its search
    new_links: list[Link],
) -> None:
    """Make the study's tables follow its latest file. Earlier runs stay, and stay the study's."""
    state = sa.case((studies.c.state == "paused", "paused"), else_="running")
    this = studies.update().where(studies.c.name == name)
    values = {"source": asdict(source), "submitted_at": source.submitted_at, "error": None}
    connection.execute(this.values(state=state, **values))
    connection.execute(rows.delete().where(rows.c.study == name))
    stored = [_stored_row(position, *each) for position, each in enumerate(new_rows)]
    connection.execute(rows.insert().values(study=name), stored)
    connection.execute(links.update().where(links.c.study == name).values(current=False))
    _link(connection, name, new_links)
    mine = sa.select(links.c.run).where(links.c.study == name, links.c.current)
    failed = runs.update().where(runs.c.state == "failed", runs.c.id.in_(mine))
    connection.execute(failed.values(state="queued"))


def _stored_row(position: int, search: str, row: RowRecord) -> dict[str, Any]:
    """Its `description` holds all that has no column and does not follow from the runs."""
    elsewhere = ("settled", "winner", "search", "confirm", "timing")
    description = {key: value for key, value in vars(row).items() if key not in elsewhere}
    description |= {"space": space.dump(row.space), "trainer": row.trainer.name or None}
    outcome = {"winner": row.winner, "settled": row.settled}
    return {"position": position, "search": search, "description": description, **outcome}


@transaction
def extend_row(
    connection: sa.Connection,
    name: str,
    position: int,
    new_links: list[Link],
    changes: dict[str, Any],  # to fields of its `RowRecord`
) -> None:
    _link(connection, name, new_links)
    if changes:
        this = (rows.c.study == name) & (rows.c.position == position)
        description = connection.execute(sa.select(rows.c.description).where(this)).scalar_one()
        columns = {key: value for key, value in changes.items() if key in rows.c}
        description |= {key: value for key, value in changes.items() if key not in rows.c}
        connection.execute(rows.update().where(this).values(description=description, **columns))


@transaction
def seen(connection: sa.Connection, name: str) -> dict[str, Seen]:
    """What the study's present table shows of each row, by the content of its first seed."""
    mine = (links.c.study == name) & links.c.current & (links.c.phase == "confirm")
    query = sa.select(links.c.position, *runs.c["id", "origin", "seed", "state"])
    firsts, finished = {}, Counter[int]()
    for run in connection.execute(
        query.join_from(links, runs, runs.c.id == links.c.run).where(mine)
    ):
        if run.seed == 0:
            firsts[run.position] = run
        if run.state in ("done", "diverged"):
            finished[run.position] = max(finished[run.position], run.seed + 1)
    found = {}
    for row in connection.execute(rows.select().where(rows.c.study == name)):
        if first := firsts.get(row.position):
            found[first.origin or first.id] = seen_in(
                row.description, first.id, finished[row.position]
            )
    return found


def _link(connection: sa.Connection, name: str, new_links: list[Link]) -> None:
    if not new_links:
        return
    # In a fixed order, so that two drivers that share runs cannot deadlock.
    wanted = sorted({link.run.id: link.run for link in new_links}.items())
    add = upsert(connection, runs).values(state="queued", epochs_done=0, seconds=0)
    values = [
        {"id": id, "settings": run.settings, "seed": run.seed, "split": run.split}
        | {"origin": None if run.origin == id else run.origin}
        for id, run in wanted
    ]
    connection.execute(add, values)
    add = upsert(connection, links, "number", "point", "current").values(study=name, current=True)
    values = [
        {"position": link.position, "run": link.run.id}
        | {"number": link.number, "phase": link.phase, "point": link.point}
        for link in new_links
    ]
    connection.execute(add, values)


@transaction
def run_states(connection: sa.Connection, ids: Collection[str]) -> dict[str, StoredRun]:
    found = {}
    for batch in batches(ids):
        query = sa.select(*runs.c[StoredRun._fields]).where(runs.c.id.in_(batch))
        found.update({run.id: StoredRun(*run) for run in connection.execute(query)})
    return found


# Built once: with short runs, building these statements would cost more than executing them.
_THIS, _MINE = runs.c.id == sa.bindparam("this"), runs.c.driver == sa.bindparam("me")
_STATE = sa.select(runs.c.state, runs.c.metrics, runs.c.seconds).where(_THIS)
_CLAIM = runs.update().where(_THIS, _MINE | runs.c.driver.is_(None))
_CLAIM = _CLAIM.where(runs.c.state == sa.bindparam("was"))
_UPDATE_MINE = runs.update().where(_THIS, _MINE)
_CLEAR = epochs.delete().where(epochs.c.run == sa.bindparam("this"))
_CLEAR = _CLEAR.where(epochs.c.epoch > sa.bindparam("after"))
_ADD_EPOCHS = epochs.insert()


@transaction
def claim(connection: sa.Connection, run: Run, driver: str) -> float | None:
    """Take a run that has no result and no owner, and return the seconds that it has had."""
    stored = connection.execute(_STATE, {"this": run.id}).one()
    if has_result(stored.state, stored.metrics, run.metric):
        return None
    fresh = dict.fromkeys(("metrics", "error", "provenance", "inputs", "finished_at"))
    values = fresh | {"state": "running", "driver": driver}
    values |= dict.fromkeys(("started_at", "epoch_started_at"), time.time())
    values |= {"settings": run.settings, "epochs_done": 0}
    values |= {"this": run.id, "me": driver, "was": stored.state}
    return stored.seconds if connection.execute(_CLAIM, values).rowcount else None


@transaction
def record(
    connection: sa.Connection,
    run_id: str,
    driver: str,
    report: Report,
    epochs_before: int,
    pruned_by: str | None = None,
) -> None:
    done = epochs_before + len(report.epochs)
    values: dict[str, Any] = {"state": report.state, "epochs_done": done, "seconds": report.seconds}
    if report.epochs:
        values |= {"metrics": report.epochs[-1], "epoch_started_at": time.time()}
    if report.inputs:
        id = values["inputs"] = hashlib.sha256(report.inputs).hexdigest()[:32]
        is_stored = connection.scalar(sa.select(inputs.c.id).where(inputs.c.id == id))
        if not is_stored:  # asked first, as the list may be large
            connection.execute(upsert(connection, inputs).values(id=id, packed=report.inputs))
    if report.provenance:
        values["provenance"] = report.provenance
    if report.state != "running":
        error = report.error and report.error.replace("\0", "")
        values |= {"driver": None, "error": error, "finished_at": time.time()}
    if not connection.execute(_UPDATE_MINE, values | {"this": run_id, "me": driver}).rowcount:
        # Either the last try was committed just before an outage, or the lease is lost.
        if connection.scalar(_STATE, {"this": run_id}) == report.state != "running":
            return
        raise StoreError("this process lost its lease, and its runs went back to the queue")
    connection.execute(_CLEAR, {"this": run_id, "after": epochs_before})
    if report.epochs:
        numbered = enumerate(report.epochs, epochs_before + 1)
        new = [{"run": run_id, "epoch": epoch, "metrics": each} for epoch, each in numbered]
        connection.execute(_ADD_EPOCHS, new)
    if report.output:
        add = upsert(connection, schema.outputs, "text")
        connection.execute(add.values(run=run_id, text=report.output))
    if report.written:
        add = upsert(connection, schema.written, "marks")
        connection.execute(add.values(run=run_id, marks=report.written))
    if pruned_by:
        verdict = {"search": pruned_by, "run": run_id, "epoch": done}
        connection.execute(upsert(connection, prunings), verdict)


@transaction
def pruned_runs(connection: sa.Connection, search: str) -> dict[str, int]:
    """The runs that the search stopped early, each with its last epoch."""
    query = prunings.select().where(prunings.c.search == search)
    return {each.run: each.epoch for each in connection.execute(query)}


@transaction
def past_trials(connection: sa.Connection, search: str, limit: int) -> dict[str, list[Point]]:
    """By search id: this search's, and those of its fresh starts, whose ids add x and a number."""
    query = trials.select().where(trials.c.search.between(search, f"{search}y"))
    found: dict[str, list[Point]] = {}
    for trial in connection.execute(query.where(trials.c.number < limit).order_by(trials.c.number)):
        found.setdefault(trial.search, []).append(trial.point)
    return found


@transaction
def add_trial(connection: sa.Connection, search: str, number: int, point: Point) -> Point:
    """Store a sampler's choice. If another study with this search was first, its choice holds."""
    connection.execute(upsert(connection, trials).values(search=search, number=number, point=point))
    this = (trials.c.search == search) & (trials.c.number == number)
    stored: Point = connection.execute(sa.select(trials.c.point).where(this)).scalar_one()
    return stored


@transaction
def is_measured(connection: sa.Connection, id: str) -> bool:
    return bool(connection.scalar(sa.select(runs.c.state == "done").where(runs.c.id == id)))


@transaction
def link_timings(connection: sa.Connection, study: str, wanted: dict[int, Timing]) -> None:
    """Give the rows at these positions their timings. Any that has no result is queued anew."""
    add_run = upsert(connection, runs, "state", where=runs.c.state != "done")
    add_run = add_run.values(split=TIMING, state="queued", seed=0, epochs_done=0, seconds=0)
    add_link = upsert(connection, links, "current").values(phase=TIMING, number=0, current=True)
    for position, timing in wanted.items():
        connection.execute(add_run.values(id=timing.id, settings=timing.settings))
        connection.execute(add_link.values(study=study, position=position, run=timing.id, point={}))


@transaction
def save_timing(connection: sa.Connection, id: str, report: Report) -> None:
    """If another driver has measured it meanwhile, that figure stands."""
    metrics = report.epochs[-1] if report.epochs else None
    update = runs.update().where(runs.c.id == id, runs.c.state != "done")
    update = update.values(state=report.state, metrics=metrics, error=report.error)
    connection.execute(update.values(provenance=report.provenance, finished_at=time.time()))
