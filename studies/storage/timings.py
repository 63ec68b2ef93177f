"""TTMs. They are stored among the runs, under the split and the phase `timing`."""

import time

import sqlalchemy as sa

from ..records.run import Report, Timing
from .database import transaction, upsert
from .schema import TIMING, links, runs


@transaction
def is_measured(connection: sa.Connection, id: str) -> bool:
    return bool(connection.scalar(sa.select(runs.c.state == "done").where(runs.c.id == id)))


@transaction
def link(connection: sa.Connection, study: str, wanted: dict[int, Timing]) -> None:
    """Give the rows at these positions their timings. Any that has no result is queued anew."""
    add_run = upsert(connection, runs, "state", where=runs.c.state != "done")
    add_run = add_run.values(split=TIMING, state="queued", seed=0, epochs_done=0, seconds=0)
    add_link = upsert(connection, links, "current").values(phase=TIMING, number=0, current=True)
    for position, timing in wanted.items():
        connection.execute(add_run.values(id=timing.id, settings=timing.settings))
        connection.execute(add_link.values(study=study, position=position, run=timing.id, point={}))


@transaction
def save(connection: sa.Connection, id: str, report: Report) -> None:
    """If another driver has measured it meanwhile, that figure stands."""
    metrics = report.epochs[-1] if report.epochs else None
    update = runs.update().where(runs.c.id == id, runs.c.state != "done")
    update = update.values(state=report.state, metrics=metrics, error=report.error)
    connection.execute(update.values(provenance=report.provenance, finished_at=time.time()))
