"""The course of one row: explore, run off, confirm. It neither stores nor trains."""

import math
from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ...studies.records import space
from ...studies.records.run import Run
from ...studies.records.space import Point
from ...studies.records.winner import Outcome, Standing, standings
from ...studies.spec.fairness import about_the_test_set
from ...studies.spec.row import Row
from ...studies.storage.store import Link

if TYPE_CHECKING:
    from ..samplers.pruning import Pruner
    from ..samplers.sampling import Sampler


class RowPlan:
    def __init__(self, row: Row, position: int, locate: Callable[[list[Run]], list[Run]]) -> None:
        self.row, self.position, self._locate = row, position, locate
        self.search_id = row.search_id
        self.links: list[Link] = []
        self.outcomes: dict[str, Outcome] = {}  # of the runs that are over
        self.pruned: dict[str, int] = {}  # the epoch at which each was stopped
        self.ready: deque[Link] = deque()  # search runs that wait for a worker
        self.in_flight = 0
        self.points: list[Point] = []
        self.settled = False
        self.winner: Point | None = None
        self._seeds = row.options.search_seeds
        affordable = row.search_runs // self._seeds
        # A sixth of auto's runs go to the run-off: 2 finalists × 2 new seeds, of 25.
        reserve = max(affordable // 6, 2) if self.sampler_name == "auto" and affordable > 5 else 0
        self._finalists = max(math.isqrt(reserve), 2)
        self._rounds = reserve // self._finalists
        self.to_explore = affordable - self._finalists * self._rounds
        self._ran_off = not self._rounds
        self._untold: list[int] = []
        self._sampler: Sampler | None = None

    @property
    def sampler_name(self) -> str:
        return self.row.options.sampler if self.row.grid is None else "grid"

    @property
    def can_sample(self) -> bool:
        return len(self.points) < self.to_explore

    @property
    def is_waiting(self) -> bool:
        return len(self.outcomes) < len(self.links)

    @cached_property
    def pruner(self) -> "Pruner | None":
        if not (self.row.options.pruner and self.row.space):
            return None
        from ..samplers.pruning import Pruner

        return Pruner(self.row, self.row.options.pruner)

    def may_prune(self, link: Link) -> bool:
        is_exploring = link.phase == "search" and link.number < self.to_explore * self._seeds
        return is_exploring and self.row.options.pruner is not None

    def propose(self) -> Point | None:
        """The sampler's next point. None ends the exploration: the space is used up."""
        sampler = self.sampler()
        for index in list(self._untold):
            links = self.links[index * self._seeds : (index + 1) * self._seeds]
            if all(link.run.id in self.outcomes for link in links):
                sampler.tell(self.points[index], [self.outcomes[link.run.id] for link in links])
                self._untold.remove(index)
        point = sampler.propose()
        if point is None:
            self.to_explore = len(self.points)
        return point

    def sampler(self) -> "Sampler":
        if self._sampler is None:
            from ..samplers.sampling import (
                Sampler,  # slow to import, and a finished study needs none
            )

            self._sampler = Sampler(self.row, len(self.points))
            for point in self.points:
                self._sampler.start(point)
        return self._sampler

    def explore(self, points: list[Point]) -> list[Link]:
        for point in points:
            self._untold.append(len(self.points))
            self.points.append(point)
            if self._sampler:
                self._sampler.start(point)
        return self._search(points, range(self._seeds))

    def next_stage(self) -> list[Link]:
        """The run-off or the confirmation, once all before it is over."""
        if self.settled or self.can_sample or self.is_waiting:
            return []
        if not self._ran_off:
            from ..samplers.sampling import finalists

            self._ran_off = True
            if points := finalists(self.row, self._standings(), self._finalists):
                return self._search(points, range(self._seeds, self._seeds * (1 + self._rounds)))
        self.settled = True
        scored = (each.point for each in self._standings() if each.scores)
        self.winner = next(scored, None) if self.points else {}
        if self.winner is None:
            return []
        runs = self._locate(self.row.confirm_runs(self.winner))
        return [self.link("confirm", self.winner, run) for run in runs]

    def link(self, phase: str, point: Point, run: Run) -> Link:
        self.links.append(Link(self.position, len(self.links), phase, point, run))
        return self.links[-1]

    def description(self) -> dict[str, Any]:
        """The fields of `records.RowRecord` that the study file decides."""
        row, options = self.row, self.row.options
        return {
            "arm": row.arm,
            "title": row.title,
            "is_reference": row.is_reference,
            "across": row.across,
            "ablate": row.ablate,
            "space": space.dump(row.space),
            "settings": row.common_settings(),
            "trainer": options.program,
            "metric": row.metric,
            "direction": options.direction,
            "sampler": self.sampler_name,
            "pruner": options.pruner,
            "search_runs": row.search_runs,
            "seeds": options.seeds,
        } | ({} if options.program else about_the_test_set(row))

    def _search(self, points: list[Point], replicates: range) -> list[Link]:
        pairs = [(point, replicate) for point in points for replicate in replicates]
        runs = self._locate([self.row.search_run(*pair) for pair in pairs])
        return [self.link("search", p, run) for (p, _), run in zip(pairs, runs, strict=True)]

    def _standings(self) -> list[Standing]:
        results = ((link.point, self.outcomes[link.run.id]) for link in self.links)
        return standings(results, self.row.options.direction)
