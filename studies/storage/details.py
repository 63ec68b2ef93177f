"""Reading back all that is stored of one run."""

from dataclasses import dataclass

import sqlalchemy as sa

from ...trainers.errors import InputError
from ...trainers.plugins.logged import Metrics
from ..records.inputs import Inputs
from ..records.stored import RowRecord, RunRecord, StudyRecord
from . import candidates, queries
from .database import Database
from .schema import links, outputs, runs
from .timings import TIMING


@dataclass(frozen=True)
class Details:
    run: RunRecord
    split: str
    content_id: str  # the id that its settings and code give; see `search.reuse`
    study: StudyRecord  # one that has it, if possible in its present table
    rows: list[tuple[str, RowRecord]]  # with their studies; none if no table has it now
    curve: list[Metrics]
    inputs: Inputs | None
    output: str


def load(db: Database, start: str) -> Details:
    """`start` is any start of an id that no other id has. Its leading r may be left out."""
    prefix = "r" + start.lower().removeprefix("r")
    with db.snapshot() as connection:
        query = runs.select().where(runs.c.id.startswith(prefix, autoescape=True))
        query = query.where(runs.c.split != TIMING)
        found = connection.execute(query.order_by(runs.c.id).limit(6)).all()
        if not found:
            raise InputError(
                f"no run's id starts with {start!r} in {db}; the runs table lists them"
            )
        if len(found) > 1:
            some = ", ".join(run.id if number < 5 else "…" for number, run in enumerate(found))
            raise InputError(f"several runs' ids start with {start!r}: {some}")
        (stored,) = found
        query = links.select().where(links.c.run == stored.id)
        users = connection.execute(query.order_by(links.c.current.desc(), links.c.study)).all()
        output = connection.scalar(sa.select(outputs.c.text).where(outputs.c.run == stored.id))
    studies = {name: queries.load(db, name) for name in dict.fromkeys(link.study for link in users)}
    rows = [(k.study, studies[k.study].rows[k.position]) for k in users if k.current]
    within = (run for _, row in rows for run in row.runs if run.id == stored.id)
    return Details(
        next(within, None) or queries.unlisted(stored, users[0].phase, users[0].point),
        stored.split,
        stored.origin or stored.id,
        studies[users[0].study],
        rows,
        queries.curves(db, [stored.id]).get(stored.id, []),
        Inputs.unpack(candidates.packed_inputs(db, stored.inputs)) if stored.inputs else None,
        output or "",
    )
