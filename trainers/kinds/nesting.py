"""Dotted names that reach into a mapping or a list among the settings of a user's trainer."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from ..errors import SettingError


def nested(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`optimizer.lr` moved into `optimizer`, if that can hold it. Other names stay as written."""
    result: dict[str, Any] = {}
    for key in sorted(settings, key=len):  # a mapping comes before the names that reach into it
        owners = (name for name in result if key.startswith(f"{name}."))
        owner = next((name for name in owners if isinstance(result[name], dict | list)), None)
        if owner is None:
            result[key] = settings[key]
            continue
        inner = result[owner] = deepcopy(result[owner])
        *path, last = key.removeprefix(f"{owner}.").split(".")
        for name in path:
            place = _place(inner, name, key)
            inner = inner.setdefault(place, {}) if isinstance(inner, dict) else inner[place]
        inner[_place(inner, last, key)] = settings[key]
    return {key: result[key] for key in settings if key in result}


def holds(value: Any, path: str) -> bool:
    """Whether there is something at a dotted path within a value."""
    for name in path.split("."):
        try:
            value = value[_place(value, name, path)]
        except (SettingError, KeyError):
            return False
    return True


def _place(inner: Any, name: str, key: str) -> Any:
    if isinstance(inner, dict):
        return name
    if isinstance(inner, list) and name.isdecimal() and int(name) < len(inner):
        return int(name)
    raise SettingError(key, f"{inner!r} is not a mapping, nor a list with an item {name}")
