"""The queue of studies that `serve` works, and removing a study."""

import time
from dataclasses import asdict, replace

import sqlalchemy as sa

from ..records.stored import Source
from . import leases, optuna_tables, queries, store
from .database import Database, batches, transaction, upsert
from .schema import epochs, inputs, links, outputs, prunings, rows, runs, studies, trials, written


@transaction
def submit(connection: sa.Connection, name: str, source: Source) -> None:
    leases.free_dead(connection)
    now = time.time()
    values: dict[str, object] = {"state": "queued", "error": None, "submitted_at": now}
    values["source"] = asdict(replace(source, submitted_at=now))
    add = upsert(connection, studies, *values, where=studies.c.driver.is_(None))
    if not connection.execute(add.values(name=name, **values).returning(studies.c.name)).first():
        raise store.busy(connection, name)


@transaction
def next_study(connection: sa.Connection) -> tuple[str, Source] | None:
    leases.free_dead(connection)
    is_submitted = studies.c.submitted_at.is_not(None)
    query = studies.select().where(store.IS_WAITING, studies.c.driver.is_(None), is_submitted)
    oldest = connection.execute(query.order_by(studies.c.submitted_at)).first()
    return (oldest.name, Source(**oldest.source)) if oldest else None


def pause(db: Database, name: str) -> bool:
    """Returns once its driver has let go, so that `run` or `delete` may follow at once."""
    _require(db, name)
    was_active = _pause(db, name)
    deadline = time.monotonic() + 2 * leases.LEASE_SECONDS
    while time.monotonic() < deadline:
        leases.release_dead(db)
        stored = store.study_state(db, name)
        if not stored or stored.driver is None or stored.state != "paused":
            break
        time.sleep(0.2)
    return was_active


def count_runs(db: Database, name: str) -> tuple[int, int]:
    """How many runs are this study's alone, and how many it shares."""
    _require(db, name)
    with db.snapshot() as connection:
        own = len(_own_runs(connection, name))
        every = sa.select(sa.func.count(links.c.run.distinct())).where(links.c.study == name)
        return own, connection.execute(every).scalar_one() - own


def delete(db: Database, name: str) -> None:
    leases.release_dead(db)
    _delete(db, name)
    optuna_tables.set_studies(db, name, [])


@transaction
def set_aside(connection: sa.Connection, name: str, source: Source, error: str) -> None:
    """Take a study that cannot run out of the queue."""
    this = (studies.c.name == name) & (studies.c.state != "paused")
    this &= studies.c.submitted_at == source.submitted_at
    connection.execute(studies.update().where(this).values(state="incomplete", error=error))


def _require(db: Database, name: str) -> None:
    if store.study_state(db, name) is None:
        raise queries.unknown_study(db, name)


@transaction
def _pause(connection: sa.Connection, name: str) -> bool:
    is_active = store.IS_WAITING | studies.c.driver.is_not(None)
    pause = studies.update().where(studies.c.name == name, is_active).values(state="paused")
    return bool(connection.execute(pause).rowcount)


@transaction
def _delete(connection: sa.Connection, name: str) -> None:
    connection.execute(studies.delete().where(studies.c.name == name, studies.c.driver.is_(None)))
    if connection.scalar(sa.select(studies.c.name).where(studies.c.name == name)):
        raise store.busy(connection, name)
    for batch in batches(_own_runs(connection, name)):
        for column in (epochs.c.run, prunings.c.run, outputs.c.run, written.c.run, runs.c.id):
            connection.execute(column.table.delete().where(column.in_(batch)))
    in_use = sa.select(runs.c.inputs).where(runs.c.inputs.is_not(None))
    connection.execute(inputs.delete().where(inputs.c.id.not_in(in_use)))
    used_elsewhere = sa.select(rows.c.search).where(rows.c.study != name)
    its_own = sa.select(rows.c.search).where(rows.c.study == name).except_(used_elsewhere)
    connection.execute(trials.delete().where(trials.c.search.in_(its_own)))
    for table in (links, rows):
        connection.execute(table.delete().where(table.c.study == name))


def _own_runs(connection: sa.Connection, name: str) -> list[str]:
    its_own = sa.select(links.c.run).where(links.c.study == name)
    others = sa.select(links.c.run).where(links.c.study != name)
    return list(connection.scalars(its_own.except_(others)))
