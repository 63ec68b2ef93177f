"""The numbers behind every table and figure, with the settings kept apart from them."""

from collections.abc import Iterator, Sequence
from statistics import fmean, stdev
from typing import Any, NamedTuple

import pandas as pd

from ...studies.records.stored import UNFINISHED
from .comparability import obstacles
from .entries import Entry
from .statistics import ALPHA, compare

VARIED = {"positions": ("stages", "placement"), "bands": ("bands",)}


class Result(NamedTuple):
    """A row's test scores against its reference's. What cannot be worked out is NaN."""

    n: int
    mean: float
    std: float
    diverged: int
    failed: int
    pairs: int  # seeds that both finished
    delta: float
    spread: float  # of the paired differences
    ci_low: float
    ci_high: float
    p_value: float
    tests: float  # how many share its Holm correction
    unstable: bool  # a seed of either diverged
    obstacle: str  # why a verdict would be unfair, if it would

    @property
    def is_significant(self) -> bool:
        return self.p_value < ALPHA


class Score(NamedTuple):
    """How one setting of a row did, on one split."""

    settings: dict[str, Any]
    split: str
    seeds: list[float]
    diverged: int
    chosen: bool

    @property
    def mean(self) -> float | None:
        return fmean(self.seeds) if self.seeds else None

    @property
    def std(self) -> float | None:
        return stdev(self.seeds) if len(self.seeds) > 1 else None


def results(entries: Sequence[Entry]) -> dict[Entry, Result]:
    unfair = obstacles(entries)
    rows = pd.DataFrame(
        [(e.comparison, e.row.is_reference, unfair.get(e, "")) for e in entries],
        columns=["comparison", "is_reference", "obstacle"],
    )
    runs = pd.DataFrame(
        [(i, r.seed, r.state, r.score) for i, e in enumerate(entries) for r in e.row.confirm],
        columns=["row", "seed", "state", "score"],
    )
    found = compare(rows, runs.astype({"row": int, "seed": int}))[list(Result._fields)]
    return dict(zip(entries, map(Result._make, found.itertuples(index=False)), strict=True))


def _ranked(entry: Entry) -> Iterator[Score]:
    """The settings that the search tried, best first."""
    for each, settings in entry.row.ranking:
        yield Score(settings, "validation", each.scores, each.diverged, entry.won(each.point))


def winning(entry: Entry) -> Score:
    """Empty until the search is over."""
    return next((s for s in _ranked(entry) if s.chosen), Score({}, "validation", [], 0, False))


def tied(entry: Entry) -> int:
    """How many other settings did exactly as well on validation as the winner."""
    standings = [standing for standing, _ in entry.row.ranking]
    winner = next((each for each in standings if entry.won(each.point)), None)
    return sum(winner.ties(each) for each in standings) - 1 if winner else 0


def confirmed(entry: Entry) -> Score:
    """Never `chosen`: nothing is chosen on the test set."""
    runs = entry.row.confirm
    seeds = [run.score for run in runs if run.score is not None]
    return Score(entry.settings, "test", seeds, sum(r.state == "diverged" for r in runs), False)


def spent(entry: Entry) -> int:
    return sum(run.state not in UNFINISHED for run in entry.row.search)


def best_by(entry: Entry, keys: Sequence[str]) -> list[Score]:
    """For each tried value of `keys`, the setting that the search ranks best, in listed order."""
    best: dict[str, Score] = {}
    for score in _ranked(entry):
        if values := {key: score.settings[key] for key in keys if key in score.settings}:
            best.setdefault(repr(values), score)
    return sorted(best.values(), key=lambda s: [_order(entry, k, s.settings.get(k)) for k in keys])


def has_any(entry: Entry, keys: Sequence[str]) -> bool:
    """Not if a method has its own, such as `swd1d.stages`: `stages` is then not the whole truth."""
    given = entry.settings.keys() | entry.row.space.keys()
    is_scoped = any(entry.row.trainer.shared_form(key) in keys for key in given)
    return not is_scoped and not given.isdisjoint(keys)


def varied(entry: Entry, keys: Sequence[str]) -> list[Score]:
    """Validation scores if the row searches any of `keys`; its test score if it fixes them."""
    row = entry.row
    if not has_any(entry, keys):
        return []
    if not any(key in row.space for key in keys):
        return [confirmed(entry)]
    ablated = [confirmed(entry)] if any(key in row.ablate for key in keys) else []
    return best_by(entry, keys) + ablated


def _order(entry: Entry, key: str, value: Any) -> float:
    """Sorts numbers by size and other choices as the study file lists them."""
    if isinstance(value, int | float):
        return value
    choices = entry.row.space.get(key)
    return choices.index(value) if isinstance(choices, list) and value in choices else 0
