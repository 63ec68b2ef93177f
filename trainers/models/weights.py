"""Starting weights. All of the model but its head must come from them, or it is an error."""

import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path

import torch
from torch import Tensor, nn
from torchvision.models import get_weight

from ..cache import once
from ..errors import SettingError
from ..tables import MODELS, Settings, detects

State = dict[str, Tensor]


def load_weights(model: nn.Module, settings: Settings) -> None:
    weights = settings["weights"]
    path = _download(settings["model"]) if weights == "imagenet" else Path(weights)
    state = _read(path)
    if detects(settings) and not any(key.startswith("backbone.") for key in state):
        model, head = model.get_submodule("backbone.body"), "fc."
    elif settings["model"] == "vgg16":
        head = "classifier."
    else:  # the last part with parameters
        head = next(reversed(dict(model.named_parameters()))).rpartition(".")[0] + "."

    wanted = {key: value.shape for key, value in model.state_dict().items()}
    found = {key: value.shape for key, value in state.items()}
    unfit = [
        key
        for key in wanted | found
        if wanted.get(key) != found.get(key) and not key.endswith("num_batches_tracked")
    ]
    if wrong := [key for key in unfit if not key.startswith(head)]:
        has, needs = (list(s[wrong[0]]) if wrong[0] in s else "absent" for s in (found, wanted))
        raise SettingError(
            "weights",
            f"{path} does not fit {settings['model']}: {wrong[0]} is {has} in the file and "
            f"{needs} in the model ({len(wrong)} entries differ). Check model, width and stem",
        )
    if unfit:  # made for other classes
        state = {key: value for key, value in state.items() if not key.startswith(head)}
    model.load_state_dict(state, strict=False)


def _download(model: str) -> Path:
    url = get_weight(MODELS[model].pretrained).url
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


def _read(path: Path) -> State:
    expected = f"{path}: expected a state_dict saved by torch.save or as .safetensors"
    try:
        with path.open("rb") as file:  # not by name: Hugging Face's cache has no extensions
            is_safetensors = file.read(9)[8:] == b"{"
        if is_safetensors:
            from safetensors.torch import load_file

            return load_file(path)
        state = torch.load(path, map_location="cpu", weights_only=True)  # runs no code
    except Exception as error:
        raise SettingError("weights", f"{expected} ({type(error).__name__})") from error
    if isinstance(state, Mapping):
        state = state.get("state_dict", state.get("model", state))
    if not isinstance(state, Mapping) or not all(isinstance(v, Tensor) for v in state.values()):
        raise SettingError("weights", expected)
    # DataParallel adds this prefix.
    return {key.removeprefix("module."): value for key, value in state.items()}
