"""The life of a run's own process. It tells its news over a channel, as (kind, value)."""

import atexit
import gc
import io
import logging
import os
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NoReturn

from ...trainers.errors import Killed
from ...trainers.plugins.logged import Metrics
from ...trainers.plugins.usercode import UserCode
from .job import Job, error_text


class _Stop(BaseException):
    """Unwinds a run that was pruned or has diverged, past any `except Exception`."""


def live(channel_descriptor: int, stdin: int, output: int) -> NoReturn:
    atexit.register(_wind_up)
    try:
        for source, target in ((stdin, 0), (output, 1), (output, 2)):
            os.dup2(source, target)
        os.close(stdin)
        os.close(output)
        os.set_inheritable(channel_descriptor, False)
        channel = Connection(channel_descriptor)
        channel.send(("end", _run(channel, *channel.recv())))
    finally:
        sys.exit()


def _wind_up() -> None:
    """Flush files and exit at once, after Python has run the user's threads and exit handlers.

    Handlers run newest first, so this skips the preloaded libraries' and the slow unload of torch.
    """
    try:
        logging.shutdown()
        for each in (*gc.get_objects(), sys.stdout, sys.stderr):
            if issubclass(type(each), io.IOBase):
                with suppress(Exception):  # it is closed already
                    each.flush()
    finally:
        os._exit(0)


def _run(channel: Connection, job: Job, code: UserCode) -> tuple[str, str | None]:
    """Its last state, and its error."""

    def tell(metrics: Metrics) -> None:
        try:
            channel.send(("epoch", metrics))
            if job.prunable and not job.has_diverged(metrics):
                channel.recv()  # the channel is closed if the run is not to go on
        except (EOFError, OSError):
            raise _Stop from None
        if job.has_diverged(metrics):
            raise _Stop

    try:
        with suppress(OSError):  # another machine may not have the study's folder
            os.chdir(code.root)
        sys.argv = [job.options.trainer or "bandsweep"]
        job.set_up()
        channel.send(("provenance", job.provenance(code)))
        job.perform(code, tell)
    except _Stop:
        return "diverged", None
    except Killed as killed:
        return "killed", str(killed)
    except BaseException as error:  # sys.exit(1) in a user's trainer included
        return "failed", error_text(error)
    return "done", None
