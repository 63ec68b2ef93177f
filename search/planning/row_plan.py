"""The course of one row through its stages. It neither stores nor trains."""

from collections import deque
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ...studies.records.run import Link, Run
from ...studies.records.seeds import Seen
from ...studies.records.space import Point
from ...studies.records.stored import RowRecord
from ...studies.records.winner import Outcome, Standing, standings
from ...studies.spec.row import Row
from .reuse import Finder

if TYPE_CHECKING:
    from ..samplers.ask_and_tell import Pruner, Sampler


class RowPlan:
    def __init__(self, row: Row, position: int, finder: Finder) -> None:
        self.row, self.position, self._finder = row, position, finder
        self._stages = [self._explore, self._run_off, self._confirm]  # those still to begin
        self.search_id, self._known_points = finder.search(row)
        self.points: list[Point] = []  # explored so far
        self.links: list[Link] = []
        self.outcomes: dict[str, Outcome] = {}  # of the runs that are over
        self.pruned: dict[str, int] = {}  # the epoch at which each was stopped
        self.ready: deque[Link] = deque()  # search runs that wait for a worker
        self.in_flight = 0
        self.winner: Point | None = None  # None if no search run has a score; {} with no search
        self._seeds_each, self._max_points = row.budget.seeds_each, row.budget.explored
        self.confirming: list[Link] = []  # by seed
        self.seeds, self.looks = row.options.seeds.low, row.options.seeds.looks
        self.is_open = len(self.looks) > 1  # it may still get more seeds
        self._seen = Seen()

    @property
    def settled(self) -> bool:
        """Whether its search is over."""
        return not self._stages

    @property
    def can_sample(self) -> bool:
        return len(self.points) < self._max_points

    @cached_property
    def pruner(self) -> "Pruner | None":
        if not (self.row.options.pruner and self.row.space):
            return None
        from ..samplers.ask_and_tell import Pruner

        return Pruner(self.row, self.row.options.pruner)

    @cached_property
    def _sampler(self) -> "Sampler":
        from ..samplers.ask_and_tell import Sampler  # slow, and a finished study needs none

        return Sampler(self.row, past=len(self.points))

    def may_prune(self, link: Link) -> bool:
        is_exploring = link.number < len(self.points) * self._seeds_each
        return is_exploring and self.row.options.pruner is not None

    def next_stage(self) -> list[Link]:
        """The runs of the next stage that has any, once all before it is over."""
        while self._stages and len(self.outcomes) == len(self.links):
            if self.can_sample and self._explore not in self._stages:
                break
            begin = self._stages.pop(0)
            if links := begin():
                return links
        return []

    def propose(self) -> Point | None:
        """The sampler's next point. None ends the exploration: the space is used up."""
        for tried in self.points[self._sampler.started :]:
            self._sampler.start(tried)
        for number in list(self._sampler.untold):
            links = self.links[number * self._seeds_each : (number + 1) * self._seeds_each]
            if all(link.run.id in self.outcomes for link in links):
                self._sampler.tell(number, [self.outcomes[link.run.id] for link in links])
        point = self._sampler.propose()
        if point is None:
            self._max_points = len(self.points)
        return point

    def try_points(self, points: list[Point]) -> list[Link]:
        self.points += points
        return self._search(points, range(self._seeds_each))

    def add_seeds(self, total: int) -> list[Link]:
        """The winner's confirming runs that are still lacking for `total`."""
        if self.winner is None or total <= len(self.confirming):
            return []
        seeds, self.seeds = range(len(self.confirming), total), total
        self.looks = sorted({*self.looks, total})  # another row's may have set the pace
        runs = self._finder.locate(self.row.confirm_runs(self.winner, seeds))
        links = [self._link("confirm", self.winner, run) for run in runs]
        self.confirming += links
        return links

    def has_finished(self, seeds: int) -> bool:
        """Whether it has no confirming run to come among the first `seeds`."""
        return all(link.run.id in self.outcomes for link in reversed(self.confirming[:seeds]))

    def scores(self, seeds: int) -> dict[int, float] | None:
        """The first test scores by seed. None if any run gave no score."""
        found = {link.run.seed: self.outcomes[link.run.id] for link in self.confirming[:seeds]}
        scores = {seed: each.score for seed, each in found.items() if each.score is not None}
        return scores if found and len(scores) == len(found) else None

    def course(self) -> dict[str, Any]:
        """The fields of its record that change as it goes."""
        now = {
            key: getattr(self, key) for key in ("settled", "winner", "seeds", "looks", "is_open")
        }
        return now | {"earlier_seeds": self._seen.seeds, "first_plan": list(self._seen.plan)}

    def record(self) -> RowRecord:
        """The row as it is stored, without its runs."""
        row, options = self.row, self.row.options
        test_images, overlap = row.trainer.test_set(row.settings(row.first_point), row.code)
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
            planned_looks=options.seeds.looks,
            margin=options.margin,
            test_images=test_images,
            overlap=overlap,
            design=options.design if row.components else None,
            components=row.components,
            **self.course(),
        )

    def _explore(self) -> list[Link]:
        """The whole grid, or the points that the sampler has chosen. `propose` adds to those."""
        return self.try_points(self._known_points)

    def _run_off(self) -> list[Link]:
        """The leaders again, on new seeds."""
        budget = self.row.budget
        if not budget.rounds:
            return []
        from ..samplers.ask_and_tell import finalists

        new_seeds = range(budget.seeds_each, budget.seeds_each * (1 + budget.rounds))
        return self._search(finalists(self.row, self._standings(), budget.finalists), new_seeds)

    def _confirm(self) -> list[Link]:
        """The winner on fresh seeds, scored on the test set."""
        scored = (each.point for each in self._standings() if each.scores)
        self.winner = next(scored, None) if self.row.space else {}
        if self.winner is None:
            return []
        (first,) = self._finder.locate(self.row.confirm_runs(self.winner, range(1)))
        seen, wanted = self.row.pins.seen.get(first.origin or first.id), self.row.options.seeds
        # Once the user's files have changed, it is another experiment.
        if seen and seen.first_run not in self._finder.spoilt:
            self._seen, self.looks = seen, seen.looks_under(wanted)
        return self.add_seeds(min(n for n in self.looks if n >= max(wanted.low, self._seen.seeds)))

    def _search(self, points: list[Point], replicates: range) -> list[Link]:
        pairs = [(point, replicate) for point in points for replicate in replicates]
        runs = self._finder.locate([self.row.search_run(*pair) for pair in pairs])
        return [self._link("search", p, run) for (p, _), run in zip(pairs, runs, strict=True)]

    def _link(self, phase: str, point: Point, run: Run) -> Link:
        self.links.append(Link(self.position, len(self.links), phase, point, run))
        return self.links[-1]

    def _standings(self) -> list[Standing]:
        results = ((link.point, self.outcomes[link.run.id]) for link in self.links)
        return standings(results, self.row.options.direction)
