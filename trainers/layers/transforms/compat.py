"""Imports pytorch_wavelets whether or not setuptools still has `pkg_resources`."""

import sys
from importlib import import_module, resources
from types import ModuleType


def _import_pytorch_wavelets() -> ModuleType:
    if sys.modules.get("pkg_resources") is not None:
        return import_module("pytorch_wavelets")
    # The library wants one function, to open its filter files. Lend it for this import only.
    stand_in = ModuleType("pkg_resources")
    vars(stand_in)["resource_stream"] = lambda package, name: (
        resources.files(package).joinpath(name).open("rb")
    )
    sys.modules["pkg_resources"] = stand_in
    try:
        return import_module("pytorch_wavelets")
    finally:
        del sys.modules["pkg_resources"]


pytorch_wavelets = _import_pytorch_wavelets()
