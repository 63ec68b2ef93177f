"""A run, identified by its content."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .space import canonical

Metrics = dict[str, float | None]  # of one epoch; None stands for a value that is not finite
TIMING_VERSION = 2  # raise it when a step's speed changes, so that stored TTMs are measured again


@dataclass(frozen=True)
class Run:
    """One training. `split` is validation or test; a timing compares steps with `reference`."""

    id: str
    settings: dict[str, Any]
    content: dict[str, Any]  # what the result depends on, beside the seed and the split
    seed: int
    split: str
    metric: str
    reference: dict[str, Any] | None = None
    origin: str | None = None  # the id that its content gives; `id` differs if that one was taken


@dataclass
class Report:
    """What happened in a run since the last report."""

    epochs: list[Metrics] = field(default_factory=list)
    state: str = "running"
    seconds: float = 0.0  # since the run started on this worker
    error: str | None = None
    provenance: dict[str, Any] | None = None
    output: str | None = None  # all that is kept of it so far
    inputs: bytes | None = None  # a packed `inputs.Inputs`
    written: dict[str, tuple[str, str]] = field(default_factory=dict)  # each file's mark and use


def timing_run(run: Run, reference: Run, device: str) -> Run:
    return replace(
        run,
        id=digest([run.id, reference.id, "timing", TIMING_VERSION, device]),
        origin=None,
        split="timing",
        metric="ttm",
        reference=reference.settings,
    )


def data_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those that say which data set it is."""
    keys = ("dataset", "data_dir", "years")
    return {key: value for key, value in settings.items() if key.partition(".")[0] in keys}


def digest(content: object) -> str:
    # The letter in front keeps a spreadsheet from reading an id such as 12e45 as a number.
    return "r" + hashlib.sha256(canonical(content).encode()).hexdigest()[:23]
