"""What to run next, over all rows of a study. It knows the store, and nothing of Ray."""

import re
from collections import Counter, deque
from dataclasses import dataclass, replace

from ...studies.records.progress import error_summary
from ...studies.records.run import Link, Report, Run, Timing, Versions, timing_of
from ...studies.records.space import canonical
from ...studies.records.winner import Outcome, has_result, outcome
from ...studies.spec.study import Study
from ...studies.storage import leases, queries, store
from ...studies.storage.database import Database
from ...trainers.plugins.logged import Metrics
from .comparison_plan import ComparisonPlan
from .reuse import Finder
from .row_plan import RowPlan
from .timing_queue import TimingQueue

ALIKE_FAILURES = 5
MAX_ATTEMPTS = 4


@dataclass
class _Live:
    link: Link
    seconds_before: float  # of its earlier attempts
    seconds: float = 0.0
    epochs: int = 0
    last: Metrics | None = None


class Planner:
    """Building one only reads: it catches up with all that is stored. `start` begins to write."""

    def __init__(self, study: Study, db: Database | None, versions: Versions | None = None) -> None:
        self.study, self._db, self.finder = study, db, Finder(study, db, versions)
        self.plans = [RowPlan(row, index, self.finder) for index, row in enumerate(study.rows)]
        self.give_up: str | None = None
        self.trained = 0
        self._driver = ""
        self._wanted: dict[str, list[Link]] = {}  # by the id of each run that is not over
        self._changed: list[Link] = []
        self._live: dict[str, _Live] = {}
        self._elsewhere: set[str] = set()  # being trained by another driver
        self._failed: set[str] = set()  # in this command, which does not try them again
        self._failed_before: set[str] = set()  # in an earlier command
        self._first_errors: list[str] | None = []  # None once a run has ended otherwise
        self._attempts: Counter[str] = Counter()
        self._searching = dict(enumerate(self.plans))
        self._confirming: deque[Link] = deque()
        self.timings = TimingQueue(db)
        groups: dict[str, list[RowPlan]] = {}
        for plan in self.plans:
            groups.setdefault(canonical(plan.row.across), []).append(plan)
        comparisons = map(ComparisonPlan, groups.values())
        self._comparison_of = {plan: each for each in comparisons for plan in each.plans}
        pruned: dict[str, dict[str, int]] = {}  # rows with one search share its verdicts
        for plan in self.plans:
            if db and plan.row.options.pruner:
                stored = store.pruned_runs(db, plan.search_id)
                plan.pruned = pruned.setdefault(plan.search_id, stored)
            self._extend(plan, [])

    @property
    def db(self) -> Database:
        assert self._db is not None
        return self._db

    @property
    def finished(self) -> bool:
        return not (self.trains or self.timings.waiting or self.timings.live)

    @property
    def trains(self) -> bool:
        """Whether more than timings is left."""
        return bool(self._searching or self._wanted)

    @property
    def state(self) -> str:
        outcomes = (each for plan in self.plans for each in plan.outcomes.values())
        has_failed = self.timings.has_failed or any(each.state == "failed" for each in outcomes)
        return "done" if self.finished and not has_failed else "incomplete"

    @property
    def expects_more(self) -> bool:
        """Whether runs beyond the live ones are still to come."""
        if self._searching or self.timings.waiting or len(self._wanted) > len(self._live):
            return True
        return any(self.plans[live.link.position].is_open for live in self._live.values())

    @property
    def has_work(self) -> bool:
        # Timings come last, as one needs a card to itself.
        may_time = self.timings.waiting and not self._searching
        return bool(self._confirming or may_time) or self._neediest() is not None

    def start(self, driver: str) -> None:
        """Store the rows, as the driver that has taken the study."""
        self._driver = driver
        rows = [(plan.search_id, plan.record()) for plan in self.plans]
        links = [link for plan in self.plans for link in plan.links]
        store.begin(self.db, self.study.name, self.study.source, rows, links)
        store.link_timings(self.db, self.study.name, self.timings.of_rows)

    def next_run(self, slots: int = 1) -> tuple[Run | Timing, bool] | None:
        """Take a run or a timing, and say whether it may be pruned. None if there is none now."""
        while self.give_up is None and self.has_work:
            if not (self._confirming or self._searching):
                return self.timings.take(), False
            link = self._next_link(slots)
            if link is None or link not in self._wanted.get(link.run.id, ()):
                continue
            if link.run.id in self._live or link.run.id in self._elsewhere:
                continue
            if (seconds := store.claim(self.db, link.run, self._driver)) is None:
                self._elsewhere.add(link.run.id)
                continue
            plan = self.plans[link.position]
            plan.in_flight += 1
            self._live[link.run.id] = _Live(link, seconds)
            return link.run, plan.may_prune(link)
        return None

    def report(self, run_id: str, report: Report) -> bool:
        """Store news of a run, and say whether it is over: ended, or to be pruned."""
        error, output = (text and self.db.redacted(text) for text in (report.error, report.output))
        report = replace(report, error=error, output=output)
        if run_id in self.timings.live:
            return self.timings.report(self.db, run_id, report)
        live = self._live[run_id]
        run, plan = live.link.run, self.plans[live.link.position]
        pruner = plan.pruner if plan.may_prune(live.link) else None
        pruned_by = None
        if pruner and pruner.should_stop(run, report.epochs) and report.state == "running":
            searches = {self.plans[link.position].search_id for link in self._wanted[run_id]}
            if len(searches) == 1:  # else another row needs the whole of it
                report.state, pruned_by = "pruned", plan.search_id
        live.seconds = max(live.seconds, report.seconds)
        total = replace(report, seconds=live.seconds_before + live.seconds)
        store.record(self.db, run_id, self._driver, total, live.epochs, pruned_by)
        live.epochs += len(report.epochs)
        if pruned_by:
            plan.pruned[run_id] = live.epochs
        live.last = report.epochs[-1] if report.epochs else live.last
        self._changed += self._wanted[run_id]
        if report.state == "running":
            return False
        result = outcome(report.state, live.last, run.metric)
        if pruner:
            pruner.finish(run, result.score)
        del self._live[run_id]
        plan.in_flight -= 1
        if report.state == "queued":
            self._enqueue(live.link, first=True)
        else:
            self.trained += 1
            self._watch_first_errors(run, report.error)
            self._settle(run_id, result)
        return True

    def crashed(self, run_id: str, report: Report) -> None:
        """The run was ended from outside. It is tried again, but not for ever."""
        self._attempts[run_id] += 1
        state = "queued" if self._attempts[run_id] < MAX_ATTEMPTS else "failed"
        error = f"{report.error} Tried {self._attempts[run_id]} times."
        self.report(run_id, replace(report, state=state, error=error))

    def requeue_live(self) -> None:
        for run_id in [*self._live, *self.timings.live]:
            self.report(run_id, Report(state="queued"))

    def poll(self) -> None:
        """Look at the runs that other drivers hold."""
        if not self._elsewhere:
            return
        leases.release_dead(self.db)
        for run_id, stored in store.run_states(self.db, set(self._elsewhere)).items():
            if stored.state == "running":
                continue
            self._elsewhere.remove(run_id)
            link = self._wanted[run_id][0]
            result = outcome(stored.state, stored.metrics, link.run.metric)
            if result.state in ("queued", "pruned"):
                self._enqueue(link, first=True)
            else:
                self._settle(run_id, result)

    def take_changed(self) -> list[Link]:
        """The runs that may have changed since the last call, and all that are being trained."""
        changed, self._changed = self._changed, []
        running = (*self._live, *self._elsewhere)
        return changed + [link for id in running for link in self._wanted[id]]

    def _neediest(self) -> RowPlan | None:
        """The first row with the fewest live runs: a sampler does best when it has seen all."""
        best = None
        for plan in self._searching.values():
            if (plan.ready or plan.can_sample) and (not best or plan.in_flight < best.in_flight):
                best = plan
                if not plan.in_flight:
                    break
        return best

    def _next_link(self, slots: int) -> Link | None:
        # Some confirming runs are kept back, to fill the gaps that the last searches will leave.
        plan = self._neediest()
        if plan is None or len(self._confirming) > 2 * (slots - 1):
            return self._confirming.popleft()
        if not plan.ready:
            point = plan.propose()
            if point is not None:
                point = store.add_trial(self.db, plan.search_id, len(plan.points), point)
            self._extend(plan, [] if point is None else plan.try_points([point]))
        return plan.ready.popleft() if plan.ready else None

    def _extend(self, plan: RowPlan, links: list[Link]) -> None:
        """Add runs to a row, and go on through every stage that is already stored."""
        new, was_settled = list(links), plan.settled
        self._look_up(plan, links)
        while links := plan.next_stage():
            new += links
            self._look_up(plan, links)
        just_settled = plan.settled and not was_settled
        if new or just_settled:
            self._store(plan, new)
        if just_settled:
            del self._searching[plan.position]
            self._time_steps(plan)
        while plan.settled and (changed := self._comparison_of[plan].advance()):
            for each, links in changed:
                self._look_up(each, links)
                self._store(each, links)

    def _store(self, plan: RowPlan, new: list[Link]) -> None:
        if self._driver:
            course = plan.course() if plan.settled else {}
            store.extend_row(self.db, self.study.name, plan.position, new, course)

    def _look_up(self, plan: RowPlan, links: list[Link]) -> None:
        ids = [link.run.id for link in links]
        stored = store.run_states(self._db, ids) if self._db and ids else {}
        retries = []
        for link in links:
            run, found = link.run, stored.get(link.run.id)
            result = outcome(found.state, found.metrics, run.metric) if found else Outcome("queued")
            if run.id in plan.pruned:
                plan.outcomes[run.id] = Outcome("pruned")
            elif run.id in self._failed:
                plan.outcomes[run.id] = Outcome("failed")
            elif found and has_result(found.state, found.metrics, run.metric):
                plan.outcomes[run.id] = result
            else:
                self._wanted.setdefault(run.id, []).append(link)
                if result.state == "failed":
                    self._failed_before.add(run.id)
                    retries.append(link)
                else:
                    self._enqueue(link)
        for link in retries:
            self._enqueue(link)
        self._changed += links
        self._teach_pruner(plan, links)

    def _teach_pruner(self, plan: RowPlan, links: list[Link]) -> None:
        """The pruner compares new runs with the stored ones too."""
        if not (self._db and plan.pruner):
            return
        done = [link.run for link in links if plan.may_prune(link) and link.run.id in plan.outcomes]
        done = [run for run in done if plan.outcomes[run.id].state == "done"]
        curves = queries.curves(self._db, [run.id for run in done])
        for run in done:
            plan.pruner.should_stop(run, curves[run.id])
            plan.pruner.finish(run, plan.outcomes[run.id].score)

    def _time_steps(self, settled: RowPlan) -> None:
        """Once a winner and its reference's are both known, their steps can be compared."""
        reference, *others = self._comparison_of[settled].plans
        if not self.study.trainer.can_be_timed or reference.winner is None:
            return
        for plan in others if settled is reference else [settled]:
            if plan.winner is not None:
                ours, theirs = plan.confirming[0].run, reference.confirming[0].run
                timing = timing_of(ours, theirs, plan.row.pins.device)
                self.timings.add(plan.position, timing)
                if self._driver:
                    store.link_timings(self.db, self.study.name, {plan.position: timing})

    def _enqueue(self, link: Link, *, first: bool = False) -> None:
        queue = self._confirming if link.phase == "confirm" else self.plans[link.position].ready
        (queue.appendleft if first else queue.append)(link)

    def _settle(self, run_id: str, result: Outcome) -> None:
        if result.state == "failed":
            self._failed.add(run_id)
        links = self._wanted.pop(run_id)
        self._changed += links
        for link in links:
            self.plans[link.position].outcomes[run_id] = result
        for link in links:
            self._extend(self.plans[link.position], [])

    def _watch_first_errors(self, run: Run, error: str | None) -> None:
        """Runs that failed last time do not count, or they would block the rest for ever."""
        if self._first_errors is None or run.id in self._failed_before:
            return
        self._first_errors.append(re.sub(r"\d+", "0", error_summary(error or "")))
        if error is None or len(set(self._first_errors)) > 1:
            self._first_errors = None
        elif len(self._first_errors) == ALIKE_FAILURES:
            self.give_up = f"stopped early, as the first {ALIKE_FAILURES} runs all failed alike"
