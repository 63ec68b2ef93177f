"""The fork server: a process with the libraries loaded, whose children are the runs.

It ends with its owner, and ends every process that a run started. multiprocessing's own server
would leave grandchildren alive, and give its children a start method that the user did not choose.
"""

import ctypes
import gc
import os
import select
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import import_module

import psutil

from ...studies.storage.secrets import SECRETS

_RUN, _KILL = b"r", b"k"
_NUMBER = struct.Struct("i")
_SIGNAL_ON_PARENT_DEATH, _ADOPT_ORPHANS = 1, 36  # of Linux's prctl


class Host:
    """The owner's end. The server says its own pid, then each run's pid and exit code."""

    def __init__(self, modules: Iterable[str], threads: int | None) -> None:
        self.control, theirs = socket.socketpair()
        environment = {key: value for key, value in os.environ.items() if key not in SECRETS}
        environment |= {"PYTHONUNBUFFERED": "1", "BANDSWEEP_PATH": os.pathsep.join(sys.path)}
        environment.setdefault("PYTHONHASHSEED", "0")  # else the order of a set differs by worker
        if threads:
            environment["OMP_NUM_THREADS"] = str(threads)
        start = (
            "import os, sys; sys.path[:] = os.environ.pop('BANDSWEEP_PATH').split(os.pathsep); "
            f"from {__name__} import main; main()"
        )
        with theirs:
            subprocess.run(
                [sys.executable, "-c", start, str(theirs.fileno()), *modules],
                env=environment,
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                check=True,
            )
        self.pid = self.hear()

    def start(self, descriptors: Sequence[int]) -> None:
        """Fork a run with these for its channel, its input and its output."""
        socket.send_fds(self.control, [_RUN], descriptors)

    def kill(self) -> None:
        self.control.sendall(_KILL)

    def hear(self) -> int:
        said = self.control.recv(_NUMBER.size, socket.MSG_WAITALL)
        if not said:
            raise ConnectionError("the process that starts the runs has died")
        return int(_NUMBER.unpack(said)[0])

    def close(self) -> None:
        self.control.close()


def main() -> None:
    if os.fork():  # Ray kills a worker's own children with it, before they could clean up
        os._exit(0)
    control = socket.socket(fileno=int(sys.argv[1]))
    _prctl(_ADOPT_ORPHANS, 1)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])  # Ray blocks SIGINT
    with suppress(ConnectionError):
        control.sendall(_NUMBER.pack(os.getpid()))
        for module in (f"{__package__}.job", *sys.argv[2:]):
            with suppress(Exception):  # the run will meet it again, and report it
                import_module(module)
        gc.freeze()  # or each run's collections would copy the libraries' pages
        _serve(control)
    os._exit(0)


def _serve(control: socket.socket) -> None:
    from .job import live

    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while (order := socket.recv_fds(control, 1, 3))[0]:
        if order[0] == _KILL:  # it came too late
            continue
        if not (run := os.fork()):
            os.setsid()
            _prctl(_SIGNAL_ON_PARENT_DEATH, signal.SIGKILL)
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for ours in (control, woken, waker):
                ours.close()
            live(*order[1])
        try:
            for descriptor in order[1]:
                os.close(descriptor)
            control.sendall(_NUMBER.pack(run))
            code = _wait(run, control, woken)
        finally:
            _end_all(run)
        control.sendall(_NUMBER.pack(code))


def _wait(run: int, control: socket.socket, woken: socket.socket) -> int:
    while True:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == run:
            return os.waitstatus_to_exitcode(status)
        if ended:  # an adopted orphan; the run may have ended too
            continue
        for ready in select.select([control, woken], [], [])[0]:
            ready.recv(1)
            if ready is control:  # an order to kill, or the owner is gone
                os.kill(run, signal.SIGKILL)


def _end_all(run: int) -> None:
    """Its process group, and those that left it: as orphans, they have become our children."""
    with suppress(OSError):
        os.killpg(run, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for process in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        process.kill()
                os.wait()


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)
