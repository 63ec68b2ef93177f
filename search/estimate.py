"""What a study still needs, in runs and in time, found without changing the database."""

import math
import time
from collections import Counter
from dataclasses import replace
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from ..studies.records.space import canonical
from ..studies.records.stored import Pins
from ..studies.spec.row import Row
from ..studies.spec.study import Study
from ..studies.storage import store
from ..studies.storage.database import Database, MissingDatabase
from ..trainers.config.settings import SECTIONS
from ..trainers.declarations.setting import Trait
from ..trainers.kinds.trainer import Hardware, require_gpu
from . import pinning
from .planning.planner import Planner
from .planning.row_plan import RowPlan
from .preflight import preflight
from .scheduling.resources import Nodes, allowed_cores, share_out

_START_SECONDS = 9  # Ray, and torch in the driver and in the workers
_TIMING_SECONDS = 1.5
_PATIENCE_SECONDS = 20


class Need(NamedTuple):
    """A row's runs that are still to train. One that an earlier row shares counts there."""

    plan: RowPlan
    search: int
    confirm: int
    more: int  # confirming runs that it may get on top, if it is never decided


class Estimate:
    def __init__(self, study: Study, location: str | None) -> None:
        try:
            self._db: Database | None = Database(location)
        except MissingDatabase:
            self._db = None
        self.study = study
        if self._db:  # with nothing stored, torch is not needed yet
            study = study.pinned(self._pins)
        self.needs: list[Need] = []
        seen: set[str] = set()
        self._stored: set[str] = set()
        planner = Planner(study, self._db)
        self.reasons = Counter(planner.finder.reasons.values())  # why stored runs will not do
        for plan in planner.plans:
            new = [link for link in plan.links if link.run.id not in seen]
            seen.update(link.run.id for link in new)
            self._stored.update(link.run.id for link in new if link.run.id in plan.outcomes)
            missing = [link.phase for link in new if link.run.id not in plan.outcomes]
            search, confirm = missing.count("search"), missing.count("confirm")
            if not plan.settled:
                search += plan.row.budget.search_runs - len(plan.links)
                confirm += plan.seeds
            more = max(study.options.seeds.high - plan.seeds, 0) if plan.is_open else 0
            self.needs.append(Need(plan, search, confirm, more))
        self.stored = len(self._stored)
        self.missing = sum(need.search + need.confirm for need in self.needs)
        self.most = self.missing + sum(need.more for need in self.needs)

    def seconds(self, parallel: int | None) -> tuple[list[float], int]:
        """The least and the most time on this machine, if known, and the runs at a time."""
        preflight(self.study, download=False)
        import torch

        here: Nodes = [{"CPU": allowed_cores(), "GPU": torch.cuda.device_count()}]
        share = share_out(self.study.options, here, parallel)
        slots = share.slots(here)
        if not self.study.trainer.can_be_timed:
            found = store.run_states(self._db, self._stored).values() if self._db else []
            seconds = [run.seconds for run in found if run.state == "done"]
            counts = (self.missing, self.most) if seconds else ()
            return [fmean(seconds) * math.ceil(count / slots) for count in counts], slots
        if share.gpus:
            require_gpu()
        torch.set_num_threads(share.threads)
        stopwatch = _Stopwatch()
        total = longest = more = 0.0
        for need in self.needs:
            if need.search or need.confirm or need.more:
                search, confirm = stopwatch.run_seconds(replace(need.plan.row, pins=self._pins))
                total += need.search * search + need.confirm * confirm
                total += 0 if need.plan.row.is_reference else _TIMING_SECONDS
                more += need.more * confirm
                longest = max(longest, search + confirm if need.search else confirm)
        return [
            _START_SECONDS + max(work / slots, longest) for work in (total, total + more)
        ], slots

    @cached_property
    def _pins(self) -> Pins:
        pins = pinning.stored_pins(self.study, self._db)
        if not self.study.trainer.can_be_timed:
            return pins
        from ..trainers.training.device import best_precision

        here = Hardware(best_precision(cpu=self.study.options.gpus_per_run == 0), pins.device)
        return pinning.renewed(pins, here, self.study, self._db)


class _Stopwatch:
    """Times real steps. Once that has taken long, a model's first timing serves all its methods."""

    def __init__(self) -> None:
        self._timed: dict[str, dict[str, float]] = {}
        self._deadline = time.monotonic() + _PATIENCE_SECONDS

    def run_seconds(self, row: Row) -> tuple[float, float]:
        """Of a search run and of a confirming one, averaged over some corners of the space."""
        corners = map(row.settings, row.probes())
        kinds = list({canonical(row.trainer.lacking(Trait.FREE, s)): s for s in corners}.values())
        times = [self._time(each, row) for each in kinds[:: math.ceil(len(kinds) / 4)]]
        return fmean(t["validation"] for t in times), fmean(t["test"] for t in times)

    def _time(self, settings: dict[str, object], row: Row) -> dict[str, float]:
        from ..trainers.training.speed import estimate_seconds

        costly = row.trainer.lacking(Trait.FREE, settings)
        bare = {key: value for key, value in costly.items() if key not in SECTIONS["Method"]}
        exact, rough = canonical(costly), canonical(bare)
        if exact not in self._timed:
            if rough in self._timed and time.monotonic() > self._deadline:
                return self._timed[rough]
            self._timed[exact] = estimate_seconds(settings, row.code)
            self._timed.setdefault(rough, self._timed[exact])
        return self._timed[exact]
