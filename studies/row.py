"""A row of a study, and the runs that it stands for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from ..trainers.errors import InputError, SettingError
from ..trainers.resolve import SWITCHES, identity, metric_name, resolve
from ..trainers.usercode import UserCode
from . import space
from .document import Entry
from .options import Options
from .run import Run, digest
from .space import Point, Space, label

# Confirming seeds count from 0, and no study has enough of them to reach the search's.
FIRST_SEARCH_SEED = 1_000_000
_MAX_CORNERS = 500


@dataclass(frozen=True)
class Row:
    arm: str
    is_reference: bool
    across: Point
    ablate: Point
    fixed: dict[str, Any]  # as given, with `across` and `ablate` and without what is searched
    space: Space
    entries: dict[str, Entry]  # where each setting was written; "" is the arm itself
    options: Options
    code: UserCode
    precision: str = "auto"  # what `precision: auto` stands for

    @property
    def title(self) -> str:
        values = (f"{key}={label(value)}" for key, value in (self.across | self.ablate).items())
        return ", ".join([self.arm, *values])

    @cached_property
    def metric(self) -> str:
        if self.options.trainer:
            return self.options.metric or "accuracy"
        return metric_name(self.settings(self.first_point))

    @property
    def first_point(self) -> Point:
        return {key: space.ends(each)[0] for key, each in self.space.items()}

    def settings(self, point: Point) -> dict[str, Any]:
        if self.options.trainer:
            return self.fixed | point
        try:
            settings = resolve(self.fixed | point, self.code)
        except SettingError as error:
            raise self.blame(error) from None
        if settings.get("precision") == "auto":
            return settings | {"precision": self.precision}
        return settings

    def blame(self, error: SettingError) -> InputError:
        """The error with its line. For a setting that is missing, that of the one it serves."""
        served = "dataset" if error.key == "data_dir" else ""
        entry = self.entries.get(error.key) or self.entries.get(served) or self.entries[""]
        return entry.error(error.key, f"{error.message} (in {self.title})")

    def probes(self) -> Iterator[Point]:
        """Points that stand for the space: its corners or, if many, one change at a time."""
        corners = {key: space.ends(each) for key, each in self.space.items()}
        if space.size(dict(corners)) <= _MAX_CORNERS:
            yield from space.grid(corners)
            return
        for start in space.grid({key: each for key, each in corners.items() if key in SWITCHES}):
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

    def points(self) -> Iterator[Point]:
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
            return list(self.points())
        affordable = self.options.budget // self.options.search_seeds
        if space.size(self.space) > 100 * affordable:
            return None
        points = list(islice(self.points(), affordable + 1))
        return points if len(points) <= affordable else None

    @property
    def search_runs(self) -> int:
        each = self.options.search_seeds
        return each * (self.options.budget // each if self.grid is None else len(self.grid))

    @cached_property
    def search_id(self) -> str:
        """Searches with equal content share their trials. The budget only says how far to go."""
        how = self.options.model_dump(
            include={"direction", "sampler", "search_seeds", "pruner", "prune_after"}
        )
        own = [self.code.digest(s) for s in (how["sampler"], how["pruner"] or "") if ":" in s]
        first = self.search_run(self.first_point, 0).id
        return digest([first, space.dump(self.space), self.metric, how, own])

    def search_run(self, point: Point, replicate: int) -> Run:
        return self.run(point, FIRST_SEARCH_SEED + replicate, "validation")

    def confirm_runs(self, winner: Point) -> list[Run]:
        return [self.run(winner, seed, "test") for seed in range(self.options.seeds)]

    def run(self, point: Point, seed: int, split: str) -> Run:
        settings = self.settings(point)
        if trainer := self.options.trainer:
            content = {"trainer": [trainer, self.code.digest(trainer)], "settings": settings}
        else:
            content = identity(settings, self.code, split)
        return Run(digest([content, seed, split]), settings, content, seed, split, self.metric)
