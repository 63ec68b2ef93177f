"""The three kinds of trainer: ours, a user's function and a user's command."""

from ..plugins.usercode import is_callable_name
from .built_in import BuiltIn
from .command import Command
from .function import Function
from .trainer import Trainer

__all__ = ["BuiltIn", "Command", "Function", "Trainer", "stored_trainer"]


def stored_trainer(name: str | None) -> Trainer:
    """From the `name` that a study's rows were stored with."""
    if not name:
        return BuiltIn()
    return Function(name) if is_callable_name(name) else Command(name)
