"""A method is a set of hooks on the model, the batch and the loss."""

from __future__ import annotations

from typing import Any, ClassVar

from ..declarations.setting import Setting, Settings
from ..lazily import nn, torch
from ..plugins.usercode import UserCode

METHODS: dict[str, type[Method]] = {}


class Method:
    """One is made for each run. `class Mine(Method, name="mine")` registers a subclass."""

    settings: ClassVar[tuple[Setting, ...]] = ()
    aliases: ClassVar[tuple[str, ...]] = ()  # in lower case, without hyphens
    rank: ClassVar[int] = 0  # those of a lower one act first

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name:
            METHODS[name] = cls

    def __init__(self, values: Settings, code: UserCode, task: Any = None) -> None:
        """`values` are the run's settings. If it trains, `task` has `classes` and `feed`."""
        self.values, self.code, self.task = values, code, task
        self.module: nn.Module | None = None  # any state outside the model, to train and to save

    def on_epoch(self, seed: int) -> None:
        """Called before each epoch, with a 32-bit seed for it."""

    def on_model(self, model: nn.Module) -> None:
        """Called once, after the weights are loaded and before the optimiser is made."""

    def on_batch(self, inputs: Any, targets: Any) -> tuple[Any, Any]:
        """Called for each training batch, once it is cropped, normalised and on the device."""
        return inputs, targets

    def on_loss(self, loss: torch.Tensor, outputs: Any, targets: Any) -> torch.Tensor:
        """Called in each training step, with a classifier's logits or a detector's losses."""
        return loss
