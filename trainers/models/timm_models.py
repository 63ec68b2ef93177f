"""Any classifier of timm's, as `timm/NAME`."""

from __future__ import annotations

import logging
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from ..cache import once
from ..data.pretraining import TIMM, cache_name, learnt, pretraining
from ..declarations.setting import Settings
from ..errors import SettingError
from ..lazily import nn, torch
from .model import DROP_RATES, FAMILIES, WEIGHTS, Located, Model
from .timm_stages import find_stages


@cache
def _declared(model: str) -> Model:
    """All that is known without timm."""
    name = model.removeprefix(TIMM)
    return Model(
        f"timm's {name}",
        name,
        _build,
        settings=(WEIGHTS, *DROP_RATES),
        locate_weights=_locate_weights,
        examine=_examined,
    )


FAMILIES[TIMM] = _declared


def _examined(model: str) -> Model:
    return replace(_declared(model), **_anatomy(model)["fields"])


@cache
def _anatomy(model: str) -> Any:
    pretraining(model)  # a wrong name is told there
    return learnt(model, "anatomy", _dissect)


def _dissect(name: str) -> dict[str, Any]:
    # Some models come with these switched on, and then a run without them would be no baseline.
    keys = "drop_rate", "drop_path_rate"
    off = {key: 0.0 for key in keys if _sketch(name, **{key: 0.0}) is not None}
    if (model := _sketch(name, **off)) is None:
        raise SettingError("model", f"timm cannot build {name} as a classifier")
    deep = _sketch(name, **off | {"drop_path_rate": 0.5})
    takes = {"dropout": bool(heads_of(model)), "drop_path": deep is not None and _skips(deep)}
    fields = find_stages(model) | {"regularisers": [key for key in takes if takes[key]]}
    is_sized = bool(_config(model).get("fixed_input_size"))
    return {"fields": fields, "options": off, "is_sized": is_sized}


def _skips(model: nn.Module) -> bool:
    """Whether a forward pass meets stochastic depth. Some models build it and never call it."""
    from timm.layers.drop import DropPath

    rates = []
    for part in model.modules():
        if isinstance(part, DropPath):
            part.register_forward_hook(lambda part, *_: rates.append(part.drop_prob))
    shape, device = _config(model)["input_size"][1:], next(model.parameters()).device
    with suppress(Exception), torch.random.fork_rng([]), torch.no_grad(), device:
        model(torch.zeros(2, 3, *shape))  # one that needs real numbers may stop part way
    return any(rates)


def _sketch(name: str, **options: Any) -> nn.Module | None:
    """The model, if possible with no memory for its weights. None if it refuses the options."""
    import timm

    for device in "meta", "cpu":  # a few compute with tensors while they are built
        with suppress(Exception), torch.random.fork_rng([]), torch.device(device):
            return timm.create_model(name, num_classes=2, **options)
    return None


def _config(model: nn.Module) -> dict[str, Any]:
    return getattr(model, "pretrained_cfg", {})


def _head_names(model: nn.Module) -> list[str]:
    """A distilled model has two."""
    names = _config(model).get("classifier") or []
    return [names] if isinstance(names, str) else list(names)


def heads_of(model: nn.Module) -> list[nn.Module]:
    """The layers that give the logits, if timm names them all."""
    modules = dict(model.named_modules())
    heads = [modules.get(name) for name in _head_names(model)]
    plain: list[nn.Module] = [head for head in heads if isinstance(head, nn.Linear | nn.Conv2d)]
    return plain if len(plain) == len(heads) else []


def _locate_weights(model: nn.Module, names: Collection[str]) -> Located:
    return model, tuple(f"{name}." for name in _head_names(model))


def _options(settings: Settings) -> dict[str, Any]:
    anatomy = _anatomy(settings["model"])
    size = {"img_size": settings["image_size"]} if anatomy["is_sized"] else {}
    return dict(anatomy["options"]) | size


def _build(settings: Settings, classes: int) -> nn.Module:
    import timm
    from timm.layers.patch_embed import PatchEmbed

    name, size, options = settings["model"], settings["image_size"], _options(settings)
    if settings.get("drop_path"):
        options["drop_path_rate"] = settings["drop_path"]
    own_size = pretraining(name).image_size
    unfit = f"{name} cannot take images of {size} pixels (its own size is {own_size})"
    try:
        model = timm.create_model(name.removeprefix(TIMM), num_classes=classes, **options)
    except Exception as error:
        raise SettingError("image_size", f"{unfit}: {type(error).__name__}: {error}") from error
    patches = getattr(model, "patch_embed", None)
    if isinstance(patches, PatchEmbed) and size != own_size:
        side = max(patches.patch_size)
        if size % side:  # timm would silently leave out the last rows and columns
            raise SettingError("image_size", f"{unfit}: give a multiple of its patches' {side}")
    return model


def pretrained_file(settings: Settings) -> Path:
    """The weights as timm fits them to this image size. From there no run needs the network."""
    name, options = settings["model"], _options(settings)

    def write(path: Path) -> None:
        import timm

        classes = pretraining(name).classes
        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it tells each retry
        try:
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(0)  # for any part that timm does not load
                model = timm.create_model(
                    name.removeprefix(TIMM), pretrained=True, num_classes=classes or 1, **options
                )
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise SettingError(
                "weights",
                f"cannot get the weights of {name} from the Hugging Face hub "
                f"({type(error).__name__}: {cause}). Fetch them yourself and give the file's path",
            ) from error
        unlearnt = () if classes else _locate_weights(model, ())[1]
        state = {k: x for k, x in model.state_dict().items() if not k.startswith(unlearnt)}
        with path.open("wb") as file:
            torch.save(state, file)

    return once(f"{cache_name(name)}.{options.get('img_size', 'any')}.pt", write)
