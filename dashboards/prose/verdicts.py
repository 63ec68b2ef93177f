"""The verdicts in words, and how they were reached."""

from collections.abc import Sequence

from ...studies.records.space import label
from ...studies.records.verdict import ALPHA
from ..analysis import names
from ..analysis.entries import Column, Entry, grouped
from ..analysis.rounding import Scale, known, p_value
from ..analysis.scores import Result, looks_of


def findings(results: dict[Entry, Result], scales: dict[Column, Scale]) -> list[str]:
    arms = [entry for entry in results if not entry.row.is_reference]
    said = [f"{e.title}: {_finding(e, results[e], scales[e.column])}." for e in arms]
    undecided = [e for e in arms if results[e].verdict == "undecided" and not e.is_derived]
    return said + _advice(undecided)


def _finding(entry: Entry, result: Result, scale: Scale) -> str:
    pairs, delta, p, margin = result.pairs, result.delta, result.p_value, entry.row.margin
    if not entry.row.planned_seeds:
        return "no claim, as no search run gave a score"
    if result.obstacle:
        return f"no claim, as {result.obstacle}"
    if result.unstable:
        whose = "" if result.diverged else " of the reference"
        return f"no claim, as a seed{whose} diverged"
    if pairs < 2:
        return "no claim, as a test needs at least 2 seeds in common with the reference"
    if not known(p):
        what = f"differs from the reference by {scale.number(delta, sign=True)}"
        what = what if delta else "equals the reference"
        return f"{what} on every seed, which leaves no spread to test against"
    fewer = f" over the {pairs} seeds that both finished" if pairs < entry.row.seeds else ""
    if result.is_significant:
        word = result.verdict or ("higher" if delta > 0 else "lower")
        odds = p_value(p)
        odds = odds.replace("<", "< ") if "<" in odds else f"= {odds}"
        small = f", but within the margin of {label(margin)}" if result.is_within_margin else ""
        return f"{word} than the reference by {scale.number(abs(delta))}{fewer} (p {odds}){small}"
    if result.is_within_margin:
        return f"equivalent to the reference{fewer}, within the margin of {label(margin)}"
    largest = scale.number(max(-result.adjusted_low, result.adjusted_high))
    return f"undecided{fewer}; the data still allow a difference of up to {largest}"


def _advice(undecided: list[Entry]) -> list[str]:
    """Never a larger plain number: adding seeds until a star appears makes false claims."""
    if not undecided or any(map(_has_range, undecided)):
        return []
    low = max(entry.row.seeds for entry in undecided)
    margin = "" if all(entry.row.margin for entry in undecided) else " and a margin"
    return [
        f"To get a verdict, give a range such as seeds: {{low: {low}, high: {6 * low}}}{margin}."
    ]


def statistics(results: dict[Entry, Result]) -> list[str]:
    entries = list(results)
    if all(entry.row.is_reference for entry in entries):
        return []
    references = names.listing(entry.arm for entry in entries if entry.row.is_reference)
    star = f"; * marks p < {ALPHA}" if any(r.is_significant for r in results.values()) else ""
    comparisons = grouped(entries, lambda entry: entry.comparison).values()
    is_uneven = any(len({results[entry].n for entry in members}) > 1 for members in comparisons)
    shared = ", so it need not be the difference of the means" if is_uneven else ""
    return [
        f"Δ is the mean difference from the reference ({references}) over paired seeds{shared}. "
        f"Its t interval and p-value are Holm-corrected within each comparison{star}.",
        *_stopping(entries),
    ]


def method(entries: Sequence[Entry]) -> list[str]:
    """For the methods paragraph."""
    if all(entry.row.is_reference or entry.row.seeds < 2 for entry in entries):
        return []
    said = [
        "Differences from the reference were tested with a two-sided t-test paired by seed, at "
        f"level {ALPHA} after Holm's correction within each comparison; each interval is at the "
        "level of its test."
    ]
    if margins := names.listing(f"±{label(e.row.margin)}" for e in entries if e.row.margin):
        said.append(
            f"A difference that was not significant, and whose interval lay within {margins}, "
            "was called equivalent."
        )
    return said + _stopping(entries)


def _stopping(entries: Sequence[Entry]) -> list[str]:
    """The looks, wherever there was more than the one that a fixed number of seeds has."""
    said = []
    if ranges := [_counts(entry.row.planned_looks) for entry in entries if _has_range(entry)]:
        where = " in the study's own results" if any(e.is_derived for e in entries) else ""
        said.append(
            f"Rows were tested at {' or '.join(dict.fromkeys(ranges))} seeds and stopped once "
            f"decided{where}, with Pocock's (1977) correction for these looks. Stopping early "
            "tends to overstate a difference."
        )
    changed = []
    for members in grouped(entries, lambda entry: entry.comparison).values():
        planned, looks = members[0].row.planned_looks, looks_of(members)
        plans = [list(looks), *(entry.row.first_plan or planned for entry in members)]
        if planned and any(plan != planned for plan in plans):
            changed.append(_counts(looks))
    if changed:
        said.append(
            "The number of seeds was changed after results had been seen. All stored seeds count, "
            f"and the tests allow for looks at {' or '.join(dict.fromkeys(changed))} seeds."
        )
    return said


def _has_range(entry: Entry) -> bool:
    return len(entry.row.planned_looks) > 1


def _counts(looks: Sequence[int]) -> str:
    return names.listing(map(str, looks))
