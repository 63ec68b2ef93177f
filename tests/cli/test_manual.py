"""The manual's examples and the built-in studies, run as a user would."""

import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from lab import wait_until
from PIL import Image
from simulate import study_of

from bandsweep import InputError
from bandsweep.studies.spec import source
from bandsweep.studies.storage import queries
from bandsweep.studies.storage.database import Database

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


@pytest.mark.parametrize("page", ["README.md", "docs/study-file.md"])
def test_the_study_files_are_valid(page):
    rows = study_of(blocks(page, "yaml")[0]).rows
    assert rows[0].arm == "baseline"
    assert "p" in rows[1].space


def test_the_example_of_where_is_valid():
    rows = study_of(blocks("docs/study-file.md", "yaml")[1]).rows
    assert [row.settings({}).get("stages") for row in rows] == [None, [3], [3], None, [4], [4]]


@pytest.mark.slow
def test_the_leave_one_out_example(lab):
    text = blocks("docs/study-file.md", "yaml")[2]
    assert len(text.splitlines()) < 15
    (lab.folder / "s.yaml").write_text(text)
    assert "✓" in lab.run("run", "s.yaml", "--set=seeds=2").out
    found = lab.table("parts", "components")
    assert found["mixup"].tolist() == [True, True, False, True]
    assert set(found["n"]) == {2} and found["mean"].min() > 80
    assert lab.table("parts", "runs")["run_id"].nunique() == 3 * 2 + 4 * 2
    assert "full method without SWD" in lab.run("status", "parts").out
    lab.run("export", "parts", "full method without mixup", "-o", "winner")
    planned = lab.run("plan", "winner/study.yaml", "--no-timing").out
    assert "2 stored, 0 to train" in planned


def test_every_link_leads_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [(p, to) for p in pages for to in re.findall(r"\]\((?!http)([^)#]+)", p.read_text())]
    assert links
    assert [(page, to) for page, to in links if not (page.parent / to).exists()] == []


def write_example(lab, name):
    pages = "docs/own-code.md", "docs/own-training.md"
    for text in (text for page in pages for text in blocks(page, "python")):
        (lab.folder / text.split()[1]).write_text(text)
    studies = (text for page in pages for text in blocks(page, "yaml"))
    (lab.folder / "s.yaml").write_text(next(text for text in studies if f"name: {name}\n" in text))


@pytest.mark.parametrize(
    "name",
    [
        "own-loop",
        *(
            pytest.param(f"own-{n}", marks=pytest.mark.slow)
            for n in ("model", "data", "method", "loss")
        ),
    ],
)
def test_own_code_runs_through_ray(lab, name):
    write_example(lab, name)
    lab.run("run", "s.yaml", "--set", "seeds=2")
    results = lab.table(name, "results")
    assert set(results["n"]) == {2}
    if name == "own-loop":
        assert results["delta"][1] < 0
        first = lab.table(name, "runs").iloc[0]
        assert float(lab.run("train", "--run", first["run_id"]).out) == pytest.approx(
            first["score"]
        )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["own-script", "own-lightning"])
def test_a_real_program_is_swept_pruned_killed_and_resumed(lab, name):
    def runs(file):
        with suppress(InputError):
            return [run for row in queries.load(Database(file), name).rows for run in row.runs]
        return []

    write_example(lab, name)
    lab.env["BANDSWEEP_FILES"] = ""
    pins = ("--set=seeds=2", "--set=epochs=60", "--parallel=1")
    driver, file = lab.start("run", "s.yaml", *pins), lab.folder / "bandsweep.db"
    (cut,) = wait_until(
        lambda: [r for r in runs(file) if r.state == "running" and r.epochs_done > 3]
    )
    driver.kill()
    wait_until(lambda: not lab.processes(), 30)
    assert {run.id: run.state for run in runs(file)}[cut.id] == "queued"
    lab.run("run", "s.yaml", *pins)
    resumed = queries.details(Database(file), cut.id)
    assert not re.search(r"^Epoch [01]\b", resumed.output, re.M)
    epochs = [each["epoch"] - resumed.curve[0]["epoch"] for each in resumed.curve]
    # The script's epochs take milliseconds, so the kill finds some printed and not yet read.
    unread = 60 - len(epochs) if name == "own-script" else 0
    kept = next((n for n, epoch in enumerate(epochs) if n != epoch), 60)
    assert kept >= cut.epochs_done
    assert epochs == [*range(kept), *range(kept + unread, 60)]
    assert [run.state for run in runs(file)[:4]] == ["done", "done", "done", "pruned"]

    lab.run("run", "s.yaml", *pins, "--db", "calm.db")
    assert [run.score for run in runs(file)] == [run.score for run in runs(lab.folder / "calm.db")]
    assert runs(file)[-1].score > 85
    assert "Nothing to train" in lab.run("run", "s.yaml", *pins).err


@pytest.mark.slow
def test_the_python_example(lab):
    script = blocks("docs/study-file.md", "python")[0] + "print(len(results), len(runs))"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=lab.folder, text=True)
    assert output.split() == ["3", "8"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["swd", "lenet"])
def test_the_worked_example_shrunk(lab, shared_data, name):
    pins = [f"data_dir={shared_data}/cifar10-jpeg", "train_size=200", "epochs=1", "seeds=2"]
    pins += ["width=4", "budget=2"] * (name == "swd")
    lab.run("run", ROOT / f"docs/example/{name}.yaml", *(f"--set={pin}" for pin in pins))
    assert r"\toprule" in lab.run("table", name, "results", "--format", "latex").out


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(source.catalog().keys() - {"quickstart"}))
def test_every_built_in_study_runs_shrunk(lab, request, name):
    pins = ["epochs=1", "seeds=1", "budget=1", "sampler=random"]
    pins += ["weights=none"] if name == "backbones" else ["width=4"]
    if name == "voc":
        folder = request.getfixturevalue("shared_data") / "voc-sample"
        pins += [f"data_dir={folder}", "years=2007", "image_size=64", "weights=none"]
        pins += ["train_size=20", "lr=1e-5"]
    else:
        for split in ("train", "val"):
            for number in range(12):
                folder = lab.folder / "images" / split / f"n0{number % 2}"
                folder.mkdir(parents=True, exist_ok=True)
                Image.effect_noise((40, 40), 10 + 50 * (number % 2)).save(folder / f"{number}.JPEG")
        pins += ["data_dir=images", "image_size=32", "train_size=12"]
        pins += ["dataset=folder"] * ("imagenet" not in name)
        pins += ["model=resnet18"] * (name not in ("wavelenet", "backbones"))
    output = lab.run("run", name, *(f"--set={pin}" for pin in pins)).out
    assert ("mAP" if name == "voc" else "accuracy") in output
    results = lab.table(name, "results")
    assert len(results) > 1
    assert set(results["n"] + results["diverged"]) == {1}


@pytest.mark.slow
def test_the_usual_regularisers_run_through_ray(lab):
    (lab.folder / "s.yaml").write_text(blocks("docs/regularisers.md", "yaml")[0])
    assert "R18 + mixup" in lab.run("run", "s.yaml", "--set", "seeds=2").out
    results = lab.table("usual", "results")
    assert list(results["n"]) == [2] * 5
    assert results["mean"].nunique() > 3
