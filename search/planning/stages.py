"""The stages of a row. Each begins once every run of the stages before it is over."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...studies.records.run import Run
from ...studies.records.space import Point
from ...studies.records.winner import Outcome, Standing
from ...studies.spec.row import Row

if TYPE_CHECKING:
    from ..samplers.sampling import Sampler

Wanted = list[tuple[Point, Run]]


class Stage(ABC):
    phase = "search"

    def __init__(self, row: Row) -> None:
        self.row = row

    @abstractmethod
    def begin(self, standings: list[Standing]) -> Wanted:
        """Its runs, given how the settings have done so far."""

    def _search_runs(self, points: list[Point], replicates: range) -> Wanted:
        return [(point, self.row.search_run(point, n)) for point in points for n in replicates]


class Explore(Stage):
    """The whole grid, or a sampler's points one by one. Only its runs may be pruned."""

    def __init__(self, row: Row, known: list[Point]) -> None:
        super().__init__(row)
        self.points: list[Point] = []
        self._known, self._limit = known, row.budget.explored
        self._untold: list[int] = []  # the points whose results the sampler has not heard
        self._sampler: Sampler | None = None

    @property
    def is_open(self) -> bool:
        return len(self.points) < self._limit

    def begin(self, standings: list[Standing]) -> Wanted:
        return self.add(self._known)

    def add(self, points: list[Point]) -> Wanted:
        for point in points:
            self._untold.append(len(self.points))
            self.points.append(point)
            if self._sampler:
                self._sampler.start(point)
        return self._search_runs(points, range(self.row.budget.seeds_each))

    def propose(self, outcomes_of: Callable[[int], list[Outcome] | None]) -> Point | None:
        """The sampler's next point. None closes the stage: the space is used up."""
        if self._sampler is None:
            from ..samplers.sampling import Sampler  # slow to import; a finished study needs none

            self._sampler = Sampler(self.row, len(self.points))
            for tried in self.points:
                self._sampler.start(tried)
        for index in list(self._untold):
            if outcomes := outcomes_of(index):
                self._sampler.tell(self.points[index], outcomes)
                self._untold.remove(index)
        point = self._sampler.propose()
        if point is None:
            self._limit = len(self.points)
        return point


class RunOff(Stage):
    """The leaders again, on new seeds."""

    def begin(self, standings: list[Standing]) -> Wanted:
        budget = self.row.budget
        if not budget.rounds:
            return []
        from ..samplers.sampling import finalists

        new_seeds = range(budget.seeds_each, budget.seeds_each * (1 + budget.rounds))
        return self._search_runs(finalists(self.row, standings, budget.finalists), new_seeds)


class Confirm(Stage):
    """The winner on fresh seeds, scored on the test set."""

    phase = "confirm"
    winner: Point | None = None  # None if no search run has a score; {} with nothing to search

    def begin(self, standings: list[Standing]) -> Wanted:
        scored = (each.point for each in standings if each.scores)
        self.winner = next(scored, None) if self.row.space else {}
        if self.winner is None:
            return []
        return [(self.winner, run) for run in self.row.confirm_runs(self.winner)]
