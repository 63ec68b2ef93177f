"""The numbers behind every table and figure, with the settings kept apart from them."""

from collections.abc import Iterator, Sequence
from math import isnan, nan
from statistics import fmean, stdev
from typing import Any, NamedTuple

from ...studies.records.stored import UNFINISHED
from ...studies.records.verdict import ALPHA, Looks, Sample, Test, interval, judge, paired, sample
from ...studies.records.winner import sign
from .comparability import obstacles
from .entries import Entry, grouped

VARIED = {"positions": ("stages", "placement"), "bands": ("bands",)}


class Result(NamedTuple):
    """A row's test scores against its reference's. What cannot be worked out is NaN."""

    n: int
    mean: float
    std: float
    diverged: int
    failed: int
    pairs: int = 0  # seeds that both finished
    delta: float = nan
    ci_low: float = nan  # over all looks, for this row alone
    ci_high: float = nan
    p_value: float = nan  # over all looks and rows, as is the adjusted interval
    adjusted_low: float = nan
    adjusted_high: float = nan
    is_within_margin: bool = False
    verdict: str = ""  # better, worse, equivalent or undecided
    unstable: bool = False  # a seed of either diverged
    obstacle: str = ""  # why a verdict would be unfair, if it would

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
    unfair = {entry: why for entry, why in obstacles(entries).items() if why}
    found: dict[Entry, Result] = {}
    for members in grouped(entries, lambda entry: entry.comparison).values():
        found |= _compare(members, unfair)
    return {entry: found[entry] for entry in entries}


def by_seed(entry: Entry) -> dict[int, float]:
    return {run.seed: run.score for run in entry.row.confirm if run.score is not None}


def looks_of(members: Sequence[Entry]) -> Looks:
    """The counts of seeds at which any of a comparison's rows is or was tested."""
    return tuple(sorted({n for entry in members for n in entry.row.looks or [entry.row.seeds]}))


def _compare(members: list[Entry], unfair: dict[Entry, str]) -> dict[Entry, Result]:
    found = {entry: _alone(entry, unfair.get(entry, "")) for entry in members}
    reference = next((entry for entry in members if entry.row.is_reference), None)
    theirs, looks = by_seed(reference) if reference else {}, looks_of(members)
    differences = {e: paired(by_seed(e), theirs) for e in members if e is not reference}
    # The seeds that survived are no fair sample, on either side of a difference.
    unstable = {
        e for e in members if found[e].diverged or (reference and found[reference].diverged)
    }
    fair = [Sample() if e in unstable or e in unfair else each for e, each in differences.items()]
    for (entry, difference), test in zip(differences.items(), judge(fair, looks), strict=True):
        low, high = interval(Sample() if entry in unfair else difference, looks)
        found[entry] = found[entry]._replace(
            pairs=difference.n,
            delta=difference.mean,
            ci_low=low,
            ci_high=high,
            p_value=test.p_value,
            adjusted_low=test.low,
            adjusted_high=test.high,
            is_within_margin=test.is_within(entry.row.margin),
            verdict=_verdict(entry, difference.mean, test),
            unstable=entry in unstable,
        )
    return found


def _alone(entry: Entry, obstacle: str) -> Result:
    states = [run.state for run in entry.row.confirm]
    scores = sample(list(by_seed(entry).values()))
    return Result(*scores, states.count("diverged"), states.count("failed"), obstacle=obstacle)


def _verdict(entry: Entry, delta: float, test: Test) -> str:
    """Blank if there is no test, or if we do not know which way is better."""
    if isnan(test.p_value) or not entry.row.direction:
        return ""
    if test.p_value < ALPHA:
        return "better" if delta * sign(entry.row.direction) > 0 else "worse"
    return "equivalent" if test.is_within(entry.row.margin) else "undecided"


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
    runs, seeds = entry.row.confirm, list(by_seed(entry).values())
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
