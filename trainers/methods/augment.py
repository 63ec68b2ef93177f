"""RandAugment (Cubuk et al., 2020) and TrivialAugment (Müller and Hutter, 2021)."""

from typing import Any

from ..declarations.accepted import choice
from ..declarations.setting import Trait
from ..lazily import torch
from .regulariser import Regulariser, switch

_POLICIES = choice(["none", "randaugment", "trivial"], {"trivialaugment": "trivial"})
AUGMENT = switch("augment", _POLICIES, "none", Trait.PLAIN)
"""A policy that is drawn for each image after its crop and flip, with torchvision's defaults."""


class Augment(Regulariser):
    settings = (AUGMENT,)
    rank = -1  # it needs the images as the feed made them

    def on_batch(self, inputs: Any, targets: Any) -> tuple[Any, Any]:
        import numpy as np
        from PIL import Image
        from torchvision.transforms import v2

        policies = {"randaugment": v2.RandAugment, "trivial": v2.TrivialAugmentWide}
        policy, feed = policies[self.values["augment"]](), self.task.feed
        with self.own_draws():  # given a whole batch, the policy would draw once for all of it
            images = [policy(Image.fromarray(each)) for each in feed.as_bytes(inputs).cpu().numpy()]
        return feed.normalise(torch.from_numpy(np.stack(images)).to(inputs.device)), targets
