"""Telling a hung run from a slow one."""

from ..studies.progress import duration

_IDLE = 0.05  # of one core; a waiting worker still answers the driver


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

    def hear(self, now: float, *, epochs: int, cpu_seconds: float, resumed: bool) -> None:
        self._heard_at = now
        if epochs:
            self._slowest_epoch = max(self._slowest_epoch, now - self._epoch_at)
            self._epoch_at = now
            self._pace_is_known = not resumed  # a checkpoint's epochs come back at once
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
