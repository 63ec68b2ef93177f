"""The commands that train, and `status`."""

import os
import shlex
import shutil
import sys
from typing import TYPE_CHECKING

import click

from .flags import db_option, parallel_option, ray_option, set_option

if TYPE_CHECKING:
    from ..search.driver import Request
    from ..studies.records.stored import Source


@click.command()
@click.argument("study")
@set_option
@db_option
@ray_option
@parallel_option
@click.option(
    "--retrain-older",
    is_flag=True,
    help="Train again the confirming runs that were made with other library versions.",
)
def run(
    study: str,
    overrides: tuple[str, ...],
    db: str | None,
    ray: str | None,
    parallel: int | None,
    retrain_older: bool,
) -> None:
    """Run what is missing of STUDY, then print its results. The same command resumes."""
    from ..search.driver import Request
    from ..studies.spec import source

    sys.exit(run_source(source.read(study, overrides), db, Request(ray, parallel, retrain_older)))


def run_source(source: "Source", db: str | None, request: "Request") -> int:
    from ..dashboards.analysis.names import count
    from ..dashboards.terminal.bar import live_progress
    from ..dashboards.terminal.status import problems, summary, weights_note
    from ..search.driver import run_study
    from ..studies.spec.study import load
    from ..studies.storage import queries
    from ..studies.storage.database import Database

    study, database = load(source), Database(db, create=True)
    with live_progress(database, study.name) as on_tick:
        trained = run_study(study, database, request, on_tick)
    record = queries.load(database, study.name)
    from ..dashboards.writers.render import render  # pandas must not delay the first run

    lead = f"Trained {count(trained, 'run')}." if trained else "Nothing to train."
    click.echo(f"{lead} {summary(record)}", err=True)
    for text in problems(record):
        click.echo(text, err=True)
    if any(run.state in ("done", "diverged") for row in record.rows for run in row.runs):
        click.echo(render([record], "results", "text").rstrip("\n"))
        if study.options.keep_weights:
            click.echo(weights_note(record), err=True)
        click.echo(_next_steps(study.name, db and str(database)), err=True)
    return 0 if record.state == "done" else 1


def _next_steps(name: str, db: str | None) -> str:
    name, where = shlex.quote(name), f" --db {shlex.quote(db)}" if db else ""
    # `make quickstart` runs it from a virtual environment that is not on the PATH.
    program = (
        "bandsweep"
        if shutil.which("bandsweep") or not sys.argv[0].endswith("bandsweep")
        else shlex.quote(os.path.relpath(sys.argv[0]))
    )
    commands = [
        f"table {name} hyperparameters{where}",
        f"table {name} results --format latex{where}",
        f"report {name} -o report{where}",
        f"dashboard{where}",
        "new my-study.yaml",
    ]
    return "\nNext:" + "".join(f"\n  {program} {command}" for command in commands)


@click.command()
@click.argument("name", required=False)
@db_option
def status(name: str | None, db: str | None) -> None:
    """Show progress, time left and failed runs, of one study or of all."""
    from ..dashboards.terminal.status import problems, row_lines, summary, training_lines
    from ..studies.storage import queries
    from ..studies.storage.database import Database

    database = Database(db)
    names = [name] if name else queries.study_names(database)
    studies = [queries.load(database, each) for each in names]
    if not studies:
        click.echo(f"There are no studies in {database}.")
    for study in studies:
        click.echo(summary(study))
        for line in (row_lines(study) if name else []) + training_lines(study) + problems(study):
            click.echo(line)
