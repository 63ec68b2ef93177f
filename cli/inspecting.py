"""The commands about one run or one winner: `show`, `train` and `export`."""

import sys
from pathlib import Path

import click

from ..trainers.errors import InputError
from .common import FOLDER, db_option, open_database, set_option, writing


@click.command()
@click.argument("run")
@click.option("--all", "everything", is_flag=True, help="List every file and every epoch.")
@db_option
def show(run: str, everything: bool, db: str | None) -> None:
    """Show all that is stored of RUN: any start of its id that no other has."""
    from .run_text import run_text

    click.echo(run_text(open_database(db), run, everything=everything))


@click.command()
@set_option
@click.option("--run", metavar="RUN", help="Repeat this stored run; --set changes it.")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), help="[default: the run's, else 0]")
@click.option(
    "--split",
    type=click.Choice(["test", "validation"]),
    help="Score as a confirming run does, or as a search run does.  [default: the run's or test]",
)
@db_option
def train(
    overrides: tuple[str, ...], run: str | None, seed: int | None, split: str | None, db: str | None
) -> None:
    """Train one run here, with no Ray, and store nothing. The last line is its score."""
    from ..search.single import repeated, single_run, single_study
    from ..studies.storage import queries

    threads = None
    if run:
        found = queries.details(open_database(db), run)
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
    wanted, epochs = study.rows[0].run({}, seed or 0, split or "test"), []
    for news in single_run(study, wanted, threads):
        for metrics in news.epochs:
            epochs.append(metrics)
            numbers = (f"{k} nan" if v is None else f"{k} {v:.4g}" for k, v in metrics.items())
            click.echo(f"epoch {len(epochs)}: {', '.join(numbers)}", err=True)
    if news.error:
        click.echo(news.error, err=True)
        sys.exit(1)
    score = epochs[-1][wanted.metric]
    heading = "The run diverged." if score is None else f"{wanted.split} {wanted.metric}:"
    click.echo(heading, err=True)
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

    with writing(output):
        seeds = write(open_database(db), name, row, output)
    weights = "no weights. With our trainer, `keep_weights: true` and another `run` would keep them"
    if seeds:
        weights = f"the weights of {count(seeds, 'seed')}, which bandsweep.load_model loads"
    click.echo(f"Wrote {output / 'study.yaml'} and {weights}.", err=True)
