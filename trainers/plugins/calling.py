"""Calling a user's data set, model or method with the arguments that the settings give it."""

import inspect
import traceback
from typing import Any

from ..errors import SettingError
from ..lazily import nn
from .usercode import UserCode


def call(code: UserCode, key: str, spec: str, /, *args: Any, **kwargs: Any) -> Any:
    function = code.load(spec)
    signature = inspect.signature(function)
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        raise SettingError(key, f"{spec}{signature} does not fit its arguments: {error}") from None
    try:
        return function(*args, **kwargs)
    except Exception as error:
        raise SettingError(key, f"{spec} raised {describe(error, code)}") from error


def build_module(code: UserCode, key: str, spec: str, given: dict[str, Any], *args: int) -> Any:
    built = call(code, key, spec, *args, **given)
    if not isinstance(built, nn.Module):
        raise SettingError(key, f"{spec} must return a torch.nn.Module, not {type(built).__name__}")
    return built


def describe(error: Exception, code: UserCode) -> str:
    """The error with the user's last line on the way to it, in place of a traceback."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [
        f for f in frames if f.filename.startswith(str(code.root)) and "-packages" not in f.filename
    ]
    where = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{where}"
