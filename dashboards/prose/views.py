"""Notes for a table that shows another reference, other metrics or an average."""

from collections.abc import Sequence

from ..analysis import names
from ..analysis.averages import families
from ..analysis.entries import Entry
from ..analysis.measures import lacks


def other_reference(stored: Sequence[Entry], shown: Sequence[Entry]) -> list[str]:
    own, chosen = (
        names.listing(entry.arm for entry in entries if entry.row.is_reference)
        for entries in (stored, shown)
    )
    if own == chosen:
        return []
    return [
        f"The reference is {chosen} in place of the study's own ({own}). "
        "Nothing is corrected for trying several references."
    ]


def other_metrics(stored: Sequence[Entry], metrics: Sequence[str]) -> list[str]:
    if all({*metrics} <= {entry.row.metric} for entry in stored):
        return []
    said = ["Every number is from the last epoch of the same confirming runs."]
    if own := names.listing(entry.column.metric for entry in stored if entry.row.space):
        said.append(f"The settings were chosen by validation {own}.")
    said.append("Nothing is corrected for looking at several metrics.")
    for name in dict.fromkeys(metrics):
        if runs := {r.id for e in stored for r in e.row.confirm if lacks(e.row, r, name)}:
            said.append(f"Missing: {names.count(len(runs), 'run')} that did not record {name}.")
    return said


def averages(entries: Sequence[Entry]) -> list[str]:
    """What is averaged over. `entries` are the rows themselves."""
    lists = {}
    for family in families(entries):
        places = {entry.comparison: _combination(entry) for entry in family}
        lists[family[0].study, "; ".join(places.values())] = family[0].column.metric, len(places)
    names_metric = len({metric for metric, _ in lists.values()}) > 1
    said = [
        f"Each seed's {metric if names_metric else 'score'}{f' in {study}' if study else ''} is "
        f"averaged with equal weights over {names.count(size, 'combination')}"
        f"{f' ({places})' if places else ''}."
        for (study, places), (metric, size) in lists.items()
    ]
    return [
        *said,
        "A seed counts only if it finished in every combination. The result speaks of the average "
        "over these combinations only: not of each one, and not of others.",
    ]


def _combination(entry: Entry) -> str:
    return ", ".join(names.assignments(entry.row.across, entry.row))
