"""Reading the stored runs that have a given content, and what they read and wrote."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa

from ..records.run import Provenance
from .database import batches, transaction
from .schema import inputs, links, runs, studies, written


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


def _linked(*conditions: sa.ColumnElement[bool]) -> sa.Exists:
    tables = links.join(studies, studies.c.name == links.c.study)
    has_the_run = (links.c.run == runs.c.id) & links.c.current
    return sa.exists().select_from(tables).where(has_the_run, *conditions)


_IDS: Any = sa.bindparam("ids", expanding=True)
_IS_OURS = links.c.study == sa.bindparam("study")
_OF = sa.select(
    sa.func.coalesce(runs.c.origin, runs.c.id),
    *runs.c["id", "state", "inputs", "provenance", "finished_at"],
    sa.exists().where(written.c.run == runs.c.id),
    _linked(_IS_OURS),
    _linked(~_IS_OURS, studies.c.source["folder"].as_string() != sa.bindparam("folder")),
).where(runs.c.id.in_(_IDS) | runs.c.origin.in_(_IDS))


@transaction
def of(
    connection: sa.Connection, contents: Collection[str], study: str, folder: str
) -> dict[str, list[Candidate]]:
    """The stored runs that have each content. A content is named by the id that it gives."""
    found = defaultdict(list)
    for batch in batches(contents):
        parameters = {"ids": batch, "study": study, "folder": folder}
        for origin, *values in connection.execute(_OF, parameters):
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
