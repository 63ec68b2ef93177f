"""Telling a hung run from a slow one."""

import time
from contextlib import suppress

import psutil

from ...studies.records.progress import duration

_IDLE = 0.05  # of one core; a waiting worker still answers the driver


class Effort:
    """The seconds for which a worker has had a core or, behind other jobs, has waited for one."""

    def __init__(self, host: int) -> None:
        self._host = psutil.Process(host)
        self._waited, self._asked_at = 0.0, time.monotonic()

    def seconds(self) -> float:
        """Counts the run and all that it started, such as data loaders, but not this thread."""
        used, tasks = time.process_time() - time.thread_time(), set()
        for process in (self._host, *self._host.children(recursive=True)):
            with suppress(psutil.Error):
                used += sum(process.cpu_times()[:4])
                tasks |= {thread.id for thread in process.threads()}
        now = time.monotonic()
        if any(map(_wants_a_core, tasks)):
            self._waited += now - self._asked_at
        self._asked_at = now
        return used + self._waited


def _wants_a_core(thread_id: int) -> bool:
    with suppress(psutil.Error):  # only Linux shows a thread as a process
        return psutil.Process(thread_id).status() == psutil.STATUS_RUNNING
    return False


class Watchdog:
    """A run is hung if it has sat idle for `patience` seconds, or is far beyond its own pace.

    A first epoch that keeps a core busy is never hung, however long it takes.
    """

    def __init__(self, patience: float, now: float) -> None:
        self._patience = patience
        self._heard_at = self._epoch_at = self._busy_at = now
        self._cpu_seconds = 0.0
        self._slowest_epoch = 0.0
        self._pace_is_known = False

    def hear(self, now: float, *, epochs: int, cpu_seconds: float, is_paced: bool) -> None:
        self._heard_at = now
        if epochs:
            self._slowest_epoch = max(self._slowest_epoch, now - self._epoch_at)
            self._epoch_at = now
            self._pace_is_known = is_paced
        if epochs or cpu_seconds - self._cpu_seconds > _IDLE * max(now - self._busy_at, 1):
            self._busy_at, self._cpu_seconds = now, cpu_seconds

    def verdict(self, now: float) -> str | None:
        waited = now - self._epoch_at
        if now - self._busy_at > max(self._patience, 3 * self._slowest_epoch):
            cause = "did no work" if now - self._heard_at < 5 else "did not answer"
        elif self._pace_is_known and waited > max(6 * self._patience, 20 * self._slowest_epoch):
            cause = "ended no epoch, far beyond its usual pace"
        else:
            return None
        return (
            f"The run hung: its worker {cause} (no epoch for {duration(waited)}). "
            "If it was only waiting, raise hang_seconds."
        )
