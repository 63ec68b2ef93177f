"""How many runs a row takes, and what for."""

import math
from typing import NamedTuple

from .options import Options


class Budget(NamedTuple):
    sampler: str  # as it will run: any sampler over a space that fits the budget is `grid`
    seeds_each: int  # of a setting that is explored, or of a round of the run-off
    explored: int  # settings
    finalists: int = 0
    rounds: int = 0

    @property
    def search_runs(self) -> int:
        return self.seeds_each * (self.explored + self.finalists * self.rounds)


def budget_of(options: Options, points: float) -> Budget:
    """For a space of so many points, which may be infinite unless the sampler is the grid."""
    each, affordable = options.search_seeds, options.budget // options.search_seeds
    if options.sampler == "grid" or points <= affordable:
        return Budget("grid", each, int(points))
    if options.sampler != "auto" or affordable <= 5:
        return Budget(options.sampler, each, affordable)
    reserve = max(affordable // 6, 2)  # for the run-off: of 25 runs, 2 finalists × 2 new seeds
    finalists = max(math.isqrt(reserve), 2)
    rounds = reserve // finalists
    return Budget("auto", each, affordable - finalists * rounds, finalists, rounds)
