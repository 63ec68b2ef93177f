"""The first schema."""

from alembic.op import create_index, create_table
from sqlalchemy import JSON, Boolean, Double, Integer, Text

from bandsweep.studies.storage.schema import key, optional, required

revision = "0001"
down_revision = None


def upgrade() -> None:
    create_table(
        "bandsweep_drivers",
        *key(id=Text),
        *required(host=Text, machine=Text, pid=Integer, pid_started_at=Double, seen_at=Double),
    )
    create_table(
        "bandsweep_epochs",
        *key(run=Text, epoch=Integer),
        *required(metrics=JSON),
        sqlite_with_rowid=False,
    )
    create_table(
        "bandsweep_links",
        *key(study=Text, position=Integer, run=Text),
        *required(number=Integer, phase=Text, point=JSON, current=Boolean),
    )
    create_index("ix_bandsweep_links_run", "bandsweep_links", ["run"])
    create_table("bandsweep_prunings", *key(search=Text, run=Text), *required(epoch=Integer))
    create_table(
        "bandsweep_rows",
        *key(study=Text, position=Integer),
        *optional(search=Text),
        *required(description=JSON),
        *optional(winner=JSON),
        *required(settled=Boolean),
    )
    create_table(
        "bandsweep_runs",
        *key(id=Text),
        *required(settings=JSON, seed=Integer, split=Text, state=Text),
        *optional(driver=Text, metrics=JSON),
        *required(epochs_done=Integer, seconds=Double),
        *optional(error=Text, provenance=JSON, started_at=Double, finished_at=Double),
    )
    create_index("ix_bandsweep_runs_driver", "bandsweep_runs", ["driver"])
    create_table(
        "bandsweep_studies",
        *key(name=Text),
        *required(source=JSON, state=Text),
        *optional(driver=Text, precision=Text, slots=Integer, error=Text, submitted_at=Double),
    )
    create_table("bandsweep_trials", *key(search=Text, number=Integer), *required(point=JSON))
