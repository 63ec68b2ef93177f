"""The values that a searched setting may take."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

Point = dict[str, Any]


@dataclass(frozen=True)
class Range:
    """Every number from `low` to `high`, or every whole one."""

    low: float
    high: float
    log: bool
    whole: bool

    def __str__(self) -> str:
        parts = [f"{label(self.low)} to {label(self.high)}"]
        if self.log:
            parts.append("log scale")
        if self.whole:
            parts.append("whole numbers")
        return ", ".join(parts)


Dimension = list[Any] | Range
Space = dict[str, Dimension]


def label(value: object) -> str:
    """A setting as it would be typed in a study file: 2, 0.1, L3, [3, 4], true."""
    if isinstance(value, list) and len(value) == 1 and not isinstance(value[0], list):
        return label(value[0])
    if isinstance(value, list):
        return f"[{', '.join(map(label, value))}]"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def canonical(value: object) -> str:
    """Text that is equal for equal settings, and unlike `==` tells 1 from true."""
    return json.dumps(value, sort_keys=True)


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_ordered(dimension: Dimension) -> bool:
    return isinstance(dimension, Range) or all(map(is_number, dimension))


def size(space: Space) -> float:
    """The number of points: infinite if a range is continuous."""
    if any(isinstance(each, Range) and not each.whole for each in space.values()):
        return math.inf
    return math.prod(len(_values(each)) for each in space.values())


def grid(space: Mapping[str, Dimension]) -> Iterator[Point]:
    for values in itertools.product(*map(_values, space.values())):
        yield dict(zip(space, values, strict=True))


def ends(dimension: Dimension) -> list[Any]:
    """The values worth checking: the two ends of numbers, or every other kind of choice."""
    if isinstance(dimension, Range):
        return [dimension.low, dimension.high]
    return sorted({min(dimension), max(dimension)}) if is_ordered(dimension) else dimension


def dump(space: Space) -> dict[str, Any]:
    return {key: asdict(each) if isinstance(each, Range) else each for key, each in space.items()}


def restore(stored: Mapping[str, Any]) -> Space:
    return {key: Range(**each) if isinstance(each, dict) else each for key, each in stored.items()}


def _values(dimension: Dimension) -> Sequence[Any]:
    if isinstance(dimension, Range):
        return range(int(dimension.low), int(dimension.high) + 1)
    return dimension
