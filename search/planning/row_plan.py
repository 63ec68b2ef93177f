"""The course of one row through its stages. It neither stores nor trains."""

from collections import deque
from functools import cached_property
from typing import TYPE_CHECKING

from ...studies.records.run import Link
from ...studies.records.space import Point
from ...studies.records.stored import RowRecord
from ...studies.records.winner import Outcome, standings
from ...studies.spec.row import Row
from .reuse import Finder
from .stages import Confirm, Explore, RunOff, Stage, Wanted

if TYPE_CHECKING:
    from ..samplers.pruning import Pruner


class RowPlan:
    def __init__(self, row: Row, position: int, finder: Finder) -> None:
        self.row, self.position, self._finder = row, position, finder
        self.search_id, known = finder.search(row)
        self.explore, self._confirm = Explore(row, known), Confirm(row)
        self._stages: deque[Stage] = deque([self.explore, RunOff(row), self._confirm])  # to begin
        self.links: list[Link] = []
        self.outcomes: dict[str, Outcome] = {}  # of the runs that are over
        self.pruned: dict[str, int] = {}  # the epoch at which each was stopped
        self.ready: deque[Link] = deque()  # search runs that wait for a worker
        self.in_flight = 0

    @property
    def settled(self) -> bool:
        """Whether its search is over."""
        return self._confirm not in self._stages

    @property
    def winner(self) -> Point | None:
        return self._confirm.winner

    @cached_property
    def pruner(self) -> "Pruner | None":
        if not (self.row.options.pruner and self.row.space):
            return None
        from ..samplers.pruning import Pruner

        return Pruner(self.row, self.row.options.pruner)

    def may_prune(self, link: Link) -> bool:
        is_exploring = link.number < len(self.explore.points) * self.row.budget.seeds_each
        return is_exploring and self.row.options.pruner is not None

    def next_stage(self) -> list[Link]:
        """The runs of the next stage that has any, once all before it is over."""
        while self._stages and len(self.outcomes) == len(self.links):
            if self._stages[0] is not self.explore and self.explore.is_open:
                break
            stage = self._stages.popleft()
            results = ((link.point, self.outcomes[link.run.id]) for link in self.links)
            if wanted := stage.begin(standings(results, self.row.options.direction)):
                return self._link(stage, wanted)
        return []

    def propose(self) -> Point | None:
        def outcomes_of(index: int) -> list[Outcome] | None:
            seeds = self.row.budget.seeds_each
            ids = [link.run.id for link in self.links[index * seeds : (index + 1) * seeds]]
            return [self.outcomes[id] for id in ids] if self.outcomes.keys() >= {*ids} else None

        return self.explore.propose(outcomes_of)

    def try_point(self, point: Point) -> list[Link]:
        return self._link(self.explore, self.explore.add([point]))

    def record(self) -> RowRecord:
        """Less its runs."""
        row, options = self.row, self.row.options
        test_set = row.trainer.test_set(row.settings(row.first_point), row.code)
        return RowRecord(
            arm=row.arm,
            title=row.title,
            is_reference=row.is_reference,
            across=row.across,
            ablate=row.ablate,
            space=row.space,
            settings=row.common_settings(),
            trainer=row.trainer,
            metric=row.metric,
            direction=options.direction,
            sampler=row.budget.sampler,
            pruner=options.pruner,
            search_runs=row.budget.search_runs,
            seeds=options.seeds,
            settled=self.settled,
            winner=self.winner,
            test_images=test_set.fingerprint,
            overlap=test_set.overlap,
            design=options.design if row.components else None,
            components=row.components,
        )

    def _link(self, stage: Stage, wanted: Wanted) -> list[Link]:
        start, runs = len(self.links), self._finder.locate([run for _, run in wanted])
        for (point, _), run in zip(wanted, runs, strict=True):
            self.links.append(Link(self.position, len(self.links), stage.phase, point, run))
        return self.links[start:]
