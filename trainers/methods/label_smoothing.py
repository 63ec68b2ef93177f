"""Label smoothing (Szegedy et al., 2016)."""

from typing import Any

from ..declarations.accepted import number
from ..lazily import nn
from .regulariser import Regulariser, switch

LABEL_SMOOTHING = switch("label_smoothing", number(0, 1))
"""The share of each target that is spread evenly over all classes."""


class LabelSmoothing(Regulariser):
    settings = (LABEL_SMOOTHING,)

    def on_loss(self, loss: Any, outputs: Any, targets: Any) -> Any:
        """It comes before any other method's, so `loss` is still the plain cross-entropy."""
        amount = self.values["label_smoothing"]
        return nn.functional.cross_entropy(outputs, targets, label_smoothing=amount)
