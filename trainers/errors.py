"""Errors that are shown as a message, with no traceback."""

import signal
from collections.abc import Mapping


class InputError(Exception):
    """Something the user can mend. The message names the cause."""


class StoreError(Exception):
    """The database failed in the middle of the work. What was stored before is safe."""


class ClusterAway(InputError):
    """The Ray cluster cannot be reached, or has no worker yet. `serve` tries again."""


class SettingError(InputError):
    """A bad value of one key. The study reader adds the line where `key` was written."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(key, message)
        self.key = key
        self.message = message

    def __str__(self) -> str:
        return f"{self.key}: {self.message}"


class Killed(Exception):
    """A run was ended from outside, so it is worth another try."""


def missing_metric(metric: str, metrics: Mapping[str, object]) -> str:
    return (
        f"the trainer reported no number named {metric!r}, only: "
        f"{', '.join(metrics) or 'nothing'}. Name one of them as `metric` in the study file."
    )


def ending(who: str, code: int) -> tuple[str, str]:
    """The state and the error of a process that ended too soon. Killed ones are tried again."""
    number = -code if code < 0 else code - 128  # a shell reports a signal so
    if number not in set(signal.Signals):
        return "failed", f"{who} exited with code {code}."
    said = f"{who} was ended by {signal.Signals(number).name} ({signal.strsignal(number)})."
    if number == signal.SIGKILL:
        said += " If the system killed it for memory, lower batch_size or --parallel."
    is_from_outside = number in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
    return "killed" if is_from_outside else "failed", said
