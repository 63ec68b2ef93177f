"""A study's `command`: its words, and the settings that fill them in. No shell is involved."""

import json
import re
import shlex
from collections.abc import Mapping
from typing import Any

from ..errors import InputError, SettingError

ALWAYS = ("seed", "split", "out")

# ${NAME} is Hydra's or a script's own, and doubled braces stand for one.
_PLACE = re.compile(r"\{\{|\}\}|(?<!\$)\{(\w[\w./@-]*)\}")
_FLAG = re.compile(r"\{(\w[\w./@-]*)\?(.+)\}")
_SHELL = re.compile(r"\|\|?|&&?|;|\d?>>?(&\d)?|<|&>")


def words(command: str) -> list[str]:
    try:
        return shlex.split(re.sub(r"(?<=\s)\\(?=\s)", "", command))  # lines continued as in a shell
    except ValueError as error:
        raise InputError(f"cannot split it into words: {str(error).lower()}") from None


def places(command: str) -> list[str]:
    """The names that it takes."""
    flags = [flag[1] for flag in map(_FLAG.fullmatch, words(command)) if flag]
    return flags + [name for word in words(command) for name in _PLACE.findall(word) if name]


def check(command: str) -> None:
    found = words(command)
    if not found:
        raise InputError("is empty; write it as in `python train.py --lr {lr} --seed {seed}`")
    if re.match(r"\w+=", found[0]):
        raise InputError(f"no shell runs it, so set a variable as in `env {found[0]} …`")
    if operator := next(filter(_SHELL.fullmatch, found), None):
        raise InputError(f"no shell runs it, so {operator} would be an argument; use a script")


def check_settings(command: str, settings: Mapping[str, Any]) -> None:
    taken = places(command)
    for key in settings:
        if key in ALWAYS:
            raise SettingError(key, f"bandsweep itself fills in {{{key}}}; rename the setting")
        if not any(key == name or key.startswith(f"{name}.") for name in taken):
            raise SettingError(key, f"the command never receives it; add {{{key}}} there")
    for name in taken:
        if name not in settings and name not in ALWAYS:
            raise SettingError(name, "the command takes it, but it has no value; give one in base")
    arguments(command, {**settings, **dict.fromkeys(ALWAYS)})


def arguments(command: str, values: Mapping[str, Any]) -> list[str]:
    """A value stays within its word, whatever it holds."""

    def filled(place: re.Match[str]) -> str:
        if not place[1]:
            return place[0][0]
        value = values[place[1]]
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    found = []
    for word in words(command):
        if not (flag := _FLAG.fullmatch(word)):
            found.append(_PLACE.sub(filled, word))
        elif not isinstance(values[flag[1]], bool):
            raise SettingError(flag[1], f"{word} needs true or false, not {values[flag[1]]!r}")
        elif values[flag[1]]:
            found.append(flag[2])
    return found
