"""Errors that are the input's fault: shown as a message, with exit code 2."""


class InputError(Exception):
    """Something the user can mend. The message names the cause."""


class SettingError(InputError):
    """A bad value of one key. The study reader adds the line where `key` was written."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(key, message)
        self.key = key
        self.message = message

    def __str__(self) -> str:
        return f"{self.key}: {self.message}"
