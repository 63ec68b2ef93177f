"""A study's progress and problems for a terminal: in words, and as a live bar."""

import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar
from rich.text import Text

from ..studies.records.progress import Progress, duration, progress
from ..studies.records.space import Point, label
from ..studies.records.stored import UNFINISHED, StudyRecord
from ..studies.storage import queries
from ..studies.storage.database import Database, Unreachable
from .writers.text import in_columns

_MAX_ERRORS = 10
_MAX_TRAINING = 16


@contextmanager
def live_progress(db: Database, name: str) -> Iterator[Callable[[], None]]:
    """A bar on a terminal; elsewhere a line now and then."""
    console = Console(stderr=True, markup=False, highlight=False)
    text = TextColumn("{task.description}", markup=False)
    bar = Bar(BarColumn(20), TimeElapsedColumn(), text, console=console)
    task = bar.add_task("starting", total=None)
    live = Live(bar, console=console, transient=True, refresh_per_second=2)
    due = first = time.monotonic()

    def refresh() -> None:
        nonlocal due
        if (start := time.monotonic()) < due:
            return
        with suppress(Unreachable):  # the driver waits out an outage
            study = queries.load(db, name)
            now, lines = progress(study), training_lines(study)
            bar.update(task, description=_counts(now), completed=now.finished, total=now.total)
            cropped = (Text(line, no_wrap=True, overflow="ellipsis") for line in lines)
            live.update(Group(bar, *cropped))
            if not console.is_terminal:
                console.print("\n".join([f"{name}: {_counts(now)}", *lines]), soft_wrap=True)
        pause = 0 if console.is_terminal else min(5 + (start - first) / 5, 600)
        # A large study is slow to read, so spend at most a fiftieth of the time on that.
        due = start + max(pause, 50 * (time.monotonic() - start))

    with live if console.is_terminal else nullcontext():
        yield refresh


def training_lines(study: StudyRecord) -> list[str]:
    """What is training now. The settings come last, where a narrow terminal cuts a line."""
    running = {r.id: (row, r) for row in study.rows for r in row.runs if r.state == "running"}
    lines = []
    for row, run in list(running.values())[:_MAX_TRAINING]:
        total = run.settings.get("epochs")
        of_total = f"/{total}" if type(total) is int and run.epochs_done < total else ""
        waited = max(time.time() - (run.epoch_started_at or time.time()), 0)
        parts = [f"epoch {run.epochs_done + 1}{of_total} for {duration(waited)}"]
        if run.latest is not None:
            split = "validation" if run.phase == "search" else "test"
            parts.append(f"{split} {row.metric} {run.latest:.4g}")
        if run.phase == "confirm":
            parts.append(f"seed {run.seed}")
        lines.append(f"  {run.id[:9]} {row.title}: {', '.join(parts + _pairs(run.point))}")
    more = len(running) - len(lines)
    return [*lines, f"  and {more} more"] if more else lines


def summary(study: StudyRecord) -> str:
    runs = _counts(progress(study)) if study.rows else "no runs yet"
    return f"{study.name}: {study.state}, {runs}"


def row_lines(study: StudyRecord) -> list[str]:
    lines = []
    for row in study.rows:
        searched = sum(run.state not in UNFINISHED for run in row.search)
        confirmed = sum(run.state not in UNFINISHED for run in row.confirm)
        planned = len(row.search) if row.settled else row.search_runs
        search = f"search {searched}/{planned}" if row.space else "no search"
        confirm = f"confirm {confirmed}/{row.planned_seeds}{'+' if row.is_open else ''}"
        winner = ", ".join(_pairs(row.winner or {}))
        lines.append([f"  {row.title}", f"{search:14}", confirm, winner])
    return in_columns(lines, left=True)


def problems(study: StudyRecord) -> list[str]:
    """Why it stopped, what it worked around, and each distinct error once."""
    found = [f"Stopped: {study.error}"] if study.error else []
    found += [study.notice] if study.notice else []
    now = progress(study)
    for title, error in list(now.untimed.items())[:1]:
        more = f" and {len(now.untimed) - 1} more" if len(now.untimed) > 1 else ""
        found.append(
            f"Measuring the TTM of {title}{more} failed:\n{textwrap.indent(error, '    ')}"
        )
    groups = list(now.failures.values())
    titles = {run.id: row.title for row in study.rows for run in row.runs}
    for runs in groups[:_MAX_ERRORS]:
        run = runs[0]
        which = ", ".join([titles[run.id], run.phase, *_pairs(run.point), f"seed {run.seed}"])
        head = "1 run failed" if len(runs) == 1 else f"{len(runs)} runs failed like this one"
        found.append(f"{head} ({run.id}: {which}):\n{textwrap.indent(run.error or '', '    ')}")
    if groups:
        found.append("`bandsweep show RUN` has a run's output, and `train --run RUN` repeats it.")
    if len(groups) > _MAX_ERRORS:
        found.append(f"{len(groups) - _MAX_ERRORS} more kinds of error are on the dashboard.")
    return found


def weights_note(study: StudyRecord) -> str:
    runs = {run.id: run for row in study.rows for run in row.confirm if run.state == "done"}
    kept = [run.provenance for run in runs.values() if "weights" in run.provenance]
    places = sorted({f"{Path(each['weights']).parent} on {each['host']}" for each in kept})
    return f"The weights of {len(kept)} runs are in {', '.join(places) or 'no folder yet'}."


def _counts(now: Progress) -> str:
    states = ("running", "pruned", "diverged", "failed")
    parts = [f"{now.finished}/{now.total} runs"]
    parts += [f"{now.states[state]} {state}" for state in states if now.states[state]]
    if now.seconds_left:
        parts.append(f"about {duration(now.seconds_left)} left")
    return ", ".join(parts)


def _pairs(point: Point) -> list[str]:
    return [f"{key}={label(value)}" for key, value in point.items()]
