"""Batches of images for classification, augmented a batch at a time on the training device."""

from collections.abc import Iterator
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..declarations.setting import Settings
from .decoding import ahead, decoded
from .images import SCORED_SHARE, centre_crop, random_crop
from .normalisation import Statistics, fixed_statistics
from .parts import Indices, Selection

ImageBatch = tuple[Tensor, Tensor]
Rows = TypeVar("Rows", Tensor, Indices)


def in_batches(rows: Rows, size: int) -> list[Rows]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


class ImageFeed:
    """An epoch's draws go to the device at its start, so that no step waits for the host."""

    def __init__(
        self,
        settings: Settings,
        trained: Selection,
        scored: Selection,
        device: torch.device,
        streamed: bool,
    ) -> None:
        self.settings, self.trained, self.scored, self.device = settings, trained, scored, device
        self.size, self.batch_size = settings["image_size"], settings["batch_size"]
        self.count = len(trained.indices)
        if self.count % self.batch_size == 1:  # a last batch of one cannot be batch-normalised
            self.count -= 1
        self._held = {
            part: torch.from_numpy(decoded(part, self.size)).to(device)
            for part in ([] if streamed else {trained.part, scored.part})
        }
        self.statistics = self._statistics()
        mean, deviation = torch.tensor(self.statistics, dtype=torch.float32, device=device)
        self._scale, self._shift = 1 / (255 * deviation), -mean / deviation

    def _statistics(self) -> Statistics:
        if self.settings["normalize"] != "data":
            return fixed_statistics(self.settings)
        indices = self.trained.indices
        count = min(len(indices), max(64, 2**20 // self.size**2))
        sample = np.random.RandomState(0).permutation(indices)[:count]
        # Counts of the 256 levels are exact, whatever the batch size and the device.
        counts = torch.zeros(3, 256, dtype=torch.float64)
        for pixels, _ in self._read(self.trained, sample):
            for channel, values in enumerate(pixels.flatten(0, 2).T.cpu()):
                counts[channel] += values.bincount(minlength=256)
        shares, levels = counts / counts.sum(1, keepdim=True), torch.arange(256).double() / 255
        mean = shares @ levels
        deviation = (shares @ levels**2 - mean**2).clamp(min=255**-2).sqrt()
        return Statistics(mean.float().tolist(), deviation.float().tolist())

    def _read(
        self, chosen: Selection, order: Indices, key: int | None = None
    ) -> Iterator[ImageBatch]:
        """B × H × W × 3 bytes and labels. `key` seeds resized crops, else they are central."""
        labels = in_batches(torch.from_numpy(chosen.labels[order]).to(self.device), self.batch_size)
        if self._held:
            held, rows = self._held[chosen.part], torch.from_numpy(order).to(self.device)
            pixels = (held.index_select(0, batch) for batch in in_batches(rows, self.batch_size))
            return zip(pixels, labels, strict=True)

        def crop(index: int) -> np.ndarray:
            image = chosen.part.image(index)
            if self.settings["crop"] != "resized":
                return centre_crop(image, self.size)
            if key is None:
                return centre_crop(image, self.size, SCORED_SHARE)
            return random_crop(image, self.size, np.random.default_rng([key, index]))

        def load(batch: Indices) -> Tensor:
            return torch.from_numpy(np.stack([crop(index) for index in batch.tolist()]))

        loaded = ahead(load, in_batches(order, self.batch_size), self.settings["loader_workers"])
        return zip((x.to(self.device, non_blocking=True) for x in loaded), labels, strict=True)

    def normalise(self, pixels: Tensor) -> Tensor:
        images = pixels.float().mul_(self._scale).add_(self._shift).permute(0, 3, 1, 2)
        return images if self.settings["channels_last"] else images.contiguous()

    def as_bytes(self, images: Tensor) -> Tensor:
        """Exactly the pixels that `normalise` was given."""
        return images.permute(0, 2, 3, 1).sub(self._shift).div_(self._scale).round_().byte()

    def training(self, rng: np.random.Generator) -> Iterator[ImageBatch]:
        order = rng.permutation(self.trained.indices)[: self.count]
        padding = self.settings.get("crop_padding", 0)
        corners = rng.integers(2 * padding + 1, size=(self.count, 2))
        flips = rng.integers(2, size=(self.count, 1))  # always drawn, so later draws are the same
        if not self.settings["flip"]:
            flips[:] = 0
        moves = torch.from_numpy(np.hstack([corners, flips])).to(self.device)
        batches = self._read(self.trained, order, int(rng.integers(2**63)))
        return (
            (self.normalise(shift_and_flip(pixels, move, padding)), labels)
            for (pixels, labels), move in zip(
                batches, in_batches(moves, self.batch_size), strict=True
            )
        )

    def scoring(self) -> Iterator[ImageBatch]:
        return ((self.normalise(pixels), labels) for pixels, labels in self.scored_pixels())

    def scored_pixels(self) -> Iterator[ImageBatch]:
        return self._read(self.scored, self.scored.indices)

    def clean_training(self, most: int) -> Iterator[ImageBatch]:
        """Training images, prepared as for scoring. The sample is the same for every seed."""
        sample = np.random.RandomState(0).permutation(self.trained.indices)[:most]
        batches = self._read(self.trained, sample)
        return ((self.normalise(pixels), labels) for pixels, labels in batches)


def shift_and_flip(pixels: Tensor, moves: Tensor, padding: int) -> Tensor:
    """Pad B × S × S × 3 with black and cut S × S out again. `moves` is B × (top, left, flip)."""
    count, size = pixels.shape[:2]
    padded = functional.pad(pixels, (0, 0, padding, padding, padding, padding))
    top, left, flip = moves.unsqueeze(2).unbind(1)
    steps = torch.arange(size, device=pixels.device)
    rows, columns = top + steps, left + torch.where(flip == 1, size - 1 - steps, steps)
    images = torch.arange(count, device=pixels.device)
    return padded[images[:, None, None], rows[:, :, None], columns[:, None, :]]
