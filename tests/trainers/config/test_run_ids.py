"""A run's id finds its stored result: if one moves, users' finished studies train again."""

import json
import shutil
from pathlib import Path

import pytest
from fixed_data import write_class_folders, write_voc

from bandsweep.studies.records.stored import Pins
from bandsweep.studies.spec import source
from bandsweep.studies.spec.study import load

STORED = Path(__file__).parents[1] / "stored"
IDS = json.loads((STORED / "run_ids.json").read_text())  # as release 0.1.1 gave them

CODE = b"""
def net(classes, depth=1):
    from torch import nn
    return nn.Sequential(nn.Conv2d(3, classes, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten())

def layer(rate=0.1):
    from torch import nn
    return nn.Dropout(rate)

def images(split, side=8):
    from PIL import Image
    first = 0 if split == "train" else 100
    return [(Image.new("L", (side, side), first + n), n % 2) for n in range(10)]

def train(settings, *, seed, split):
    yield {"accuracy": seed}
"""

VOC = "dataset: voc, data_dir: voc, years: 2007"
OWN_MODEL = "model: 'mine:net', model.depth: 2"
OWN_METHOD = "method: 'mine:layer', method.rate: 0.2"

# Each is a study's `base`, where `precision: auto` stands for bfloat16.
BASES = {
    "defaults": "",
    "resnet34": "model: resnet34",
    "resnet50": "model: resnet50, stem: imagenet",
    "vgg16": "model: vgg16",
    "lenet": "model: lenet",
    "wavelenet": "model: wavelenet",
    "faster_rcnn": VOC,
    "swd1d": "method: swd1d",
    "swd2d": "method: swd2d, bands: [LL, HH], wavelet: haar, levels: 2",
    "sfd1d": "method: sfd1d, eta: 0",
    "sfd2d": "method: sfd2d, p: 0.3, stages: [2, 3], placement: after_conv",
    "dropout2d": "method: dropout2d",
    "dropblock": "method: dropblock",
    "sgd": "lr: 0.05, momentum: 0, epochs: 9, milestones: [3, 6], lr_drop: 0.5",
    "adam": "optimizer: adam, schedule: cosine, warmup_steps: 5",
    "adamw": "optimizer: adamw, schedule: constant, weight_decay: 0.05",
    "input": "crop: resized, flip: true, normalize: none, train_size: 100",
    "compile": "compile: true, channels_last: false",
    "float32": "precision: float32",
    "float16": "precision: float16",
    "cifar10": "dataset: cifar10",
    "cifar100": "dataset: cifar100",
    "fashion_mnist": "dataset: fashion_mnist",
    "folder": "dataset: folder, data_dir: splits",
    "folder with no test part": "dataset: folder, data_dir: splits/train",
    "imagenet": "dataset: imagenet, data_dir: splits",
    "parquet": "dataset: parquet, data_dir: parquet",
    "imagenet weights": "weights: imagenet",
    "weights file": "weights: start.pt",
    "weights file for faster_rcnn": f"{VOC}, weights: start.pt",
    "own model": OWN_MODEL,
    "own model with a method": f"{OWN_MODEL}, channels_last: true, method: swd1d, stages: 0",
    "own method": OWN_METHOD,
    "own data": "dataset: 'mine:images', dataset.side: 12, precision: float32",
    "width 8": "width: 8",
    "width 8, float16": "width: 8, precision: float16",
    "width 16, float32": "width: 16, precision: float32",
    "width 4, float32, default layout": "width: 4, precision: float32, channels_last: false",
    "resnet50, width 4, float32": "model: resnet50, width: 4, precision: float32",
    "faster_rcnn, width 4, float32": f"{VOC}, weights: none, width: 4, precision: float32",
    "vgg16, width 4, float32": "model: vgg16, width: 4, precision: float32",
    "lenet, float32": "model: lenet, precision: float32, method: swd2d",
    "wavelenet, float32": "model: wavelenet, precision: float32",
}
# Release 0.1.1 could train these with wrong gradients.
NARROW = {
    "width 8, large images": "width: 8, image_size: 96",
    "width 15, float32": "width: 15, precision: float32",
    "width 4, float32, compiled": "width: 4, precision: float32, channels_last: no, compile: yes",
    "resnet34, width 8, float32": "model: resnet34, width: 8, precision: float32",
    "resnet50, width 3, float32": "model: resnet50, width: 3, precision: float32",
    "faster_rcnn, width 2, float32": f"{VOC}, weights: none, width: 2, precision: float32",
    "own model, float32": f"{OWN_MODEL}, precision: float32",
    "own method, float32": f"{OWN_METHOD}, precision: float32",
}
STUDIES = {name: f"base: {{{base}}}" for name, base in (BASES | NARROW).items()} | {
    "own trainer": "trainer: mine:train\nbase: {depth: 3, precision: float32}",
    "grid search": "base: {method: swd1d}\nsearch: {p: [0.1, 0.2], stages: [3, 4]}",
    "sampled search": "search: {lr: {low: 0.001, high: 0.3, log: true}}\nsampler: tpe",
}


def write_project(folder):
    (folder / "mine.py").write_bytes(CODE)
    (folder / "start.pt").write_bytes(b"an id depends on these bytes alone")
    write_class_folders(folder / "splits", ["train", "val"])
    write_voc(folder / "voc")
    (folder / "parquet").mkdir()
    shutil.copy(STORED / "train.parquet", folder / "parquet")
    return folder


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("project"))


def ids(project, name):
    """Of a search run, of a confirming run and, if there is one, of the search."""
    (project / "study.yaml").write_text(f"{STUDIES[name]}\narms: {{a: {{}}}}")
    (row,) = load(source.read(project / "study.yaml")).pinned(Pins("bfloat16")).rows
    runs = row.search_run(row.first_point, 0), row.confirm_runs(row.first_point)[1]
    return [run.id for run in runs] + ([row.search_id] if row.space else [])


@pytest.mark.parametrize("name", [name for name in STUDIES if name not in NARROW])
def test_ids_stay_as_released(project, name):
    assert ids(project, name) == IDS[name]


@pytest.mark.parametrize("name", NARROW)
def test_runs_that_may_have_had_wrong_gradients_are_trained_anew(project, name):
    assert set(ids(project, name)).isdisjoint(IDS[name])
