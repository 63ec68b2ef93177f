"""Checking the values of settings: one value, a list of them, or a range."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

from ...trainers.kinds import Trainer
from ..records.space import Dimension, Range, canonical, is_number
from .document import Entries, FileEntry
from .options import MAX_RUNS

_RANGE = "{low: 0.1, high: 0.5}, with `step: 0.1` or `log: true` if you like"


class Values:
    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        self.free_form = not trainer.declared  # then names and values count as written

    def named(self, entries: Entries) -> Entries:
        return dict(entries) if self.free_form else lowered(entries)

    def one(self, key: str, entry: FileEntry) -> Any:
        with entry.blamed(key):
            return self.trainer.read(key, entry.value, entry.folder)

    def searched(self, key: str, entry: FileEntry) -> Dimension:
        if isinstance(entry.content, list) and (inner := next(_ranges(entry), None)):
            raise inner.error(
                key,
                f"a range inside a listed value is not searched. Search {key}.NAME, in an arm "
                "for each kind of value. If these bounds are the value, write them as [low, high]",
            )
        return self.dimension(key, entry)

    def choices(self, key: str, entry: FileEntry) -> list[Any]:
        found = self.dimension(key, entry)
        if isinstance(found, Range):
            raise entry.error(key, "a range needs a `step` here, or write a list of values")
        return found

    def dimension(self, key: str, entry: FileEntry) -> Dimension:
        if isinstance(entry.content, dict):
            return self._range(key, entry)
        values = [self.one(key, each) for each in entry.items()]
        if not values:
            raise entry.error(key, "the list is empty; give at least one value")
        return list({canonical(value): value for value in values}.values())

    def _range(self, key: str, entry: FileEntry) -> Dimension:
        parts = lowered(entry.content)
        if not {"low", "high"} <= parts.keys() <= {"low", "high", "step", "log"}:
            message = f"got the keys {', '.join(parts)}; a range is {_RANGE}"
            if self.free_form:
                message += f". A setting inside a mapping is named as in {key}.NAME"
            raise entry.error(key, message)
        low, high = self.one(key, parts["low"]), self.one(key, parts["high"])
        step = parts["step"].value if "step" in parts else None
        log = parts["log"].text.lower() if "log" in parts else "false"
        if log not in ("true", "yes", "false", "no"):
            raise entry.error(key, f"got log: {log}; accepted: true or false")
        is_log = log in ("true", "yes")
        if not (is_number(low) and is_number(high)):
            raise entry.error(key, "a range needs numbers; list other values, as in [a, b]")
        if max(-low, high) > 1e15:
            raise entry.error(key, "the ends of a range are past the limit of ±1e15")
        if low >= high:
            raise entry.error(key, f"low ({low}) must be less than high ({high})")
        if is_log and (low <= 0 or step is not None):
            raise entry.error(key, "a log range needs a low above 0, and takes no step")
        if step is None:
            if isinstance(low, int) and isinstance(high, int):
                self._check_whole(key, entry, low, high)
                return Range(low, high, is_log, whole=True)
            return Range(float(low), float(high), is_log, whole=False)
        if not is_number(step) or not 0 < step <= 1.000001 * (high - low):
            raise entry.error(key, f"got step: {step}; accepted: above 0, and at most high − low")
        if (high - low) / step > MAX_RUNS:
            raise entry.error(key, f"the range has more than the limit of {MAX_RUNS:,} steps")
        return [self.one(key, replace(entry, content=each)) for each in _steps(low, high, step)]

    def _check_whole(self, key: str, entry: FileEntry, low: int, high: int) -> None:
        if not (self.free_form or "." in key):
            # Both ends are accepted, so only a gap such as the even numbers can be left.
            for value in range(low, min(high, low + 100)):
                self.one(key, replace(entry, content=value))
        elif high <= 2:  # we do not know its type, and such ends suit a rate or an exponent
            raise entry.error(
                key,
                f"this range is ambiguous: write {{low: {low}.0, high: {high}.0}} for any number "
                f"between, or {{low: {low}, high: {high}, step: 1}} for whole numbers",
            )


def _ranges(entry: FileEntry) -> Iterator[FileEntry]:
    """The mappings within a value that are written like a range."""
    inside = entry.content if isinstance(entry.content, list) else []
    if isinstance(entry.content, dict):
        inside = list(entry.content.values())
        if {"low", "high"} <= {key.lower() for key in entry.content}:
            yield entry
    for inner in inside:
        yield from _ranges(inner)


def lowered(entries: Entries) -> Entries:
    """Our keys count in any letter case. What follows a dot is a name in the user's code."""
    found: Entries = {}
    for typed, entry in entries.items():
        head, dot, tail = typed.partition(".")
        key = head.lower() + dot + tail
        if key in found:
            raise entry.error(key, f"written twice; first at {found[key].place}")
        found[key] = entry
    return found


def _steps(low: float, high: float, step: float) -> list[float]:
    """In decimals, so that the third step of 0.1 is 0.3 as a user would type it."""
    start, stop, stride = (Decimal(str(each)) for each in (low, high, step))
    kind = int if isinstance(low, int) and isinstance(step, int) else float
    return [kind(start + index * stride) for index in range(int((stop - start) / stride) + 1)]
