"""What a contributor does: new files go into a copy of the package, which then runs a study."""

import shutil

import pytest

METHOD = """
from ..declarations.accepted import number
from ..declarations.setting import Setting, Trait
from .method import Method


class Flooding(Method, name="flooding"):
    settings = (Setting("flood", number(0), 0.1, Trait.FREE, label="b"),)

    def on_model(self, model):
        print("the model has", len(model), "parts")

    def on_batch(self, inputs, targets):
        return inputs.flip(0), targets.flip(0)

    def on_loss(self, loss, outputs, targets):
        return (loss - self.values["flood"]).abs() + self.values["flood"]
"""
MODEL = """
from ..declarations.accepted import whole
from ..declarations.setting import Setting
from .model import MODELS, WEIGHTS, Model


def build(settings, classes):
    from torch import nn

    hidden = settings["hidden"]
    first, last = nn.Conv2d(3, hidden, 16), nn.Linear(hidden, classes)
    return nn.Sequential(first, nn.ReLU(), nn.Flatten(), last)


HIDDEN = Setting("hidden", whole(1), 32)
MODELS["mlp"] = Model("Perceptron", "MLP", build, (("0",),), 1, settings=(HIDDEN, WEIGHTS))
"""
STUDY = """
base: {model: mlp, hidden: 24, epochs: 3, train_size: 400, batch_size: 16, lr: 0.01}
seeds: 2
arms:
  baseline: {}
  flooded: {method: flooding, search: {flood: [0.01, 50]}}
"""


@pytest.fixture
def package(lab, request, tmp_path):
    others = shutil.ignore_patterns(".*", "tests", "docs", "benchmarks", "build", "bandsweep.db*")
    lab.env["PYTHONPATH"] = str(tmp_path / "copy")
    return shutil.copytree(request.config.rootpath, tmp_path / "copy/bandsweep", ignore=others)


def test_a_method_and_a_model_are_one_file_each_and_a_later_setting_retrains_nothing(lab, package):
    (package / "trainers/methods/flooding.py").write_text(METHOD)
    (package / "trainers/models/mlp.py").write_text(MODEL)
    (lab.folder / "study.yaml").write_text(STUDY)
    assert "MLP + flooded" in lab.run("run", "study.yaml").out
    results, runs = lab.table("study", "results"), lab.table("study", "runs")
    assert list(results["n"]) == [2, 2]
    assert results["mean"].min() > 50
    assert results["ttm"].notna().all() or "unsteady" in lab.run("table", "study", "results").out
    assert set(runs["hidden"]) == {24}
    searched = runs[runs["phase"] == "search"].set_index("flood")
    assert searched["score"][50] < 30  # it climbs towards a loss of 50
    assert "b = 0.01" in lab.run("table", "study", "hyperparameters").out
    assert "the model has 4 parts" in lab.run("show", searched["run_id"][50]).out
    assert "flood: expected a number" in lab.run("plan", "study.yaml", "--set=flood=-1", code=2).err

    file, start = package / "trainers/config/training_settings.py", "TRAINING_SETTINGS ="
    later = 'LATER = Setting("later", number(0), 0.0, neutral=0.0)\n'
    file.write_text(file.read_text().replace(start, later + start))
    assert "6 stored, 0 to train" in lab.run("plan", "study.yaml", "--set=later=0").out
    assert "0 stored" in lab.run("plan", "study.yaml", "--set=later=1", "--no-timing").out
