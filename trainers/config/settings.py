"""The settings of a run, and what each accepts on its own. `resolve` checks them together."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..data import DATASETS
from ..declarations.accepted import (
    Reader,
    choice,
    distinct,
    flag,
    number,
    plain,
    several,
    text,
    whole,
)
from ..declarations.known import METHODS, MODELS, RECIPES
from ..declarations.wavelets import MAX_LEVELS, band_names, check_wavelet
from ..errors import SettingError

PLUGINS = ("dataset", "model", "method")  # these may be a module:callable with dotted arguments

_BANDS = band_names(1, MAX_LEVELS) + band_names(2, 1)
_METHOD_ALIASES = {name[3:] + name[:3]: name for name in METHODS if name[:3] in ("swd", "sfd")}


def _stage(value: Any) -> int | str:
    if isinstance(value, str) and re.fullmatch(r"\w+(\.\w+)*", value):
        return int(value) if value.isdecimal() else str(value)
    try:
        return int(whole(0)(value))
    except ValueError:
        raise ValueError("a stage's number or the name of a submodule of your own model") from None


def _bands(value: Any) -> list[str]:
    return sorted(distinct(several(choice(_BANDS)))(value), key=_BANDS.index)


def _block_size(value: Any) -> int:
    size: int = whole(1)(value)
    if size % 2 == 0:
        raise ValueError("an odd number")
    return size


def _weights(value: Any) -> str:
    if str(value).lower() in ("none", "imagenet"):
        return str(value).lower()
    try:
        return text(value)
    except ValueError:
        raise ValueError("none, imagenet or the path of a file") from None


_READERS: dict[str, Reader] = {
    "dataset": choice(DATASETS, own=True),
    "data_dir": text,
    "years": distinct(several(whole(2007, 2012))),
    "train_size": whole(2),
    "validation_fraction": number(0, 1, above=True),
    "image_size": whole(4, 4096),
    "max_size": whole(32, 8192),
    "model": choice(MODELS, own=True),
    "width": whole(1, 1024),
    "stem": choice(["cifar", "imagenet"]),
    "weights": _weights,
    "frozen_stages": whole(0, 4),
    "frozen_bn": flag,
    "method": choice(["none", *METHODS], _METHOD_ALIASES, own=True),
    "p": number(0, 1),
    "eta": number(0, 1),
    "stages": distinct(several(_stage)),
    "placement": choice(["before_conv", "after_conv"]),
    "bands": _bands,
    "wavelet": check_wavelet,
    "levels": whole(1, MAX_LEVELS),
    "block_size": _block_size,
    "recipe": choice(RECIPES),
    "epochs": whole(1),
    "batch_size": whole(1),
    "optimizer": choice(["sgd", "adam", "adamw"]),
    "lr": number(0, above=True),
    "momentum": number(0, 1),
    "weight_decay": number(0),
    "schedule": choice(["step", "cosine", "constant"]),
    "milestones": several(whole(1), empty=True),
    "lr_drop": number(0, 1, above=True),
    "warmup_steps": whole(0),
    "crop": choice(["pad", "resized", "none"]),
    "crop_padding": whole(0, 1024),
    "flip": flag,
    "normalize": choice(["data", "imagenet", "weights", "none"]),
    "precision": choice(
        ["auto", "float32", "bfloat16", "float16"],
        {"fp32": "float32", "bf16": "bfloat16", "fp16": "float16"},
    ),
    "channels_last": flag,
    "compile": flag,
    "loader_workers": whole(1, 256),
    "checkpoint_seconds": number(0),
}

NAMES = tuple(_READERS)


def check_value(key: str, value: Any, folder: Path) -> Any:
    """The canonical, JSON-able form of one setting. Relative paths start at `folder`."""
    owner, _, argument = key.partition(".")
    read = plain if owner in PLUGINS and argument.isidentifier() else _READERS.get(key)
    if read is None:
        nearest = get_close_matches(key.lower(), NAMES, n=1)
        hint = f" Did you mean {nearest[0]}?" if nearest else ""
        raise SettingError(key, f"no such setting.{hint} The settings are {', '.join(NAMES)}")
    try:
        result = read(value)
    except ValueError as error:
        message = str(error) if key == "wavelet" else f"expected {error}, not {value!r}"
        raise SettingError(key, message) from None
    if key == "data_dir" or (key == "weights" and result not in ("none", "imagenet")):
        try:
            return str((folder / Path(result).expanduser()).resolve())
        except (OSError, RuntimeError) as error:
            raise SettingError(key, f"cannot follow the path {value!r}: {error}") from None
    return result
