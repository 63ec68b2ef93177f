"""All the settings in one table, and the check of one value on its own."""

from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..data import dataset_of
from ..data.pretraining import TIMM, is_timm, pretraining
from ..declarations.accepted import ARGUMENT, choice
from ..declarations.setting import Setting, Trait
from ..errors import SettingError
from ..methods import METHODS
from ..models import MODELS, model_of
from .data_settings import DATA_SETTINGS
from .training_settings import TRAINING_SETTINGS


def _check_model(run: Any, name: str) -> str:
    needed = dataset_of(run).task
    if (task := model_of({"model": name}).task) != needed:
        raise ValueError(f"{name} is for {task}, and dataset {run['dataset']} for {needed}")
    if not is_timm(name):
        return name
    tagged = pretraining(name).model  # another release of timm may give a bare name other weights
    return tagged if run.given.get("weights") == "pretrained" else name


_OURS = choice(MODELS, own=True)
MODEL = Setting(
    "model",
    replace(
        _OURS,
        words=_OURS.words.replace(", or ", f", `{TIMM}NAME`, or "),
        limits={"pattern": rf"{_OURS.limits['pattern']}|^{TIMM}\w[\w.-]{{0,150}}$"},
        before=lambda typed: typed if is_timm(typed) else _OURS.before(typed),
    ),
    lambda run: dataset_of(run).model,
    Trait.SWITCH | Trait.CALLABLE,
    check=_check_model,
)
"""See [models](training.md#models). Default: `resnet18`; `resnet50` on `imagenet`; `faster_rcnn` on
`voc`."""

_ALIASES = {alias: name for name, method in METHODS.items() for alias in method.aliases}
METHOD = Setting(
    "method", choice(["none", *METHODS], _ALIASES, own=True), "none", Trait.SWITCH | Trait.CALLABLE
)
"""The regulariser."""

# Two models, or two methods, may list one setting with different defaults.
SECTIONS = {
    section: {setting.name: setting for setting in settings}
    for section, settings in {
        "Data": DATA_SETTINGS,
        "Model": [MODEL, *(each for model in MODELS.values() for each in model.settings)],
        "Method": [METHOD, *(each for method in METHODS.values() for each in method.settings)],
        "Training": TRAINING_SETTINGS,
    }.items()
}
SETTINGS = {name: each for section in SECTIONS.values() for name, each in section.items()}


def having(traits: Trait) -> list[str]:
    """The names of the settings that have any of these."""
    return [name for name, setting in SETTINGS.items() if setting.traits & traits]


def check_value(key: str, value: Any, folder: Path) -> Any:
    """The canonical, JSON-able form of one setting. Relative paths start at `folder`."""
    owner, _, argument = key.partition(".")
    is_argument = argument.isidentifier() and owner in having(Trait.CALLABLE)
    if key not in SETTINGS and not is_argument:
        nearest = get_close_matches(key.lower(), SETTINGS, n=1)
        hint = f" Did you mean {nearest[0]}?" if nearest else ""
        raise SettingError(key, f"no such setting.{hint} The settings are {', '.join(SETTINGS)}")
    try:
        result = (ARGUMENT if is_argument else SETTINGS[key].accepts).check(value)
        return str((folder / result.expanduser()).resolve()) if isinstance(result, Path) else result
    except ValueError as error:
        raise SettingError(key, str(error)) from None
    except (OSError, RuntimeError) as error:
        raise SettingError(key, f"cannot follow the path {value!r}: {error}") from None
