"""A model with its optimiser: one training step, one epoch, and scoring."""

import math
import random
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..declarations.setting import Settings
from ..methods import methods_of
from ..plugins.usercode import UserCode
from .assembly import build_model
from .device import best_precision, device, keep_freed_memory
from .narrow import guard_narrow_convolutions
from .tasks import Batch, Task


def reseed(seed: int, epoch: int) -> np.random.Generator:
    """Seed the global generators, which models and methods use, and return another for the data.

    Each epoch starts afresh, so a checkpoint needs no generator's state. Epoch 0 builds the model.
    """
    for_model, for_data = np.random.SeedSequence([seed % 2**64, epoch]).spawn(2)
    number = int(for_model.generate_state(1)[0])
    torch.manual_seed(number)
    np.random.seed(number)
    random.seed(number)
    return np.random.default_rng(for_data)


def learning_rate(settings: Settings, done: int, steps_per_epoch: int) -> float:
    """For the step that follows `done` others."""
    rate: float = settings["lr"] * min(1, (done + 1) / (settings["warmup_steps"] + 1))
    if settings["schedule"] == "step":
        drops = sum(done >= epoch * steps_per_epoch for epoch in settings["milestones"])
        rate *= settings["lr_drop"] ** drops
    elif settings["schedule"] == "cosine":
        rate *= (1 + math.cos(math.pi * done / (settings["epochs"] * steps_per_epoch))) / 2
    return rate


class Learner:
    def __init__(self, settings: Settings, task: Task, seed: int, code: UserCode) -> None:
        self.settings, self.task, self.seed, self.device = settings, task, seed, device()
        precision = best_precision() if settings["precision"] == "auto" else settings["precision"]
        self.dtype: torch.dtype = getattr(torch, precision)
        if self.device.type == "cpu":
            keep_freed_memory()
            guard_narrow_convolutions()
        torch.backends.cudnn.benchmark = task.has_one_shape  # else each batch is tuned anew

        reseed(seed, 0)
        self.methods = methods_of(settings, code, task)
        self.model = build_model(settings, task.classes, code, self.methods).to(self.device)
        modules = (method.module for method in self.methods if method.module is not None)
        self._outside = nn.ModuleList(modules).to(self.device)  # state that is not the model's
        self.optimizer = _optimizer(settings, nn.ModuleList([self.model, self._outside]))
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=precision == "float16")
        self._compiled = settings.get("compile") and torch.compile(self._loss, dynamic=False)

    def autocast(self) -> torch.autocast:
        mixed = self.dtype != torch.float32
        return torch.autocast(self.device.type, self.dtype if mixed else None, enabled=mixed)

    def step(self, batch: Batch, rate: float) -> Tensor:
        """Return the loss as a tensor: reading it would make the host wait for the device."""
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        for method in self.methods:
            batch = method.on_batch(*batch)
        with self.autocast():
            # An epoch's short last batch is not worth a compilation of its own.
            if self._compiled and len(batch[0]) == self.settings["batch_size"]:
                loss: Tensor = self._compiled(*batch)
            else:
                loss = self._loss(*batch)
        self.scaler.scale(loss).backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        return loss.detach()

    def _loss(self, inputs: Any, targets: Any) -> Tensor:
        loss, outputs = self.task.loss(self.model, inputs, targets)
        for method in self.methods:
            loss = method.on_loss(loss, outputs, targets)
        return loss

    def train_epoch(self, epoch: int) -> float:
        """The mean loss. Epochs count from 1."""
        feed = self.task.feed
        steps = math.ceil(feed.count / self.settings["batch_size"])
        total = torch.zeros((), device=self.device)
        self.model.train()
        batches: Iterable[Batch] = feed.training(reseed(self.seed, epoch))
        for method in self.methods:
            method.on_epoch(torch.initial_seed())
        for done, batch in enumerate(batches, (epoch - 1) * steps):
            loss = self.step(batch, learning_rate(self.settings, done, steps))
            total.add_(loss, alpha=len(batch[0]) / feed.count)
        return total.item()

    def score(self, batches: Iterable[Batch]) -> dict[str, float]:
        self.model.eval()
        with torch.no_grad(), self.autocast():
            return self.task.score(self.model, batches)

    def parts(self) -> dict[str, Any]:
        """Everything with a state that a checkpoint must hold."""
        parts = {"model": self.model, "optimizer": self.optimizer, "scaler": self.scaler}
        return parts | {f"method {number}": each for number, each in enumerate(self._outside)}


def _optimizer(settings: Settings, model: nn.Module) -> torch.optim.Optimizer:
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    options = {"lr": settings["lr"], "weight_decay": settings["weight_decay"], "fused": True}
    if settings["optimizer"] != "sgd":
        kind = torch.optim.Adam if settings["optimizer"] == "adam" else torch.optim.AdamW
        return kind(parameters, **options)
    optimizer = torch.optim.SGD(parameters, momentum=settings["momentum"], **options)
    # Fused SGD leaves these uninitialised if float16 scaling skips its first step.
    for parameter in parameters if settings["momentum"] else ():
        optimizer.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    return optimizer
