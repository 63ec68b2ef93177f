"""Stopping a study on a signal: in good order if possible, and soon in any case."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

_GRACE_SECONDS = 4


def terminations() -> list[signal.Signals]:
    """SIGTERM and, unless `nohup` has turned it off, SIGHUP. Only the main thread hears them."""
    if threading.current_thread() is not threading.main_thread():
        return []
    numbers = (signal.SIGTERM, signal.SIGHUP)
    return [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]


@contextmanager
def handled(numbers: list[signal.Signals], handler: Any) -> Iterator[None]:
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


@contextmanager
def deferred() -> Iterator[Callable[[], bool]]:
    """Ctrl-C and terminations wait for the end of Tune's step. A second Ctrl-C does not wait."""
    caught: list[int] = []

    def note(number: int, frame: object) -> None:
        if caught and number == signal.SIGINT:
            raise KeyboardInterrupt
        caught.append(number)

    numbers = terminations()
    if numbers:
        numbers.append(signal.SIGINT)
    with handled(numbers, note):
        yield lambda: bool(caught)
    if caught:
        raise KeyboardInterrupt


@contextmanager
def deadline(last_act: Callable[[], None]) -> Iterator[None]:
    """End the process if it is still in here some seconds after a termination.

    `timeout` and SLURM signal Ray's processes too, and a call to a dead Ray blocks for a minute.
    """
    numbers, is_over = terminations(), threading.Event()
    if not numbers:
        yield
        return

    def watch() -> None:
        with reader:
            while (heard := reader.recv(1)) and heard[0] not in numbers:
                pass
        if heard and not is_over.wait(_GRACE_SECONDS):
            with suppress(Exception):
                last_act()
                print("\nInterrupted.", file=sys.stderr, flush=True)
            os._exit(130)

    reader, writer = socket.socketpair()
    writer.setblocking(False)
    threading.Thread(target=watch, daemon=True).start()
    before = signal.set_wakeup_fd(writer.fileno())  # a handler would wait for the blocked call
    try:
        yield
    finally:
        is_over.set()
        signal.set_wakeup_fd(before)
        writer.close()
