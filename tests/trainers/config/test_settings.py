import json
import math
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bandsweep.trainers.config.identity import identity
from bandsweep.trainers.config.settings import SETTINGS, check_value
from bandsweep.trainers.errors import SettingError
from bandsweep.trainers.kinds import BuiltIn
from bandsweep.trainers.methods import METHODS
from bandsweep.trainers.models import MODELS

DOCS = Path(__file__).parents[3] / "docs"


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        ("method", "SWD1D", "swd1d"),
        ("method", "1D-SWD", "swd1d"),
        ("method", None, "none"),
        ("method", "Mine:Layer", "Mine:Layer"),
        ("dataset", "CIFAR-10", "cifar10"),
        ("dataset", "Fashion-MNIST", "fashion_mnist"),
        ("model", "ResNet-18", "resnet18"),
        ("lr", "1e-4", 0.0001),
        ("lr", 1, 1.0),
        ("p", -0.0, 0.0),
        ("epochs", 3.0, 3),
        ("flip", "No", False),
        ("stages", 3, [3]),
        ("stages", (4, "3", 4), [3, 4]),
        ("stages", ["body.2", 1], [1, "body.2"]),
        ("bands", ["hh", "LL"], ["LL", "HH"]),
        ("weights", None, "none"),
        ("model.sizes", (1, 2.0), [1, 2.0]),
    ],
)
def test_one_meaning_has_one_form(key, typed, meant, tmp_path):
    assert json.dumps(check_value(key, typed, tmp_path)) == json.dumps(meant)


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("epocs", 3, "Did you mean epochs?"),
        ("p", 1.5, "below 1, not 1.5"),
        ("p", True, "not True"),
        ("p", "10%", "percent sign"),
        ("p", "0,1", "comma"),
        ("lr", math.nan, "not nan"),
        ("lr", "inf", "not 'inf'"),
        ("lr", [0.1], "a number"),
        ("epochs", 2.5, "whole number"),
        ("block_size", 4, "odd"),
        ("stages", [], "at least one"),
        ("stages", "3,4", "brackets"),
        ("model", "resnet19", "resnet18, resnet34"),
        ("model", None, "resnet18"),
        ("wavelet", "morl", "db1 to db38"),
        ("data_dir", 3, "path of a folder"),
        ("method.scale", math.inf, "finite"),
    ],
)
def test_bad_values_say_what_is_accepted(key, value, said, tmp_path):
    with pytest.raises(SettingError, match=re.escape(said)) as caught:
        check_value(key, value, tmp_path)
    assert caught.value.key == key


def test_paths_start_at_the_folder(tmp_path):
    assert check_value("data_dir", "a/../b", tmp_path) == str(tmp_path.resolve() / "b")
    assert check_value("weights", "~/w.pt", tmp_path) == str(Path.home().resolve() / "w.pt")


@pytest.mark.parametrize(
    ("given", "key"),
    [
        ({"method": "swd1d", "stages": 7}, "stages"),
        ({"method": "swd1d", "stages": "layer1"}, "stages"),
        ({"method": "swd1d", "model": "lenet", "stages": 3}, "stages"),
        ({"method": "swd1d", "bands": "L3", "levels": 2}, "bands"),
        ({"method": "swd2d", "bands": "L1"}, "bands"),
        ({"dataset": "voc", "model": "resnet18"}, "model"),
        ({"model": "faster_rcnn"}, "model"),
        ({"recipe": "voc"}, "recipe"),
        ({"dataset": "folder"}, "dataset"),
        ({"dataset": "parquet", "data_dir": "nowhere"}, "data_dir"),
        ({"model": "nowhere:net"}, "model"),
        ({"model": "vgg16", "image_size": 16}, "image_size"),
        ({"weights": "imagenet", "width": 8}, "width"),
        ({"weights": "imagenet", "model": "lenet"}, "weights"),
        ({"weights": "nothing.pt"}, "weights"),
        ({"train_size": 1438}, "train_size"),
        ({"epochs": 5, "milestones": 5}, "milestones"),
        ({"batch_size": 1}, "batch_size"),
    ],
)
def test_what_does_not_go_together_is_refused(settle, given, key):
    with pytest.raises(SettingError) as caught:
        settle(**given)
    assert caught.value.key == key


def test_idle_settings_are_dropped(settle):
    idle = {"eta": 0.2, "block_size": 3, "years": 2007, "momentum": 0.5, "model.depth": 2}
    assert (
        settle(method="swd1d", optimizer="adam", **idle)[0]
        == (settle(method="swd1d", optimizer="adam")[0])
    )
    assert "p" not in settle(p=0.3)[0]


@pytest.mark.parametrize("model", MODELS)
def test_resolved_settings_can_be_given_again(settle, voc, model):
    data = voc if model == "faster_rcnn" else {}
    for method in ["none", *METHODS]:
        settings, _ = settle(model=model, method=method, **data)
        assert list(settle(**settings)[0].items()) == list(settings.items())
        assert BuiltIn().metric(settings) == ("map" if data else "accuracy")


def test_recipes_are_the_papers(settle, voc, class_folders, tmp_path):
    def fields(**given):
        settings, _ = settle(**given)
        keys = "epochs batch_size lr weight_decay milestones lr_drop image_size"
        return [settings.get(key) for key in keys.split()]

    assert fields(dataset="cifar10") == [182, 128, 0.1, 1e-4, [90, 136], 0.1, 32]
    assert fields(dataset="cifar100") == [200, 128, 0.1, 5e-4, [60, 120, 160], 0.2, 32]
    assert fields(dataset="cifar100", model="lenet") == [200, 128, 1e-3, 1e-5, None, None, 32]
    assert fields(dataset="voc", data_dir=".", years=2007) == [12, 2, 0.00125, 1e-4, [9], 0.1, 600]
    class_folders(tmp_path / "photos", size=(65, 40))
    imagenet = [450, 128, 0.1, 1e-4, [75, 150, 225, 300, 375], 0.1, 224]
    assert fields(dataset="folder", data_dir="photos") == imagenet
    assert not settle(dataset="digits")[0]["flip"]


def test_milestones_scale_with_the_epochs(settle):
    assert settle(dataset="cifar100", epochs=20)[0]["milestones"] == [6, 12, 16]
    assert settle(epochs=1)[0]["milestones"] == []
    assert BuiltIn().first_judged_epoch(settle(epochs=91)[0]) == 46
    assert BuiltIn().first_judged_epoch(settle(epochs=30, schedule="cosine")[0]) == 16


def test_default_positions(settle, voc):
    def position(**given):
        settings, _ = settle(**given)
        return settings["stages"], settings["placement"]

    assert position(method="swd1d", image_size=64) == ([4], "after_conv")
    assert position(method="swd1d", image_size=65) == ([4], "before_conv")
    assert position(method="sfd2d") == ([4], "before_conv")
    assert position(method="swd1d", **voc | {"image_size": 600}) == ([3], "before_conv")


def test_identity_follows_contents_and_not_places(settle, class_folders, tmp_path):
    class_folders(tmp_path / "a" / "train")
    class_folders(tmp_path / "a" / "test", seed=1)
    (tmp_path / "a" / "w.pt").write_bytes(b"one")

    def of(folder, split=None, **more):
        given = {"dataset": "folder", "data_dir": folder, "weights": f"{folder}/w.pt", **more}
        return json.dumps(identity(*settle(**given), split))

    shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert of("a") == of("b", recipe="cifar10", checkpoint_seconds=5)
    assert of("a", "test") == of("a", "test", validation_fraction=0.3)
    assert of("a", "validation") != of("a", "validation", validation_fraction=0.3)
    shutil.copy2(tmp_path / "b/test/red/1.png", tmp_path / "b/test/red/0.png")
    assert of("a") != of("b")
    assert of("a", "validation") == of("b", "validation")
    (tmp_path / "b" / "w.pt").write_bytes(b"two")
    assert of("a", "validation") != of("b", "validation")


def test_checking_a_study_loads_nothing_heavy_and_downloads_nothing(tmp_path):
    script = """
import sys, pathlib
from bandsweep.trainers.config import identity, resolve
from bandsweep.trainers.plugins import usercode
from bandsweep.trainers.training import prepare
code = usercode.UserCode(pathlib.Path())
given = {"dataset": "cifar100", "data_dir": "data", "method": "swd1d"}
identity.identity(resolve.resolve(given, code), code)
print(*{"torch", "sklearn", "pandas"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout.strip()) == (0, b"")
    assert not list(tmp_path.iterdir())


def test_the_settings_page_follows_from_the_declarations():
    page = runpy.run_path(DOCS / "settings_page.py")["page"]()
    assert page == (DOCS / "settings.md").read_text("utf-8"), "run `make docs`"
    assert re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE) == list(SETTINGS)
