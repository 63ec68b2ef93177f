"""A running study's progress as a live bar."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar
from rich.text import Text

from ...studies.records.progress import progress
from ...studies.storage import queries
from ...studies.storage.database import Database, Unreachable
from .status import counts, training_lines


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
            bar.update(task, description=counts(now), completed=now.finished, total=now.total)
            cropped = (Text(line, no_wrap=True, overflow="ellipsis") for line in lines)
            live.update(Group(bar, *cropped))
            if not console.is_terminal:
                console.print("\n".join([f"{name}: {counts(now)}", *lines]), soft_wrap=True)
        pause = 0 if console.is_terminal else min(5 + (start - first) / 5, 600)
        due = start + max(pause, 50 * (time.monotonic() - start))  # a large study reads slowly

    with live if console.is_terminal else nullcontext():
        yield refresh
