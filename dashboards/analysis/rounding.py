"""Numbers for a reader: short, but never rounded to zero or into one another."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, TypeGuard

from ...studies.records.space import Point, label
from ...studies.records.verdict import ALPHA
from . import names
from .entries import Column, Entry, grouped

BLANK = "–"


def known(value: float | None) -> TypeGuard[float]:
    return value is not None and not math.isnan(value)


@dataclass(frozen=True)
class Scale:
    """The precision of one column of scores."""

    decimals: int | None  # None: too small or too large for fixed notation
    digits: int = 4  # significant ones of a mean, in scientific notation

    def number(self, value: float | None, *, sign: bool = False, digits: int = 2) -> str:
        if not known(value):
            return BLANK
        plus = "+" if sign and value != 0 else ""
        if self.decimals is None or abs(value) >= 1e9:
            return f"{value:{plus}.{digits - 1}e}" if value else "0"
        if value and not round(value, self.decimals):
            return f"{value:{plus}.1g}"
        return f"{value + 0.0:{plus}.{self.decimals}f}"  # adding zero turns -0.0 into 0.0

    def score(self, mean: float | None, std: float | None = None) -> str:
        text = self.number(mean, digits=self.digits)
        return f"{text} ± {self.number(std)}" if known(std) else text

    def interval(self, low: float | None, high: float | None) -> str:
        ends = ", ".join(self.number(end, sign=True) for end in (low, high))
        return f"[{ends}]" if known(low) else BLANK


def scale_of(means: Iterable[float | None], *, percent: bool) -> Scale:
    """Two decimals for our percentages. Otherwise four digits, or more to tell the means apart."""
    values = sorted({mean for mean in means if known(mean) and mean})
    if percent or not values:
        return Scale(2)
    sizes = [abs(value) for value in values]
    size = math.floor(math.log10(median(sizes)))
    width = values[-1] - values[0]
    extra = min(max(size - math.floor(math.log10(width)) - 2, 0), 6) if width else 0
    if size > 6 or min(sizes) < 1e-3:
        return Scale(None, 4 + extra)
    return Scale(max(3 - size + extra, 1 - math.floor(math.log10(min(sizes))), 0))


def scales_of(means: Iterable[tuple[Entry, float | None]]) -> dict[Column, Scale]:
    return {
        column: scale_of((mean for _, mean in group), percent=names.is_percent(group[0][0].row))
        for column, group in grouped(means, lambda pair: pair[0].column).items()
    }


def p_value(value: float | None) -> str:
    if not known(value):
        return BLANK
    if value < 0.001:
        return "<0.001"
    texts = (f"{value:.{decimals}f}" for decimals in range(3, 20))
    return next(text for text in texts if (float(text) < ALPHA) == (value < ALPHA))


def point_writer(entries: Sequence[Entry]) -> Callable[[Entry, Point], list[str]]:
    """Writes `key = value`, with enough digits to tell a value from all others that were tried."""
    points = (run.point for entry in entries for run in entry.row.search)
    floats = {pair for point in points for pair in point.items() if isinstance(pair[1], float)}
    tried = grouped(floats, lambda pair: pair[0])
    labels = {key: _labels({v for _, v in pairs}) for key, pairs in tried.items()}

    def write(entry: Entry, key: str, value: Any) -> str:
        cut = labels.get(key, {}).get(value) if isinstance(value, float) else None
        return f"{names.symbol(key)} = {cut or names.text(value, entry.row)}"

    return lambda entry, point: [write(entry, key, value) for key, value in point.items()]


def _labels(floats: set[float]) -> dict[float, str]:
    """Sampled numbers cut to the fewest digits that keep all apart. Typed ones are not cut."""

    def cut(value: float, digits: int) -> str:
        typed = float(f"{value:.8g}") == value
        return label(value if typed else float(f"{value:.{digits}g}"))

    tries = ({value: cut(value, digits) for value in floats} for digits in range(4, 18))
    return next(labels for labels in tries if len(set(labels.values())) == len(floats))
