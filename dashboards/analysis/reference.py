"""The same rows, compared with another of them than the study's own reference."""

from collections.abc import Sequence
from dataclasses import replace

from ...studies.records.space import label
from ...studies.records.stored import TimingRecord
from ...trainers.errors import InputError
from .entries import Entry, grouped


def against(entries: Sequence[Entry], name: str) -> list[Entry]:
    comparisons = list(grouped(entries, lambda entry: entry.comparison).values())
    if not any(_matches(members, name) for members in comparisons):
        choices = "; ".join(dict.fromkeys(map(_typed, entries)))
        raise InputError(f"--reference: no row is named {name!r}; the rows are: {choices}")
    return [each for members in comparisons for each in _compared(members, _one(members, name))]


def _one(members: list[Entry], name: str) -> Entry:
    found = _matches(members, name)
    if len(found) == 1:
        return found[0]
    choices = "; ".join(map(_typed, found or members))
    if found:
        raise InputError(f"--reference: {name!r} has several rows; name one of: {choices}")
    where = members[0].where or members[0].study
    raise InputError(f"--reference: there is no {name!r} at {where}, only: {choices}")


def _matches(members: list[Entry], name: str) -> list[Entry]:
    """A row is named as in `status` or as in a table, or by its arm alone."""
    exact = [entry for entry in members if name in (_typed(entry), entry.arm)]
    return exact or [entry for entry in members if entry.row.arm == name]


def _typed(entry: Entry) -> str:
    ablated = (f"{key}={label(value)}" for key, value in entry.row.ablate.items())
    return ", ".join([entry.row.arm, *ablated])


def _compared(members: list[Entry], reference: Entry) -> list[Entry]:
    if reference.row.is_reference:
        return members
    found = []
    for entry in members:
        timing = None if entry is reference else _rescaled(entry, reference.row.timing)
        # A design says what a difference from its own reference means, such as "on removal".
        row = replace(entry.row, is_reference=entry is reference, timing=timing, design=None)
        found.append(replace(entry, row=row, is_derived=True))
    return found


def _rescaled(entry: Entry, unit: TimingRecord | None) -> TimingRecord | None:
    """Both were measured over the study's own reference, which cancels."""
    if not (unit and unit.ttm):
        return unit
    if entry.row.is_reference:
        return unit._replace(ttm=1 / unit.ttm)
    timing = entry.row.timing
    if not (timing and timing.ttm):
        return timing
    return timing._replace(ttm=timing.ttm / unit.ttm) if timing.device == unit.device else None
