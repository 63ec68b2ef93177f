"""Random erasing (Zhong et al., 2020)."""

from dataclasses import replace
from typing import Any

from ..declarations.accepted import number
from ..lazily import torch
from .regulariser import Regulariser, switch

_PROBABILITY = replace(number(0), words="a number from 0 to 1", limits={"ge": 0, "le": 1})
ERASING = switch("erasing", _PROBABILITY)
"""The probability, for each image, that a rectangle of it is set to the mean colour."""


class Erasing(Regulariser):
    settings = (ERASING,)

    def on_batch(self, inputs: Any, targets: Any) -> tuple[Any, Any]:
        from torchvision.transforms import RandomErasing

        # Masks are made on the host, so that a GPU gets one copy and not one for each image.
        masks = torch.ones(len(inputs), 1, *inputs.shape[2:], dtype=torch.bool)
        erase = RandomErasing(self.values["erasing"], inplace=True)
        with self.own_draws():
            for mask in masks:
                erase(mask)
        return inputs.clone().mul_(masks.to(inputs.device, non_blocking=True)), targets
