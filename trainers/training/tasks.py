"""All that differs between classification and detection: the batches, the loss and the score."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ..data.boxes import TO_EDGES, BoxFeed
from ..data.feeds import ImageFeed
from ..data.parts import Data, select
from ..declarations.setting import Settings
from ..metrics.average_precision import Detections, mean_average_precision
from ..models import model_of
from .device import device

Batch = tuple[Any, Any]  # inputs, of which `len` is the number of images, and targets


class Classification:
    """`loss` also gives the model's outputs. `score` gives NaN if those are not finite."""

    def __init__(self, settings: Settings, data: Data, split: str) -> None:
        trained, scored = select(settings, data, split)
        self.feed = ImageFeed(settings, trained, scored, device(), data.streams(settings))
        self.classes, self.has_one_shape = data.class_count, True
        self.diverged = {"accuracy": math.nan, "loss": math.nan}  # a study may choose by either

    def loss(self, model: nn.Module, inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        logits = model(inputs).float()
        return cross_entropy(logits, targets), logits

    def score(self, model: nn.Module, batches: Iterable[Batch]) -> dict[str, float]:
        totals, count = torch.zeros(3, dtype=torch.float64, device=device()), 0
        for images, labels in batches:
            logits = model(images).float()
            totals[0] += (logits.argmax(1) == labels).sum()
            totals[1] += cross_entropy(logits, labels, reduction="sum")
            totals[2] += logits.isfinite().logical_not().sum()
            count += len(labels)
        right, loss, broken = totals.tolist()
        if broken or not math.isfinite(loss):
            return self.diverged
        return {"accuracy": 100 * right / count, "loss": loss / count}


class Detection:
    def __init__(self, settings: Settings, data: Data, split: str) -> None:
        self.feed = BoxFeed(settings, *select(settings, data, split), device())
        self.classes, self.has_one_shape = data.class_count, False
        self.diverged = {"map": math.nan}

    def loss(
        self, model: nn.Module, inputs: list[Tensor], targets: list[Any]
    ) -> tuple[Tensor, Any]:
        losses = model(inputs, targets)
        return torch.stack(list(losses.values())).sum(), losses

    def score(self, model: nn.Module, batches: Iterable[Batch]) -> dict[str, float]:
        detections, truths = [], []
        finite: list[Tensor] = []

        # The detector filters out boxes that are NaN, which would pass for a score of 0.
        def watch(module: nn.Module, inputs: Any, outputs: Any) -> None:
            for part in outputs:  # a tensor, or one for each level of the pyramid
                finite.extend(
                    x.isfinite().all() for x in (part if isinstance(part, list) else [part])
                )

        heads = [model.get_submodule(name) for name in ("rpn.head", "roi_heads.box_predictor")]
        with heads[0].register_forward_hook(watch), heads[1].register_forward_hook(watch):
            for images, objects in batches:
                truths += objects
                for found in model(images):
                    boxes, labels, scores = (found[key].cpu().numpy() for key in Detections._fields)
                    detections.append(Detections(boxes - TO_EDGES, labels, scores))
                finite[:] = [torch.stack(finite).all()]
        return {"map": mean_average_precision(detections, truths)} if finite[0] else self.diverged


Task = Classification | Detection


def open_task(settings: Settings, data: Data, split: str) -> Task:
    tasks: dict[str, type[Task]] = {"classification": Classification, "detection": Detection}
    return tasks[model_of(settings).task](settings, data, split)
