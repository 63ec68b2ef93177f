"""A study's pins: reading them back, and renewing them from what the workers have."""

import os
from collections import defaultdict
from dataclasses import replace

from ..studies.records.run import Versions, id_of
from ..studies.records.seeds import Seen
from ..studies.records.stored import Pins
from ..studies.spec.study import Study
from ..studies.storage import leases, store
from ..studies.storage.database import Database
from ..trainers.kinds.trainer import Hardware
from .planning.planner import Planner

_CHOOSE_THE_DEVICE = ("CUDA_VISIBLE_DEVICES", "ATEN_CPU_CAPABILITY", "ONEDNN_MAX_CPU_ISA")


def stored_pins(study: Study, db: Database | None) -> Pins:
    stored = db and store.study_state(db, study.name)
    if not (db and stored):
        return Pins()
    pins = Pins(stored.precision or "auto", **stored.pins or {})
    earlier = {key: Seen(*fields) for key, fields in pins.seen.items()}
    pins = replace(pins, seen=earlier | store.seen(db, study.name))
    return pins if stored.pins else replace(pins, searches=_begun_searches(study.pinned(pins), db))


def place(study: Study, ray_address: str | None) -> str:
    """Equal as long as the runs would get the same device."""
    here = ray_address or [leases.machine(), *map(os.environ.get, _CHOOSE_THE_DEVICE)]
    return id_of([here, study.options.gpus_per_run == 0])


def renewed(pins: Pins, found: Hardware, study: Study, db: Database | None) -> Pins:
    """`auto` stays as it is from the first finished run on, so that rows never mix precisions."""
    is_settled = db and store.has_results(db, study.name, pins.precision)
    precision = pins.precision if is_settled else found.precision
    return replace(pins, precision=precision, device=found.device)


def present_versions(planner: Planner, found: Versions) -> Versions:
    """A library that only a run's record names is taken to be as in the latest run."""
    ids = {link.run.id for plan in planner.plans for link in plan.links if link.phase == "confirm"}
    runs = sorted(store.run_states(planner.db, ids).values(), key=lambda run: run.started_at or 0)
    recorded = (pair for run in runs for pair in (run.provenance or {}).get("versions", {}).items())
    return dict(recorded) | dict(found)


def _begun_searches(study: Study, db: Database) -> dict[str, str]:
    """Schema 0001 knew a search by its first point. It goes on, unless unlike rows shared it."""
    stored = store.searches(db, study.name)
    heirs = defaultdict(set)
    for row in study.rows:
        if row.space and stored.get(row.title) == row.search_start:
            heirs[row.search_start].add(row.search_id)
    return {new: old for old, ids in heirs.items() if len(ids) == 1 for new in ids if new != old}
