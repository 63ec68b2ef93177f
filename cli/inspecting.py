"""The commands about one run or one winner: `show`, `train` and `export`."""

import sys
from pathlib import Path

import click

from ..trainers.errors import InputError
from .flags import FOLDER, db_option, set_option
from .showing import writing


@click.command()
@click.argument("run")
@click.option("--all", "everything", is_flag=True, help="List every file and every epoch.")
@db_option
def show(run: str, everything: bool, db: str | None) -> None:
    """Show all that is stored of RUN: any start of its id that no other has."""
    from ..studies.storage import queries
    from ..studies.storage.database import Database
    from ..studies.storage.files import files_folder, local
    from .run_text import run_text

    database = Database(db)
    found = queries.details(database, run)
    out = local(files_folder(database)) / "out" / found.run.id
    click.echo(run_text(found, out if out.is_dir() else None, everything=everything))


@click.command()
@set_option
@click.option("--run", "run_id", metavar="RUN", help="Repeat this stored run; --set changes it.")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), help="[default: the run's, else 0]")
@click.option(
    "--split",
    type=click.Choice(["test", "validation"]),
    help="Score as a confirming run does, or as a search run does.  [default: the run's or test]",
)
@db_option
def train(
    overrides: tuple[str, ...],
    run_id: str | None,
    seed: int | None,
    split: str | None,
    db: str | None,
) -> None:
    """Train one run here, with no Ray, and store nothing. The last line is its score."""
    from ..search.single import single_run, single_study

    threads = None
    if run_id:
        from ..search.single import repeated
        from ..studies.storage import queries
        from ..studies.storage.database import Database

        found = queries.details(Database(db), run_id)
        study, change = repeated(found, overrides)
        if study.reads_files and study.code.root.resolve() != Path.cwd():
            click.echo(f"Using the files in {study.code.root}, where it was last run.", err=True)
        if change:
            click.echo(f"Note: {change} has changed since this run was made.", err=True)
        seed, split = found.run.seed if seed is None else seed, split or found.split
        threads = found.run.provenance.get("threads")
    else:
        study = single_study(overrides)
    if len(study.rows) > 1 or study.rows[0].space:
        raise InputError("train makes one run; put searches and arms in a study file for `run`")
    run, epochs = study.rows[0].run({}, seed or 0, split or "test"), []
    for news in single_run(study, run, threads):
        for metrics in news.epochs:
            epochs.append(metrics)
            numbers = (f"{k} nan" if v is None else f"{k} {v:.4g}" for k, v in metrics.items())
            click.echo(f"epoch {len(epochs)}: {', '.join(numbers)}", err=True)
    if news.error:
        click.echo(news.error, err=True)
        sys.exit(1)
    score = epochs[-1][run.metric]
    click.echo(f"{run.split} {run.metric}:" if score is not None else "The run diverged.", err=True)
    click.echo("nan" if score is None else score)


@click.command()
@click.argument("name")
@click.argument("row")
@click.option("-o", "--output", type=FOLDER, required=True, help="A new folder to write to.")
@db_option
def export(name: str, row: str, output: Path, db: str | None) -> None:
    """Write the winner of ROW as a study file, with its kept weights.

    ROW is a row's title as `status NAME` lists it, or an arm that has one row.
    """
    from ..dashboards.analysis.names import count
    from ..search.export import export as write
    from ..studies.storage.database import Database

    with writing(output):
        seeds = write(Database(db), name, row, output)
    weights = (
        f"the weights of {count(seeds, 'seed')}, which bandsweep.load_model loads"
        if seeds
        else "no weights. With our trainer, `keep_weights: true` and another `run` would keep them"
    )
    click.echo(f"Wrote {output / 'study.yaml'} and {weights}.", err=True)
