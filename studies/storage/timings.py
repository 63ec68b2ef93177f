"""TTMs. They are stored among the runs, under the split and the phase `timing`."""

import time

import sqlalchemy as sa

from ..records.run import Report, Timing
from .database import insert, transaction
from .schema import TIMING, links, runs


@transaction
def is_measured(connection: sa.Connection, id: str) -> bool:
    return bool(connection.scalar(sa.select(runs.c.state == "done").where(runs.c.id == id)))


@transaction
def link(connection: sa.Connection, study: str, wanted: dict[int, Timing]) -> None:
    """Give the rows at these positions their timings. Any that has no result is queued anew."""
    for position, timing in wanted.items():
        values = {"settings": timing.settings, "seed": 0, "epochs_done": 0, "seconds": 0}
        add = insert(connection, runs).values(id=timing.id, split=TIMING, state="queued", **values)
        again = {"set_": {"state": "queued"}, "where": runs.c.state != "done"}
        connection.execute(add.on_conflict_do_update(index_elements=["id"], **again))
        place = {"study": study, "position": position, "run": timing.id}
        add = insert(connection, links).values(
            **place, number=0, phase=TIMING, point={}, current=True
        )
        connection.execute(add.on_conflict_do_update(index_elements=place, set_={"current": True}))


@transaction
def save(connection: sa.Connection, id: str, report: Report) -> None:
    """If another driver has measured it meanwhile, that figure stands."""
    metrics = report.epochs[-1] if report.epochs else None
    update = runs.update().where(runs.c.id == id, runs.c.state != "done")
    update = update.values(state=report.state, metrics=metrics, error=report.error)
    connection.execute(update.values(provenance=report.provenance, finished_at=time.time()))
