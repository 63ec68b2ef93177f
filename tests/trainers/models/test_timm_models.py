import json
import math
import subprocess
import sys

import pytest
import timm
import torch
from safetensors.torch import save_file

from bandsweep.search.execution.recording import versions
from bandsweep.trainers.config.identity import identity
from bandsweep.trainers.data.normalisation import fixed_statistics, recorded
from bandsweep.trainers.errors import SettingError
from bandsweep.trainers.kinds.built_in import BuiltIn
from bandsweep.trainers.layers import Dropout2d
from bandsweep.trainers.methods import METHODS
from bandsweep.trainers.models import anatomy_of, model_of
from bandsweep.trainers.training.assembly import build_model
from bandsweep.trainers.training.exported import load_model
from bandsweep.trainers.training.prepare import prepare

VIT = {"model": "timm/test_vit", "image_size": 32}
FAMILIES = {
    "test_resnet": 32,
    "test_convnext": 64,
    "test_vit": 64,
    "test_efficientnet": 32,
    "regnetx_002": 64,
    "swin_tiny_patch4_window7_224": 64,
    "test_mambaout": 64,
}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Stands in for the download: test_vit's weights come from a file. Lists each request."""
    monkeypatch.setenv("BANDSWEEP_CACHE", str(tmp_path / "cache"))
    create, file, requests = timm.create_model, tmp_path / "hub.safetensors", []
    save_file(create("test_vit").state_dict(), file)

    def create_model(name, **options):
        if options.get("pretrained"):
            requests.append(name)
            options["pretrained_cfg_overlay"] = {"file": str(file)}
        return create(name, **options)

    monkeypatch.setattr(timm, "create_model", create_model)
    return requests


@pytest.mark.parametrize(
    ("name", "stages", "default"),
    [
        ("resnet18", [[f"layer{n}"] for n in range(1, 5)], 4),
        ("convnext_atto", [[f"stages.{n}"] for n in range(4)], 4),
        ("efficientnet_b0", [[f"blocks.{n}" for n in ns] for ns in ("1", "2", "34", "56")], 4),
        ("vit_tiny_patch16_224", [[f"blocks.{3 * q + n}" for n in range(3)] for q in range(4)], 3),
    ],
)
def test_stages_are_found_from_the_model(settle, name, stages, default):
    settings, _ = settle(model=f"timm/{name}", method="swd2d")
    assert anatomy_of(settings).stages == stages and settings["stages"] == [default]
    assert settings["placement"] == ("after_block" if "vit" in name else "before_conv")
    assert (settings["image_size"], settings["recipe"]) == (224, "timm")


@pytest.mark.parametrize(
    ("given", "count"),
    [
        ({"model": "resnet34", "stages": 3}, 6),
        ({"model": "vgg16", "stages": [1, 3]}, 5),
        ({"model": "lenet"}, 1),
        ({"model": "wavelenet"}, 1),
        ({"model": "timm/regnetx_002", "stages": 3, "image_size": 32}, 4),
        (VIT | {"stages": ["blocks.0", 2]}, 3),
    ],
    ids=str,
)
def test_after_block_gives_each_block_one_layer(settle, given, count):
    settings, code = settle(method="dropout2d", placement="after_block", width=4, **given)
    model, calls = build_model(settings, 10, code), []
    for layer in (part for part in model.modules() if isinstance(part, Dropout2d)):
        layer.register_forward_hook(lambda layer, *_: calls.append(layer))
    model(torch.randn(2, 3, settings["image_size"], settings["image_size"]))
    assert len(calls) == len(set(calls)) == count


def test_after_block_acts_in_the_detector(run, voc):
    given = voc | {"method": "dropout2d", "placement": "after_block"}
    assert run(p=0.5, **given) != run(p=0, **given) == run(**voc)


def cases():
    quick = set(zip(FAMILIES, ["swd1d", "sfd2d", "swd2d"], strict=False))
    for name in FAMILIES:
        for method in METHODS:
            yield pytest.param(
                name, method, marks=() if (name, method) in quick else pytest.mark.slow
            )


@pytest.mark.parametrize(("name", "method"), list(cases()))
def test_every_method_trains_in_each_family(settle, run, name, method):
    plain = {"model": f"timm/{name}", "image_size": FAMILIES[name], "epochs": 1, "warmup_steps": 0}
    outcomes = [run(**plain)]
    has_convolutions = not anatomy_of(plain).without_convolutions
    for placement in ["after_block", "after_conv"] if has_convolutions else ["after_block"]:
        given = plain | {"method": method, "p": 0.5, "stages": 2, "placement": placement}
        prepare(*settle(**given))
        outcomes.append(run(**given))
    losses = [records[-1]["train_loss"] for records in outcomes]
    assert all(map(math.isfinite, losses)) and len(set(losses)) == len(losses)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"model": "timm/resnet81"}, "has no model resnet81; the closest are .*resnet18"),
        ({"model": "timm/resnet18.a1"}, r"has no resnet18.a1, only .*resnet18.a1_in1k"),
        ({"model": "timm/../x"}, "model: expected one of .*timm/NAME"),
        (VIT | {"weights": "imagenet"}, "give pretrained, not imagenet"),
        ({"model": "timm/resnet200", "weights": "pretrained"}, "has no pretrained weights"),
        ({"model": "lenet", "weights": "pretrained"}, "has no pretrained weights"),
        (VIT | {"method": "swd2d", "stages": 5}, "has stages 1 to 4, not 5"),
        (VIT | {"method": "swd2d", "placement": "after_conv"}, "has no convolution"),
    ],
    ids=str,
)
def test_a_fault_is_told_when_the_settings_are_read(settle, given, said):
    with pytest.raises(SettingError, match=said):
        settle(**given)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (VIT | {"image_size": 40}, "image_size: .* a multiple of its patches' 16"),
        ({"model": "timm/test_convnext", "image_size": 16}, "image_size: .* own size is 160"),
        (VIT | {"method": "swd2d", "stages": "blocks.5"}, "drops the output of 'blocks.5'"),
        (VIT | {"method": ["swd2d", "sfd2d"], "swd2d.stages": "blocks.5"}, "so swd2d would do"),
        (VIT | {"method": "swd2d", "stages": "block"}, "not 'block'; the choices are: .*blocks"),
        (VIT | {"method": "swd2d", "stages": "head"}, "cannot tell the channels"),
    ],
    ids=str,
)
def test_a_fault_that_takes_a_forward_pass_is_told_before_any_run(settle, given, said):
    with pytest.raises(SettingError, match=said):
        prepare(*settle(**given))


def test_pretrained_is_imagenet_for_our_models(settle):
    assert identity(*settle(weights="pretrained")) == identity(*settle(weights="imagenet"))


def test_the_id_of_a_pretrained_run_has_the_tag(settle):
    bare, tagged, other = (
        identity(*settle(model=f"timm/resnet18{tag}", weights="pretrained"))
        for tag in ("", ".a1_in1k", ".tv_in1k")
    )
    assert bare == tagged != other and bare["model"] == "timm/resnet18.a1_in1k"


def test_pretrained_weights_are_fetched_once_and_fitted_as_timm_does(settle, hub):
    settings, code = settle(weights="pretrained", **VIT)
    prepare(settings, code)
    ours = build_model(settings, 10, code).state_dict()
    assert hub == ["test_vit.r160_in1k"] and settings["recipe"] == "finetune"
    theirs = timm.create_model("test_vit", pretrained=True, img_size=32).state_dict()
    assert [key for key in ours if not ours[key].equal(theirs[key])] == ["head.weight", "head.bias"]


def test_their_normalisation_is_used_kept_and_exported(settle, run, hub, tmp_path):
    given, kept = VIT | {"weights": "pretrained"}, tmp_path / "seed-0.pt"
    run(weights_file=kept, epochs=1, dropout=0.1, method="swd2d", **given)
    assert recorded(kept) == ([0.5] * 3, [0.5] * 3)
    settings, code = settle(precision="float32", dropout=0.1, method="swd2d", **given)
    card = {"settings": settings, "classes": list("0123456789"), "white": None, "code": "code"}
    card |= recorded(kept)._asdict() | {"scores": {0: 0}}
    (tmp_path / "model.json").write_text(json.dumps(card))
    again, code = settle(weights=kept.name, **VIT)
    x, model = torch.rand(2, 3, 32, 32), build_model(again, 10, code).eval()
    assert fixed_statistics(again) == recorded(kept)
    assert torch.allclose(load_model(tmp_path, 0)(x), model(2 * x - 1), atol=1e-5)


def test_a_file_has_the_normalisation_of_the_tag_that_is_named(settle, hub):
    def mean(model):
        return fixed_statistics(settle(model=model, weights="hub.safetensors")[0]).mean[0]

    assert (mean("timm/test_vit.r160_in1k"), mean("timm/test_vit")) == (0.5, 0.485)
    with pytest.raises(SettingError, match=r"pos_embed is .* Check model and image_size"):
        prepare(*settle(weights="hub.safetensors", **VIT))


def test_a_failed_download_is_one_message(lab, tmp_path):
    lab.env |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    settings = ["model=timm/test_resnet", "weights=pretrained", "image_size=32"]
    failed = lab.run("train", *(f"--set={each}" for each in settings), code=2)
    assert "cannot get the weights of timm/test_resnet.r160_in1k" in failed.err


def test_timm_is_recorded_and_preloaded_only_where_it_is_used(code):
    trainer = BuiltIn()
    ours = trainer.resolve({}, code, "float32")
    assert "timm" not in trainer.preloaded(code)
    theirs = trainer.resolve(VIT, code, "float32")
    assert "timm" in trainer.preloaded(code)
    assert versions(trainer, code, trainer.libraries(theirs))["timm"] == timm.__version__
    assert "timm" not in versions(trainer, code, trainer.libraries(ours))


def test_a_model_that_was_met_before_is_checked_without_torch(settle):
    given = {"model": "timm/test_nfnet", "weights": "pretrained", "method": "swd2d", "dropout": 0.1}
    settings, _ = settle(**given)
    script = f"""
import sys, pathlib
from bandsweep.trainers.config.resolve import resolve
from bandsweep.trainers.plugins.usercode import UserCode
assert resolve({given}, UserCode(pathlib.Path())) == {settings}
assert not {{"torch", "timm"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_label_needs_no_timm():
    model = model_of({"model": "timm/not_in_this_release"})
    assert (model.label, model.short_label) == ("timm's not_in_this_release", "not_in_this_release")


@pytest.mark.slow
def test_pretrained_weights_fine_tune_to_well_above_a_random_start(settle, run, shared_data):
    data = {"dataset": "parquet", "data_dir": str(shared_data / "cifar10-jpeg"), "train_size": 1500}
    given = data | {"model": "timm/resnet18.a1_in1k", "image_size": 64, "recipe": "finetune"}
    if not (shared_data / "cifar10-jpeg").is_dir():
        pytest.skip("cifar10-jpeg is absent")
    try:
        prepare(*settle(weights="pretrained", **given))
    except SettingError as error:
        if "Hugging Face hub" not in error.message:
            raise
        pytest.skip("timm/resnet18.a1_in1k is absent: the Hugging Face hub cannot be reached")
    given |= {"epochs": 3, "batch_size": 32, "lr": 3e-3, "validation_fraction": 0.3}
    tuned, fresh = (run(weights=each, **given)[-1]["accuracy"] for each in ("pretrained", "none"))
    assert tuned > max(45, fresh + 12)
