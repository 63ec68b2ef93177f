"""What a run costs, measured on a few real steps."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, count, islice
from statistics import fmean
from typing import Any

import numpy as np
import torch
from PIL import Image
from scipy import special

from ..data import open_data
from ..data.parts import Data, select
from ..data.public import Published
from ..declarations.setting import Settings
from ..errors import InputError
from ..plugins.usercode import UserCode
from .device import device
from .learner import Learner
from .measuring import images_scored
from .tasks import Batch, Classification, open_task

_WARM_UP = 2  # steps; the first ones build kernels and matrices
_RATE = 1e-6  # small enough that no setting diverges while it is timed
_TOLERANCE = 0.025  # of a TTM, at 95% confidence


class _Noise(Published):
    """Stands in for a part of a published data set, so that timing downloads nothing."""

    def __init__(self, part: Any, limit: float) -> None:
        self.count, self.class_count = int(min(len(part), limit)), part.class_count
        self.name = self.fingerprint = f"noise-{self.count}"

    def image(self, index: int) -> Image.Image:
        return Image.fromarray(
            np.random.default_rng(index).integers(256, size=(32, 32, 3), dtype="u1")
        )

    def read_labels(self) -> Sequence[int]:
        return [index % self.class_count for index in range(self.count)]


def _stand_in(data: Data, limit: float = math.inf) -> Data:
    if not isinstance(data.train, Published):
        return data
    return Data(_Noise(data.train, limit), lambda: _Noise(data.test, limit))


def _learner(settings: Settings, code: UserCode) -> Learner:
    data = open_data(settings, code)
    if isinstance(data.train, Published):
        data = _stand_in(data, max(1024, 4 * settings["batch_size"]))
        size = min(settings.get("train_size", math.inf), len(data.train))
        settings = {**settings, "train_size": size}
    return Learner(settings, open_task(settings, data, "validation"), 0, code)


def _batches(learner: Learner) -> Iterator[Batch]:
    """Training batches of the full size, without end."""
    feed, rng = learner.task.feed, np.random.default_rng(0)
    full = max(1, feed.count // learner.settings["batch_size"])
    while True:
        yield from islice(feed.training(rng), full)


def _seconds(work: Callable[[], object], clock: Callable[[], float]) -> float:
    wait = torch.get_device_module(device()).synchronize
    wait()
    start = clock()
    work()
    wait()
    return clock() - start


def _rounds(seconds: float, least: int) -> Iterator[int]:
    end = time.perf_counter() + seconds
    for number in count():
        if number >= least and time.perf_counter() > end:
            return
        yield number


def step_ratio(settings: Settings, reference: Settings, code: UserCode) -> float:
    """The training time multiplier: a step's time per image over that of `reference`.

    It is NaN if the machine is too restless to give it to within `_TOLERANCE`. It leaves torch
    with one thread, so it is for a process of its own.
    """
    torch.set_num_threads(1)  # a thread spins while it waits for another, which would show as work
    learners = [_learner(each, code) for each in (settings, reference)]
    batches = [next(_batches(learner)) for learner in learners]
    on_cpu = device().type == "cpu"
    # One thread's CPU time leaves out whatever else the machine runs. A GPU overlaps steps.
    clock, steps = (time.thread_time, 1) if on_cpu else (time.perf_counter, 5)

    def per_image(side: int) -> float:
        learner, batch = learners[side], batches[side]
        seconds = _seconds(lambda: [learner.step(batch, _RATE) for _ in range(steps)], clock)
        return seconds / len(batch[0])

    for side in (0, 1) * _WARM_UP:
        per_image(side)
    ratios, enough = [], time.perf_counter() + 0.8
    for number in _rounds(15, least=40):
        times = {side: per_image(side) for side in (number % 2, 1 - number % 2)}
        ratios.append(times[0] / times[1])
        if len(ratios) >= 7 and time.perf_counter() > enough:
            mean, margin = _trimmed_mean(ratios)
            if margin <= _TOLERANCE * mean:
                return mean
    return math.nan


def _trimmed_mean(values: list[float]) -> tuple[float, float]:
    """With the half-width of its 95% interval, by Tukey and McLaughlin's rule.

    Not the median: a layer's cost varies with the mask that it draws, and all masks count.
    """
    outliers = len(values) // 7
    kept = sorted(values)[outliers:-outliers]
    error = np.clip(values, kept[0], kept[-1]).std(ddof=1) * math.sqrt(len(values)) / len(kept)
    return fmean(kept), float(special.stdtrit(len(kept) - 1, 0.975) * error)


def estimate_seconds(
    settings: Settings, code: UserCode, measures: Sequence[str] = ()
) -> dict[str, float]:
    """The time of one whole run on each split, with input, scoring and the passes of `measures`."""
    learner = _learner(settings, code)
    at_once = 1 if device().type == "cpu" else 5

    def step(batches: list[Batch]) -> None:
        for batch in batches:
            learner.step(batch, _RATE)

    def score(batches: list[Batch]) -> None:
        with suppress(InputError):  # a few photographs may hold nothing to score against
            learner.score(batches)

    def per_image(
        work: Callable[[list[Batch]], None], stream: Iterator[Batch], seconds: float
    ) -> float:
        sizes: list[int] = []

        def turn() -> None:
            batches = list(islice(stream, at_once))
            sizes.extend(len(batch[0]) for batch in batches)
            work(batches)

        for _ in range(_WARM_UP):
            turn()
        # Batches that were decoded during the warm-up would pass for free.
        list(islice(stream, settings.get("loader_workers", 0)))
        sizes.clear()
        return sum(_seconds(turn, time.perf_counter) for _ in _rounds(seconds, 3)) / sum(sizes)

    scoring = chain.from_iterable(learner.task.feed.scoring() for _ in count())
    training_rate = per_image(step, _batches(learner), 0.6)
    scoring_rate = per_image(score, scoring, 0.2)
    data = _stand_in(open_data(settings, code))

    def whole_run(split: str) -> float:
        trained, scored = (len(chosen.indices) for chosen in select(settings, data, split))
        epoch = trained * training_rate + scored * scoring_rate
        is_measured = split == "test" and isinstance(learner.task, Classification)
        measured = images_scored(trained, scored, measures) if is_measured else 0
        return float(settings["epochs"] * epoch + measured * scoring_rate)

    return {split: whole_run(split) for split in ("validation", "test")}
