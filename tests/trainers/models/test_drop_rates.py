"""`dropout` and `drop_path`. timm's own options are the reference."""

import pytest
import timm
import torch

from bandsweep.search.preflight import preflight
from bandsweep.studies.spec import source
from bandsweep.studies.spec.study import load
from bandsweep.trainers.config.identity import identity
from bandsweep.trainers.errors import InputError, SettingError
from bandsweep.trainers.training.assembly import build_model

BOTH = {"dropout": 0.3, "drop_path": 0.5}
VIT = {"model": "timm/test_vit", "image_size": 32}
OWN = """
from torch import nn

def plain(classes):
    return nn.Sequential(nn.Flatten(), nn.Linear(768, 8), nn.Linear(8, classes), nn.LogSoftmax(1))

def convolutional(classes):
    return nn.Sequential(nn.Conv2d(3, classes, 16), nn.Flatten())

def buried(classes):
    return nn.Sequential(nn.Flatten(), nn.Linear(768, classes), nn.BatchNorm1d(classes))
"""


@pytest.fixture
def build(settle):
    def build(**given):
        settings, code = settle(channels_last=False, **given)
        torch.manual_seed(0)
        return build_model(settings, 10, code)

    return build


def seeded(model, x):
    torch.manual_seed(1)
    return model(x)


@pytest.mark.parametrize(
    ("given", "theirs"),
    [
        ({"model": "resnet18", "stem": "imagenet"}, {"model_name": "resnet18"}),
        ({"model": "resnet50", "stem": "imagenet"}, {"model_name": "resnet50"}),
        ({"model": "timm/test_convnext"}, {"model_name": "test_convnext"}),
        (VIT, {"model_name": "test_vit", "img_size": 32}),
    ],
    ids=str,
)
def test_they_drop_what_timm_drops(build, given, theirs):
    ours, x = build(**given | BOTH), torch.randn(6, 3, 32, 32)
    reference = timm.create_model(**theirs, num_classes=10, drop_rate=0.3, drop_path_rate=0.5)
    reference.load_state_dict(ours.state_dict())
    assert torch.equal(seeded(ours, x), seeded(reference, x))
    assert not torch.equal(ours(x), ours(x))


@pytest.mark.parametrize("model", ["vgg16", "lenet", "wavelenet", "own:plain"])
def test_dropout_is_torchs_before_the_last_layer(build, tmp_path, model):
    (tmp_path / "own.py").write_text(OWN)
    size = 16 if model == "own:plain" else 32
    given, x = {"model": model, "width": 4, "image_size": size}, torch.randn(4, 3, size, size)
    reference = build(**given)
    head = [part for part in reference.modules() if isinstance(part, torch.nn.Linear)][-1]
    head.register_forward_pre_hook(lambda _, inputs: torch.nn.functional.dropout(inputs[0], 0.3))
    assert torch.equal(seeded(build(dropout=0.3, **given), x), seeded(reference, x))


@pytest.mark.parametrize("given", [{"width": 4}, VIT], ids=str)
def test_starting_weights_and_evaluation_stay_as_they_are(build, given):
    plain, ours, x = build(**given).eval(), build(**given | BOTH).eval(), torch.randn(2, 3, 32, 32)
    assert list(plain.state_dict()) == list(ours.state_dict())
    assert all(map(torch.equal, plain.state_dict().values(), ours.state_dict().values()))
    assert torch.equal(plain(x), ours(x))


@pytest.mark.parametrize("given", [{}, VIT], ids=str)
def test_at_zero_it_is_the_same_run(settle, run, given):
    off = given | {"dropout": 0, "drop_path": 0}
    assert identity(*settle(**off)) == identity(*settle(**given))
    assert run(**off) == run(**given)


def test_a_rate_that_timm_switches_on_by_itself_is_off(build):
    model = build(model="timm/swin_tiny_patch4_window7_224", image_size=32)
    x = torch.randn(8, 3, 32, 32)
    assert torch.equal(model(x), model(x))


@pytest.mark.parametrize("name", BOTH)
@pytest.mark.parametrize("given", [{"crop": "pad"}, {"crop": "resized"}, VIT], ids=str)
def test_it_changes_the_run_and_a_resumed_one_is_the_same(start, run, tmp_path, name, given):
    on, file = given | {name: 0.5, "checkpoint_seconds": 0}, tmp_path / "state.pt"
    whole = run(**on)
    assert whole != run(**given)
    next(start(checkpoint=file, **on))
    assert file.exists() and run(checkpoint=file, **on) == whole


@pytest.mark.slow
@pytest.mark.parametrize("given", [{}, VIT], ids=str)
def test_a_compiled_run_is_the_eager_one(run, given):
    torch.compiler.reset()
    given = given | BOTH | {"lr": 1e-4, "method": "swd2d", "placement": "after_block", "stages": 2}
    with torch._inductor.config.patch(fallback_random=True):  # the same draws
        eager, compiled = (run(compile=flag, epochs=1, **given) for flag in (False, True))
    assert compiled[-1]["train_loss"] == pytest.approx(eager[-1]["train_loss"], rel=2e-3)


@pytest.mark.parametrize(
    "model", ["vgg16", "lenet", "own:plain", "timm/dla34", "timm/mobilenetv1_100"]
)
def test_drop_path_is_refused_where_it_has_no_place(settle, tmp_path, model):
    (tmp_path / "own.py").write_text(OWN)
    assert settle(model=model, drop_path=0)
    with pytest.raises(SettingError, match=f"drop_path: {model} has no place for it"):
        settle(model=model, drop_path=0.1)


@pytest.mark.parametrize("name", BOTH)
def test_a_detector_refuses_them(settle, voc, name):
    with pytest.raises(SettingError, match=f"{name}: faster_rcnn has no place for it"):
        settle(**voc | {name: 0.1})


@pytest.mark.parametrize(
    ("model", "said"), [("convolutional", "has no torch.nn.Linear"), ("buried", "not plain to see")]
)
def test_a_head_that_is_not_plain_to_see_is_refused_before_any_run(project, model, said):
    def check(model):
        text = f"base: {{model: 'own:{model}'}}\narms: {{a: {{search: {{dropout: [0, 0.2]}}}}}}"
        preflight(load(source.read(project({"own.py": OWN, "study.yaml": text}))))

    check("plain")
    with pytest.raises(InputError, match=said):
        check(model)
