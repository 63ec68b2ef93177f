"""Our tables. Optuna's share the database, hence the prefix. Times are seconds since 1970."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import JSON, Boolean, Double, Integer, LargeBinary, Text

VERSION = "0002"
VERSION_TABLE = "bandsweep_version"
TIMING = "timing"  # the split and the phase under which a TTM is stored among the runs

metadata = sa.MetaData()
JSON_OR_NULL = JSON(none_as_null=True)  # None is stored as SQL's NULL, not as JSON's null


# The released migrations use these three too, so what they return must never change.
def key(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, primary_key=True) for name, kind in types.items()]


def required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def optional(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in types.items()]


def _table(name: str, *columns: sa.Column[Any], **options: Any) -> sa.Table:
    return sa.Table(f"bandsweep_{name}", metadata, *columns, **options)


# A process that is running studies, for as long as it renews `seen_at`.
drivers = _table(
    "drivers",
    *key(id=Text),
    *required(host=Text, machine=Text, pid=Integer, pid_started_at=Double, seen_at=Double),
)

studies = _table(
    "studies",
    *key(name=Text),
    *required(source=JSON, state=Text),
    *optional(driver=Text, precision=Text, slots=Integer, error=Text),
    *optional(submitted_at=Double),  # null unless it last came through the queue
    *optional(pins=JSON_OR_NULL),  # the fields of `Pins` other than `precision`
    *optional(notice=Text),  # a warning from its last command
)

rows = _table(
    "rows",
    *key(study=Text, position=Integer),
    *optional(search=Text, winner=JSON_OR_NULL),
    *required(description=JSON, settled=Boolean),  # a row is settled once its search is over
)

# The id is a hash of the run's content, so studies share runs.
runs = _table(
    "runs",
    *key(id=Text),
    *required(settings=JSON, seed=Integer, split=Text),
    *required(state=Text, epochs_done=Integer, seconds=Double),
    *optional(driver=Text, error=Text, provenance=JSON_OR_NULL, inputs=Text),
    *optional(started_at=Double, finished_at=Double, epoch_started_at=Double),
    *optional(metrics=JSON_OR_NULL),  # of the last epoch; a null value stands for NaN
    *optional(origin=Text),  # the id that its content gives, if another run has taken that
)
sa.Index("ix_bandsweep_runs_driver", runs.c.driver)
sa.Index("ix_bandsweep_runs_origin", runs.c.origin)

# The files that runs used, each list once: an `Inputs`, as JSON in zlib.
inputs = _table("inputs", *key(id=Text), *required(packed=LargeBinary))

# For each file that a run wrote: [mark, use], as in `queries.Writer`.
written = _table("written", *key(run=Text), *required(marks=JSON))

outputs = _table("outputs", *key(run=Text), *required(text=Text))

epochs = _table(
    "epochs", *key(run=Text, epoch=Integer), *required(metrics=JSON), sqlite_with_rowid=False
)

# The runs that make up a row under the study's latest file; `current` is false for earlier files.
links = _table(
    "links",
    *key(study=Text, position=Integer, run=Text),
    *required(number=Integer, phase=Text, point=JSON, current=Boolean),
)
sa.Index("ix_bandsweep_links_run", links.c.run)

# What a sampler chose, in order. A search is identified by content too.
trials = _table("trials", *key(search=Text, number=Integer), *required(point=JSON))

# Pruning is one search's verdict: another may train the same run to its end.
prunings = _table("prunings", *key(search=Text, run=Text), *required(epoch=Integer))
