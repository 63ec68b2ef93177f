"""A study's pins and notice. A row's description may also hold `test_images` and `overlap`."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("bandsweep_studies", sa.Column("pins", sa.JSON(none_as_null=True)))
    op.add_column("bandsweep_studies", sa.Column("notice", sa.Text()))
