"""All the settings in one table, and the check of one value on its own."""

from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..data import dataset_of
from ..data.pretraining import TIMM, is_timm, pretraining
from ..declarations.accepted import ARGUMENT, choice, several
from ..declarations.setting import Setting, Trait
from ..errors import SettingError
from ..methods import METHODS, REGULARISERS, method_named, scope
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


def _together(names: list[str]) -> str | list[str]:
    """One method stands alone, so that `[swd1d]` is the same run as `swd1d`."""
    names = sorted(set(names) - {"none"}) or ["none"]
    if len(set(map(scope, names))) < len(names):
        raise ValueError(f"no setting could tell {' and '.join(names)} apart; rename your own")
    return names if len(names) > 1 else names[0]


_ALIASES = {alias: name for name, method in METHODS.items() for alias in method.aliases}
_METHODS = replace(several(choice(["none", *METHODS], _ALIASES, own=True)), after=_together)
METHOD = Setting("method", _METHODS, "none", Trait.SWITCH | Trait.CALLABLE)
"""The layer that is put into the model, or [several](regularisers.md#several-methods)."""

REGULARISER_SETTINGS = [each for regulariser in REGULARISERS for each in regulariser.settings]
# Two models, or two methods, may list one setting with different defaults.
SECTIONS = {
    section: {setting.name: setting for setting in settings}
    for section, settings in {
        "Data": DATA_SETTINGS,
        "Model": [MODEL, *(each for model in MODELS.values() for each in model.settings)],
        "Method": [METHOD, *(each for method in METHODS.values() for each in method.settings)],
        "Regularisers": REGULARISER_SETTINGS,
        "Training": TRAINING_SETTINGS,
    }.items()
}
SETTINGS = {name: each for section in SECTIONS.values() for name, each in section.items()}


def having(traits: Trait) -> list[str]:
    """The names of the settings that have any of these."""
    return [name for name, setting in SETTINGS.items() if setting.traits & traits]


CALLABLES = having(Trait.CALLABLE)


def declaration(key: str) -> Setting | None:
    """Of `swd1d.p`, that of `p`. Of an argument such as `model.depth`, that of its owner."""
    owner, dot, name = key.partition(".")
    if not dot or owner in CALLABLES:
        return SETTINGS.get(owner)
    declared = {each.name: each for each in method_named(owner).settings}
    return declared.get(name, None if owner in METHODS else METHOD)


def check_value(key: str, value: Any, folder: Path) -> Any:
    """The canonical, JSON-able form of one setting. Relative paths start at `folder`."""
    setting, (owner, dot, name) = declaration(key), key.partition(".")
    if setting is None or (dot and not name.isidentifier()):
        known = list(SETTINGS)
        if dot and owner in METHODS:
            known = [f"{owner}.{each.name}" for each in METHODS[owner].settings]
        nearest = get_close_matches(key.lower(), known, n=1)
        hint = f" Did you mean {nearest[0]}?" if nearest else ""
        raise SettingError(key, f"no such setting.{hint} The settings are {', '.join(known)}")
    is_argument = dot and setting.name in CALLABLES
    try:
        result = (ARGUMENT if is_argument else setting.accepts).check(value)
        return str((folder / result.expanduser()).resolve()) if isinstance(result, Path) else result
    except ValueError as error:
        raise SettingError(key, str(error)) from None
    except (OSError, RuntimeError) as error:
        raise SettingError(key, f"cannot follow the path {value!r}: {error}") from None
