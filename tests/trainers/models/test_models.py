import hashlib
import math
import re
from types import SimpleNamespace

import pytest
import torch
import torchvision
from safetensors.torch import save_file
from torch import nn

from bandsweep.trainers.errors import SettingError
from bandsweep.trainers.layers import WaveletDropout1d
from bandsweep.trainers.methods import METHODS
from bandsweep.trainers.models import MODELS
from bandsweep.trainers.training import weights
from bandsweep.trainers.training.assembly import build_model
from bandsweep.trainers.training.prepare import prepare


@pytest.fixture
def build(settle):
    def build(classes=10, seed=0, **given):
        settings, code = settle(**given)
        torch.manual_seed(seed)
        return build_model(settings, classes, code)

    return build


def shapes(model):
    return {key: value.shape for key, value in model.state_dict().items()}


@pytest.mark.parametrize(
    ("given", "count"),
    [
        ({"model": "resnet18"}, 11_173_962),
        ({"model": "resnet34"}, 21_282_122),
        ({"model": "resnet50"}, 23_520_842),
        ({"model": "resnet50", "stem": "imagenet", "classes": 1000}, 25_557_032),
        ({"model": "vgg16"}, 15_253_578),
        ({"model": "lenet"}, 456 + 12 + 2416 + 32 + 123_000 + 10_164 + 850),
        ({"model": "wavelenet"}, 21 * (3 * 6 + 6 * 16) + 12 + 32 + 123_000 + 10_164 + 850),
    ],
)
def test_parameter_counts(build, given, count):
    assert sum(parameter.numel() for parameter in build(**given).parameters()) == count


def test_resnet_computes_what_torchvisions_does(build, tmp_path):
    theirs = torchvision.models.resnet18().eval()
    torch.save(theirs.state_dict(), tmp_path / "w.pth")
    ours = build(1000, stem="imagenet", weights="w.pth").eval()
    images = torch.randn(2, 3, 64, 64)
    torch.testing.assert_close(ours(images), theirs(images))


def test_other_models_have_torchvisions_parameters(build, voc):
    with torch.device("meta"):
        theirs = torchvision.models.detection.fasterrcnn_resnet50_fpn(
            weights_backbone=None, num_classes=21
        )
        assert shapes(build(20, **voc | {"width": 64})) == shapes(theirs)
        assert shapes(build(model="vgg16").features) == shapes(
            torchvision.models.vgg16_bn().features
        )


@pytest.mark.parametrize(
    ("given", "count"),
    [
        ({"stages": [3, 4]}, 10),
        ({"model": "resnet50", "stages": 1}, 10),
        ({"model": "vgg16", "stages": [1, 2, 3, 4, 5]}, 13),
        ({"model": "wavelenet"}, 1),
    ],
)
def test_the_method_joins_every_convolution_and_moves_no_weight(build, given, count):
    plain, treated = build(width=4, **given), build(width=4, method="swd1d", p=0.3, **given)
    assert [m.p for m in treated.modules() if isinstance(m, WaveletDropout1d)] == [0.3] * count
    torch.testing.assert_close(treated.state_dict(), plain.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("model", MODELS)
def test_every_model_trains_with_every_method(run, voc, model):
    given = voc if model == "faster_rcnn" else {"model": model, "epochs": 1, "lr": 0.01}
    losses = set()
    for method in ["none", *METHODS]:
        (record,) = run(method=method, p=0.5, **given)
        assert all(map(math.isfinite, record.values()))
        losses.add(record["train_loss"])
    assert len(losses) == 1 + len(METHODS)


def test_weights_for_other_classes_keep_the_body(build, tmp_path):
    source = build(7, seed=1, width=4).state_dict()
    save_file({key: x.contiguous() for key, x in source.items()}, tmp_path / "blob")
    (tmp_path / "w.safetensors").symlink_to(tmp_path / "blob")
    torch.save({"state_dict": {f"module.{k}": v for k, v in source.items()}}, tmp_path / "w.pt")
    for name in ("w.safetensors", "w.pt"):
        model = build(width=4, weights=name)
        assert torch.equal(model.layer4[1].conv2.weight, source["layer4.1.conv2.weight"])
        assert torch.equal(model.fc.weight, build(width=4).fc.weight)


def test_weights_that_do_not_fit_are_refused_before_any_run(build, settle, tmp_path):
    torch.save(build(model="resnet34", width=4).state_dict(), tmp_path / "deeper.pt")
    torch.save(build(width=8).state_dict(), tmp_path / "wider.pt")
    torch.save(nn.Linear(1, 1), tmp_path / "module.pt")
    torch.save({}, tmp_path / "empty.pt")
    (tmp_path / "text.pt").write_text("not weights")
    for path in tmp_path.glob("*.pt"):
        with pytest.raises(SettingError, match=re.escape(path.name)):
            prepare(*settle(width=4, weights=path.name))


def test_imagenet_weights_are_downloaded_or_it_is_an_error(build, server, monkeypatch):
    torch.save(build(1000, seed=1, stem="imagenet").state_dict(), server.folder / "w")
    checksum = hashlib.sha256((server.folder / "w").read_bytes()).hexdigest()[:8]
    address = SimpleNamespace(url=f"{server.url}/resnet-{checksum}.pth")
    monkeypatch.setattr(weights, "get_weight", lambda name: address)
    for _ in ("absent", "wrong"):
        with pytest.raises(SettingError, match="cannot download"):
            build(weights="imagenet")
        (server.folder / f"resnet-{checksum}.pth").write_text("something else")
    (server.folder / "w").replace(server.folder / f"resnet-{checksum}.pth")
    expected = build(seed=1, stem="imagenet").conv1.weight
    assert torch.equal(build(weights="imagenet").conv1.weight, expected)


def test_torchvision_knows_the_weights_that_we_name():
    for model in MODELS.values():
        assert not model.pretrained or weights.get_weight(model.pretrained).url.endswith(".pth")


def test_a_pretrained_detector_keeps_its_stem_and_statistics(build, run, voc, tmp_path):
    before = build(model="resnet50", width=2, stem="imagenet").state_dict()
    torch.save(before, tmp_path / "w.pt")
    run(**voc | {"weights": "w.pt"}, weights_file=tmp_path / "after.pt")
    after = torch.load(tmp_path / "after.pt")
    body = [key for key in before if not key.startswith("fc.")]
    moved = [k for k in body if not torch.equal(before[k], after[f"backbone.body.{k}"])]
    assert {key.partition(".")[0] for key in moved} == {"layer2", "layer3", "layer4"}
    assert not [key for key in moved if "running" in key]


def test_boxes_stay_in_float32_under_mixed_precision(build, voc):
    model, anchors = build(20, **voc).eval(), []
    model.roi_heads.score_thresh = 0
    model.rpn.anchor_generator.register_forward_hook(lambda *call: anchors.extend(call[2]))
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        (found,) = model([torch.rand(3, 48, 64)])
    assert anchors[0].dtype == found["boxes"].dtype == torch.float32
    assert not torch.equal(found["boxes"], found["boxes"].bfloat16().float())
