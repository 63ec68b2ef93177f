"""Alembic's entry point. `database.upgrade` hands it the connection."""

from alembic import context

from bandsweep.studies.storage.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
with context.begin_transaction():
    context.run_migrations()
