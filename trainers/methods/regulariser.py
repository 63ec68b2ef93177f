"""Methods that their own settings switch on, whatever `method` is."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..data import dataset_of
from ..declarations.accepted import Accepted
from ..declarations.setting import Setting, Settings, Trait
from ..lazily import torch
from .method import Method

REGULARISERS: list[type["Regulariser"]] = []


def switch(name: str, accepts: Accepted, off: Any = 0.0, traits: Trait = Trait.FREE) -> Setting:
    """A setting that is `off` unless it is given, and that only a classifier can have on."""

    def check(run: Settings, value: Any) -> Any:
        if value != off and (task := dataset_of(run).task) != "classification":
            raise ValueError(f"is for classification, and dataset {run['dataset']} is for {task}")
        return value

    return Setting(name, accepts, traits=traits | Trait.REGULARISES, check=check, neutral=off)


class Regulariser(Method):
    """Every subclass is registered."""

    _seed = 0

    def __init_subclass__(cls) -> None:
        REGULARISERS.append(cls)

    @classmethod
    def is_on(cls, values: Settings) -> bool:
        return any(values.get(each.name, each.neutral) != each.neutral for each in cls.settings)

    def on_epoch(self, seed: int) -> None:
        self._seed = zlib.crc32(type(self).__name__.encode(), seed)

    @contextmanager
    def own_draws(self) -> Iterator[None]:
        """torchvision draws from torch's generator. This keeps that from moving anyone else's."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self._seed)
            self._seed = int(torch.randint(2**32, ()))
            yield
