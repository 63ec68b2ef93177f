"""The learning rate at each step."""

import math

from ..declarations.setting import Settings


def learning_rate(settings: Settings, done: int, steps_per_epoch: int) -> float:
    """For the step that follows `done` others."""
    rate: float = settings["lr"] * min(1, (done + 1) / (settings["warmup_steps"] + 1))
    if settings["schedule"] == "step":
        drops = sum(done >= epoch * steps_per_epoch for epoch in settings["milestones"])
        rate *= settings["lr_drop"] ** drops
    elif settings["schedule"] == "cosine":
        rate *= (1 + math.cos(math.pi * done / (settings["epochs"] * steps_per_epoch))) / 2
    return rate
