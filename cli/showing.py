"""The commands that show results: `table`, `report` and `dashboard`."""

import gc
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..dashboards import KINDS, SUFFIXES
from ..trainers.errors import InputError
from .common import FOLDER, db_option, open_database, writing

if TYPE_CHECKING:
    from ..studies.records.stored import StudyRecord

_FORMATS = {"": "text"} | {suffix: name for name, suffix in SUFFIXES.items()}
_PORT = click.IntRange(0, 65535)
_FILE = click.Path(dir_okay=False, path_type=Path)
published_option = click.option(
    "--published", is_flag=True, help="Set the papers' figures beside ours."
)


@click.command(
    help=f"Print a table of one or more studies.\n\nKIND is {', '.join(KINDS[:-1])} or {KINDS[-1]}."
)
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.argument("kind", metavar="KIND", type=click.Choice(KINDS, case_sensitive=False))
@click.option(
    "--format",
    type=click.Choice(list(SUFFIXES), case_sensitive=False),
    help="[default: by the suffix of FILE; text if it has none]",
)
@click.option("-o", "--output", type=_FILE, help="Write to this file.")
@click.option("--reference", metavar="ARM", help="Compare with this arm.")
@click.option(
    "--metric",
    "metrics",
    metavar="NAME",
    multiple=True,
    help="Show this number of the confirming runs. May be repeated.",
)
@published_option
@click.option("--caption", help="Replace the generated caption.")
@db_option
def table(
    names: tuple[str, ...],
    kind: str,
    format: str | None,
    output: Path | None,
    reference: str | None,
    metrics: tuple[str, ...],
    published: bool,
    caption: str | None,
    db: str | None,
) -> None:
    from ..dashboards.tables.kinds import View
    from ..dashboards.writers.render import render
    from ..studies.storage.queries import load

    suffix = output.suffix.lower() if output else ""
    is_curves = kind == "curves"
    format = format or ("csv" if is_curves and not suffix else _FORMATS.get(suffix))
    if not format:
        choices = f"end the name in {', '.join(SUFFIXES.values())}, or give --format"
        raise InputError(f"a table cannot be written as {suffix}: {choices}")
    gc.freeze()  # spares the garbage collector the libraries' objects while a big study loads
    database = open_database(db)
    studies = [load(database, name, with_curves=is_curves) for name in dict.fromkeys(names)]
    view = View(reference, metrics)
    text = render(studies, kind, format, published=published, caption=caption, view=view)
    if output is None:
        click.echo(text, nl=False)
    elif output.resolve() == database.file:
        raise InputError(f"{output} is the database; choose another file for the table")
    else:
        with writing(output):
            output.parent.mkdir(parents=True, exist_ok=True)
            output.write_text(text, encoding="utf-8")
    _exit_if_partial(studies, say=format == "csv" or output is not None)


@click.command()
@click.argument("name")
@click.option("-o", "--output", type=FOLDER, required=True, help="The folder to write to.")
@published_option
@db_option
def report(name: str, output: Path, published: bool, db: str | None) -> None:
    """Write every table and figure of a study, and an index.html."""
    from ..dashboards.web.pages import write_report
    from ..studies.storage.queries import load

    database = open_database(db)
    study = load(database, name)
    with writing(output):
        click.echo(write_report(database, study, output, published=published))
    _exit_if_partial([study], say=True)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=_PORT, default=8080, show_default=True, help="0: any free one.")
@db_option
def dashboard(host: str, port: int, db: str | None) -> None:
    """Serve optuna-dashboard with our tables and figures, read-only.

    An address other than loopback needs a password in BANDSWEEP_DASHBOARD_PASSWORD.
    """
    from ..dashboards.web.server import PASSWORD, listen
    from ..studies.storage.database import parse_location

    # A database server may be empty at first, but a file that is not there is a mistyped path.
    database = open_database(db, create=parse_location(db).drivername != "sqlite")
    with listen(database, host, port, os.environ.get(PASSWORD)) as server:
        gc.freeze()  # spares the garbage collector the libraries' objects on every big page
        click.echo(f"The dashboard is at {server.url} (Ctrl-C stops it)", err=True)
        server.serve_forever()


def _exit_if_partial(studies: Sequence["StudyRecord"], *, say: bool) -> None:
    from ..dashboards.prose.notes import partial

    if reason := partial(studies):
        if say:
            click.echo(reason, err=True)
        raise SystemExit(1)
