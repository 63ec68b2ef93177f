"""Numbers for a reader: short, but never rounded to zero or into one another."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median
from typing import TypeGuard

from ...studies.records.space import label
from .statistics import ALPHA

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
        plus = "+" * (sign and value != 0)
        if self.decimals is None or abs(value) >= 1e9:
            text = f"{value:{plus}.{digits - 1}e}" if value else "0"
        elif value and not round(value, self.decimals):
            text = f"{value:{plus}.1g}"
        else:
            text = f"{value + 0.0:{plus}.{self.decimals}f}"
        return text

    def score(self, mean: float | None, std: float | None = None) -> str:
        text = self.number(mean, digits=self.digits)
        return f"{text} ± {self.number(std)}" if known(std) else text

    def interval(self, low: float | None, high: float | None) -> str:
        if not known(low):
            return BLANK
        return f"[{self.number(low, sign=True)}, {self.number(high, sign=True)}]"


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


def p_value(value: float | None) -> str:
    if not known(value):
        return BLANK
    if value < 0.001:
        return "<0.001"
    texts = (f"{value:.{decimals}f}" for decimals in range(3, 20))
    return next(text for text in texts if (float(text) < ALPHA) == (value < ALPHA))


def setting_labels(floats: set[float]) -> dict[float, str]:
    """Sampled numbers cut to the fewest digits that keep all apart. Typed ones are not cut."""

    def cut(value: float, digits: int) -> str:
        typed = float(f"{value:.8g}") == value
        return label(value if typed else float(f"{value:.{digits}g}"))

    tries = ({value: cut(value, digits) for value in floats} for digits in range(4, 18))
    return next(labels for labels in tries if len(set(labels.values())) == len(floats))
