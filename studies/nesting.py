"""Dotted names that reach into a mapping among the settings of a user's trainer."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from ..trainers.errors import SettingError


def nested(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`optimizer.lr` moved into `optimizer`, if that is a mapping. Other names stay as written."""
    result: dict[str, Any] = {}
    for key in sorted(settings, key=len):  # a mapping comes before the names that reach into it
        parts = key.split(".")
        starts = {".".join(parts[:n]): parts[n:] for n in range(1, len(parts))}
        owner = next((start for start in starts if isinstance(result.get(start), dict)), None)
        if owner is None:
            result[key] = settings[key]
            continue
        inner = result[owner] = deepcopy(result[owner])
        *path, last = starts[owner]
        for name in path:
            inner = inner.setdefault(name, {})
            if not isinstance(inner, dict):
                raise SettingError(key, f"{name} is {inner!r} in {owner}, not a mapping")
        inner[last] = settings[key]
    return {key: result[key] for key in settings if key in result}
