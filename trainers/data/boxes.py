"""Batches of photographs and boxes for detection. The detector resizes and normalises them."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ..declarations.setting import Settings
from .decoding import ahead
from .feeds import in_batches
from .parts import Indices, Selection
from .voc import Objects, Photographs

# From VOC's corners to torchvision's, which lie between pixels and count from 0.
TO_EDGES = np.array([-1, -1, 0, 0], np.float32)

Target = dict[str, Tensor]  # boxes and labels, as torchvision takes them


class BoxFeed:
    def __init__(
        self, settings: Settings, trained: Selection, scored: Selection, device: torch.device
    ) -> None:
        self.settings, self.trained, self.scored, self.device = settings, trained, scored, device
        self.count = len(trained.indices)

    def _read(self, chosen: Selection, order: Indices) -> Iterator[list[tuple[Tensor, Objects]]]:
        part = chosen.part
        assert isinstance(part, Photographs)

        def load(batch: Indices) -> list[tuple[np.ndarray, Objects]]:
            return [(np.array(image), objects) for image, objects in map(part.example, batch)]

        batches = in_batches(order, self.settings["batch_size"])
        for batch in ahead(load, batches, self.settings["loader_workers"]):
            yield [(self._tensor(x).permute(2, 0, 1) / 255, objects) for x, objects in batch]

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    def _augment(self, image: Tensor, objects: Objects, flip: bool) -> tuple[Tensor, Target]:
        boxes = objects.boxes[~objects.difficult] + TO_EDGES
        if flip and self.settings["flip"]:
            image = image.flip(2)
            boxes[:, [0, 2]] = image.shape[2] - boxes[:, [2, 0]]
        labels = objects.labels[~objects.difficult]
        return image, {"boxes": self._tensor(boxes), "labels": self._tensor(labels)}

    def training(self, rng: np.random.Generator) -> Iterator[tuple[list[Tensor], list[Target]]]:
        for batch in self._read(self.trained, rng.permutation(self.trained.indices)):
            pairs = [self._augment(*example, flip=rng.random() < 0.5) for example in batch]
            yield [image for image, _ in pairs], [target for _, target in pairs]

    def scoring(self) -> Iterator[tuple[list[Tensor], list[Objects]]]:
        for batch in self._read(self.scored, self.scored.indices):
            yield [image for image, _ in batch], [objects for _, objects in batch]
