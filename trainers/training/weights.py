"""Starting weights. All of the model but its head must come from them, or it is an error."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import torch
from torch import Tensor, nn
from torch.serialization import get_unsafe_globals_in_checkpoint, safe_globals
from torchvision.models import get_weight

from ..cache import once
from ..data.pretraining import is_timm
from ..declarations.setting import Settings
from ..errors import SettingError
from ..models import model_of
from ..models.timm_models import pretrained_file

# What DataParallel or torch.compile adds to names when it wraps only a part of a model.
_INNER_WRAPPER = re.compile(r"\.(module|_orig_mod)(?=\.)")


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


def load_weights(model: nn.Module, settings: Settings) -> None:
    weights = settings["weights"]
    fetch = {"imagenet": _download, "pretrained": pretrained_file}.get(weights)
    path = fetch(settings) if fetch else Path(weights)
    tensors = read_tensors(path)
    model, head = model_of(settings).locate_weights(model, tensors)
    wanted = model.state_dict()
    states = _by_prefix(tensors, wanted)
    wrong = {
        prefix: [key for key in _unfit(state, wanted) if not key.startswith(head)]
        for prefix, state in states.items()
    }
    best = min(states, key=lambda prefix: len(wrong[prefix]))
    state = states[best]
    if wrong[best]:
        key = wrong[best][0]
        has, needs = (list(s[key].shape) if key in s else "absent" for s in (state, wanted))
        suspects = "model and image_size" if is_timm(settings["model"]) else "model, width and stem"
        raise SettingError(
            "weights",
            f"{path} does not fit {settings['model']}: {best}{key} is {has} in the file and "
            f"{needs} in the model ({len(wrong[best])} entries differ). Check {suspects}",
        )
    others = [prefix for prefix in states if prefix != best and not wrong[prefix]]
    if rivals := [prefix for prefix in others if not _same(states[prefix], state)]:
        raise SettingError(
            "weights",
            f"{path} holds several sets of weights that fit {settings['model']}, under "
            f"{'* and '.join([best, *rivals])}*; save the one that you mean in a file of its own",
        )
    if _unfit(state, wanted):  # made for other classes
        state = {key: value for key, value in state.items() if not key.startswith(head)}
    model.load_state_dict(state, strict=False)


def _by_prefix(tensors: State, wanted: State) -> dict[str, State]:
    """What lies under each prefix, such as `state_dict.model.`, that one of our names follows."""

    def ours(name: str) -> str:
        return name if name in wanted else _INNER_WRAPPER.sub("", name)

    prefixes = dict.fromkeys(
        key[: start.end()]
        for key in tensors
        for start in re.finditer(r"^|\.", key)
        if ours(key[start.end() :]) in wanted
    )
    return {
        prefix: {
            ours(key[len(prefix) :]): x for key, x in tensors.items() if key.startswith(prefix)
        }
        for prefix in prefixes or [""]
    }


def _unfit(state: State, wanted: State) -> list[str]:
    has, needs = ({key: x.shape for key, x in each.items()} for each in (state, wanted))
    return [
        key
        for key in needs | has
        if needs.get(key) != has.get(key) and not key.endswith("num_batches_tracked")
    ]


def _same(first: State, second: State) -> bool:
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)


def _download(settings: Settings) -> Path:
    url = get_weight(model_of(settings).pretrained).url
    name = url.rpartition("/")[2]
    checksum = Path(name).stem.rpartition("-")[2]

    def write(path: Path) -> None:
        try:
            with redirect_stdout(sys.stderr):
                torch.hub.download_url_to_file(url, str(path), hash_prefix=checksum)
        except Exception as error:
            raise SettingError(
                "weights", f"cannot download {url} ({error}). Fetch it yourself and give its path"
            ) from error

    return once(f"weights/{name}", write)
