"""One run for `train`, new or stored: in a process of its own, on this terminal, with no Ray."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from ..studies.records.inputs import Project
from ..studies.records.run import Run
from ..studies.records.stored import Details, Source
from ..studies.spec.study import Study, load, stored_study
from .execution.job import TrainingJob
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
            job = TrainingJob(options, Path(files), run, is_stored=False)
            yield from follow(host, job, study.code)


def repeated(found: Details, overrides: Sequence[str]) -> tuple[Study, str | None]:
    """The study, and what has changed since the run, if anything."""
    whole, run = stored_study(found.study), found.run
    given = found.rows and whole.given_settings(found.rows[0][1].title, run.point)
    settings = given or dict(run.settings)
    if "precision" in whole.trainer.declared:  # what `auto` stood for then
        settings["precision"] = run.settings["precision"]
    text = whole.excerpt("train", "run", settings)
    study = single_study([], text)
    change = None
    if study.rows[0].run({}, run.seed, found.split).id != found.content_id:
        change = "its code, its data or its study's file"
    elif found.inputs:
        changes = Project(study.code.root, study.options.ignore).changes(found.inputs)
        change = next((name for name, _ in changes), None)
    return single_study(overrides, text) if overrides else study, change
