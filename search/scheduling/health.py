"""Telling whose fault it is: a hung run from a slow one, and a faulty GPU from a faulty run."""

import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from ...studies.records.progress import duration, error_summary

_IDLE = 0.05  # of one core; a waiting worker still answers the driver
REST_SECONDS = 600  # then a card gets another try, as it may only have been full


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


class Card(NamedTuple):
    node: str
    name: str


class Cards:
    """A run that fails at once is tried on another card, while the first card rests."""

    def __init__(self) -> None:
        self._resting_until: dict[Card, float] = {}
        self._sound: set[Card] = set()  # has given an epoch since its last failure
        self._failures: dict[str, dict[Card, str]] = {}  # errors, by the id of a run to retry
        self._blamed: dict[Card, str] = {}

    @property
    def resting(self) -> set[Card]:
        now = time.monotonic()
        return {card for card, until in self._resting_until.items() if until > now}

    @property
    def notice(self) -> str | None:
        lines = (
            f"{card.name} was set aside, as runs failed there that work on other cards: {error}"
            for card, error in self._blamed.items()
        )
        return "\n".join(lines) or None

    def excuse(self, run_id: str, card: Card, error: str, count: int) -> bool:
        """A run failed before its first epoch. Say whether another of `count` cards should try."""
        has_failed_elsewhere = bool(self._failures.get(run_id, {}).keys() - {card})
        if (has_failed_elsewhere and card in self._sound) or len(self.resting | {card}) >= count:
            for innocent in self._failures.pop(run_id, {}).keys() - self._blamed.keys():
                self._resting_until.pop(innocent, None)
            return False
        self._failures.setdefault(run_id, {})[card] = error_summary(error)
        self._resting_until[card] = time.monotonic() + REST_SECONDS
        self._sound.discard(card)
        return True

    def wake(self) -> None:
        self._resting_until.clear()

    def vouch(self, run_id: str, card: Card) -> None:
        """A run gave its first epoch, so the other cards on which it failed were at fault."""
        self._sound.add(card)
        failures = self._failures.pop(run_id, {})
        self._blamed |= {other: error for other, error in failures.items() if other != card}
