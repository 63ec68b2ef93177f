"""Does the tuned training path learn as well as a textbook float32 torchvision loop?

Usage: OMP_NUM_THREADS=1 python benchmarks/accuracy.py FOLDER [--width 8] [--seeds 5] ...

FOLDER holds CIFAR-10 as train.parquet and test.parquet. Both sides train the same network on the
same images with the same recipe. The textbook side reads, augments and scores on its own.
"""

import argparse
import io
import statistics
import time
from pathlib import Path

import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from bandsweep.trainers.config.resolve import resolve
from bandsweep.trainers.data import open_data
from bandsweep.trainers.data.parts import select
from bandsweep.trainers.models.resnet import resnet
from bandsweep.trainers.plugins.usercode import UserCode
from bandsweep.trainers.training.device import best_precision, device, device_name
from bandsweep.trainers.training.loop import train
from bandsweep.trainers.training.prepare import prepare

PLAIN = [transforms.ToTensor(), transforms.Normalize((0.491, 0.482, 0.447), (0.247, 0.243, 0.262))]
AUGMENTED = [transforms.RandomCrop(32, padding=4), transforms.RandomHorizontalFlip(), *PLAIN]


class Transformed(Dataset):
    def __init__(self, examples, steps):
        self.examples, self.transform = examples, transforms.Compose(steps)

    def __len__(self):
        return len(self.examples)

    def __getitem__(self, index):
        image, label = self.examples[index]
        return self.transform(image), label


def textbook_optimizer(model):
    return torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, weight_decay=1e-4)


def textbook_step(model, optimizer, images, labels):
    loss = torch.nn.functional.cross_entropy(model(images.to(device())), labels.to(device()))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def textbook_run(settings, training, test, seed):
    torch.manual_seed(seed)
    model = resnet(settings, 10).to(device())
    optimizer = textbook_optimizer(model)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, settings["milestones"], 0.1)
    for _ in range(settings["epochs"]):
        for batch in DataLoader(Transformed(training, AUGMENTED), 128, shuffle=True):
            textbook_step(model, optimizer, *batch)
        schedule.step()
    model.eval()
    with torch.no_grad():
        batches = DataLoader(Transformed(test, PLAIN), 128)
        right = sum((model(x.to(device())).argmax(1).cpu() == y).sum().item() for x, y in batches)
    return 100 * right / len(test)


def read(path):
    from pyarrow.parquet import read_table

    rows = read_table(path).to_pylist()
    return [(Image.open(io.BytesIO(r["img"]["bytes"])).convert("RGB"), r["label"]) for r in rows]


def main():
    from scipy import stats

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for name, default in {"width": 8, "train-size": 5000, "epochs": 10, "seeds": 5}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = vars(parser.parse_args())
    folder, seeds, code = options.pop("folder"), options.pop("seeds"), UserCode(Path.cwd())
    settings = resolve({"dataset": "parquet", "data_dir": str(folder), **options}, code)
    prepare(settings, code)
    everything, test = read(folder / "train.parquet"), read(folder / "test.parquet")
    chosen, _ = select(settings, open_data(settings, code), "test")
    training = [everything[index] for index in chosen.indices]

    print(f"{device_name()}, torch {torch.__version__}, {best_precision()}, {options}")
    ours, textbook = [], []
    for seed in range(seeds):
        start = time.process_time()
        ours.append(list(train(settings, seed=seed, split="test", code=code))[-1]["accuracy"])
        textbook.append(textbook_run(settings, training, test, seed))
        spent = time.process_time() - start
        print(f"seed {seed}: ours {ours[-1]:.2f}, textbook {textbook[-1]:.2f} ({spent:.0f} s)")
    for name, scores in (("ours", ours), ("textbook", textbook)):
        print(f"{name}: {statistics.mean(scores):.2f} ± {statistics.stdev(scores):.2f}")
    low, high = stats.ttest_ind(ours, textbook, equal_var=False).confidence_interval()
    print(f"ours minus textbook: 95% interval {low:+.2f} to {high:+.2f} (Welch)")


if __name__ == "__main__":
    main()
