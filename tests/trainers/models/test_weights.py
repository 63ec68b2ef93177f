import argparse
import enum
import errno
import json
import subprocess
import sys
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
import torch
from fixed_data import write_voc

from bandsweep.search.execution.job import error_text
from bandsweep.trainers.data import open_data
from bandsweep.trainers.errors import SettingError
from bandsweep.trainers.training import checkpoints
from bandsweep.trainers.training.assembly import build_model
from bandsweep.trainers.training.learner import Learner
from bandsweep.trainers.training.tasks import open_task

KEPT = "r0123456789abcdef0123456.pt"
VOC = {"dataset": "voc", "data_dir": "voc", "years": 2007, "image_size": 48, "width": 2}


class Hyperparameters(dict):
    """As Lightning's AttributeDict."""


class Stage(enum.Enum):
    FIT = "fit"


@pytest.fixture
def build(settle, tmp_path):
    write_voc(tmp_path / "voc")

    def build(classes=10, **given):
        settings, code = settle(**{"width": 4} | given)
        return build_model(settings, classes, code)

    return build


@pytest.fixture
def learner(settle):
    def make(**given):
        settings, code = settle(**{"width": 4, "precision": "float32"} | given)
        return Learner(settings, open_task(settings, open_data(settings, code), "test"), 0, code)

    return make


def prefixed(prefix, state):
    return {prefix + key: value for key, value in state.items()}


def assert_same(found, expected):
    torch.testing.assert_close(dict(found), dict(expected), rtol=0, atol=0)


LAYOUTS = {
    "the tutorial's": lambda state: {
        "epoch": 3,
        "model_state_dict": state,
        "optimizer_state_dict": {"state": {0: {"momentum_buffer": torch.ones(3)}}},
        "loss": torch.tensor(0.3),
    },
    "Lightning's": lambda state: {
        "state_dict": prefixed("model.", state) | {"criterion.weight": torch.ones(10)},
        "hyper_parameters": Hyperparameters(lr=np.float64(0.1), root=Path("a"), stage=Stage.FIT),
        "callbacks": defaultdict(list, scores=[np.arange(3.0)]),
    },
    "compiled and parallel": lambda state: prefixed("module._orig_mod.", state),
    "compiled in parts": lambda state: {
        key.replace("layer1.", "layer1._orig_mod."): value for key, value in state.items()
    },
    "with arguments": lambda state: {"net": state, "args": argparse.Namespace(lr=0.1)},
    "a tuple": lambda state: (state, 3),
    "the same twice": lambda state: {"last": state, "best": state},
    "beside another model": lambda state: {"a": {"conv1.weight": torch.ones(3)}, "b": state},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_checkpoints_load_as_trainers_save_them(build, tmp_path, layout):
    state = build().state_dict()
    torch.save(LAYOUTS[layout](state), tmp_path / "w.ckpt")
    assert_same(build(weights="w.ckpt").state_dict(), state)


def test_torchs_older_format_loads(build, tmp_path):
    state = build().state_dict()
    torch.save({"net": state}, tmp_path / "w.pt", _use_new_zipfile_serialization=False)
    assert_same(build(weights="w.pt").state_dict(), state)


def test_a_detector_takes_a_wrapped_resnet_or_a_detector_for_other_classes(build, tmp_path):
    resnet = build(model="resnet50", width=2, stem="imagenet")
    torch.save({"state_dict": prefixed("backbone.", resnet.state_dict())}, tmp_path / "body.pt")
    detector = build(20, **VOC, weights="body.pt")
    assert_same(detector.backbone.body.layer4.state_dict(), resnet.layer4.state_dict())
    torch.save({"model_state_dict": detector.state_dict()}, tmp_path / "whole.pt")
    assert_same(build(3, **VOC, weights="whole.pt").rpn.state_dict(), detector.rpn.state_dict())


def test_a_refusal_names_its_cause(build, tmp_path):
    for contents, said in [
        ({"model": build().state_dict(), "ema": build().state_dict()}, r"model\.\* and ema\.\*"),
        ({"net": build(width=8).state_dict()}, r"net\.conv1\.weight is \[8, 3, 3, 3\] in the file"),
        ({"net": build(model="resnet34").state_dict()}, r"net\.layer1\.2\..* absent in the model"),
        ({"net": build()}, r"save model\.state_dict\(\)"),
    ]:
        torch.save(contents, tmp_path / "w.pt")
        with pytest.raises(SettingError, match=said):
            build(weights="w.pt")


def test_no_code_in_a_checkpoint_is_run(build, tmp_path):
    class Call:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    state, trusted = build().state_dict(), set(torch.serialization.get_safe_globals())
    torch.save({"net": state, "extra": Call()}, tmp_path / "w.pt")
    assert_same(build(weights="w.pt").state_dict(), state)
    assert not (tmp_path / "ran").exists()
    assert set(torch.serialization.get_safe_globals()) == trusted


@pytest.mark.parametrize("normalize", ["data", "none", "imagenet"])
def test_kept_weights_score_as_in_their_run(run, learner, build, tmp_path, normalize):
    last = run(split="test", normalize=normalize, weights_file=tmp_path / "kept.pt")[-1]
    build().load_state_dict(torch.load(tmp_path / "kept.pt"))
    again = learner(weights="kept.pt", batch_size=16)
    assert again.score(again.task.feed.scoring()).items() <= last.items()


def test_the_normalisation_follows_kept_weights_to_other_data(
    run, learner, class_folders, tmp_path
):
    def first_batch(**given):
        return next(learner(**photos, **given).task.feed.scoring())[0]

    run(weights_file=tmp_path / "digits.pt")
    with ZipFile(tmp_path / "digits.pt") as archive:
        record = json.loads(archive.comment)
    mean, deviation = (torch.tensor(record[key]).view(3, 1, 1) for key in ("mean", "deviation"))
    photos = {"dataset": "folder", "data_dir": str(class_folders(tmp_path / "photos"))}
    run(**photos, weights="digits.pt", weights_file=tmp_path / "tuned.pt")
    pixels = first_batch(normalize="none")
    for weights in ("digits.pt", "tuned.pt"):
        torch.testing.assert_close(first_batch(weights=weights), (pixels - mean) / deviation)
    assert torch.equal(first_batch(weights="digits.pt", normalize="none"), pixels)


def test_a_detector_keeps_the_normalisation_of_a_kept_backbone(run, build, tmp_path):
    resnet = {"model": "resnet50", "width": 2, "stem": "imagenet", "lr": 1e-4}
    run(**resnet, normalize="none", weights_file=tmp_path / "body.pt")
    run(**VOC, epochs=1, split="test", weights="body.pt", weights_file=tmp_path / "whole.pt")
    for weights in ("body.pt", "whole.pt"):
        transform = build(20, **VOC, weights=weights).transform
        assert (transform.image_mean, transform.image_std) == ([0] * 3, [1] * 3)
    with pytest.raises(SettingError, match="not data"):
        build(20, **VOC, weights="body.pt", normalize="data")


def test_kept_weights_with_no_record_need_normalize(build, settle, tmp_path):
    for name in (KEPT, "other.pt"):
        torch.save(build().state_dict(), tmp_path / name)
    for given in ({}, VOC):
        with pytest.raises(SettingError, match="set normalize"):
            settle(weights=KEPT, **given)
        assert settle(weights=KEPT, normalize="none", **given)[0]["normalize"] == "none"
    assert settle(weights="other.pt")[0]["normalize"] == "imagenet"
    for weights in ("none", "other.pt", KEPT):
        with pytest.raises(SettingError, match="only a file from keep_weights"):
            settle(weights=weights, normalize="weights")


def test_the_record_is_found_without_torch(run, tmp_path):
    run(weights_file=tmp_path / KEPT)
    script = f"""
import sys, pathlib
from bandsweep.trainers.config import identity, resolve
from bandsweep.trainers.plugins import usercode
code = usercode.UserCode(pathlib.Path())
settings = resolve.resolve({{"weights": "{KEPT}"}}, code)
print(identity.identity(settings, code)["normalize"], "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split() == [
        b"weights",
        b"False",
    ]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no /dev/full")
@pytest.mark.parametrize("file", ["checkpoint", "weights_file"])
def test_a_full_disk_gets_the_advice_and_leaves_no_file(run, tmp_path, monkeypatch, file):
    atomic = checkpoints.atomic

    @contextmanager
    def on_a_full_disk(path):
        with atomic(path) as partial:
            partial.symlink_to("/dev/full")
            yield partial

    monkeypatch.setattr(checkpoints, "atomic", on_a_full_disk)
    with pytest.raises(OSError) as caught:
        run(checkpoint_seconds=0, **{file: tmp_path / "files" / "run.pt"})
    assert caught.value.errno == errno.ENOSPC
    assert "The disk is full" in error_text(caught.value)
    assert not list((tmp_path / "files").iterdir())
