"""What each regulariser adds to the training of a full-width CIFAR ResNet-18.

Usage: OMP_NUM_THREADS=1 python benchmarks/regularisers.py FOLDER [--turns 15]

FOLDER holds CIFAR-10 as train.parquet and test.parquet. A turn is one step with the making of its
batch, which is all that an epoch repeats. Each takes turns with the baseline's.
"""

import argparse
from itertools import chain, count
from statistics import median

import numpy as np
from layers import take_turns
from PIL import Image
from scipy.stats import trim_mean
from torch.utils.data import DataLoader
from torchvision import transforms
from training import learner_and_batch

from bandsweep.trainers.data.decoding import decoded
from bandsweep.trainers.training.device import best_precision, device, device_name

ARMS = [
    {"label_smoothing": 0.1},
    {"mixup": 0.2},
    {"cutmix": 1.0},
    {"erasing": 0.5},
    {"dropout": 0.2},
    {"drop_path": 0.1},
    {"augment": "randaugment"},
    {"augment": "trivial"},
]
POLICIES = {"randaugment": transforms.RandAugment, "trivial": transforms.TrivialAugmentWide}


def batches(learner):
    rng = np.random.default_rng(0)
    return chain.from_iterable(learner.task.feed.training(rng) for _ in count())


def stepper(given):
    learner, _ = learner_and_batch(given)
    stream = batches(learner)
    return lambda: learner.step(next(stream), 0.001)


def steps(data, turns):
    print("\nregulariser               over the baseline")
    baseline = stepper(data)
    for arm in [{}, *ARMS]:
        plain, ours = take_turns([baseline, stepper(data | arm)], device(), budget=0, least=turns)
        print(f"{arm or 'none (the noise)'!s:<32}{trim_mean(np.divide(ours, plain), 0.2):>9.3f}")


class Augmented:
    def __init__(self, feed, policy):
        self.pixels, self.labels = decoded(feed.trained.part, 32), feed.trained.labels
        crops = transforms.RandomCrop(32, padding=4), transforms.RandomHorizontalFlip()
        numbers = transforms.ToTensor(), transforms.Normalize(*feed.statistics)
        self.transform = transforms.Compose([*crops, policy(), *numbers])

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        return self.transform(Image.fromarray(self.pixels[index])), self.labels[index]


def policies(data, turns):
    print("\npolicy       ms a batch: ours  torchvision in a DataLoader")
    for name, policy in POLICIES.items():
        learner, _ = learner_and_batch(data | {"augment": name})
        stream, (method,) = batches(learner), learner.methods
        loader = iter(DataLoader(Augmented(learner.task.feed, policy), 128, shuffle=True))
        works = [lambda m=method, s=stream: m.on_batch(*next(s)), loader.__next__]
        ours, theirs = map(median, take_turns(works, device(), budget=0, least=4 * turns))
        print(f"{name:<20}{ours * 1e3:>9.1f}{theirs * 1e3:>29.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--turns", type=int, default=15)
    options = parser.parse_args()
    print(f"{device_name()}, {best_precision()}")
    for part in (policies, steps):
        part({"dataset": "parquet", "data_dir": options.folder}, options.turns)


if __name__ == "__main__":
    main()
