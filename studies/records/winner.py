"""Ranking the settings of a search by their validation scores."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from .space import Point, canonical


class Outcome(NamedTuple):
    state: str
    score: float | None = None


def outcome(state: str, metrics: Mapping[str, float | None] | None, metric: str) -> Outcome:
    """What a stored run amounts to under `metric`. Only a finished run has a score."""
    last = metrics or {}
    # A run whose training loss was not finite may have been stopped before it was scored.
    if state == "diverged" and last.get(metric, last.get("train_loss", 0)) is not None:
        return Outcome("queued")  # it was stopped for the sake of another metric
    if state != "done":
        return Outcome(state)
    if not metrics or metric not in metrics:
        return Outcome("failed")
    return Outcome("diverged") if metrics[metric] is None else Outcome("done", metrics[metric])


def has_result(state: str, metrics: Mapping[str, float | None] | None, metric: str) -> bool:
    """Whether training a stored run again would tell nothing new."""
    return state == "done" or outcome(state, metrics, metric).state == "diverged"


def sign(direction: str) -> int:
    return 1 if direction == "maximize" else -1


@dataclass(frozen=True)
class Standing:
    point: Point
    scores: list[float]  # of the seeds that finished
    diverged: int

    @property
    def mean(self) -> float | None:
        return fmean(self.scores) if self.scores else None

    def ties(self, other: "Standing") -> bool:
        """Whether only the order in which they were tried ranks the two."""
        alike = (bool(self.diverged), len(self.scores)) == (bool(other.diverged), len(other.scores))
        return alike and math.isclose(self.mean or 0, other.mean or 0, rel_tol=1e-12)


def standings(results: Iterable[tuple[Point, Outcome]], direction: str) -> list[Standing]:
    """Best first; ties keep their order. Settings with no result, or a pruned run, are left out.

    A setting with a diverged seed ranks last. Otherwise more seeds rank first, so that a
    run-off's finalists are not overtaken by one lucky run.
    """
    groups: dict[str, tuple[Point, list[Outcome]]] = {}
    for point, result in results:
        groups.setdefault(canonical(point), (point, []))[1].append(result)
    found = []
    for point, outcomes in groups.values():
        states = [each.state for each in outcomes]
        scores = [each.score for each in outcomes if each.score is not None]
        if "pruned" not in states and (scores or "diverged" in states):
            found.append(Standing(point, scores, states.count("diverged")))
    down = -sign(direction)
    return sorted(found, key=lambda s: (s.diverged > 0, -len(s.scores), down * (s.mean or 0)))
