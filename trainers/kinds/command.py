"""A study's `command`: a program of the user's, started with no shell, and heard as it prints."""

import os
import re
import selectors
import shutil
import subprocess
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

from ..declarations.setting import Settings
from ..errors import InputError, Killed, ending
from ..plugins.usercode import UserCode
from . import template
from .printed import NumberReader
from .program import Epochs, Program
from .trainer import Order


class Command(Program):
    @cached_property
    def words(self) -> list[str]:
        return template.words(self.name)

    def resolve(self, given: Settings, code: UserCode, precision: str) -> dict[str, Any]:
        template.check_settings(self.name, given)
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
        words = template.arguments(self.name, {**order.settings, **given})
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
