"""The models. Each file here registers its own, and loads torch only when one is built."""

from importlib import import_module
from pkgutil import iter_modules

from .model import MODELS, anatomy_of, model_of

__all__ = ["MODELS", "anatomy_of", "model_of"]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
