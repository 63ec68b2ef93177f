"""A row's space as Optuna distributions, ordered wherever the values are."""

import math
from decimal import Decimal
from itertools import pairwise
from typing import Any

from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from ...studies.records.space import Dimension, Point, Range, Space, canonical, is_number, label

Params = dict[str, Any]


class _Listed:
    """Listed values, and what Optuna calls each."""

    def __init__(self, values: list[Any], params: list[Any], distribution: Any) -> None:
        self.values, self.params, self.distribution = values, params, distribution
        self._by_value = dict(zip(map(canonical, values), params, strict=True))

    def param(self, value: Any) -> Any:
        return self._by_value[canonical(value)]

    def value(self, param: Any) -> Any:
        if isinstance(param, str):
            return self.values[self.params.index(param)]
        nearest = min(range(len(self.params)), key=lambda index: abs(self.params[index] - param))
        return self.values[nearest]


class _Ranged:
    def __init__(self, range: Range) -> None:
        kind: Any = IntDistribution if range.whole else FloatDistribution
        self.range, self.distribution = range, kind(range.low, range.high, range.log)

    def param(self, value: Any) -> Any:
        return value

    def value(self, param: Any) -> Any:
        """About four digits, so that a table can print exactly what was trained."""
        if self.range.whole:
            return int(param)
        width = self.range.high - self.range.low
        scale = min(param, width) if self.range.log else width
        rounded = round(float(param), 3 - math.floor(math.log10(scale))) + 0.0  # not -0.0
        return min(max(rounded, self.range.low), self.range.high)


class Axes:
    """Unevenly spaced numbers are sampled by their rank, but shown as themselves."""

    def __init__(self, space: Space, *, for_display: bool = False) -> None:
        self._axes = {key: _axis(each, for_display) for key, each in space.items()}
        self.distributions = {key: axis.distribution for key, axis in self._axes.items()}

    def params(self, point: Point) -> Params:
        return {key: axis.param(point[key]) for key, axis in self._axes.items()}

    def point(self, params: Params) -> Point:
        return {key: axis.value(params[key]) for key, axis in self._axes.items()}


def _axis(dimension: Dimension, for_display: bool) -> _Listed | _Ranged:
    if isinstance(dimension, Range):
        return _Ranged(dimension)
    bare = [each[0] if isinstance(each, list) and len(each) == 1 else each for each in dimension]
    if not all(map(is_number, bare)) or len(set(bare)) < len(bare):
        labels = [label(each) for each in dimension]
        if len(set(labels)) < len(labels):
            labels = [canonical(each) for each in dimension]
        return _Listed(dimension, labels, CategoricalDistribution(labels))
    numbers = sorted(bare)
    values = [dimension[index] for index in sorted(range(len(bare)), key=bare.__getitem__)]
    low, high = numbers[0], numbers[-1]
    steps = {Decimal(str(b)) - Decimal(str(a)) for a, b in pairwise(numbers)}
    if len(steps) > 1 and not for_display:
        return _Listed(values, list(range(len(values))), IntDistribution(0, len(values) - 1))
    step = float(steps.pop()) if len(steps) == 1 else None
    log = step is None and low > 0 and high >= 50 * low
    if all(isinstance(each, int) for each in numbers):
        return _Listed(values, numbers, IntDistribution(low, high, log, int(step or 1)))
    return _Listed(values, numbers, FloatDistribution(low, high, log, step))
