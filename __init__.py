"""Hyperparameter search and ablation for spectral regularisers.

The functions import what they need when called, so that the layers load without Ray or SQL.
"""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

# Absolute, since pytest also imports this file on its own, as the root of the checkout.
from bandsweep.trainers.errors import InputError, StoreError
from bandsweep.trainers.logged import log

if TYPE_CHECKING:
    from pandas import DataFrame

    from bandsweep.trainers.exported import Exported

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
    from .cli.progress import problems, run_with_progress, summary
    from .dashboards import tables
    from .search.driver import Request
    from .studies import source
    from .studies.study import load
    from .trainers.usercode import unload_user_code

    try:
        checked = load(source.read(study, source.as_overrides(set or {})))
        record, _ = run_with_progress(checked, db, Request(ray, parallel, retrain_older))
    finally:
        unload_user_code()
    if record.state != "done":
        raise IncompleteStudy("\n".join([summary(record), *problems(record)]))
    return tables.table([record], "results")


def table(
    name: str | Sequence[str],
    kind: str = "results",
    db: _Path | None = None,
    *,
    published: bool = False,
) -> "DataFrame":
    """results, hyperparameters, positions, bands or runs, of one study or several."""
    from .dashboards import tables
    from .studies import records
    from .studies.database import Database

    database = Database(db)
    names = [name] if isinstance(name, str) else name
    return tables.table([records.load(database, n) for n in names], kind, published=published)


def load_model(folder: _Path, seed: int | None = None) -> "Exported":
    """The model that `bandsweep export` wrote, with its preprocessing; by default of seed 0."""
    from .trainers import exported

    return exported.load_model(folder, seed)
