"""Options and helpers that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..trainers.errors import InputError

if TYPE_CHECKING:
    from ..studies.storage.database import Database

FOLDER = click.Path(file_okay=False, path_type=Path)

db_option = click.option(
    "--db",
    metavar="PATH|URL",
    help="SQLite file or postgresql:// URL.  [default: BANDSWEEP_DB, else bandsweep.db]",
)
set_option = click.option(
    "--set",
    "overrides",
    metavar="KEY=VALUE",
    multiple=True,
    help="Pin a setting or a study key. May be repeated.",
)
ray_option = click.option(
    "--ray", metavar="ADDRESS", help="Use this Ray cluster instead of starting one here."
)
parallel_option = click.option(
    "--parallel",
    type=click.IntRange(1, 10_000),
    metavar="N",
    help="Runs at a time.  [default: as many as fit]",
)


def open_database(db: str | None, *, create: bool = False) -> "Database":
    from ..studies.storage.database import Database

    return Database(db, create=create)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {error.filename or path}: {error.strerror}") from None
