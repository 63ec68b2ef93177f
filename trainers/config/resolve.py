"""From the settings that were given to all the settings of a run."""

from collections.abc import Iterable
from copy import copy
from functools import cached_property
from typing import Any

from ..data import open_data
from ..declarations.setting import Setting, Settings, Trait
from ..errors import InputError, SettingError
from ..methods import method_named, named_in
from ..models import model_of
from ..plugins.usercode import UserCode, is_callable_name
from .data_settings import DATA_SETTINGS
from .scopes import spellings
from .settings import METHOD, MODEL, REGULARISER_SETTINGS, having
from .training_settings import TRAINING_SETTINGS

_OF_EVERY_RUN = {each.name: each for each in (*DATA_SETTINGS, MODEL, METHOD, *TRAINING_SETTINGS)}
_NAMING_DATA = having(Trait.NAMES_DATA)


class Draft(dict[str, Any]):
    """Works a setting out when it is first asked for, so that rules may use each other freely.

    A setting that is absent reads as None.
    """

    def __init__(self, given: Settings, code: UserCode) -> None:
        self.given, self.code, self.declared = given, code, _OF_EVERY_RUN

    def __missing__(self, key: str) -> Any:
        setting, value = self.declared[key], None
        try:
            if not setting.applies or setting.applies(self):
                value = self.given.get(key, setting.default)
                value = value(self) if callable(value) else value
            if value is not None and setting.check:
                value = setting.check(self, value)
        except ValueError as error:
            raise SettingError(key, str(error)) from None
        self[key] = value
        return value

    def get(self, key: str, default: Any = None) -> Any:
        return default if self[key] is None else self[key]

    def take(self, settings: Iterable[Setting]) -> dict[str, Any]:
        """The values of those that are present."""
        wanted = {setting.name: setting for setting in settings}
        self.declared = self.declared | wanted
        return {key: value for key in wanted if (value := self[key]) is not None}

    def arguments_of(self, key: str) -> dict[str, Any]:
        """Those given for it, if it names a user's callable."""
        if not is_callable_name(self[key]):
            return {}
        try:
            self.code.digest(self[key])
        except InputError as error:
            raise SettingError(key, str(error)) from None
        return {name: self.given[name] for name in sorted(self.given) if name.startswith(f"{key}.")}

    @cached_property
    def data(self) -> Any:
        named = {key: self[key] for key in _NAMING_DATA if self[key] is not None}
        return open_data(named | self.arguments_of("dataset"), self.code)


def resolve(given: Settings, code: UserCode) -> dict[str, Any]:
    """Fill in defaults, drop what does nothing, and refuse what does not go together."""
    run = Draft(given, code)
    own = run.arguments_of("dataset") | run.arguments_of("model")
    run.data  # noqa: B018  # data that is not there is the first thing to say
    settings = run.take([*DATA_SETTINGS, MODEL, *model_of(run).settings, METHOD])
    for name in named_in(run["method"]):
        settings |= _of_method(run, name)
    settings |= run.take([*REGULARISER_SETTINGS, *TRAINING_SETTINGS])
    own |= {key: settings.pop(key) for key in list(settings) if key.startswith("method.")}
    return settings | dict(sorted(own.items()))


def _of_method(run: Draft, name: str) -> dict[str, Any]:
    """One method's settings, worked out as if it were alone, in the spelling of `scopes`."""
    scoped = spellings(run.given, name)
    overridden = {key: run.given[own] for key, own in scoped.items() if own in run.given}
    alone = copy(run)
    alone["method"], alone.given = name, {**run.given, **overridden}

    def spelt(key: str) -> str:
        is_a_default = isinstance(run["method"], list) and key not in run.given
        return scoped.get(key, key) if key in overridden or is_a_default else key

    try:
        values = alone.take(method_named(name).settings) | alone.arguments_of("method")
    except SettingError as error:
        raise SettingError(spelt(error.key), error.message) from None
    return {spelt(key): value for key, value in values.items()}
