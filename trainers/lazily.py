"""torch under its usual names, imported at first use: a study is checked without loading it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["nn", "torch"]


class _Lazy:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self._module), name)


if TYPE_CHECKING:
    import torch
    from torch import nn
else:
    torch, nn = _Lazy("torch"), _Lazy("torch.nn")
