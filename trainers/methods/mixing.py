"""mixup (Zhang et al., 2018) and CutMix (Yun et al., 2019)."""

from functools import cached_property
from typing import Any

from ..declarations.accepted import number
from ..lazily import torch
from .regulariser import Regulariser, switch

MIXUP = switch("mixup", number(0))
"""mixup's alpha: a batch's share of the other images is drawn from Beta(alpha, alpha)."""

CUTMIX = switch("cutmix", number(0))
"""The same for the area that CutMix pastes. With both, each batch gets one of the two."""


class Mixing(Regulariser):
    settings = MIXUP, CUTMIX
    rank = 1  # other methods then still see each image's own label

    @cached_property
    def _mix(self) -> Any:
        from torchvision.transforms import v2

        kinds = {"mixup": v2.MixUp, "cutmix": v2.CutMix}
        alphas = {kind: self.values[key] for key, kind in kinds.items() if self.values.get(key)}
        classes = self.task.classes
        return v2.RandomChoice([kind(alpha=x, num_classes=classes) for kind, x in alphas.items()])

    def on_batch(self, inputs: Any, targets: Any) -> tuple[Any, Any]:
        with self.own_draws():
            mixed, shares = self._mix(inputs, targets)
        return torch.empty_like(inputs).copy_(mixed), shares  # in the layout that they came in
