"""The work that a study needs done, identified by its content, and what comes back of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from ...trainers.cache import digest
from ...trainers.plugins.logged import Metrics
from .space import Point

TIMING_VERSION = 3  # raise it when a step's speed changes, so that stored TTMs are measured again

Versions = Mapping[str, str]
# A release of ours that moves results changes the runs' ids. The others compute nothing in a run.
_BYSTANDERS = ("bandsweep", "optuna", "python", "ray")


@dataclass(frozen=True)
class Run:
    """One training. `split` is validation or test."""

    id: str
    settings: dict[str, Any]
    content: dict[str, Any]  # what the result depends on, beside the seed and the split
    seed: int
    split: str
    metric: str
    origin: str | None = None  # the id that its content gives; `id` differs if that one was taken


@dataclass(frozen=True, eq=False)
class Link:
    """A run's place in a row."""

    position: int  # of the row
    number: int
    phase: str  # search or confirm
    point: Point
    run: Run


class Timing(NamedTuple):
    """One measurement of a TTM: a step with `settings` against a step with `reference`."""

    id: str
    settings: dict[str, Any]
    reference: dict[str, Any]


class Measuring(NamedTuple):
    """Measures to add to a finished run, from its kept weights."""

    id: str
    run: Run
    weights: Path
    names: tuple[str, ...]
    accuracy: float  # the run's, which the weights must give again


class Provenance(TypedDict, total=False):
    """Where and with what a run was trained. It is empty until the run starts."""

    host: str
    device: str
    threads: int
    versions: dict[str, str]
    code: list[str]  # the user's files that its id covers
    weights: str  # where they are kept


@dataclass
class Report:
    """What happened on a worker since the last report. A timing's one result is in `epochs`."""

    epochs: list[Metrics] = field(default_factory=list)
    state: str = "running"
    seconds: float = 0.0  # since the work started on this worker
    error: str | None = None
    provenance: Provenance | None = None
    output: str | None = None  # all that is kept of it so far
    inputs: bytes | None = None  # a packed `inputs.Inputs`
    written: dict[str, tuple[str, str]] = field(default_factory=dict)  # each file's mark and use


def timing_of(run: Run, reference: Run, device: str) -> Timing:
    id = id_of([run.id, reference.id, "timing", TIMING_VERSION, device])
    return Timing(id, run.settings, reference.settings)


def unmeasured(names: Iterable[str], last: Metrics | None) -> tuple[str, ...]:
    """Those of the measures `names` that a run with these last numbers lacks."""
    return tuple(name for name in names if name not in (last or {}))


def id_of(content: object) -> str:
    # The letter in front keeps a spreadsheet from reading an id such as 12e45 as a number.
    return "r" + digest(content)[:23]


def differing(first: Versions, second: Versions) -> list[str]:
    """The libraries whose releases make two runs unfit to compare. 2.14.1+cpu is 2.14.1."""
    shared = [name for name in first if name in second and name not in _BYSTANDERS]
    return [name for name in shared if first[name].split("+")[0] != second[name].split("+")[0]]
