"""The two spellings of a method's setting: `p` goes to all methods, and `swd1d.p` to one.

A run's settings keep the spelling that was given, since tables ask by that name. Its id has the
usual one: the first for a single method, and the second for several.
"""

from typing import Any

from ..declarations.setting import Settings
from ..methods import METHODS, method_named, named_in, scope


def spellings(keys: Settings, method: str) -> dict[str, str]:
    """From shared names to scoped ones: of a method's settings, and its arguments in `keys`."""
    prefix = f"{scope(method)}."
    found = {each.name: prefix + each.name for each in method_named(method).settings}
    for key in () if method in METHODS else keys:
        if key.startswith((prefix, "method.")) and key not in found.values():
            name = key.partition(".")[2]
            found[f"method.{name}"] = prefix + name
    return found


def usual(settings: Settings) -> dict[str, Any]:
    result, methods = dict(settings), named_in(settings["method"])
    for method in methods:
        for shared, scoped in spellings(settings, method).items():
            if len(methods) == 1 and scoped in settings:
                result[shared] = result.pop(scoped)
            elif len(methods) > 1 and shared in settings:
                result.setdefault(scoped, settings[shared])
                result.pop(shared, None)
    return result


def respelt(stored: Settings, given: Settings) -> dict[str, Any]:
    """A stored run's settings in the spelling of a row that shares it."""
    result = usual(stored)
    for method in named_in(stored["method"]):
        for shared, scoped in spellings(result, method).items():
            if scoped in given and shared in result and isinstance(stored["method"], str):
                result[scoped] = result.pop(shared)
            elif shared in given and scoped in result and scoped not in given:
                result[shared] = result.pop(scoped)
    return result
