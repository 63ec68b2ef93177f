"""A row of a study, and the runs that it stands for."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from ...trainers.declarations.setting import Trait
from ...trainers.errors import InputError, SettingError
from ...trainers.kinds import Trainer
from ...trainers.plugins.usercode import UserCode
from ..records import space
from ..records.run import Run, id_of
from ..records.space import Point, Space, label
from ..records.stored import Pins
from .document import Entries
from .options import Options

# Confirming seeds count from 0 and never get this far, so none of them was used in the search.
FIRST_SEARCH_SEED = 1_000_000
_MAX_CORNERS = 500


class Budget(NamedTuple):
    """How many runs a row's search takes, and what for."""

    sampler: str  # as it will run: any sampler over a space that fits the budget is `grid`
    seeds_each: int  # of a setting that is explored, or of a round of the run-off
    explored: int  # settings
    finalists: int = 0
    rounds: int = 0

    @property
    def search_runs(self) -> int:
        return self.seeds_each * (self.explored + self.finalists * self.rounds)


def budget_of(options: Options, points: float) -> Budget:
    """`points` is the size of the space. It may be infinite, unless the sampler is the grid."""
    each, affordable = options.search_seeds, options.budget // options.search_seeds
    if options.sampler == "grid" or points <= affordable:
        return Budget("grid", each, int(points))
    if options.sampler != "auto" or affordable <= 5:
        return Budget(options.sampler, each, affordable)
    reserve = max(affordable // 6, 2)  # for the run-off: of 25 runs, 2 finalists × 2 new seeds
    finalists = max(math.isqrt(reserve), 2)
    rounds = reserve // finalists
    return Budget("auto", each, affordable - finalists * rounds, finalists, rounds)


@dataclass(frozen=True)
class Row:
    arm: str
    is_reference: bool
    components: dict[str, bool]  # whether it has each; empty in a study of arms
    across: Point
    ablate: Point
    fixed: dict[str, Any]  # as given, with `across` and `ablate` and without what is searched
    space: Space
    entries: Entries  # where each setting was written; "" is the arm itself
    options: Options
    trainer: Trainer
    code: UserCode
    pins: Pins = field(default_factory=Pins)
    _resolved: dict[str, dict[str, Any]] = field(default_factory=dict, init=False, repr=False)

    @property
    def title(self) -> str:
        values = (f"{key}={label(value)}" for key, value in (self.across | self.ablate).items())
        return ", ".join([self.arm, *values])

    @cached_property
    def metric(self) -> str:
        return self.trainer.metric(self.settings(self.first_point))

    @property
    def first_point(self) -> Point:
        return {key: space.ends(each)[0] for key, each in self.space.items()}

    def settings(self, point: Point) -> dict[str, Any]:
        """All of a point's runs share the one dict."""
        if (key := repr(point)) not in self._resolved:
            try:
                found = self.trainer.resolve(self.fixed | point, self.code, self.pins.precision)
            except SettingError as error:
                raise self.blame(error) from None
            self._resolved[key] = found
        return self._resolved[key]

    def blame(self, error: SettingError) -> InputError:
        """The error with its line. A missing `data_dir` has none, so it gets `dataset`'s."""
        served = "dataset" if error.key == "data_dir" else ""
        entry = self.entries.get(error.key) or self.entries.get(served) or self.entries[""]
        return entry.error(error.key, f"{error.message} (in {self.title})")

    def probes(self) -> Iterator[Point]:
        """Points that stand for the space: its corners or, if many, one change at a time."""
        corners = {key: space.ends(each) for key, each in self.space.items()}
        if space.size(dict(corners)) <= _MAX_CORNERS:
            yield from space.grid(corners)
            return
        for start in space.grid(self.trainer.having(Trait.SWITCH, corners)):
            for key, values in corners.items():
                yield from (self.first_point | start | {key: value} for value in values)

    def common_settings(self) -> dict[str, Any]:
        """The resolved settings that the search does not change."""
        first, *others = map(self.settings, self.probes())
        return {
            key: value
            for key, value in first.items()
            if key not in self.space and all(other.get(key) == value for other in others)
        }

    def _distinct_points(self) -> Iterator[Point]:
        """The grid, less the points that differ only in what cannot change the result."""
        seen = set()
        for point in space.grid(self.space):
            if (key := self.search_run(point, 0).id) not in seen:
                seen.add(key)
                yield point

    @cached_property
    def grid(self) -> list[Point] | None:
        """Every point, if the search is to try them all."""
        if not self.space:
            return []
        if self.options.sampler == "grid":
            return list(self._distinct_points())
        affordable = self.options.budget // self.options.search_seeds
        if space.size(self.space) > 100 * affordable:
            return None
        points = list(islice(self._distinct_points(), affordable + 1))
        return points if len(points) <= affordable else None

    @cached_property
    def budget(self) -> Budget:
        return budget_of(self.options, math.inf if self.grid is None else len(self.grid))

    @cached_property
    def search_id(self) -> str:
        """Searches with equal content share their trials. The budget only says how far to go."""
        start, late = self.search_start, self._late_settings() if self.space else {}
        id = id_of([start, late]) if late else start
        return self.pins.searches.get(id, id)

    @property
    def search_start(self) -> str:
        """A hash of the search as far as its first point shows it."""
        how = self.options.model_dump(
            include={"direction", "sampler", "search_seeds", "pruner", "prune_after"}
        )
        own = [self.code.digest(s) for s in (how["sampler"], how["pruner"] or "") if ":" in s]
        first = self.search_run(self.first_point, 0).id
        return id_of([first, space.dump(self.space), self.metric, how, own])

    def _late_settings(self) -> dict[str, Any]:
        """The fixed settings that change nothing at the first point, but do elsewhere."""
        found, of_the_data = {}, self.trainer.having(Trait.NAMES_DATA, self.fixed)
        for key in filter(self.trainer.setting, self.fixed.keys() - of_the_data.keys()):
            rest = replace(self, fixed={k: v for k, v in self.fixed.items() if k != key})
            if self._is_like(rest, [self.first_point]) and not self._is_like(rest, self.probes()):
                found[key] = self.fixed[key]
        return found

    def _is_like(self, other: "Row", points: Iterable[Point]) -> bool:
        try:
            return all(self.search_run(p, 0).id == other.search_run(p, 0).id for p in points)
        except InputError:
            return False

    def search_run(self, point: Point, replicate: int) -> Run:
        return self.run(point, FIRST_SEARCH_SEED + replicate, "validation")

    def confirm_runs(self, winner: Point, seeds: range | None = None) -> list[Run]:
        """By default, those of the first look."""
        return [self.run(winner, seed, "test") for seed in seeds or range(self.options.seeds.low)]

    def run(self, point: Point, seed: int, split: str) -> Run:
        settings = self.settings(point)
        content = self.trainer.content(settings, self.code, split)
        id = id_of([content, seed, split, *sorted(self.options.inputs)])
        return Run(id, settings, content, seed, split, self.metric)
