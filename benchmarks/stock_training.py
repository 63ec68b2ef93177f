"""The stock study's training function: float32, and the plain layers of stock_layers.py."""

from pathlib import Path

import accuracy
import stock_layers
import torch
from ray import tune
from torch.utils.data import DataLoader
from torchvision import transforms

from bandsweep.trainers.layers import insert
from bandsweep.trainers.methods import METHODS
from bandsweep.trainers.models.resnet import resnet


def read(folder, as_tensors):
    parts = [accuracy.read(folder / f"{name}.parquet") for name in ("train", "test")]
    if not as_tensors:
        return parts
    plain = transforms.Compose(accuracy.PLAIN)
    return [
        (torch.stack([plain(image) for image, _ in part]), torch.tensor([y for _, y in part]))
        for part in parts
    ]


def batches(part, rows, training):
    if isinstance(part, list):
        steps = accuracy.AUGMENTED if training else accuracy.PLAIN
        yield from DataLoader(accuracy.Transformed(part[rows], steps), 128, shuffle=training)
        return
    images, labels = part[0][rows], part[1][rows]
    for chosen in (torch.randperm if training else torch.arange)(len(labels)).split(128):
        yield augmented(images[chosen]) if training else images[chosen], labels[chosen]


def augmented(images):
    count = len(images)
    windows = torch.nn.functional.pad(images, [4] * 4).unfold(2, 32, 1).unfold(3, 32, 1)
    crops = windows[torch.arange(count), :, torch.randint(9, [count]), torch.randint(9, [count])]
    return torch.where(torch.rand(count, 1, 1, 1) < 0.5, crops.flip(3), crops).contiguous()


def train(config, data, spec):
    training, test = data or read(Path(spec["folder"]), as_tensors=False)
    if "seed" in config:
        trained, scored = (training, slice(None)), (test, slice(None))
    else:
        held_out = spec["train_size"] // 10
        trained, scored = (training, slice(held_out, None)), (training, slice(held_out))
    torch.manual_seed(config.get("seed", 1000))
    model = resnet({"model": "resnet18", "width": spec["width"], "stem": "cifar"}, 10)
    if arm := spec["arms"][config["method"]]:
        layer = getattr(stock_layers, METHODS[config["method"]].layer_name)
        values = {"p": config.get("p") or spec["winners"][config["method"]]}
        values |= {"eta": arm["eta"]} if "eta" in arm else {}
        insert(model, lambda: layer(**values), f"layer{arm['stages']}", arm["placement"])
    optimizer = accuracy.textbook_optimizer(model)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, spec["milestones"], 0.1)
    for _ in range(spec["epochs"]):
        model.train()
        for batch in batches(*trained, training=True):
            accuracy.textbook_step(model, optimizer, *batch)
        schedule.step()
        model.eval()
        with torch.no_grad():
            right = torch.cat(
                [model(x).argmax(1) == y for x, y in batches(*scored, training=False)]
            )
        tune.report({"accuracy": 100 * right.float().mean().item()})
