"""One run from `--set` values alone."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ..studies.run import Metrics
from ..studies.source import Source
from ..studies.study import load
from .job import Job, epochs
from .preflight import local_precision, needs_precision, preflight


def single_run(overrides: Iterable[str], seed: int, split: str) -> tuple[str, Iterator[Metrics]]:
    """The name of the score, and the epochs. With seed N it is a study's Nth confirming run."""
    cwd = str(Path.cwd())
    study = load(Source("arms: {run: {}}", "train", cwd, list(overrides), cwd))
    preflight(study)
    if needs_precision(study):
        study = study.with_precision(local_precision(study))
    run = study.rows[0].run({}, seed, split)
    return run.metric, epochs(Job(run, study.options.trainer), study.code)
