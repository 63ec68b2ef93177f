"""`show`, `train --run`, `export` and `load_model`, on runs that were really trained."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from fixed_data import write_voc
from PIL import Image
from simulate import execute, simulate

import bandsweep
from bandsweep.cli.main import main
from bandsweep.studies.spec import source
from bandsweep.studies.spec.study import load
from bandsweep.studies.storage import queries
from bandsweep.studies.storage.database import Database


@pytest.fixture
def cli(monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def invoke(file, *arguments, code=0):
        monkeypatch.chdir(file.parent)
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke


TRAINER = """
def train(settings, *, seed, split):
    print("hello from", split)
    for epoch in range(2):
        yield {"accuracy": settings["x"] + seed + epoch + int(open("gain").read()), "loss": 0}
    assert settings["x"] < 9, "too large"
"""
OWN = "name: s\ntrainer: t:train\nseeds: 1\narms: {a: {search: {x: [1, 2, 9]}}}"


def test_show_has_all_of_a_run_and_train_repeats_it(project, cli, capfd):
    file = project({"t.py": TRAINER, "gain": "10", "study.yaml": OWN})
    _, best, failed = execute(file)[0].rows[0].search
    shown = " ".join(cli(file, "show", failed.id[1:8]).output.split())
    for words in (
        *(failed.id, "Rows: s / a", "State: failed", "(validation), seed 1000000", "x: 9"),
        *("numpy ", "Files read: t.py gain", "Curve: # accuracy loss 1 1.00002e+06 0 2"),
        *("Output: hello from validation Error:", "AssertionError: too large"),
    ):
        assert words in shown
    assert "several runs" in cli(file, "show", "r", code=2).output
    assert "no run's id" in cli(file, "show", "%", code=2).output

    again = cli(file, "train", "--run", best.id[:6])
    assert (float(again.stdout), "changed" in again.stderr) == (best.score, False)
    assert "hello from validation" in capfd.readouterr().err
    project({"gain": "20"})
    changed = cli(file, "train", "--run", best.id, "--set", "x=5", "--seed", "0")
    assert float(changed.stdout) == 26 and "gain has changed" in changed.stderr
    assert "too large" in cli(file, "train", "--run", failed.id, code=1).stderr

    project({"study.yaml": OWN.replace("1, 2, 9", "3")})
    execute(file)
    assert "an earlier file of s" in cli(file, "show", best.id).output
    assert float(cli(file, "train", "--run", best.id).stdout) == best.score + 10


def test_an_exported_winner_of_a_user_s_trainer_runs_from_anywhere(project, cli, tmp_path):
    file = project({"t.py": TRAINER, "gain": "10", "study.yaml": OWN.replace(", 9", "")})
    execute(file)
    assert "Name one of: a" in cli(file, "export", "s", "b", "-o", tmp_path / "w", code=2).output
    assert "no weights" in cli(file, "export", "s", "a", "-o", tmp_path / "w").output
    assert "not empty" in cli(file, "export", "s", "a", "-o", tmp_path / "w", code=2).output
    study, trained = execute(tmp_path / "w/study.yaml", file.with_name("bandsweep.db"))
    assert (study.name, study.rows[0].confirm[0].score, trained) == ("s-winner", 13, 0)
    with pytest.raises(bandsweep.InputError, match="keep_weights"):
        bandsweep.load_model(tmp_path / "w")


def test_an_exported_winner_s_schedule_scales_with_its_epochs(project, cli, tmp_path):
    text = "name: s\nbase: {epochs: 20}\nsearch: {eta: [0.1, 0.2], p: [0.1, 0.3]}\nseeds: 1\n"
    file = project({"study.yaml": text + "arms: {a: {method: sfd1d}, b: {method: swd1d}}"})
    simulate(file.read_text(), file.with_name("bandsweep.db"), lambda s, *_: [s["p"]])
    cli(file, "export", "s", "b", "-o", tmp_path / "w")
    (row,) = load(source.read(tmp_path / "w/study.yaml", ["epochs=200"])).rows
    assert row.fixed == {"epochs": 200, "method": "swd1d", "p": 0.3}
    assert row.settings({})["milestones"] == [99, 149]


MODEL = """
import json, sys
from pathlib import Path
from torch import nn
sys.path.insert(0, str(Path(__file__).parent.parent / "src"))
def net(classes):
    import sizes
    width = json.load(open("net.json")) * sizes.FACTOR
    return nn.Sequential(nn.Conv2d(3, width, 3), nn.Flatten(), nn.LazyLinear(classes))
def gain():
    return nn.PReLU()
"""
SCORE = """
import json, sys, torch, bandsweep
from pathlib import Path
files = sorted(Path("images/test").glob("*/*"))
model = bandsweep.load_model("winner", seed=1)
logits = model(files)
assert torch.equal(logits, model(torch.stack([model.preprocess(file) for file in files])))
labels = torch.tensor([model.classes.index(file.parent.name) for file in files])
right = (logits.argmax(1) == labels).sum().item()
loss = torch.nn.functional.cross_entropy(logits, labels).item()
print(json.dumps([100 * right / len(files), model.score, loss]))
"""


@pytest.mark.parametrize(
    "settings",
    [
        "model: 'm:net', method: 'm:gain', stages: 0, image_size: 12",
        pytest.param(
            "width: 4, method: swd1d, crop: resized, precision: bf16", marks=pytest.mark.slow
        ),
    ],
)
def test_load_model_gives_the_stored_score_in_another_folder(project, cli, tmp_path, settings):
    rng = np.random.default_rng(0)
    for number in range(120):
        path = (
            tmp_path / "images" / ("train", "test")[number % 2] / ("ash", "elm", "oak")[number % 3]
        )
        path.mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(200, size=(20, 26, 3)) + 9 * np.eye(3)[number % 3]
        Image.fromarray(pixels.astype(np.uint8)).save(path / f"{number}.png")
    base = f"dataset: folder, data_dir: ../../images, epochs: 2, {settings}"
    text = f"name: s\nseeds: 2\nbase: {{{base}}}\n"
    files = {"m.py": MODEL, "net.json": "2", "../src/sizes.py": "FACTOR = 2"}
    file = project(
        files | {"study.yaml": text + "arms: {a: {search: {lr: [0.01, 0.02]}}}"}, "p/exp"
    )
    before, _ = execute(file)
    after, trained = execute(file, overrides=["keep_weights=true"])
    assert (trained, after.rows[0].search) == (2, before.rows[0].search)
    assert execute(file)[0].rows == after.rows
    run = after.rows[0].confirm[1]
    stored_loss = queries.details(Database(file.with_name("bandsweep.db")), run.id).curve[-1][
        "loss"
    ]
    cli(file, "export", "s", "a", "-o", tmp_path / "winner")
    shutil.rmtree(tmp_path / "p")
    said = subprocess.check_output([sys.executable, "-c", SCORE], cwd=tmp_path)
    assert json.loads(said) == [run.score, run.score, pytest.approx(stored_loss, rel=1e-5)]


@pytest.mark.slow
def test_an_exported_detector_loads(project, cli, tmp_path):
    write_voc(tmp_path / "voc")
    base = "dataset: voc, data_dir: ../voc, years: 2007, weights: none, width: 2"
    base += ", image_size: 48, epochs: 1"
    file = project(
        {"study.yaml": f"name: s\nseeds: 1\nkeep_weights: true\narms: {{a: {{{base}}}}}"}
    )
    execute(file)
    cli(file, "export", "s", "a", "-o", tmp_path / "w")
    model = bandsweep.load_model(tmp_path / "w")
    (found,) = model([torch.rand(3, 40, 50)])
    assert (found.keys(), model.classes[14]) == ({"boxes", "labels", "scores"}, "person")
