"""The rows at one combination of `across` values, and which of them get more seeds."""

from collections import deque

from ...studies.records.run import Link
from .row_plan import RowPlan


class ComparisonPlan:
    """All rows reach a look before any is judged, so the order of the runs changes nothing."""

    def __init__(self, plans: list[RowPlan]) -> None:
        self.plans, (self.reference, *self.others) = plans, plans
        self._looks: tuple[int, ...] = ()  # known once every search is over
        self._ahead: deque[int] = deque()

    def advance(self) -> list[tuple[RowPlan, list[Link]]]:
        """Take the next step, if all before it is over. Gives each row that it changes."""
        if not self._looks:
            return self._begin() if all(plan.settled for plan in self.plans) else []
        while self._ahead and all(plan.has_finished(self._ahead[0]) for plan in self.plans):
            if changed := self._look(self._ahead.popleft()):
                return changed
        return []

    def _begin(self) -> list[tuple[RowPlan, list[Link]]]:
        self._looks = tuple(sorted({look for plan in self.plans for look in plan.looks}))
        self._ahead += self._looks if any(plan.is_open for plan in self.plans) else ()
        return self._keep_pace() or self.advance()

    def _look(self, seeds: int) -> list[tuple[RowPlan, list[Link]]]:
        due = [plan for plan in self.others if plan.is_open and plan.seeds <= seeds]
        undecided = self._undecided(seeds) if due and self._ahead else []
        changed = []
        for plan in due:
            goes_on = plan in undecided and seeds < plan.row.options.seeds.high
            plan.is_open = goes_on
            changed.append((plan, plan.add_seeds(self._ahead[0]) if goes_on else []))
        return changed + self._keep_pace()

    def _undecided(self, seeds: int) -> list[RowPlan]:
        """Not a row with a failed or diverged seed: more seeds would not mend that."""
        from ...studies.records.verdict import Sample, judge, paired  # SciPy is slow to load

        theirs = self.reference.scores(seeds)
        if theirs is None:
            return []
        ours = [plan.scores(seeds) if plan.seeds <= seeds else None for plan in self.others]
        tests = judge([paired(each, theirs) if each else Sample() for each in ours], self._looks)
        margin, rows = self.reference.row.options.margin, zip(self.others, ours, tests, strict=True)
        return [plan for plan, scores, test in rows if scores and not test.is_decided(margin)]

    def _keep_pace(self) -> list[tuple[RowPlan, list[Link]]]:
        reference, was_open = self.reference, self.reference.is_open
        reference.is_open = was_open and any(plan.is_open for plan in self.others)
        links = reference.add_seeds(max(len(plan.confirming) for plan in self.plans))
        return [(reference, links)] if links or reference.is_open != was_open else []
