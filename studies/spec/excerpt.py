"""One setting of a stored study, as a study file of its own."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ...trainers.errors import InputError
from ..records.space import Point
from ..records.stored import StudyRecord
from .study import Study, load

_CARRIED = (
    *("trainer", "command", "metric", "direction", "inputs", "ignore", "seeds", "keep_weights"),
    *("cpus_per_run", "gpus_per_run", "hang_seconds", "time_limit"),
)


def stored_study(record: StudyRecord) -> Study:
    """Its latest file, read again where it was run."""
    source = record.source
    if not Path(source.folder).is_dir():
        raise InputError(
            f"{record.name} was run in {source.folder}, which is gone. `run` it once from its new "
            "place, which trains nothing"
        )
    return load(source)


def given_settings(study: Study, title: str, point: Point) -> dict[str, Any] | None:
    """A row's settings as written or chosen. Derived ones are left out, to follow later edits."""
    for row in study.rows:
        if row.title == title:
            active = row.settings(point)
            return {key: value for key, value in (row.fixed | point).items() if key in active}
    return None


def text(study: Study, name: str, arm: str, settings: dict[str, Any]) -> str:
    keys: dict[str, Any] = {"name": name}
    if study.reads_files:
        keys["folder"] = str(study.code.root.absolute())
    keys |= study.options.model_dump(mode="json", include={*_CARRIED} & study.entries.keys())
    writer = YAML(typ="safe", pure=True)
    writer.default_flow_style, writer.width = False, 10_000
    writer.representer.sort_base_mapping_type_on_output = False
    writer.dump(keys | {"base": settings, "arms": {arm: {}}}, written := io.StringIO())
    return written.getvalue()
