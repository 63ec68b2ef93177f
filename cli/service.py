"""The commands of a shared cluster's queue, and housekeeping."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import Counter
from typing import TYPE_CHECKING

import click

from ..trainers.errors import ClusterAway, InputError, StoreError
from .flags import db_option, parallel_option, ray_option, set_option
from .running import run_source

if TYPE_CHECKING:
    from ..studies.records.stored import Source

_MAX_DEATHS = 10


@click.command()
@click.argument("study")
@set_option
@db_option
def submit(study: str, overrides: tuple[str, ...], db: str | None) -> None:
    """Check STUDY and queue it for `serve`."""
    from ..studies.spec import source
    from ..studies.spec.study import load
    from ..studies.storage import queue
    from ..studies.storage.database import Database

    checked = load(source.read(study, overrides))
    queue.submit(Database(db, create=True), checked.name, checked.source)
    click.echo(f"Queued {checked.name}. Follow it with `bandsweep status`.", err=True)


@click.command()
@db_option
@ray_option
@parallel_option
def serve(db: str | None, ray: str | None, parallel: int | None) -> None:
    """Run the queued studies, oldest first, and take up unfinished ones. Runs until stopped."""
    from ..studies.storage import queue
    from ..studies.storage.database import Database

    database = Database(db, create=True)
    click.echo(f"Serving the queue of {database}.", err=True)
    deaths: Counter[str] = Counter()
    while True:
        waiting = queue.next_study(database)
        if waiting is None:
            time.sleep(1)
            continue
        name, source = waiting
        click.echo(f"Starting {name}.", err=True)
        # A process of its own: studies bring their own modules, and may crash.
        child = multiprocessing.get_context("spawn").Process(
            target=_serve_one, args=(name, source, db, ray, parallel)
        )
        child.start()
        try:
            child.join()
        finally:
            child.terminate()
            child.join()
        deaths[name] = deaths[name] + 1 if child.exitcode else 0
        if deaths.get(name, 0) >= _MAX_DEATHS:
            del deaths[name]
            queue.set_aside(database, name, source, f"its driver died {_MAX_DEATHS} times in a row")


def _serve_one(
    name: str, source: "Source", db: str | None, ray: str | None, parallel: int | None
) -> None:
    from ..search.driver import Request
    from ..studies.storage import queue
    from ..studies.storage.database import Database
    from ..studies.storage.store import StudyBusy

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # `serve` passes it on, once
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        run_source(source, db, Request(ray, parallel))
    except (KeyboardInterrupt, StudyBusy):
        pass
    except ClusterAway as error:
        click.echo(f"{error}. Trying again.", err=True)
        time.sleep(5)
    except InputError as error:
        click.echo(f"Error in {name}: {error}", err=True)
        queue.set_aside(Database(db), name, source, str(error))
    except StoreError as error:
        sys.exit(f"Error: {error}")


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


@click.command()
@click.argument("name")
@db_option
def stop(name: str, db: str | None) -> None:
    """Pause a study. `run` or `submit` takes it up again."""
    from ..studies.storage import queue
    from ..studies.storage.database import Database

    was_active = queue.pause(Database(db), name)
    click.echo(f"Paused {name}." if was_active else f"{name} is not running or queued.", err=True)


@click.command()
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@db_option
def delete(name: str, yes: bool, db: str | None) -> None:
    """Remove a study, and those of its runs that no other study uses."""
    from ..studies.storage import queue
    from ..studies.storage.database import Database

    database = Database(db)
    own, shared = queue.count_runs(database, name)
    kept = f"; {shared} that other studies use are kept" if shared else ""
    if not yes:
        click.confirm(f"Delete {name} and {own} runs{kept}?", abort=True, err=True)
    queue.delete(database, name)
    click.echo(f"Deleted {name} and {own} runs{kept}.", err=True)
