"""What a confirming run records of its finished classifier, beside the score."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from ..data import open_data
from ..data.feeds import ImageBatch, ImageFeed
from ..declarations.setting import Settings
from ..errors import InputError
from ..metrics.calibration import calibration_error
from ..metrics.corruptions import STRENGTHS, corrupted
from ..metrics.frequencies import BANDS, with_band_noise
from ..plugins.usercode import UserCode
from .checkpoints import Numbers
from .learner import Learner
from .tasks import open_task

GAP_IMAGES = 10_000  # the most training images that are scored
_COPIES = {"corruptions": corrupted, "frequencies": with_band_noise}
_NOISE_SEED = 2019


def measure(learner: Learner, names: Sequence[str]) -> Numbers:
    """The numbers that every classifier gets, and the measures `names`. A detector has none."""
    feed = learner.task.feed
    if not isinstance(feed, ImageFeed):
        return {}
    learner.model.eval()
    with torch.no_grad():
        confidences, first, among_five = _answers(learner, feed.scoring())
        trained = learner.score(feed.clean_training(GAP_IMAGES))["accuracy"]
        found = {
            "calibration_error": calibration_error(confidences, first),
            "generalisation_gap": trained - 100 * float(first.mean()),
        }
        if learner.task.classes > 5:
            found["top5_accuracy"] = 100 * float(among_five.mean())
        return found | (_on_copies(learner, feed, names) if names else {})


def measure_kept(
    settings: Settings, seed: int, code: UserCode, file: Path, names: Sequence[str], accuracy: float
) -> Numbers:
    """The same from kept weights, which must still give the run's test `accuracy`."""
    task = open_task(settings, open_data(settings, code), "test")
    learner = Learner(settings, task, seed, code)
    try:
        learner.model.load_state_dict(torch.load(file, map_location="cpu", weights_only=True))
    except Exception as error:  # torch has many for a damaged file
        raise InputError(f"{file} cannot be loaded; delete it to train the run again") from error
    found = learner.score(task.feed.scoring())["accuracy"]
    # On another device, rounding may turn a few near ties.
    if not abs(found - accuracy) <= max(0.5, 150 / len(task.feed.scored.indices)):
        raise InputError(
            f"{file} gives an accuracy of {found:.2f}%, and its run had {accuracy:.2f}%; "
            "delete it to train the run again"
        )
    return measure(learner, names)


def images_scored(trained: int, scored: int, names: Sequence[str]) -> int:
    """By `measure`, at most, for a run with so many training and test images."""
    copies = {"corruptions": sum(map(len, STRENGTHS.values())), "frequencies": BANDS}
    return min(trained, GAP_IMAGES) + scored * (1 + sum(copies[name] for name in names))


def white_noise(first: int, shape: Sequence[int]) -> Tensor:
    """For a batch that starts at test image `first`. An image's noise depends only on its place."""
    generators = (np.random.default_rng([_NOISE_SEED, first + n]) for n in range(shape[0]))
    noise = [each.standard_normal(tuple(shape[1:]), np.float32) for each in generators]
    return torch.from_numpy(np.stack(noise))


def _logits(learner: Learner, images: Tensor) -> Tensor:
    with learner.autocast():
        logits: Tensor = learner.model(images)
    return logits.float()


def _answers(learner: Learner, batches: Iterable[ImageBatch]) -> np.ndarray:
    """3 × images: the confidence, and whether the label is the first guess, and among five."""
    found = []
    for images, labels in batches:
        logits = _logits(learner, images).double()
        guesses = logits.topk(min(5, logits.shape[1])).indices
        are_right = logits.argmax(1) == labels, (guesses == labels[:, None]).any(1)
        found.append(torch.stack([logits.softmax(1).amax(1), *are_right]))
    return torch.cat(found, 1).cpu().numpy()


def _on_copies(learner: Learner, feed: ImageFeed, names: Sequence[str]) -> Numbers:
    """The accuracy on each changed copy of the test set, which is read only once."""
    right: dict[str, Tensor | float] = defaultdict(float)
    count = 0
    for pixels, labels in feed.scored_pixels():
        noise = white_noise(count, pixels.shape).to(pixels.device)
        count += len(labels)
        for name in names:
            for part, copy in _COPIES[name](pixels, noise):
                logits = _logits(learner, feed.normalise(copy.contiguous()))
                hits = (logits.argmax(1) == labels).sum().double()
                right[f"{name}.{part}"] += hits.where(logits.isfinite().all(), math.nan)
    return _with_means({key: 100 * float(hits) / count for key, hits in right.items()})


def _with_means(parts: Numbers) -> Numbers:
    """`a.b.1` counts towards `a.b` and `a`."""
    groups = defaultdict(list)
    for key, value in parts.items():
        words = key.split(".")
        for length in range(1, len(words) + 1):
            groups[".".join(words[:length])].append(value)
    return {key: fmean(values) for key, values in groups.items()}
