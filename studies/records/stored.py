"""A study as it is read back: all that tables, figures and `status` are made of."""

import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .space import Point, Space
from .winner import Outcome, Standing, standings

UNFINISHED = ("queued", "running")
# No part of a run's id, so the study that trained it may have had other values.
OUTSIDE_THE_ID = (
    *("data_dir", "weights", "recipe"),
    *("validation_fraction", "loader_workers", "checkpoint_seconds"),
)


@dataclass(frozen=True)
class RunRecord:
    id: str
    phase: str  # search (scored on validation), confirm (on the test set) or timing
    point: Point  # the searched values
    settings: dict[str, Any]
    seed: int
    state: str  # queued, running, done, pruned, diverged or failed
    score: float | None  # the last epoch's; only a run that is done has one
    epochs_done: int
    seconds: float  # over all its attempts
    error: str | None
    provenance: dict[str, Any]  # device, host, versions, weights; empty until it starts
    started_at: float | None
    finished_at: float | None
    latest: float | None = None  # the score of the last epoch so far
    epoch_started_at: float | None = None


@dataclass(frozen=True)
class RowRecord:
    arm: str
    title: str  # the arm with its `across` and `ablate` values; unique in the study
    is_reference: bool
    across: Point
    ablate: Point
    space: Space  # empty if the row has nothing to search
    settings: dict[str, Any]  # the resolved settings that are not searched
    trainer: str | None  # a user's own
    metric: str
    direction: str
    sampler: str  # as it ran: `auto` over a space that fits the budget is `grid`
    pruner: str | None
    search_runs: int  # planned
    seeds: int  # planned
    settled: bool  # the search is over
    winner: Point | None  # None until then, or if no search run has a score; {} with no search
    test_images: str | None = None  # their fingerprint; None if it is not known
    overlap: int = 0  # test images that are training images too
    search: list[RunRecord] = field(default_factory=list)
    confirm: list[RunRecord] = field(default_factory=list)
    timing: list[RunRecord] = field(default_factory=list)  # at most one; its score is the TTM

    @property
    def runs(self) -> list[RunRecord]:
        return self.search + self.confirm

    @property
    def planned_seeds(self) -> int:
        """None are trained if the search found nothing."""
        return 0 if self.settled and self.winner is None else self.seeds

    def standings(self) -> list[Standing]:
        """The tried settings, best first, by the rule that chose the winner."""
        results = ((run.point, Outcome(run.state, run.score)) for run in self.search)
        return standings(results, self.direction)

    @cached_property
    def ranking(self) -> list[tuple[Standing, dict[str, Any]]]:
        """The standings with their full settings; kept, as every table and figure asks."""
        settings = {id(run.point): run.settings for run in self.search}  # a standing shares it
        return [(each, settings[id(each.point)]) for each in self.standings()]


@dataclass(frozen=True)
class StudyRecord:
    name: str
    state: str  # new, queued, running, paused, interrupted, incomplete or done
    error: str | None  # why it stopped early
    slots: int  # runs at a time when it last ran
    source: dict[str, Any]  # text, label, folder, overrides, cwd
    rows: list[RowRecord]  # by `across` combination, then arm, then ablated value
    notice: str | None = None  # what its last command met that stopped nothing


def dashboard_name(study: str, row_title: str, *, searched: bool) -> str:
    """The name of a row's Optuna study. It says which split its values are from."""
    if len(row_title) > 380:  # Optuna's column holds 512 characters
        row_title = f"{row_title[:370]}… {zlib.crc32(row_title.encode()):08x}"
    return f"{study} / {row_title} ({'validation' if searched else 'test'})"
