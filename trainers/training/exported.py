"""An exported winner as a module that takes images as they come."""

import json
import os
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor, nn

from ..data.images import SCORED_SHARE, centre_crop, to_rgb
from ..data.own_data import to_original
from ..errors import InputError
from ..models import model_of
from ..plugins.usercode import UserCode, unload_user_code
from .assembly import build_model


class Exported(nn.Module):
    """`model` with the resizing, normalisation and precision that it was scored with.

    It takes a batch or a list of images, each as a user's data set may give it: a Pillow image, a
    path, an array, or a C × H × W tensor. It returns logits or, for a detector, torchvision's
    dicts. `classes` names the outputs; a detector's label n is `classes[n - 1]`.
    """

    scale: Tensor
    shift: Tensor

    def __init__(self, model: nn.Module, card: dict[str, Any], seed: int) -> None:
        super().__init__()
        self.model, self.settings, self.white = model, card["settings"], card["white"]
        self.classes, self.score = card["classes"], card["scores"][str(seed)]
        mean, deviation = (torch.tensor(card[key]) for key in ("mean", "deviation"))
        self.register_buffer("scale", 1 / (255 * deviation), persistent=False)
        self.register_buffer("shift", -mean / deviation, persistent=False)

    def preprocess(self, image: Any) -> Tensor:
        """One image as 3 × H × W bytes, ready to be stacked: a transform for a data set."""
        if isinstance(image, Tensor):
            image = image.detach().cpu()
        return torch.tensor(self._pixels(to_rgb(to_original(image), self.white))).permute(2, 0, 1)

    def forward(self, images: Tensor | Sequence[Any]) -> Any:
        is_listed = isinstance(images, Sequence) and not isinstance(images, str)
        if not is_listed and getattr(images, "ndim", None) != 4:
            raise InputError(
                "expected a list of images, or a batch with 4 axes; for one, a list of one"
            )
        device, dtype = self.scale.device, getattr(torch, self.settings["precision"])
        is_mixed = dtype != torch.float32
        with torch.autocast(device.type, dtype if is_mixed else None, enabled=is_mixed):
            return self._predict(images)

    def _pixels(self, picture: Image) -> np.ndarray:
        share = SCORED_SHARE if self.settings["crop"] == "resized" else 1
        return centre_crop(picture, self.settings["image_size"], share)

    def _predict(self, images: Tensor | Sequence[Any]) -> Any:
        size = self.settings["image_size"]
        if not (isinstance(images, Tensor) and images.shape[1:] == (3, size, size)):
            images = torch.stack([self.preprocess(image) for image in images])
        if images.is_floating_point():
            if images.min() < -0.5 or images.max() > 1.5:
                raise InputError("expected images from 0 to 1; the model normalises them itself")
            images = images * 255  # not rounded, so that gradients reach them
        pixels = images.to(self.scale.device).permute(0, 2, 3, 1).contiguous().float()
        maps = (pixels * self.scale + self.shift).permute(0, 3, 1, 2)
        return self.model(maps if self.settings["channels_last"] else maps.contiguous()).float()


class ExportedDetector(Exported):
    """torchvision's detector resizes and normalises its images itself."""

    def __init__(self, model: nn.Module, card: dict[str, Any], seed: int) -> None:
        super().__init__(model, card, seed)
        vars(model.transform).update(image_mean=card["mean"], image_std=card["deviation"])

    def _pixels(self, picture: Image) -> np.ndarray:
        return np.asarray(picture)

    def _predict(self, images: Tensor | Sequence[Any]) -> Any:
        return self.model([self.preprocess(image).to(self.scale.device) / 255 for image in images])


def load_model(folder: str | os.PathLike[str], seed: int | None) -> Exported:
    folder = Path(folder).expanduser().absolute()
    if not (folder / "model.json").is_file():
        raise InputError(
            f"{folder} holds no exported weights: run the study with `keep_weights: true`, "
            "then `bandsweep export`"
        )
    card = json.loads((folder / "model.json").read_text(encoding="utf-8"))
    seeds = [int(each) for each in card["scores"]]
    seed = min(seeds) if seed is None else seed
    if seed not in seeds:
        raise InputError(f"seed: got {seed!r}; {folder} has the weights of {seeds}")
    settings = card["settings"] | {"weights": "none", "normalize": "none"}
    root = folder / card["code"]
    try:
        with chdir(root if root.is_dir() else folder), torch.random.fork_rng(devices=[]):
            model = build_model(settings, len(card["classes"]), UserCode(root))
    finally:
        unload_user_code()
    model.load_state_dict(torch.load(folder / f"seed-{seed}.pt", weights_only=True))
    kinds = {"classification": Exported, "detection": ExportedDetector}
    return kinds[model_of(settings).task](model, card, seed).eval()
