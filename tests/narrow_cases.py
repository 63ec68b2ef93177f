"""Compares a step's gradients with those of the default layout. It is run as a script.

oneDNN picks its kernels once for a process, and a fault here corrupts the heap.
"""

import copy
import sys
from pathlib import Path

import torch
from torch import nn

from bandsweep.trainers.config.resolve import resolve
from bandsweep.trainers.data import open_data
from bandsweep.trainers.plugins.usercode import UserCode
from bandsweep.trainers.training.learner import Learner
from bandsweep.trainers.training.tasks import open_task


class Functional(nn.Conv2d):
    def forward(self, x):
        return nn.functional.conv2d(x, self.weight, self.bias, stride=[2])


class TurnsItself(nn.Conv2d):
    def forward(self, x):
        return super().forward(x.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2))


CONVOLUTIONS = {
    "plain": lambda: nn.Conv2d(4, 6, 1, 2),
    "one axis": lambda: nn.Conv2d(4, 6, 1, (1, 2)),
    "uneven": lambda: nn.Conv2d(4, 6, 1, 3),
    "reflected": lambda: nn.Conv2d(4, 6, 1, 2, padding=1, padding_mode="reflect"),
    "padded": lambda: nn.Conv2d(4, 6, 1, 2, padding=1),
    "grouped": lambda: nn.Conv2d(4, 6, 1, 2, groups=2),
    "lazy": lambda: nn.LazyConv2d(6, 1, 2),
    "transposed": lambda: nn.ConvTranspose2d(4, 6, 1, 2, output_padding=1),
    "functional": lambda: Functional(4, 6, 1),
    "turns itself": lambda: TurnsItself(4, 6, 1, 2),
}


def net(classes, kind):
    head = nn.Tanh(), nn.AdaptiveAvgPool2d(4), nn.Flatten(), nn.Linear(96, classes)
    return nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), CONVOLUTIONS[kind](), *head)


def method():
    return nn.Sequential(nn.Conv2d(6, 6, 1, 2), nn.Upsample(scale_factor=2))


def own(kind, **given):
    return {"model": "narrow_cases:net", "model.kind": kind, "channels_last": True} | given


CASES = {
    **{kind: own(kind) for kind in CONVOLUTIONS},
    "turns itself": own("turns itself", channels_last=False),
    "layer before": own("plain", method="swd2d", p=0.5, stages=[1], placement="before_conv"),
    "own method": {"model": "lenet", "method": "narrow_cases:method", "stages": [2]},
    "resnet18": {"width": 4, "image_size": 32},
    "compiled": own("plain", channels_last=False, compile=True),
    "large maps": own("plain", image_size=128),
    "large maps in bfloat16": own("plain", image_size=128, precision="bfloat16"),
}


def check(name):
    code = UserCode(Path(__file__).parent)
    given = {"train_size": 32, "batch_size": 32, "precision": "float32"} | CASES[name]
    settings = resolve(given, code)
    learner = Learner(settings, open_task(settings, open_data(settings, code), "test"), 0, code)
    images, labels = next(learner.task.feed.scoring())
    # In float64, torch computes convolutions without oneDNN.
    plain = copy.deepcopy(learner.model).to(torch.float64, memory_format=torch.contiguous_format)
    found = {}
    learner.optimizer.register_step_pre_hook(
        lambda *_: found.update({key: p.grad for key, p in learner.model.named_parameters()})
    )
    torch.manual_seed(0)
    learner.step((images, labels), 0.1)

    torch.manual_seed(0)
    logits = plain(images.double().contiguous())
    nn.functional.cross_entropy(logits, labels).backward()
    tolerance = 0.05 if settings["precision"] == "bfloat16" else 0.002
    for key, parameter in plain.named_parameters():
        error = (found[key] - parameter.grad).norm()
        assert error <= tolerance * parameter.grad.norm() + 1e-6, f"{name}: {key} is off by {error}"


if __name__ == "__main__":
    nn.ReLU.forward = lambda self, x: nn.functional.silu(x)  # rounding could cross a kink
    for name in sys.argv[1:]:
        print(name, flush=True)
        check(name)
