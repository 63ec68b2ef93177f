"""What timm says of a model's pretrained weights, and of the images that they were trained on.

It is kept in the cache, so timm is imported only the first time that a name is met.
"""

from collections.abc import Callable
from difflib import get_close_matches
from functools import cache
from typing import Any, NamedTuple

from ..cache import once_json
from ..errors import SettingError

TIMM = "timm/"
_FORMAT = 1  # raise it when we learn more of a model, or learn it differently


class Pretraining(NamedTuple):
    model: str  # with the tag that a bare name stands for
    has_weights: bool
    classes: int
    image_size: int
    mean: list[float]
    deviation: list[float]


def is_timm(model: object) -> bool:
    return isinstance(model, str) and model.startswith(TIMM)


@cache
def cache_name(model: str) -> str:
    """Where in the cache the files about a model begin. Another timm may answer differently."""
    from importlib.metadata import version

    return f"timm/{version('timm')}-{_FORMAT}/{model.removeprefix(TIMM)}"


def learnt(model: str, topic: str, learn: Callable[[str], Any]) -> Any:
    """What `learn` makes of timm's name for the model."""
    return once_json(f"{cache_name(model)}.{topic}.json", lambda: learn(model.removeprefix(TIMM)))


@cache
def pretraining(model: str) -> Pretraining:
    return Pretraining(*learnt(model, "pretraining", _look_up))


def _look_up(name: str) -> Pretraining:
    import timm

    architecture, has_tag, _ = name.partition(".")
    tagged = timm.list_models(f"{architecture}.*", include_tags=True)
    if architecture not in timm.list_models():
        close = get_close_matches(architecture.lower(), timm.list_models(), n=5)
        hint = f"the closest are {', '.join(close)}" if close else "see timm.list_models()"
        raise SettingError("model", f"timm {timm.__version__} has no model {architecture}; {hint}")
    if has_tag and name not in tagged:
        choices = ", ".join(tagged) or architecture
        raise SettingError("model", f"timm {timm.__version__} has no {name}, only {choices}")
    found = timm.get_pretrained_cfg(name) or timm.models.PretrainedCfg()
    return Pretraining(
        f"{TIMM}{architecture}.{found.tag}" if found.tag else f"{TIMM}{name}",
        bool(found.has_weights),
        found.num_classes,
        max(found.input_size[1:]),
        list(found.mean),
        list(found.std),
    )
