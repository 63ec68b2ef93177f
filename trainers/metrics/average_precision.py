"""Pascal VOC's 11-point mean average precision. Box sides count both end pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torchvision.ops import box_iou

from ..data.voc import Objects
from ..errors import InputError


class Detections(NamedTuple):
    boxes: np.ndarray
    labels: np.ndarray
    scores: np.ndarray


def mean_average_precision(
    detections: Sequence[Detections], truths: Sequence[Objects], threshold: float = 0.5
) -> float:
    """In percent, over the classes that have a box that is not difficult. One entry per image."""
    counted = np.concatenate([truth.labels[~truth.difficult] for truth in truths])
    if not len(counted):
        raise InputError("the images to score on hold no object that is not marked difficult")
    pairs = zip(detections, truths, strict=True)
    verdicts = np.concatenate([judge(found, truth, threshold) for found, truth in pairs])
    labels = np.concatenate([found.labels for found in detections])
    order = np.argsort(-np.concatenate([found.scores for found in detections]), kind="stable")
    verdicts, labels = verdicts[order], labels[order]

    precisions = []
    for label, count in zip(*np.unique(counted, return_counts=True), strict=True):
        right = np.cumsum(verdicts[(labels == label) & (verdicts != 0)] > 0)
        precision = right / np.arange(1, len(right) + 1)
        # Recall is compared in whole numbers: 3/10 is less than 3 * 0.1 in floating point.
        precisions += [precision[10 * right >= tenth * count].max(initial=0) for tenth in range(11)]
    return 100 * float(np.mean(precisions))


def judge(found: Detections, truth: Objects, threshold: float) -> np.ndarray:
    """Per detection in one image: 1 if right, -1 if wrong, 0 if it matches a difficult box."""
    verdicts = np.full(len(found.boxes), -1)
    # VOC's boxes include their last pixel, and torchvision's end just before it.
    edges = [torch.from_numpy(np.add(side.boxes, [0.0, 0.0, 1.0, 1.0])) for side in (found, truth)]
    overlaps = np.where(found.labels[:, None] == truth.labels, box_iou(*edges).numpy(), 0)
    taken = set()
    for index in np.argsort(-found.scores, kind="stable"):
        if overlaps[index].max(initial=0) >= threshold:
            best = overlaps[index].argmax()
            if truth.difficult[best]:
                verdicts[index] = 0
            elif best not in taken:
                verdicts[index] = 1
                taken.add(best)
    return verdicts
