"""From the settings that were given to all the settings of a run."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from ..data import open_data
from ..declarations.setting import Settings, Trait
from ..errors import InputError, SettingError
from ..methods import method_named
from ..models import model_of
from ..plugins.usercode import UserCode, is_callable_name
from .data_settings import DATA_SETTINGS
from .settings import METHOD, MODEL, having
from .training_settings import TRAINING_SETTINGS

_OF_EVERY_RUN = {each.name: each for each in (*DATA_SETTINGS, MODEL, METHOD, *TRAINING_SETTINGS)}
_CALLABLES, _NAMING_DATA = having(Trait.CALLABLE), having(Trait.NAMES_DATA)


class Draft(dict[str, Any]):
    """Works a setting out when it is first asked for, so that rules may use each other freely.

    A setting that is absent reads as None.
    """

    def __init__(self, given: Settings, code: UserCode) -> None:
        self.given, self.code, self.declared = given, code, dict(_OF_EVERY_RUN)
        owners = tuple(f"{key}." for key in _CALLABLES if self._is_own(key))
        self.arguments = {key: given[key] for key in sorted(given) if key.startswith(owners)}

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

    def present(self, keys: Iterable[str]) -> dict[str, Any]:
        return {key: value for key in keys if (value := self[key]) is not None} | self.arguments

    @cached_property
    def data(self) -> Any:
        return open_data(self.present(_NAMING_DATA), self.code)

    def _is_own(self, key: str) -> bool:
        if not is_callable_name(self[key]):
            return False
        try:
            self.code.digest(self[key])
        except InputError as error:
            raise SettingError(key, str(error)) from None
        return True


def resolve(given: Settings, code: UserCode) -> dict[str, Any]:
    """Fill in defaults, drop what does nothing, and refuse what does not go together."""
    run = Draft(given, code)
    run.data  # noqa: B018  # data that is not there is the first thing to say
    of_model, of_method = model_of(run).settings, method_named(run["method"]).settings
    run.declared |= {setting.name: setting for setting in (*of_model, *of_method)}
    order = *DATA_SETTINGS, MODEL, *of_model, METHOD, *of_method, *TRAINING_SETTINGS
    return run.present(setting.name for setting in order)
