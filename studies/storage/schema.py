"""Our tables. Optuna's share the database, hence the prefix. Times are seconds since 1970."""

import sqlalchemy as sa

VERSION = "0002"
VERSION_TABLE = "bandsweep_version"

metadata = sa.MetaData()

# A process that is running studies, for as long as it renews `seen_at`.
drivers = sa.Table(
    "bandsweep_drivers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("host", sa.Text, nullable=False),
    sa.Column("machine", sa.Text, nullable=False),
    sa.Column("pid", sa.Integer, nullable=False),
    sa.Column("pid_started_at", sa.Double, nullable=False),
    sa.Column("seen_at", sa.Double, nullable=False),
)

studies = sa.Table(
    "bandsweep_studies",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("source", sa.JSON, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("driver", sa.Text),
    sa.Column("precision", sa.Text),  # what `auto` stands for
    sa.Column("slots", sa.Integer),
    sa.Column("error", sa.Text),
    sa.Column("submitted_at", sa.Double),  # null unless it last came through the queue
    sa.Column("pins", sa.JSON(none_as_null=True)),  # the other fields of `pins.Pins`
    sa.Column("notice", sa.Text),  # what its last command met that stopped nothing
)

rows = sa.Table(
    "bandsweep_rows",
    metadata,
    sa.Column("study", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("search", sa.Text),
    sa.Column("description", sa.JSON, nullable=False),
    sa.Column("winner", sa.JSON(none_as_null=True)),
    sa.Column("settled", sa.Boolean, nullable=False),  # its search is over
)

# The id is a hash of the run's content, so studies share runs.
runs = sa.Table(
    "bandsweep_runs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("seed", sa.Integer, nullable=False),
    sa.Column("split", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("driver", sa.Text, index=True),
    sa.Column("metrics", sa.JSON(none_as_null=True)),  # of the last epoch; null stands for NaN
    sa.Column("epochs_done", sa.Integer, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("provenance", sa.JSON(none_as_null=True)),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Column("epoch_started_at", sa.Double),
    sa.Column("origin", sa.Text, index=True),  # the id that its content gives, if another has it
    sa.Column("inputs", sa.Text),
)

# The files that runs used, each list once.
inputs = sa.Table(
    "bandsweep_inputs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("packed", sa.LargeBinary, nullable=False),  # an `inputs.Inputs`, as JSON in zlib
)

written = sa.Table(
    "bandsweep_written",
    metadata,
    sa.Column("run", sa.Text, primary_key=True),
    sa.Column("marks", sa.JSON, nullable=False),  # of each file that it wrote: [mark, use]
)

outputs = sa.Table(
    "bandsweep_outputs",
    metadata,
    sa.Column("run", sa.Text, primary_key=True),
    sa.Column("text", sa.Text, nullable=False),
)

epochs = sa.Table(
    "bandsweep_epochs",
    metadata,
    sa.Column("run", sa.Text, primary_key=True),
    sa.Column("epoch", sa.Integer, primary_key=True),
    sa.Column("metrics", sa.JSON, nullable=False),
    sqlite_with_rowid=False,
)

# The runs that make up a row under the study's latest file; `current` is false for earlier files.
links = sa.Table(
    "bandsweep_links",
    metadata,
    sa.Column("study", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("run", sa.Text, primary_key=True, index=True),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("phase", sa.Text, nullable=False),
    sa.Column("point", sa.JSON, nullable=False),
    sa.Column("current", sa.Boolean, nullable=False),
)

# What a sampler chose, in order. A search is identified by content too.
trials = sa.Table(
    "bandsweep_trials",
    metadata,
    sa.Column("search", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("point", sa.JSON, nullable=False),
)

# Pruning is one search's verdict: another may train the same run to its end.
prunings = sa.Table(
    "bandsweep_prunings",
    metadata,
    sa.Column("search", sa.Text, primary_key=True),
    sa.Column("run", sa.Text, primary_key=True),
    sa.Column("epoch", sa.Integer, nullable=False),
)
