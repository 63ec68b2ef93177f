"""What decides a run's result. Its hash is the run's id."""

import os
from pathlib import Path
from typing import Any

from ..cache import Files, remembered
from ..data import open_data
from ..declarations.setting import OFF_THE_TEST, SMALL_IMAGE, Settings, Trait
from ..models import model_of
from ..plugins.usercode import UserCode, is_callable_name
from .settings import SETTINGS, having

# Raise this whenever a change moves seeded results, so that stored runs are not reused.
TRAINING_VERSION = 1
NARROW = 16  # channels; with fewer, a strided 1×1 convolution needs the guard in `narrow`

NEUTRAL = {name: each.neutral for name, each in SETTINGS.items() if each.neutral is not None}
_INERT, _INERT_ON_TEST = having(Trait.INERT), having(OFF_THE_TEST)
_CALLABLES, _PATHS = having(Trait.CALLABLE), having(Trait.PATH)


def identity(settings: Settings, code: UserCode, split: str | None = None) -> dict[str, Any]:
    """All that decides a run's result, besides its seed and split.

    With `split`, what only the other split uses is left out: a search run then owes nothing to
    the test set, and a confirming run nothing to `validation_fraction`.
    """
    result = {key: value for key, value in settings.items() if (key, value) not in NEUTRAL.items()}
    for key in _INERT_ON_TEST if split == "test" else _INERT:
        result.pop(key, None)
    for key in _PATHS:
        if os.path.isabs(result.get(key, "")):  # noqa: PTH117  # else it is a name, such as none
            result[key] = _fingerprint(key, result[key], code)
    for key in _CALLABLES:
        if is_callable_name(settings[key]):
            result[f"{key}_source"] = code.digest(settings[key])
    data = open_data(settings, code)
    result["train_data"] = data.train.fingerprint
    if split != "validation":
        result["test_data"] = data.test.fingerprint
    if meets_narrow_fault(settings):
        result["narrow_guard"] = True  # a stored run from before it may have had wrong gradients
    return result | {"training_version": TRAINING_VERSION}


def _fingerprint(key: str, file: str, code: UserCode) -> str:
    return remembered(code, (key, file), lambda: Files([(key, Path(file))]).fingerprint)


def meets_narrow_fault(settings: Settings) -> bool:
    """Whether a run on one thread may reach the fault that `training.narrow` avoids."""
    precision = settings.get("precision")
    is_large = precision == "bfloat16" and settings["image_size"] > SMALL_IMAGE
    if precision != "float32" and not is_large:
        return False
    if is_callable_name(settings["model"]) or is_callable_name(settings["method"]):
        return True  # only running the code would tell its convolutions and their layouts
    shortcut = model_of(settings).shortcut
    is_last = settings["channels_last"] or settings.get("compile")  # the compiler turns to it
    return bool(is_last and shortcut and shortcut * settings["width"] < NARROW)
