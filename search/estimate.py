"""What a study still needs, in runs and in time, found without changing the database."""

import math
from dataclasses import dataclass, replace
from statistics import fmean

from ..studies import store
from ..studies.database import Database, MissingDatabase
from ..studies.space import canonical
from ..studies.study import Study
from .planner import Planner
from .preflight import local_precision, needs_precision, preflight
from .resources import share_out
from .row_plan import RowPlan

_START_SECONDS = 9  # Ray, and torch in the driver and in the workers
_TIMING_SECONDS = 1.5
_FREE_OF_COST = ("p", "eta", "bands", "lr", "weight_decay", "momentum", "lr_drop", "milestones")


@dataclass(frozen=True)
class Need:
    """A row's runs that are still to train. One that an earlier row shares counts there."""

    plan: RowPlan
    search: int
    confirm: int


class Estimate:
    def __init__(self, study: Study, location: str | None) -> None:
        try:
            self._db: Database | None = Database(location)
        except MissingDatabase:
            self._db = None
        stored = self._db and store.study_state(self._db, study.name)
        self._precision = stored.precision if stored else None
        if self._db and needs_precision(study):  # with nothing stored, torch is not needed yet
            study = study.with_precision(self._resolved_precision(study))
        self.study = study
        self.needs: list[Need] = []
        seen: set[str] = set()
        self._stored: set[str] = set()
        for plan in Planner(study, self._db).plans:
            new = [k for k in plan.links if k.phase != "timing" and k.run.id not in seen]
            seen.update(link.run.id for link in new)
            self._stored.update(link.run.id for link in new if link.run.id in plan.outcomes)
            missing = [link.phase for link in new if link.run.id not in plan.outcomes]
            search, confirm = missing.count("search"), missing.count("confirm")
            if not plan.settled:
                search += plan.row.search_runs - len(plan.links)
                confirm += study.options.seeds
            self.needs.append(Need(plan, search, confirm))

    @property
    def stored(self) -> int:
        return len(self._stored)

    @property
    def missing(self) -> int:
        return sum(need.search + need.confirm for need in self.needs)

    def seconds(self, parallel: int | None) -> tuple[float | None, int]:
        """The time on this machine, and the runs at a time. Only our own trainer can be timed."""
        preflight(self.study, download=False)
        share = share_out(self.study.options, [_this_machine()], parallel)
        slots = share.slots([_this_machine()])
        if self.study.options.trainer:
            each = self._stored_seconds()
            return each and each * math.ceil(self.missing / slots), slots
        import torch

        torch.set_num_threads(share.threads)
        self._timed: dict[str, dict[str, float]] = {}
        total = longest = 0.0
        for need in self.needs:
            if need.search or need.confirm:
                search, confirm = self._run_seconds(need.plan)
                total += need.search * search + need.confirm * confirm
                total += _TIMING_SECONDS * (not need.plan.row.is_reference)
                longest = max(longest, search * bool(need.search) + confirm)
        return _START_SECONDS + max(total / slots, longest), slots

    def _resolved_precision(self, study: Study) -> str:
        self._precision = self._precision or local_precision(study)
        return self._precision

    def _stored_seconds(self) -> float | None:
        found = store.run_states(self._db, self._stored).values() if self._db else []
        seconds = [run.seconds for run in found if run.state == "done"]
        return fmean(seconds) if seconds else None

    def _run_seconds(self, plan: RowPlan) -> tuple[float, float]:
        """Of a search run and of a confirming one, averaged over the corners of the space."""
        from ..trainers.timing import estimate_seconds

        row = replace(plan.row, precision=self._resolved_precision(self.study))
        kinds = {_cost_key(each): each for each in map(row.settings, row.probes())}
        some = list(kinds)[:: math.ceil(len(kinds) / 4)]
        for key in some:
            if key not in self._timed:
                self._timed[key] = estimate_seconds(kinds[key], self.study.code)
        search, confirm = (fmean(self._timed[k][s] for k in some) for s in ("validation", "test"))
        return search, confirm


def _cost_key(settings: dict[str, object]) -> str:
    return canonical({key: value for key, value in settings.items() if key not in _FREE_OF_COST})


def _this_machine() -> dict[str, float]:
    import joblib
    import torch

    return {"CPU": joblib.cpu_count(), "GPU": torch.cuda.device_count()}
