"""A study's pins and notice, and a run's files and output.

A row's description may also hold `test_images` and `overlap`.
"""

from alembic.op import add_column, create_index, create_table
from sqlalchemy import JSON, Double, LargeBinary, Text

from bandsweep.studies.storage.schema import key, optional, required

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for column in optional(pins=JSON, notice=Text):
        add_column("bandsweep_studies", column)
    for column in optional(epoch_started_at=Double, origin=Text, inputs=Text):
        add_column("bandsweep_runs", column)
    create_index("ix_bandsweep_runs_origin", "bandsweep_runs", ["origin"])
    create_table("bandsweep_inputs", *key(id=Text), *required(packed=LargeBinary))
    create_table("bandsweep_written", *key(run=Text), *required(marks=JSON))
    create_table("bandsweep_outputs", *key(run=Text), *required(text=Text))
