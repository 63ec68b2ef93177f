"""A study's pins and notice, and a run's files and output.

A row's description may also hold `test_images` and `overlap`.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("bandsweep_studies", sa.Column("pins", sa.JSON(none_as_null=True)))
    op.add_column("bandsweep_studies", sa.Column("notice", sa.Text()))
    op.add_column("bandsweep_runs", sa.Column("epoch_started_at", sa.Double()))
    op.add_column("bandsweep_runs", sa.Column("origin", sa.Text()))
    op.add_column("bandsweep_runs", sa.Column("inputs", sa.Text()))
    op.create_index("ix_bandsweep_runs_origin", "bandsweep_runs", ["origin"])
    op.create_table(
        "bandsweep_inputs",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "bandsweep_written",
        sa.Column("run", sa.Text(), primary_key=True),
        sa.Column("marks", sa.JSON(), nullable=False),
    )
    op.create_table(
        "bandsweep_outputs",
        sa.Column("run", sa.Text(), primary_key=True),
        sa.Column("text", sa.Text(), nullable=False),
    )
