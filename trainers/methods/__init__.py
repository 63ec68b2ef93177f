"""The regularisers. Each file here registers its own, and loads torch only when one is used."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from ..declarations.setting import Settings, arguments
from ..plugins.usercode import UserCode
from .method import METHODS, Method
from .own_method import OwnMethod
from .regulariser import REGULARISERS

__all__ = [
    "METHODS",
    "REGULARISERS",
    "Method",
    "method_named",
    "methods_of",
    "named_in",
    "scope",
]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def method_named(name: str) -> type[Method]:
    return METHODS.get(name, OwnMethod)


def named_in(method: str | list[str]) -> list[str]:
    """The methods in a value of `method`."""
    return method if isinstance(method, list) else [] if method == "none" else [method]


def scope(name: str) -> str:
    """What a setting starts with to reach this method alone: of `mine:Jitter`, `jitter`."""
    word = name.rpartition(":")[2].rpartition(".")[2].lower()
    return f"my_{word}" if word in ("dataset", "method", "model") else word  # these are taken


def methods_of(settings: Settings, code: UserCode, task: Any = None) -> list[Method]:
    """Those that act in a run, in the order in which they do."""
    found: list[Method] = [
        kind(settings, code, task) for kind in REGULARISERS if kind.is_on(settings)
    ]
    for name in named_in(settings["method"]):
        kind, values = method_named(name), {**settings, "method": name}
        declared = {setting.name for setting in kind.settings}
        for key, value in arguments(settings, scope(name)).items():
            values[key if key in declared else f"method.{key}"] = value
        found.append(kind(values, code, task))
    return sorted(found, key=lambda method: method.rank)
