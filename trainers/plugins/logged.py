"""Where the numbers of `bandsweep.log` go."""

import json
import math
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

Metrics = dict[str, float | None]  # of one epoch; None stands for a value that is not finite
Listener = Callable[[Mapping[Any, Any]], None]

_listeners: dict[int, Listener] = {}  # by pid, as a forked helper must not speak for the run


def listen(listener: Listener) -> None:
    _listeners[os.getpid()] = listener


def log(metrics: Mapping[str, Any]) -> None:
    """Report numbers from inside a trainer. Each call that has the study's metric is an epoch.

    Anywhere else they are printed as a line of JSON, which is how a `command` reports them.
    """
    if listener := _listeners.get(os.getpid()):
        listener(metrics)
    else:
        found = {key: math.nan if x is None else x for key, x in numbers(metrics).items()}
        print(f"\n{json.dumps(found)}", flush=True)  # a progress bar may have begun the line


def numbers(record: Mapping[Any, Any]) -> Metrics:
    """The entries that are one number each."""
    found = {}
    for key, value in record.items():
        if not isinstance(value, str):
            with suppress(TypeError, ValueError, RuntimeError, OverflowError):
                number = float(value)
                found[str(key)] = number if math.isfinite(number) else None
    return found
