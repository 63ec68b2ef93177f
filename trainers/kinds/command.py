"""A study's `command`: a program of the user's, started with no shell, and heard as it prints."""

import json
import os
import re
import selectors
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from ..declarations.setting import Settings
from ..errors import InputError, Killed, SettingError, ending
from ..plugins.usercode import UserCode
from .printed import NumberReader
from .program import Epochs, Program
from .trainer import Order

ALWAYS = ("seed", "split", "out")

# ${NAME} is Hydra's or a script's own, and doubled braces stand for one.
_PLACE = re.compile(r"\{\{|\}\}|(?<!\$)\{(\w[\w./@-]*)\}")
_FLAG = re.compile(r"\{(\w[\w./@-]*)\?(.+)\}")
_SHELL = re.compile(r"\|\|?|&&?|;|\d?>>?(&\d)?|<|&>")


def split(command: str) -> list[str]:
    try:
        return shlex.split(re.sub(r"(?<=\s)\\(?=\s)", "", command))  # lines continued as in a shell
    except ValueError as error:
        raise InputError(f"cannot split it into words: {str(error).lower()}") from None


def places(command: str) -> list[str]:
    """The names that it takes."""
    flags = [flag[1] for flag in map(_FLAG.fullmatch, split(command)) if flag]
    return flags + [name for word in split(command) for name in _PLACE.findall(word) if name]


def check(command: str) -> None:
    found = split(command)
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
    for word in split(command):
        if not (flag := _FLAG.fullmatch(word)):
            found.append(_PLACE.sub(filled, word))
        elif not isinstance(values[flag[1]], bool):
            raise SettingError(flag[1], f"{word} needs true or false, not {values[flag[1]]!r}")
        elif values[flag[1]]:
            found.append(flag[2])
    return found


class Command(Program):
    @cached_property
    def words(self) -> list[str]:
        return split(self.name)

    def resolve(self, given: Settings, code: UserCode, precision: str) -> dict[str, Any]:
        check_settings(self.name, given)
        return super().resolve(given, code, precision)

    def content(self, settings: Settings, code: UserCode, split: str) -> dict[str, Any]:
        metric = [self.metric_names.get(split), self.metric_label]  # it tells the epochs' lines
        return {"command": self.words, "settings": settings, "metric": metric}

    def check(self, code: UserCode) -> None:
        (program, *rest), root = self.words, code.root
        found = shutil.which(root / program if "/" in program else program, path=_search_path())
        if not found and "{" not in program:
            raise InputError(
                f"there is no program {program} that may be run. A script in {root} is started as "
                "in `python train.py`, `sh train.sh` or `./train.sh`"
            )
        for word in rest[:1]:
            if word.endswith((".py", ".sh")) and "{" not in word and not (root / word).is_file():
                raise InputError(f"there is no {word} in {root}")

    def _start(self, order: Order, code: UserCode, epochs: Epochs) -> None:
        given = {"seed": order.seed, "split": order.split, "out": str(order.out)}
        words = arguments(self.name, {**order.settings, **given})
        if words[0] == "env" and order.journal:  # a stored run's recorder must stay on the path
            recorder = os.environ["PYTHONPATH"].split(os.pathsep)[0] + os.pathsep
            words = [re.sub("^PYTHONPATH=", lambda m: m[0] + recorder, word) for word in words]
        if any(str(order.out) in word for word in words):
            order.out.mkdir(parents=True, exist_ok=True)
        try:
            environment, pipe = os.environ | {"PATH": _search_path()}, subprocess.PIPE
            process = subprocess.Popen(words, stdout=pipe, stderr=pipe, env=environment)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot start {words[0]}: {error}") from None
        reader = NumberReader(epochs.name, order.split, epochs.hear)
        _listen(process, reader)
        if exit_code := process.wait():
            state, said = ending("The command", exit_code)
            raise Killed(said) if state == "killed" else InputError(said)
        reader.finish()


def _search_path() -> str:
    """`python` is that of the active environment or, with none active, the one that runs us."""
    folders = [str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]
    is_active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    return os.pathsep.join(reversed(folders) if is_active else folders)


def _listen(process: "subprocess.Popen[bytes]", reader: NumberReader) -> None:
    """Until it has ended and said all. A helper that it left behind may keep the pipes open."""
    with selectors.DefaultSelector() as selector:
        for stream in filter(None, (process.stdout, process.stderr)):
            selector.register(stream, selectors.EVENT_READ)
        rounds_left = 100  # once it has ended; more than a pipe can hold
        while selector.get_map() and rounds_left:
            has_ended = process.poll() is not None
            ready = selector.select(0 if has_ended else 0.5)
            rounds_left = (rounds_left - 1 if ready else 0) if has_ended else rounds_left
            for key, _ in ready:
                if chunk := os.read(key.fd, 2**16):
                    _print(chunk)
                    reader.feed(key.fd, chunk)
                else:
                    selector.unregister(key.fileobj)


def _print(chunk: bytes) -> None:
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        output.write(chunk)
