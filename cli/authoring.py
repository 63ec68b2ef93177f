"""The commands for writing a study and seeing what it will cost."""

from pathlib import Path

import click

from .common import db_option, parallel_option, set_option, writing


@click.command()
@click.argument("study")
@set_option
@db_option
@parallel_option
@click.option("--no-timing", is_flag=True, help="Count the runs only.")
def plan(
    study: str, overrides: tuple[str, ...], db: str | None, parallel: int | None, no_timing: bool
) -> None:
    """Check STUDY and its data; show its rows, runs and time. Changes nothing."""
    from ..dashboards.analysis.names import span
    from ..search.estimate import Estimate
    from ..studies.records.progress import duration
    from ..studies.spec import source
    from ..studies.spec.study import load
    from .plan_text import plan_text

    estimate = Estimate(load(source.read(study, overrides)), db)
    click.echo(plan_text(estimate))
    if estimate.missing and not no_timing:
        click.echo("Checking the data and timing a few steps…", err=True)
        seconds, slots = estimate.seconds(parallel)
        if not seconds:
            click.echo("Time: unknown until your trainer has finished a run")
        else:
            time = span(*map(duration, seconds))
            click.echo(f"Time: about {time} on this machine, {slots} at a time")


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--from", "origin", metavar="STUDY", help="Start from this study.")
def new(file: Path, origin: str | None) -> None:
    """Write a commented study file to edit."""
    from ..studies.spec import source

    text = source.renamed(origin, file.stem)
    with writing(file), file.open("x", encoding="utf-8") as opened:
        opened.write(text)
    click.echo(f"Wrote {file}. Edit it, then check it with `bandsweep plan`.", err=True)


@click.command()
def catalog() -> None:
    """List the built-in studies."""
    from ..dashboards.writers.text import in_columns
    from ..studies.spec import source

    click.echo("\n".join(in_columns(source.catalog().items(), left=True)))
