"""Each row as an Optuna study in the same database, for optuna-dashboard. A trial is a run."""

import json
from collections import defaultdict
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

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
            over = plan.outcomes.get(run.id)
            state = over.state if over else "running" if run.state == "running" else "queued"
            mark = json.dumps(id_of([plan.search_id, run.id, state, run.epochs_done]))
            if marks.get(link.number) != mark:
                stale.append((link, state, mark))
        if stale:
            curves = queries.curves(self._db, [link.run.id for link, _, _ in stale])
            trials = {
                link.number: _trial(plan, link, state, mark, stored[link.run.id], curves)
                for link, state, mark in stale
            }
            optuna_tables.write_trials(self._db, study_id, trials)


def _phase(plan: RowPlan) -> str:
    """Validation and test scores never share an Optuna study, whose best trial would mix them."""
    return "search" if plan.row.space else "confirm"


@lru_cache(maxsize=64)
def _axes(plan: RowPlan) -> tuple[Any, dict[str, str]]:
    from optuna.distributions import distribution_to_json

    from .samplers.axes import Axes

    axes = Axes(plan.row.space or {"seed": list(range(plan.row.options.seeds))}, for_display=True)
    return axes, {key: distribution_to_json(each) for key, each in axes.distributions.items()}


def _trial(
    plan: RowPlan, link: Link, state: str, mark: str, run: sa.Row[Any], curves: dict[str, Any]
) -> dict[str, Any]:
    """The trial's columns, and its rows in each of Optuna's `trial_…` tables."""
    axes, distributions = _axes(plan)
    params = axes.params(link.point or {"seed": link.run.seed})
    curve = [] if state == "queued" else curves[run.id][: plan.pruned.get(run.id)]
    scores = [metrics.get(link.run.metric) for metrics in curve]
    attributes = {"run_id": run.id, "seed": link.run.seed, "state": state}
    times = (
        None if state == "queued" else run.started_at,
        None if state in UNFINISHED else run.finished_at or run.started_at,
    )
    start, end = (t and datetime.fromtimestamp(t, UTC).replace(tzinfo=None) for t in times)
    return {
        "columns": {
            "state": _STATES.get(state, "FAIL"),
            "datetime_start": start,
            "datetime_complete": end,
        },
        "params": [
            {"param_name": key, "distribution_json": distributions[key]}
            | {"param_value": axes.distributions[key].to_internal_repr(param)}
            for key, param in params.items()
        ],
        "values": [{"objective": 0, "value": scores[-1], "value_type": "FINITE"}]
        if state == "done"
        else [],
        "intermediate_values": [
            {"step": epoch, "intermediate_value": score}
            | {"intermediate_value_type": "NAN" if score is None else "FINITE"}
            for epoch, score in enumerate(scores, 1)
        ],
        "user_attributes": [{"key": k, "value_json": json.dumps(v)} for k, v in attributes.items()],
        "system_attributes": [{"key": "bandsweep", "value_json": mark}],
    }
