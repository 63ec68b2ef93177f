"""A study as it is read back: all that tables, figures and `status` are made of."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ...trainers.kinds import Trainer
from ...trainers.plugins.logged import Metrics
from .inputs import Inputs
from .run import Provenance
from .seeds import Seen
from .space import Point, Space
from .winner import Outcome, Standing, standings

UNFINISHED = ("queued", "running")


@dataclass(frozen=True)
class RunRecord:
    id: str
    phase: str  # search (scored on validation) or confirm (on the test set)
    point: Point  # the searched values
    settings: dict[str, Any]
    seed: int
    state: str  # queued, running, done, pruned, diverged or failed
    score: float | None  # the last epoch's; only a run that is done has one
    epochs_done: int
    seconds: float  # over all its attempts
    error: str | None
    provenance: Provenance
    started_at: float | None
    finished_at: float | None
    latest: float | None = None  # the score of the last epoch so far
    epoch_started_at: float | None = None
    metrics: Metrics = field(default_factory=dict)  # every number of the last epoch so far
    curve: Sequence[Metrics] = ()  # every epoch's, if the study was loaded with its curves


class TimingRecord(NamedTuple):
    id: str
    state: str  # queued, done, unsteady or failed
    ttm: float | None
    device: str
    error: str | None


@dataclass(frozen=True)
class RowRecord:
    arm: str
    title: str  # the arm with its `across` and `ablate` values; unique in the study
    is_reference: bool
    across: Point
    ablate: Point
    space: Space  # empty if the row has nothing to search
    settings: dict[str, Any]  # the resolved settings that are not searched
    trainer: Trainer
    metric: str
    direction: str
    sampler: str  # as it ran: `auto` over a space that fits the budget is `grid`
    pruner: str | None
    search_runs: int  # planned
    seeds: int  # planned so far
    settled: bool  # the search is over
    winner: Point | None  # None until then, or if no search run has a score; {} with no search
    test_images: str | None = None  # their fingerprint; None if it is not known
    overlap: int = 0  # test images that are training images too
    design: str | None = None  # None in a study of arms
    components: dict[str, bool] = field(default_factory=dict)  # whether it has each
    planned_looks: list[int] = field(default_factory=list)  # the file's; empty in schema 0001
    looks: list[int] = field(default_factory=list)  # the counts of seeds that its tests allow for
    earlier_seeds: int = field(default=0, compare=False)  # those before its last command
    first_plan: list[int] = field(default_factory=list, compare=False)  # as of its first look
    is_open: bool = False  # a later look may give it more seeds
    margin: float | None = None
    search: list[RunRecord] = field(default_factory=list)
    confirm: list[RunRecord] = field(default_factory=list)
    timing: TimingRecord | None = None

    @property
    def runs(self) -> list[RunRecord]:
        return self.search + self.confirm

    @property
    def planned_seeds(self) -> int:
        """No seed is trained if the search found no winner."""
        return 0 if self.settled and self.winner is None else self.seeds

    def standings(self) -> list[Standing]:
        """The tried settings, best first, by the rule that chose the winner."""
        results = ((run.point, Outcome(run.state, run.score)) for run in self.search)
        return standings(results, self.direction)

    @cached_property
    def ranking(self) -> list[tuple[Standing, dict[str, Any]]]:
        """The standings with their full settings. Cached, as every table and figure needs it."""
        # A standing's point is the same object as its first run's, so `id` finds the run cheaply.
        settings = {id(run.point): run.settings for run in self.search}
        return [(each, settings[id(each.point)]) for each in self.standings()]


@dataclass(frozen=True)
class Source:
    """All that is needed to read the study again, as `serve` does."""

    text: str
    label: str
    folder: str
    overrides: list[str]
    cwd: str
    submitted_at: float | None = None  # if it comes from the queue


@dataclass(frozen=True)
class Pins:
    """What a study's runs depend on, beside its file. It is stored with the study."""

    precision: str = "auto"  # what `precision: auto` stands for
    device: str = ""  # the device that its TTMs are measured on
    place: str = ""  # the machine or cluster where the precision and the device were found
    searches: dict[str, str] = field(default_factory=dict)  # the older ids of some of its searches
    seen: dict[str, Seen] = field(default_factory=dict)  # by the content of a row's first seed


@dataclass(frozen=True)
class StudyRecord:
    name: str
    state: str  # new, queued, running, paused, interrupted, incomplete or done
    error: str | None  # why it stopped early
    slots: int  # runs at a time when it last ran
    source: Source
    rows: list[RowRecord]  # by `across` combination, then arm, then ablated value
    notice: str | None = None  # a warning from its last command


@dataclass(frozen=True)
class Details:
    """All that is stored of one run."""

    run: RunRecord
    split: str
    content_id: str  # the id that its settings and code give; see `search.planning.reuse`
    study: StudyRecord  # one that has it, if possible in its present table
    rows: list[tuple[str, RowRecord]]  # with their studies; none if no table has it now
    curve: list[Metrics]
    inputs: Inputs | None
    output: str


def dashboard_name(study: str, row_title: str, *, searched: bool) -> str:
    """The name of a row's Optuna study. It says which split its values are from."""
    if len(row_title) > 380:  # Optuna's column holds 512 characters
        row_title = f"{row_title[:370]}… {zlib.crc32(row_title.encode()):08x}"
    return f"{study} / {row_title} ({'validation' if searched else 'test'})"
