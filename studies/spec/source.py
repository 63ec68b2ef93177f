"""Where a study's text comes from: a file or the catalog, plus `--set`."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...trainers.errors import InputError
from ...trainers.plugins.usercode import MOVE_IT
from ..records.stored import Source
from .document import MAX_CHARACTERS, Entries, parse

CATALOG = Path(__file__).parents[1] / "catalog"


def catalog() -> dict[str, str]:
    """Each built-in study with the first line of its opening comment."""
    return {
        path.stem: path.read_text("utf-8").partition("\n")[0].lstrip("# ")
        for path in sorted(CATALOG.glob("*.yaml"))
    }


def read(
    study: str | os.PathLike[str] | Mapping[str, Any], overrides: Iterable[str] = ()
) -> Source:
    cwd = Path.cwd()
    if isinstance(study, Mapping):
        text = _json(dict(study), indent=1)
        return Source(text, "study", str(cwd), list(overrides), str(cwd))
    path = Path(study).expanduser()
    label, folder = str(path), path.absolute().parent
    if not path.is_file():
        if label not in catalog():
            names = ", ".join(catalog())
            raise InputError(f"{label} is neither a file nor a built-in study ({names})")
        path, folder = CATALOG / f"{label}.yaml", cwd
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise InputError(f"{label} is not UTF-8 text; save it with that encoding") from None
    except OSError as error:
        raise InputError(f"cannot read {label}: {error.strerror}") from None
    return Source(text, label, str(folder), list(overrides), str(cwd))


def renamed(study: str | None, name: str) -> str:
    """The text of a study, or of the template, under a name that keeps its results apart."""
    text = read(study or CATALOG.with_name("template.yaml")).text
    return re.sub(r"(?im)^name\s*:.*$", lambda _: f"name: {_json(name)}", text, count=1)


def as_overrides(values: Mapping[str, Any]) -> list[str]:
    """Python values as `--set` would give them. JSON is YAML."""
    return [f"{key}={_json(value)}" for key, value in values.items()]


def parse_overrides(overrides: Iterable[str], cwd: Path) -> Entries:
    entries: Entries = {}
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {override}: expected KEY=VALUE, such as epochs=10")
        place = f"--set {override}"
        if (earlier := entries.get(key.strip())) and earlier.place != place:
            raise InputError(f"{place}: {key.strip()} is also given by {earlier.place}; keep one")
        if text.lstrip()[:1] not in "[{\"'" and (" #" in text or ": " in text):
            text = _json(text)  # a path or a name, not a comment or a mapping
        entries[key.strip()] = parse(text, place, cwd, numbered=False)
    return entries


def _json(value: object, indent: int | None = None) -> str:
    def plain(other: Any) -> Any:  # NumPy values and paths
        if callable(other):
            raise InputError(f"{getattr(other, '__name__', other)}: {MOVE_IT}")
        return other.tolist() if hasattr(other, "tolist") else os.fspath(other)

    try:
        return json.dumps(value, indent=indent, default=plain, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"a study holds finite numbers, text, lists and dicts: {error}") from None
