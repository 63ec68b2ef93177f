"""Each row as an Optuna study in the same database, for optuna-dashboard. A trial is a run."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

from ..studies.records.run import Link, id_of
from ..studies.records.stored import UNFINISHED, dashboard_name
from ..studies.storage import optuna_tables, queries, store
from ..studies.storage.database import batches
from .planning.planner import Planner
from .planning.row_plan import RowPlan

_STATES = {"queued": "WAITING", "running": "RUNNING", "done": "COMPLETE", "pruned": "PRUNED"}


class Mirror:
    def __init__(self, planner: Planner) -> None:
        self._planner, self._db = planner, planner.db
        name = planner.study.name
        headings = [
            optuna_tables.Heading(
                dashboard_name(name, plan.row.title, searched=bool(plan.row.space)),
                plan.row.metric,
                plan.row.options.direction,
                size=sum(link.phase == _phase(plan) for link in plan.links),
            )
            for plan in planner.plans
        ]
        self._ids = optuna_tables.set_studies(self._db, name, headings)

    def sync(self) -> None:
        """Bring the trials of the runs that changed up to date."""
        changed: dict[int, dict[int, Link]] = defaultdict(dict)
        for link in self._planner.take_changed():
            if link.phase == _phase(self._planner.plans[link.position]):
                changed[link.position][link.number] = link
        for position, links in changed.items():
            for batch in batches(link for _, link in sorted(links.items())):
                self._sync(self._planner.plans[position], batch)

    def _sync(self, plan: RowPlan, links: list[Link]) -> None:
        study_id = self._ids[plan.position]
        stored = store.run_states(self._db, [link.run.id for link in links])
        marks = optuna_tables.marks(self._db, study_id, [link.number for link in links])
        stale = []
        for link in links:
            run = stored[link.run.id]
            state = "running" if run.state == "running" else "queued"
            if run.id in plan.outcomes:
                state = plan.outcomes[run.id].state
            mark = id_of([plan.search_id, run.id, state, run.epochs_done])
            if marks.get(link.number) != mark:
                stale.append((link, run, state, mark))
        if not stale:
            return
        curves = queries.curves(self._db, [run.id for _, run, _, _ in stale])
        axes, distributions = _axes(plan, plan.looks[-1])
        trials = []
        for link, run, state, mark in stale:
            params = axes.params(link.point or {"seed": link.run.seed})
            curve = [] if state == "queued" else curves[run.id][: plan.pruned.get(run.id)]
            trial = optuna_tables.TrialRecord(
                number=link.number,
                mark=mark,
                state=_STATES.get(state, "FAIL"),
                started_at=None if state == "queued" else run.started_at,
                finished_at=None if state in UNFINISHED else run.finished_at or run.started_at,
                params={k: axes.distributions[k].to_internal_repr(v) for k, v in params.items()},
                distributions=distributions,
                scores=[metrics.get(link.run.metric) for metrics in curve],
                attributes={"run_id": run.id, "seed": link.run.seed, "state": state},
            )
            trials.append(trial)
        optuna_tables.write_trials(self._db, study_id, trials)


def _phase(plan: RowPlan) -> str:
    """Validation and test scores never share an Optuna study, whose best trial would mix them."""
    return "search" if plan.row.space else "confirm"


@lru_cache(maxsize=64)
def _axes(plan: RowPlan, seeds: int) -> tuple[Any, dict[str, str]]:
    from optuna.distributions import distribution_to_json

    from .samplers.axes import Axes

    axes = Axes(plan.row.space or {"seed": list(range(seeds))}, for_display=True)
    return axes, {key: distribution_to_json(each) for key, each in axes.distributions.items()}
