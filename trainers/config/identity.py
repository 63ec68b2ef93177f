"""What decides a run's result. Its hash is the run's id."""

import os
from pathlib import Path
from typing import Any

from ..cache import Files, remembered
from ..data import open_data
from ..declarations.setting import OFF_THE_TEST, SMALL_IMAGE, Settings, Trait
from ..methods import named_in
from ..models import model_of
from ..plugins.usercode import UserCode, is_callable_name
from .scopes import usual
from .settings import CALLABLES, SETTINGS, having

# Raise this whenever a change moves seeded results, so that stored runs are not reused.
TRAINING_VERSION = 1
NARROW = 16  # channels; with fewer, a strided 1×1 convolution needs the guard in `narrow`

NEUTRAL = {name: each.neutral for name, each in SETTINGS.items() if each.neutral is not None}
_INERT, _INERT_ON_TEST = having(Trait.INERT), having(OFF_THE_TEST)
_PATHS, _REGULARISING = having(Trait.PATH), having(Trait.REGULARISES)


def identity(settings: Settings, code: UserCode, split: str | None = None) -> dict[str, Any]:
    """All that decides a run's result, besides its seed and split.

    With `split`, what only the other split uses is left out: a search run then owes nothing to
    the test set, and a confirming run nothing to `validation_fraction`.
    """
    result = usual(settings)
    for key, neutral in NEUTRAL.items():
        if result.get(key) == neutral:
            del result[key]
    for key in _INERT_ON_TEST if split == "test" else _INERT:
        result.pop(key, None)
    for key in _PATHS:
        if os.path.isabs(result.get(key, "")):  # noqa: PTH117  # else it is a name, such as none
            result[key] = _fingerprint(key, result[key], code)
    for key, name in own_callables(settings):
        result[f"{key}_source"] = result.get(f"{key}_source", "") + code.digest(name)
    data = open_data(settings, code)
    result["train_data"] = data.train.fingerprint
    if split != "validation":
        result["test_data"] = data.test.fingerprint
    if meets_narrow_fault(settings):
        result["narrow_guard"] = True  # a stored run from before it may have had wrong gradients
    return result | {"training_version": TRAINING_VERSION}


def own_callables(settings: Settings) -> list[tuple[str, str]]:
    """The user's callables that a run names, each with the setting that does."""
    named = [(key, name) for key in CALLABLES for name in named_in(settings[key])]
    return [(key, name) for key, name in named if is_callable_name(name)]


def _fingerprint(key: str, file: str, code: UserCode) -> str:
    return remembered(code, (key, file), lambda: Files([(key, Path(file))]).fingerprint)


def meets_narrow_fault(settings: Settings) -> bool:
    """Whether a run on one thread may reach the fault that `training.narrow` avoids."""
    precision = settings.get("precision")
    is_large = precision == "bfloat16" and settings["image_size"] > SMALL_IMAGE
    if precision != "float32" and not is_large:
        return False
    if any(key != "dataset" for key, _ in own_callables(settings)):
        return True  # only running the code would tell its convolutions and their layouts
    shortcut = model_of(settings).shortcut
    is_last = settings["channels_last"] or settings.get("compile")  # the compiler turns to it
    return bool(is_last and shortcut and shortcut * settings["width"] < NARROW)


def regularisers_on(settings: Settings) -> list[str]:
    return [key for key in _REGULARISING if settings.get(key, NEUTRAL[key]) != NEUTRAL[key]]
