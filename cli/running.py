"""The commands that start, follow, queue, stop and delete studies."""

import gc
import multiprocessing
import os
import shlex
import shutil
import signal
import sys
import threading
import time
from collections import Counter
from typing import TYPE_CHECKING

import click

from ..trainers.errors import ClusterAway, InputError, StoreError
from .common import db_option, open_database, parallel_option, ray_option, set_option

if TYPE_CHECKING:
    from ..search.driver import Request
    from ..studies.records.stored import Source

_MAX_DEATHS = 10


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

    sys.exit(_run_source(source.read(study, overrides), db, Request(ray, parallel, retrain_older)))


def _run_source(source: "Source", db: str | None, request: "Request") -> int:
    from ..dashboards.analysis.names import count
    from ..dashboards.terminal import live_progress, problems, summary, weights_note
    from ..search.driver import run_study
    from ..studies.spec.study import load
    from ..studies.storage import queries

    study, database = load(source), open_database(db, create=True)
    with live_progress(database, study.name) as on_tick:
        trained = run_study(study, database, request, on_tick)
    record = queries.load(database, study.name)
    from ..dashboards.writers.render import render  # pandas must not delay the first run

    lead = f"Trained {count(trained, 'run')}." if trained else "Nothing to train."
    click.echo("\n".join([f"{lead} {summary(record)}", *problems(record)]), err=True)
    if any(run.state in ("done", "diverged") for row in record.rows for run in row.runs):
        kind = "components" if record.rows[0].design else "results"
        click.echo(render([record], kind, "text").rstrip("\n"))
        if study.options.keep_weights:
            click.echo(weights_note(record), err=True)
        click.echo(_next_steps(study.name, kind, db and str(database)), err=True)
    return 0 if record.state == "done" else 1


def _next_steps(name: str, kind: str, db: str | None) -> str:
    name, where = shlex.quote(name), f" --db {shlex.quote(db)}" if db else ""
    # `make quickstart` runs it from a virtual environment that is not on the PATH.
    is_off_path = sys.argv[0].endswith("bandsweep") and not shutil.which("bandsweep")
    program = shlex.quote(os.path.relpath(sys.argv[0])) if is_off_path else "bandsweep"
    commands = [
        f"table {name} hyperparameters{where}",
        f"table {name} {kind} --format latex{where}",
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
    from ..dashboards.terminal import problems, row_lines, summary, training_lines
    from ..studies.storage import queries

    gc.freeze()  # spares the garbage collector the libraries' objects while a big study loads
    database = open_database(db)
    names = [name] if name else queries.study_names(database)
    studies = [queries.load(database, each) for each in names]
    if not studies:
        click.echo(f"There are no studies in {database}.")
    for study in studies:
        rows = row_lines(study) if name else []
        click.echo("\n".join([summary(study), *rows, *training_lines(study), *problems(study)]))


@click.command()
@click.argument("study")
@set_option
@db_option
def submit(study: str, overrides: tuple[str, ...], db: str | None) -> None:
    """Check STUDY and queue it for `serve`."""
    from ..studies.spec import source
    from ..studies.spec.study import load
    from ..studies.storage import queue

    checked = load(source.read(study, overrides))
    queue.submit(open_database(db, create=True), checked.name, checked.source)
    click.echo(f"Queued {checked.name}. Follow it with `bandsweep status`.", err=True)


@click.command()
@db_option
@ray_option
@parallel_option
def serve(db: str | None, ray: str | None, parallel: int | None) -> None:
    """Run the queued studies, oldest first, and take up unfinished ones. Runs until stopped."""
    from ..studies.storage import queue

    database = open_database(db, create=True)
    click.echo(f"Serving the queue of {database}.", err=True)
    deaths: Counter[str] = Counter()
    while True:
        if not (waiting := queue.next_study(database)):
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
        if deaths[name] >= _MAX_DEATHS:
            del deaths[name]
            queue.set_aside(database, name, source, f"its driver died {_MAX_DEATHS} times in a row")


def _serve_one(
    name: str, source: "Source", db: str | None, ray: str | None, parallel: int | None
) -> None:
    from ..search.driver import Request
    from ..studies.storage import queue
    from ..studies.storage.store import StudyBusy

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, `serve` sends one SIGTERM
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        _run_source(source, db, Request(ray, parallel))
    except (KeyboardInterrupt, StudyBusy):
        pass
    except ClusterAway as error:
        click.echo(f"{error}. Trying again.", err=True)
        time.sleep(5)
    except InputError as error:
        click.echo(f"Error in {name}: {error}", err=True)
        queue.set_aside(open_database(db), name, source, str(error))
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

    was_active = queue.pause(open_database(db), name)
    click.echo(f"Paused {name}." if was_active else f"{name} is not running or queued.", err=True)


@click.command()
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@db_option
def delete(name: str, yes: bool, db: str | None) -> None:
    """Remove a study, and those of its runs that no other study uses."""
    from ..studies.storage import queue

    database = open_database(db)
    own, shared = queue.count_runs(database, name)
    kept = f"; {shared} that other studies use are kept" if shared else ""
    if not yes:
        click.confirm(f"Delete {name} and {own} runs{kept}?", abort=True, err=True)
    queue.delete(database, name)
    click.echo(f"Deleted {name} and {own} runs{kept}.", err=True)
