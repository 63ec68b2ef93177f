"""One run from `--set` values alone."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..studies.pins import Pins
from ..studies.run import Metrics
from ..studies.source import Source
from ..studies.study import load
from .job import Job, epochs
from .preflight import preflight
from .survey import look


def single_run(overrides: Iterable[str], seed: int, split: str) -> tuple[str, Iterator[Metrics]]:
    """The name of the score, and the epochs. With seed N it is a study's Nth confirming run."""
    cwd = str(Path.cwd())
    study = load(Source("arms: {run: {}}", "train", cwd, list(overrides), cwd))
    if study.options.gpus_per_run == 0:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    preflight(study)
    if not study.options.trainer:
        from ..trainers.device import device

        study = study.pinned(Pins(look(study.code, None, device().type == "cuda").precision))
    run = study.rows[0].run({}, seed, split)
    return run.metric, epochs(Job(run, study.options.trainer), study.code)
