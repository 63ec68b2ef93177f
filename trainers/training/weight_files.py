"""The tensors in a checkpoint, however its trainer wrapped them. No code in the file is run."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import torch
from torch import Tensor
from torch.serialization import get_unsafe_globals_in_checkpoint, safe_globals

from ..errors import SettingError

State = dict[str, Tensor]


class _StandIn:
    """For each class or function that torch does not trust, such as those of hyperparameters."""

    def __new__(cls, *arguments: object) -> Any:
        # The one type whose items torch's unpickler will set, and whose state it will hand over.
        entries: Any = Counter()
        entries.__setstate__ = lambda state: None
        return entries


def read_tensors(path: Path) -> State:
    """Each is named by the keys that lead to it, such as `state_dict.module.fc.bias`."""
    expected = f"{path}: expected a state_dict saved by torch.save or as .safetensors"
    try:
        tensors = dict(_flatten(_load(path)))
    except Exception as error:
        raise SettingError("weights", f"{expected} ({type(error).__name__})") from error
    if not tensors:
        raise SettingError("weights", f"{expected}; of a model, save model.state_dict()")
    return tensors


def _load(path: Path) -> object:
    with path.open("rb") as file:  # not by name: Hugging Face's cache has no extensions
        is_safetensors = file.read(9)[8:] == b"{"
    if is_safetensors:
        from safetensors.torch import load_file

        return load_file(path)
    untrusted = get_unsafe_globals_in_checkpoint(path) if is_zipfile(path) else []
    with safe_globals([(_StandIn, name) for name in untrusted]):
        return torch.load(path, map_location="cpu", weights_only=True)


def _flatten(contents: object, *keys: str) -> Iterator[tuple[str, Tensor]]:
    if isinstance(contents, Tensor):
        yield ".".join(keys), contents
    elif isinstance(contents, Mapping | list | tuple):
        for key, part in contents.items() if isinstance(contents, Mapping) else enumerate(contents):
            yield from _flatten(part, *keys, str(key))
