"""From a study file to its rows, and from a row back to a file."""

import io
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ...trainers.errors import InputError
from ...trainers.kinds import Trainer
from ...trainers.plugins.usercode import UserCode
from ..records.space import Point
from ..records.stored import Pins, Source, StudyRecord
from .checks import checked
from .dimensions import lowered
from .document import Entries, parse
from .expansion import Expander
from .given import MAX_NAME
from .options import KEYS, Options, read_options
from .row import Row
from .source import parse_overrides

_KEPT_IN_AN_EXCERPT = {
    *("trainer", "command", "metric", "direction", "inputs", "ignore", "keep_weights"),
    *("cpus_per_run", "gpus_per_run", "hang_seconds", "time_limit", "measure"),
}


@dataclass(frozen=True)
class Study:
    source: Source
    options: Options
    trainer: Trainer
    code: UserCode
    rows: list[Row]
    entries: Entries  # where each study key was written

    @property
    def name(self) -> str:
        return self.options.name

    @property
    def reads_files(self) -> bool:
        """Whether a run may use files that its id does not cover."""
        return bool(self.code.is_used() or self.trainer.words or self.options.inputs)

    def pinned(self, pins: Pins) -> "Study":
        return replace(self, rows=[replace(row, pins=pins) for row in self.rows])

    def given_settings(self, title: str, point: Point) -> dict[str, Any] | None:
        """A row's settings as written or chosen. Derived ones are left out, to follow an edit."""
        for row in self.rows:
            if row.title == title:
                active = row.settings(point)
                return {key: value for key, value in (row.fixed | point).items() if key in active}
        return None

    def excerpt(self, name: str, arm: str, settings: dict[str, Any], seeds: int = 1) -> str:
        """The text of a study file that trains these settings alone, as this study would."""
        keys: dict[str, Any] = {"name": name, "seeds": seeds}
        if self.reads_files:
            keys["folder"] = str(self.code.root.absolute())
        written = _KEPT_IN_AN_EXCERPT & self.entries.keys()
        keys |= self.options.model_dump(mode="json", include=written)
        writer = YAML(typ="safe", pure=True)
        writer.default_flow_style, writer.width = False, 10_000
        writer.representer.sort_base_mapping_type_on_output = False
        writer.dump(keys | {"base": settings, "arms": {arm[:MAX_NAME]: {}}}, text := io.StringIO())
        return text.getvalue()


def load(source: Source) -> Study:
    """Read and check a study. Every fault is an InputError that says where it is."""
    folder = _folder(source)
    document = parse(source.text, source.label, folder)
    if not isinstance(document.content, dict):
        raise InputError(f"{source.label}: expected keys such as name, base and arms")
    top = lowered(document.content)
    pins = parse_overrides(source.overrides, Path(source.cwd))
    keys = _keys_to_set(top, pins)
    top |= {key.lower(): pins.pop(key) for key in list(pins) if key.lower() in keys}
    if "arms" in top and "components" in top:
        message = f"takes the place of `arms` at {top['arms'].place}; keep one of the two"
        raise top["components"].error("components", message)
    top.setdefault("arms", replace(document, content=None))
    options = read_options(top, Path(source.label).stem)
    if not top["arms"].content and "components" not in top:
        raise top["arms"].error("arms", "at least one is needed, as in `arms: {baseline: {}}`")
    code = UserCode(folder)
    for name in options.inputs:
        path = (folder / Path(name).expanduser()).resolve()
        if folder.resolve().is_relative_to(path):
            raise top["inputs"].error("inputs", f"{name} holds the study itself; name its parts")
        if not path.exists():
            raise top["inputs"].error("inputs", f"there is no {name} in {folder}")
    for key in ("trainer", "sampler", "pruner"):
        if ":" in (spec := getattr(options, key) or ""):
            with top[key].blamed(key):
                code.digest(spec)
    expander = Expander(top, pins, options, code)
    rows = checked(list(expander.rows()), set(expander.pins), top)
    for key in (top.keys() & KEYS) - {"name"}:
        is_both = any(key in row.fixed or key in row.space for row in rows)
        if is_both and top[key].place.startswith("--set"):
            message = "is both a study key and a setting here; edit the file instead"
            raise top[key].error(key, message)
    return Study(source, options, expander.trainer, code, rows, top)


def stored_study(record: StudyRecord) -> Study:
    """Its latest file, read again where it was run."""
    if not Path(record.source.folder).is_dir():
        raise InputError(
            f"{record.name} was run in {record.source.folder}, which is gone. `run` it once from "
            "its new place, which trains nothing"
        )
    return load(record.source)


def _keys_to_set(top: Entries, pins: Entries) -> set[str]:
    """The study keys, less those that this file has no use for and a user's program may have."""
    keys = set(KEYS)
    if {"trainer", "command"} & {*top, *map(str.lower, pins)}:
        needs = {"where": "where", "components": "components", "design": "components"}
        needs["measure"] = "measure"
        keys -= {key for key, section in needs.items() if section not in top}
    return keys


def _folder(source: Source) -> Path:
    """Where the study's code lies, its paths start and its runs work."""
    folder = Path(source.folder)
    if not re.search("(?i)folder[\"']?\\s*[:=]", " ".join([source.text, *source.overrides])):
        return folder  # no `folder` key, so a long file need not be parsed twice
    content = parse(source.text, source.label, folder).content
    keys = lowered(content if isinstance(content, dict) else {})
    entry = (keys | parse_overrides(source.overrides, Path(source.cwd))).get("folder")
    if entry and not (folder := entry.folder / Path(entry.text).expanduser()).is_dir():
        raise entry.error("folder", f"expected a folder; {folder} is none")
    return folder
