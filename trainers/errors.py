"""Errors that are shown as a message, with no traceback."""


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
