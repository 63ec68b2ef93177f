"""Hyperparameter search and ablation for spectral regularisers.

The functions import what they need when called, so that the layers load without Ray or SQL.
"""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

# Absolute, since pytest also imports this file on its own, as the root of the checkout.
from bandsweep.trainers.errors import InputError, StoreError
from bandsweep.trainers.plugins.logged import log

if TYPE_CHECKING:
    from pandas import DataFrame

    from bandsweep.trainers.training.exported import Exported

__all__ = ["IncompleteStudy", "InputError", "StoreError", "load_model", "log", "run", "table"]

_Path = str | os.PathLike[str]


class IncompleteStudy(Exception):
    """Runs failed, or the study was paused. `table` still gives what there is."""


def run(
    study: _Path | Mapping[str, Any],
    db: _Path | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    ray: str | None = None,
    parallel: int | None = None,
    retrain_older: bool = False,
) -> "DataFrame":
    """Run what is missing of a file, a catalog name or a dict, and return the results table."""
    from .dashboards.tables import kinds
    from .dashboards.terminal import live_progress, problems, summary
    from .search.driver import Request, run_study
    from .studies.spec import source
    from .studies.spec.study import load
    from .studies.storage import queries
    from .studies.storage.database import Database
    from .trainers.plugins.usercode import unload_user_code

    try:
        checked = load(source.read(study, source.as_overrides(set or {})))
        database = Database(db, create=True)
        with live_progress(database, checked.name) as on_tick:
            run_study(checked, database, Request(ray, parallel, retrain_older), on_tick)
    finally:
        unload_user_code()
    record = queries.load(database, checked.name)
    if record.state != "done":
        raise IncompleteStudy("\n".join([summary(record), *problems(record)]))
    return kinds.table([record], "results")


def table(
    name: str | Sequence[str],
    kind: str = "results",
    db: _Path | None = None,
    *,
    published: bool = False,
    reference: str | None = None,
    metric: str | Sequence[str] = (),
) -> "DataFrame":
    """A table of one study or several, with the kinds and options of `bandsweep table`."""
    from .dashboards.tables import kinds
    from .studies.storage import queries
    from .studies.storage.database import Database

    database = Database(db)
    names = [name] if isinstance(name, str) else name
    studies = [queries.load(database, n, with_curves=kind == "curves") for n in names]
    view = kinds.View(reference, [metric] if isinstance(metric, str) else metric)
    return kinds.table(studies, kind, published=published, view=view)


def load_model(folder: _Path, seed: int | None = None) -> "Exported":
    """The model that `bandsweep export` wrote, with its preprocessing; by default of seed 0."""
    from .trainers.training import exported

    return exported.load_model(folder, seed)
