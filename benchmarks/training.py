"""Where a training run's time goes.

Usage: OMP_NUM_THREADS=1 python benchmarks/training.py FOLDER [step] [input] [estimate]

FOLDER holds CIFAR-10 as train.parquet and test.parquet.
step      a ResNet-18 step beside a plain float32 one, and its share of the matrix-product peak
input     the share of a CIFAR epoch that goes into shuffling, augmenting and normalising
estimate  a run's estimated time beside its real time
"""

import argparse
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import torch
from accuracy import textbook_optimizer, textbook_step
from layers import seconds, take_turns
from torch.utils.flop_counter import FlopCounterMode

from bandsweep.trainers.config.resolve import resolve
from bandsweep.trainers.data import open_data
from bandsweep.trainers.models.resnet import resnet
from bandsweep.trainers.plugins.usercode import UserCode
from bandsweep.trainers.training.device import best_precision, device, device_name
from bandsweep.trainers.training.learner import Learner
from bandsweep.trainers.training.loop import train
from bandsweep.trainers.training.prepare import prepare
from bandsweep.trainers.training.speed import estimate_seconds
from bandsweep.trainers.training.tasks import open_task

CODE = UserCode(Path.cwd())


def learner_and_batch(given):
    settings = resolve(given, CODE)
    learner = Learner(settings, open_task(settings, open_data(settings, CODE), "test"), 0, CODE)
    return learner, next(learner.task.feed.training(np.random.default_rng(0)))


def step(data):
    print("\nwidth  plain float32  our float32  our default  speed-up  GFLOP/s  of peak")
    for width in (16, 64):
        ours, (images, labels) = learner_and_batch(data | {"width": width})
        single, _ = learner_and_batch(data | {"width": width, "precision": "float32"})
        model = resnet(ours.settings, 10).to(device())
        plain = partial(
            textbook_step, model, textbook_optimizer(model), images.contiguous(), labels
        )
        with FlopCounterMode(display=False) as counter:
            plain()
        side = 2048 if device().type == "cpu" else 8192
        matrix = torch.randn(side, side, device=device(), dtype=ours.dtype)
        steps = [partial(learner.step, (images, labels), 0.01) for learner in (single, ours)]
        works = [plain, *steps, partial(torch.mm, matrix, matrix)]
        *times, products = take_turns(works, device(), budget=6, least=3)
        slow, middle, fast = map(median, times)
        rate, peak = counter.get_total_flops() / fast, 2 * side**3 / min(products)
        print(
            f"{width:>5}{slow * 1e3:>12.0f} ms{middle * 1e3:>10.0f} ms{fast * 1e3:>10.0f} ms"
            f"{slow / fast:>9.2f}×{rate / 1e9:>9.0f}{rate / peak:>9.0%}"
        )


def input_share(data):
    print("\nmodel     width  input ms a batch  step ms  input's share")
    for model, width in (("resnet18", 8), ("resnet18", 16), ("resnet18", 64), ("lenet", 6)):
        learner, batch = learner_and_batch(data | {"model": model, "width": width})
        feed = learner.task.feed

        def epoch(feed=feed):
            for _ in feed.training(np.random.default_rng(0)):
                pass

        reading = median(seconds(epoch, device()) for _ in range(3)) * 128 / feed.count
        (steps,) = take_turns([partial(learner.step, batch, 0.001)], device(), budget=2, least=3)
        share = reading / (reading + median(steps))
        print(
            f"{model:<10}{width:>5}{reading * 1e3:>18.2f}{median(steps) * 1e3:>9.1f}{share:>15.1%}"
        )


def estimate(data):
    print("\nestimated s  real s  settings")
    for given in (
        {"width": 8, "epochs": 8, "method": "swd1d"},
        data | {"width": 16, "epochs": 2, "train_size": 4000, "method": "sfd2d"},
        data | {"model": "wavelenet", "epochs": 3, "train_size": 10_000},
        {"dataset": "fashion_mnist", "model": "vgg16", "width": 8, "epochs": 2, "train_size": 9000},
    ):
        settings = resolve(given, CODE)
        prepare(settings, CODE)
        estimated, start = estimate_seconds(settings, CODE)["test"], time.perf_counter()
        list(train(settings, seed=0, split="test", code=CODE))
        shown = {key: value for key, value in given.items() if key != "data_dir"}
        print(f"{estimated:>11.1f}{time.perf_counter() - start:>8.1f}  {shown}")


def main():
    parts = {"input": input_share, "estimate": estimate, "step": step}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    print(f"{device_name()}, torch {torch.__version__}, {best_precision()}")
    for part in options.parts or parts:
        parts[part]({"dataset": "parquet", "data_dir": options.folder})


if __name__ == "__main__":
    main()
