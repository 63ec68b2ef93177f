"""How far a study is, and how long the rest should take."""

from collections import Counter
from dataclasses import dataclass
from statistics import fmean

from .stored import UNFINISHED, RunRecord, StudyRecord


@dataclass(frozen=True)
class Progress:
    states: Counter[str]  # runs that are not chosen yet count as queued
    seconds_left: float | None  # None until a run has shown its pace
    failures: dict[str, list[RunRecord]]  # by the error's last line
    untimed: dict[str, str]  # the error of each row whose TTM could not be measured, by its title

    @property
    def total(self) -> int:
        return self.states.total()

    @property
    def finished(self) -> int:
        return self.total - sum(self.states[state] for state in UNFINISHED)


def progress(study: StudyRecord) -> Progress:
    """A run that several rows share counts once."""
    runs = {run.id: run for row in study.rows for run in row.runs}
    states = Counter(run.state for run in runs.values())
    paces = [_mean_seconds(row.runs) for row in study.rows]
    usual = fmean(known) if (known := [pace for pace in paces if pace is not None]) else None
    left = 0.0
    for row, pace in zip(study.rows, paces, strict=True):
        unchosen = 0 if row.settled else row.search_runs - len(row.search) + row.seeds
        states["queued"] += unchosen
        each = pace or usual or 0
        left += each * unchosen
        for run in row.runs:
            if run.state in UNFINISHED and runs.pop(run.id, None) is not None:
                left += max(each - run.seconds, 0) if run.state == "running" else each
    waiting = sum(states[state] for state in UNFINISHED)
    seconds_left = None if usual is None else left / max(min(study.slots, waiting), 1)
    timings = {row.title: row.timing for row in study.rows if row.timing}
    untimed = {title: each.error or "" for title, each in timings.items() if each.state == "failed"}
    failed = {run.id: run for row in study.rows for run in row.runs if run.state == "failed"}
    failures: dict[str, list[RunRecord]] = {}
    for run in failed.values():
        failures.setdefault(error_summary(run.error or ""), []).append(run)
    return Progress(+states, seconds_left if waiting else 0, failures, untimed)


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} s"


def error_summary(error: str) -> str:
    return error.strip().rpartition("\n")[2]


def _mean_seconds(runs: list[RunRecord]) -> float | None:
    seconds = [run.seconds for run in runs if run.state == "done"] or [
        run.seconds * run.settings["epochs"] / run.epochs_done
        for run in runs
        if run.state == "running" and run.epochs_done and type(run.settings.get("epochs")) is int
    ]
    return fmean(seconds) if seconds else None
