"""A stored run as a study of its own, for `train --run`."""

from collections.abc import Sequence

from ..studies.records.inputs import Project
from ..studies.spec import excerpt
from ..studies.spec.study import Study
from ..studies.storage.details import Details
from ..trainers.errors import InputError
from .single import single_study


def repeated(found: Details, overrides: Sequence[str]) -> tuple[Study, str | None]:
    """The study, and what has changed since the run, if anything."""
    if found.split == "timing":
        raise InputError(f"{found.run.id} measures a TTM and trains nothing")
    whole, run = excerpt.stored_study(found.study), found.run
    given = found.rows and excerpt.given_settings(whole, found.rows[0][1].title, run.point)
    settings = given or dict(run.settings)
    if not whole.options.program:
        settings["precision"] = run.settings["precision"]
    text = excerpt.text(whole, "train", "run", settings)
    study = single_study([], text)
    change = None
    if study.rows[0].run({}, run.seed, found.split).id != found.content_id:
        change = "its code, its data or its study's file"
    elif found.inputs:
        changes = Project(study.code.root, study.options.ignore).changes(found.inputs)
        change = next((name for name, _ in changes), None)
    return single_study(overrides, text) if overrides else study, change
