"""Running a user's command, with no shell, and listening to what it prints."""

import os
import re
import selectors
import subprocess
import sys
from collections.abc import Callable

from ...studies.spec.command import arguments, search_path
from ...trainers.errors import InputError
from .job import Job, ending
from .printed import Numbers, Reader


class Killed(Exception):
    """The command was ended from outside, so it is worth another try."""


def run_script(job: Job, metric: str, hear: Callable[[Numbers], None]) -> None:
    assert job.options.command
    given = {"seed": job.run.seed, "split": job.run.split, "out": str(job.out)}
    words = arguments(job.options.command, job.run.settings | given)
    if words[0] == "env" and job.file_log:  # or it would lose the recorder, which comes first there
        recorder = os.environ["PYTHONPATH"].split(os.pathsep)[0] + os.pathsep
        words = [re.sub("^PYTHONPATH=", lambda m: m[0] + recorder, word) for word in words]
    if any(str(job.out) in word for word in words):
        job.out.mkdir(parents=True, exist_ok=True)
    try:
        environment, pipe = os.environ | {"PATH": search_path()}, subprocess.PIPE
        process = subprocess.Popen(words, stdout=pipe, stderr=pipe, env=environment)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot start {words[0]}: {error}") from None
    reader = Reader(metric, job.run.split, hear)
    _listen(process, reader)
    if code := process.wait():
        state, said = ending("The command", code)
        raise Killed(said) if state == "killed" else InputError(said)
    reader.finish()


def _listen(process: "subprocess.Popen[bytes]", reader: Reader) -> None:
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
                    print_bytes(chunk)
                    reader.feed(key.fd, chunk)
                else:
                    selector.unregister(key.fileobj)


def print_bytes(chunk: bytes) -> None:
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        output.write(chunk)
