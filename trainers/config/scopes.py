"""The two spellings of a method's setting: `p` goes to all methods, and `swd1d.p` to one.

A run with one method is identified by the first spelling, and a run with several by the second.
Its settings also hold the other one where that was given, since tables ask by the given name.
"""

from ..declarations.setting import Settings
from ..methods import METHODS, named_in, scope

OF_A_METHOD = {setting.name for method in METHODS.values() for setting in method.settings}


def aliases(keys: Settings, method: str | list[str]) -> dict[str, list[str]]:
    """Those of `keys` that have the other spelling, each with the names that it may stand for."""
    scopes = [f"{scope(name)}." for name in named_in(method)]
    if len(scopes) > 1:
        found = (key for key in keys if key in OF_A_METHOD or key.startswith("method."))
        return {key: [each + key.removeprefix("method.") for each in scopes] for key in found}
    names = (key.removeprefix(each) for each in scopes for key in keys if key.startswith(each))
    return {scopes[0] + name: [name, f"method.{name}"] for name in names}
