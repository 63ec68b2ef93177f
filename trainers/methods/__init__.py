"""The regularisers. Each file here registers its own, and loads torch only when one is used."""

from importlib import import_module
from pkgutil import iter_modules

from ..declarations.setting import Settings
from ..plugins.usercode import UserCode
from .method import METHODS, Method
from .own_method import OwnMethod

__all__ = ["METHODS", "Method", "method_named", "methods_of"]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def method_named(name: str) -> type[Method]:
    return Method if name == "none" else METHODS.get(name, OwnMethod)


def methods_of(settings: Settings, code: UserCode) -> list[Method]:
    """Those that act in a run."""
    return [method_named(settings["method"])(settings, code)]
