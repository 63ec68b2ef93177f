"""A row's winner as a folder: a study file, its kept weights, and what `load_model` needs."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from ..studies.records.inputs import Inputs, Project
from ..studies.records.stored import Pins, RowRecord, RunRecord, StudyRecord
from ..studies.spec.study import Study, stored_study
from ..studies.storage import queries
from ..studies.storage.database import Database
from ..studies.storage.files import kept_weights
from ..trainers.data import normalisation, open_data
from ..trainers.errors import InputError

_COPIED_BYTES, _COPIED_FILES = 2**20, 100  # beside code: a model's configuration, not its data


def export(db: Database, name: str, title: str, folder: Path) -> int:
    """Returns how many seeds' weights it holds."""
    record = queries.load(db, name)
    row = _row(record, title)
    if row.winner is None:
        raise InputError(f"{row.title} has no winner yet")
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; export to a new folder")
    study = stored_study(record)
    settings = study.given_settings(row.title, row.winner)
    if settings is None:
        raise InputError(f"the latest file of {name} has no row {row.title}; run it first")
    done = [run for run in row.confirm if run.state == "done"]
    kept = {run.seed: path for run in done if (path := kept_weights(db, run.id, run.provenance))}
    copies = {Path(f"seed-{seed}.pt"): path for seed, path in kept.items()}
    texts = {"study.yaml": study.excerpt(f"{name}-winner"[-100:], row.arm, settings, row.seeds)}
    if kept:
        for run in done:
            if run.seed in kept and not kept[run.seed].exists():
                raise InputError(f"{kept[run.seed]} is on {run.provenance['host']}; export there")
        code, root = _code(db, study, row, done[0])
        copies |= code
        card = _card(study, done[0], kept[min(kept)]) | {"code": str(root)}
        card["scores"] = {run.seed: run.score for run in done if run.seed in kept}
        texts["model.json"] = json.dumps(card, indent=1)
    folder.mkdir(parents=True, exist_ok=True)
    for target, source in copies.items():
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / target)
    for file, text in texts.items():
        (folder / file).write_text(text, encoding="utf-8")
    return len(kept)


def _row(study: StudyRecord, title: str) -> RowRecord:
    """By its title or, if that arm has one row, by its arm."""
    found = [row for row in study.rows if row.title == title]
    found = found or [row for row in study.rows if row.arm == title]
    if len(found) != 1:
        titles = "; ".join(row.title for row in (found or study.rows)[:30]) or "it has none yet"
        raise InputError(f"{title!r} is not one row of {study.name}. Name one of: {titles}")
    return found[0]


def _card(study: Study, run: RunRecord, weights: Path) -> dict[str, Any]:
    data = open_data(run.settings, study.code)
    statistics = normalisation.recorded(weights)
    if not statistics:  # weights kept under schema 0001 do not record them
        from ..trainers.training.tasks import open_task

        feed = open_task(run.settings, data, "test").feed
        statistics = getattr(feed, "statistics", None)
    statistics = statistics or normalisation.fixed_statistics(run.settings)
    return {
        "settings": {key: value for key, value in run.settings.items() if key != "data_dir"},
        "classes": data.class_names,
        "white": getattr(data.train, "white", None),
        **statistics._asdict(),
    }


def _code(
    db: Database, study: Study, row: RowRecord, run: RunRecord
) -> tuple[dict[Path, Path], Path]:
    """The user's files by their place in the export, and the place of the study's folder."""
    found, root = queries.details(db, run.id), study.code.root.resolve()
    inputs = found.inputs or Inputs(str(root), "", {}, [])
    pinned = study.pinned(Pins(run.settings["precision"]))
    now = next(each for each in pinned.rows if each.title == row.title)
    changed = next(Project(root, study.options.ignore).changes(inputs), None)
    if changed or now.run(run.point, run.seed, "test").id != found.content_id:
        what = changed[0] if changed else "the code or the data"
        raise InputError(f"{what} has changed since {row.title} was trained; run the study again")
    if not study.code.is_used():
        return {}, Path("code")
    read = [Path(os.path.normpath(root / name)) for name in inputs.files]
    small = [path for path in read if path.is_file() and path.stat().st_size <= _COPIED_BYTES]
    files = [path for path in small if path.suffix == ".py" or len(small) <= _COPIED_FILES]
    files += [path.resolve() for path in study.code.files() if path.resolve().is_relative_to(root)]
    top = os.path.commonpath([root, *(path.parent for path in files)])
    return {"code" / path.relative_to(top): path for path in files}, "code" / root.relative_to(top)
