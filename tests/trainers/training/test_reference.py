"""Seeded results, which must not move: stored runs are compared with new ones."""

import json
from pathlib import Path

import pytest
import torch
from fixed_data import write_voc
from torch import nn

from bandsweep.trainers.config.identity import TRAINING_VERSION
from bandsweep.trainers.data import feeds
from bandsweep.trainers.layers.dropout_layer import DropoutLayer
from bandsweep.trainers.training import learner, tasks
from bandsweep.trainers.training.loop import train

# If these move, stored runs are stale: raise TRAINING_VERSION, and record the new results.
RESULTS = Path(__file__).parents[1] / "stored" / f"results_{TRAINING_VERSION}.json"

# Few steps keep the rounding of other processors from growing, and a strong decay shows in them.
SHARED = {"precision": "float32", "epochs": 2, "weight_decay": 0.05, "schedule": "constant"}
DIGITS = {"train_size": 96, "batch_size": 24, "crop": "none"}
LENET = DIGITS | {"model": "lenet", "image_size": 16, "optimizer": "sgd", "lr": 0.1}
DEEP = DIGITS | {"train_size": 48, "epochs": 1, "lr": 0.001, "weight_decay": 100}
VOC = {"dataset": "voc", "data_dir": ".", "years": 2007, "weights": "none", "image_size": 48}
METHODS = ["swd1d", "swd2d", "sfd1d", "sfd2d", "dropout2d", "dropblock"]
CASES = {
    "sgd": LENET,
    "adam": LENET | {"optimizer": "adam", "lr": 0.003},
    "adamw": LENET | {"optimizer": "adamw", "lr": 0.003, "weight_decay": 5},
    "step": LENET | {"schedule": "step", "milestones": 1, "lr_drop": 0.5},
    "cosine": LENET | {"schedule": "cosine"},
    "warm-up": LENET | {"warmup_steps": 3},
    "pad crop": LENET | {"crop": "pad"},
    "resized crop": LENET | {"crop": "resized", "lr": 0.15},
    "flip": LENET | {"flip": True},
    "imagenet statistics": LENET | {"normalize": "imagenet"},
    "no statistics": LENET | {"normalize": "none"},
    "validation": LENET | {"split": "validation", "validation_fraction": 0.5, "batch_size": 12},
    **{method: LENET | {"method": method, "p": 0.3} for method in METHODS},
    "wavelenet": LENET | {"model": "wavelenet"},
    "resnet18": DEEP | {"width": 16},
    "resnet18 with a method": DEEP | {"width": 16, "method": "swd1d", "p": 0.3, "stages": 2},
    "resnet34": DEEP | {"model": "resnet34", "width": 4, "channels_last": False},
    "imagenet stem": DEEP | {"width": 16, "stem": "imagenet", "image_size": 32},
    "resnet50": DEEP | {"model": "resnet50", "width": 4, "lr": 1e-4, "weight_decay": 1000},
    "vgg16": DEEP | {"model": "vgg16", "width": 8, "epochs": 2, "lr": 0.05, "weight_decay": 1},
    "faster_rcnn": VOC | {"width": 4, "batch_size": 6, "epochs": 1, "lr": 0.01, "weight_decay": 2},
}


@pytest.fixture
def result(settle, tmp_path, monkeypatch):
    """The last epoch of a case."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)  # a GPU draws other numbers
    write_voc(tmp_path)

    def result(name):
        given = SHARED | CASES[name]
        split = given.pop("split", "test")
        settings, code = settle(**given)
        return list(train(settings, seed=0, split=split, code=code))[-1]

    return result


def reference(name):
    """A score may differ by a point, as rounding can turn a near tie."""
    return {
        key: pytest.approx(value, rel=1e-3) if "loss" in key else pytest.approx(value, abs=1)
        for key, value in json.loads(RESULTS.read_text())[name].items()
    }


@pytest.mark.parametrize("name", CASES)
def test_reference_results(result, name):
    assert result(name) == reference(name)


def changed(owner, name, change):
    """A fault: `change` gets the true function and its arguments, and stands in for it."""
    true = getattr(owner, name)
    return owner, name, lambda *arguments: change(true, *arguments)


def misread(name, **wrong):
    """A fault: one of the learner's functions sees other settings than the run's."""
    return changed(learner, name, lambda true, settings, *rest: true(settings | wrong, *rest))


def scaled(name, key, factor):
    def change(true, settings, *rest):
        return true(settings | {key: settings[key] * factor}, *rest)

    return changed(learner, name, change)


def without(kind):
    return kind, "forward", lambda self, x: x


def moved_by(*factors):
    """A fault in each image's top, left and flip."""

    def change(true, pixels, moves, padding):
        return true(pixels, moves * torch.tensor(factors), padding)

    return changed(feeds, "shift_and_flip", change)


def miscounted(task, metric):
    def change(true, *arguments):
        scores = true(*arguments)
        return scores | {metric: 0.9 * scores[metric]}

    return changed(task, "score", change)


def in_training_mode(true, task, model, batches):
    return true(task, model.train(), batches)


def uncentred(true, feed):
    return true(feed)._replace(mean=[0.0] * 3)


def with_own_statistics(true, feed, settings, *rest):
    true(feed, settings | {"normalize": "data"}, *rest)


MODELS = ["sgd", "wavelenet", "resnet18", "resnet34", "resnet50", "vgg16", "faster_rcnn"]
FAULTS = {
    "no weight decay": (scaled("_optimizer", "weight_decay", 0), [*MODELS, "adam", "adamw"]),
    "100 times the decay": (scaled("_optimizer", "weight_decay", 100), [*MODELS, "adam", "adamw"]),
    "no momentum": (misread("_optimizer", momentum=0), ["sgd"]),
    "adamw for adam": (misread("_optimizer", optimizer="adamw"), ["adam"]),
    "adam for adamw": (misread("_optimizer", optimizer="adam"), ["adamw"]),
    "half the rate": (scaled("learning_rate", "lr", 0.5), [*MODELS, "adam", "adamw"]),
    "no schedule": (misread("learning_rate", schedule="constant"), ["step", "cosine"]),
    "another drop": (misread("learning_rate", lr_drop=0.25), ["step"]),
    "a short warm-up": (misread("learning_rate", warmup_steps=2), ["warm-up"]),
    "no sideways shift": (moved_by(1, 0, 1), ["pad crop"]),
    "no flip": (moved_by(1, 1, 0), ["flip"]),
    "a central crop": (
        (feeds, "random_crop", lambda image, size, rng: feeds.centre_crop(image, size)),
        ["resized crop"],
    ),
    "no mean": (changed(feeds.ImageFeed, "_statistics", uncentred), ["sgd", "imagenet statistics"]),
    "always the data's statistics": (
        changed(feeds.ImageFeed, "__init__", with_own_statistics),
        ["imagenet statistics", "no statistics"],
    ),
    "an idle method": (without(DropoutLayer), [*METHODS, "resnet18 with a method"]),
    "another p": (misread("methods_of", p=0.1), METHODS),
    "no pruning": (misread("methods_of", eta=0), ["sfd1d", "sfd2d"]),
    "another placement": (misread("methods_of", placement="before_conv"), ["swd1d", "sfd1d"]),
    "another stem": (misread("build_model", stem="cifar"), ["imagenet stem"]),
    "no batch normalisation": (without(nn.BatchNorm2d), MODELS),
    "no ReLU": (without(nn.ReLU), MODELS),
    "scored in training mode": (
        changed(tasks.Classification, "score", in_training_mode),
        ["sgd", "validation", "resnet18"],
    ),
    "a wrong accuracy": (miscounted(tasks.Classification, "accuracy"), ["sgd", "validation"]),
    "a wrong map": (miscounted(tasks.Detection, "map"), ["faster_rcnn"]),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "name"), [(fault, name) for fault, (_, names) in FAULTS.items() for name in names]
)
def test_the_reference_results_notice_a_fault(result, monkeypatch, fault, name):
    monkeypatch.setattr(*FAULTS[fault][0])
    assert result(name) != reference(name)
