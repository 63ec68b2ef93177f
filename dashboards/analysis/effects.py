"""The main effects of a factorial design."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from ...studies.records.verdict import interval, paired
from .comparability import obstacle
from .entries import Entry, contrasts, grouped
from .scores import by_seed, confirmed, looks_of


class Effect(NamedTuple):
    """With a component minus without it. What cannot be worked out is NaN."""

    n: int = 0  # seeds that every row finished
    size: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    obstacle: str = ""  # why there is none, if there is none


def main_effects(entries: Sequence[Entry]) -> dict[Entry, Effect]:
    """Each component's, under the row that has it alone and so bears its name."""
    factorial = (entry for entry in entries if entry.row.design == "factorial")
    return {
        entry: _effect(contrasts(members, entry.components[0]))
        for members in grouped(factorial, lambda entry: entry.comparison).values()
        for entry in members
        if len(entry.components) == 1
    }


def _effect(pairs: list[tuple[Entry, Entry]]) -> Effect:
    scores = {entry: by_seed(entry) for pair in pairs for entry in pair}
    for entry in scores:
        if confirmed(entry).diverged:
            return Effect(obstacle=f"a seed of {entry.row.arm} diverged")
    for entry, other in pairs:
        if obstacle(entry, other):
            unlike = "ran under different library versions or on different test images"
            return Effect(obstacle=f"{entry.row.arm} and {other.row.arm} {unlike}")
    seeds = sorted(set.intersection(*map(set, scores.values())))
    if not seeds:
        return Effect(obstacle="no seed has finished in every row")
    # The two halves of the design are then compared as a row is with its reference.
    halves = ({s: fmean(scores[pair[half]][s] for pair in pairs) for s in seeds} for half in (0, 1))
    difference = paired(*halves)
    return Effect(len(seeds), difference.mean, *interval(difference, looks_of(list(scores))))
