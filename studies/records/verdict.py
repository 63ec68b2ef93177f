"""Each row against its reference: the paired t-test, over several looks and several rows.

The planner stops a row by this, and the tables print it, so the two cannot disagree.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from scipy import special  # has the distributions of scipy.stats, and loads much faster

ALPHA = 0.05

# Below this share of the scores, a difference is floating-point error: equal counts of right
# answers do not always subtract to exactly zero.
_NOISE = 1e-12

Looks = tuple[int, ...]


class Sample(NamedTuple):
    """What cannot be worked out is NaN."""

    n: int = 0
    mean: float = math.nan
    std: float = math.nan

    @property
    def error(self) -> float:
        # Scores on a small test set tie by chance, and with no spread the test would give p = 0.
        return self.std / math.sqrt(self.n) if self.std > 0 else math.nan


class Test(NamedTuple):
    p_value: float  # over all looks and rows
    low: float  # the interval at the level of this row's test: without zero just if p < ALPHA
    high: float

    def is_within(self, margin: float | None) -> bool:
        return margin is not None and -margin < self.low and self.high < margin

    def is_decided(self, margin: float | None) -> bool:
        return self.p_value < ALPHA or self.is_within(margin)


def sample(values: Sequence[float], scale: float = 0) -> Sample:
    """`scale` is the size of the numbers that the values were worked out from."""
    if not values:
        return Sample()
    mean, n = fmean(values), len(values)
    std = math.hypot(*(value - mean for value in values)) / math.sqrt(n - 1) if n > 1 else math.nan
    noise = _NOISE * (scale or abs(mean))
    return Sample(n, 0.0 if abs(mean) < noise else mean, 0.0 if std < noise else std)


def paired(ours: Mapping[int, float], theirs: Mapping[int, float]) -> Sample:
    """The differences on the seeds that both have."""
    seeds = ours.keys() & theirs.keys()
    scale = max((abs(ours[seed]) for seed in seeds), default=0)
    return sample([ours[seed] - theirs[seed] for seed in sorted(seeds)], scale)


def judge(differences: Sequence[Sample], looks: Looks) -> list[Test]:
    """Holm's procedure over the rows of one comparison.

    An untested row is an empty `Sample`. It still counts, so that it lowers no other's p-value.
    """
    own = [over_looks(_p_value(each), looks) for each in differences]
    found = [Test(math.nan, math.nan, math.nan)] * len(own)
    tested = sorted((p, row) for row, p in enumerate(own) if not math.isnan(p))
    rejected: list[float] = []
    highest = 0.0
    for rank, (p, row) in enumerate(tested):
        highest = max(highest, min(p * (len(own) - rank), 1))
        left = len(own) - bisect_left(rejected, p)  # equal rows get equal intervals
        found[row] = Test(highest, *interval(differences[row], looks, ALPHA / left))
        if highest < ALPHA:
            rejected.append(p)
    return found


def interval(values: Sample, looks: Looks = (), alpha: float = ALPHA) -> tuple[float, float]:
    """It misses the true mean at any of the looks with a chance of at most `alpha`."""
    reach = -float(special.stdtrit(values.n - 1, level(alpha, looks) / 2)) * values.error
    return values.mean - reach, values.mean + reach


def over_looks(p: float, looks: Looks) -> float:
    """The chance, with no true effect, that some look gives a p-value as low as `p`.

    This is Pocock's test. The sum is Hunter's upper bound: the chance at the first look, and that
    of getting there from each look to the next.
    """
    z, total = -special.ndtri(p / 2), p
    for few, more in pairwise(looks):
        # Normal scores would give the root alone. With few seeds, t is less like the next t.
        correlation = math.sqrt(few / more) * (few - 1) / few
        total += 4 * special.owens_t(z, math.sqrt((1 - correlation) / (1 + correlation)))
    return float(min(total, 1))


@cache
def level(alpha: float, looks: Looks) -> float:
    """The p-value that each look must reach for `alpha` over all of them."""
    low, high = 0.0, alpha
    for _ in range(60 if len(looks) > 1 else 0):  # scipy.optimize would take long to load
        middle = (low + high) / 2
        low, high = (middle, high) if over_looks(middle, looks) < alpha else (low, middle)
    return high


def _p_value(values: Sample) -> float:
    return 2 * float(special.stdtr(values.n - 1, -abs(values.mean / values.error)))
