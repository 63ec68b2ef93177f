"""One run in a process of its own, with this terminal, and with no Ray."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from ..studies.records.run import Run
from ..studies.spec.source import Source
from ..studies.spec.study import Study, load
from .execution.job import Job
from .execution.process import News, follow, new_host
from .preflight import preflight


def single_study(overrides: Iterable[str], text: str = "seeds: 1\narms: {run: {}}") -> Study:
    cwd = str(Path.cwd())
    return load(Source(text, "train", cwd, list(overrides), cwd))


def single_run(study: Study, run: Run, threads: int | None = None) -> Iterator[News]:
    """With seed N on the test set, it is a study's Nth confirming run."""
    if study.options.gpus_per_run == 0:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    options = study.options.model_copy(update={"keep_weights": False})
    with closing(new_host(options, study.code, threads)) as host:
        preflight(study)  # while the host loads its libraries
        with tempfile.TemporaryDirectory() as files:
            job = Job(run, options, Path(files), is_stored=False)
            yield from follow(host, job, study.code)
