"""Commands that need no Ray."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from simulate import simulate

from bandsweep.cli.main import main
from bandsweep.studies.spec import source


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def invoke(*arguments, code=0, **options):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False, **options)
        assert result.exit_code == code, result.output
        return result.output

    return invoke


def test_help_loads_nothing_heavy():
    script = "import sys, bandsweep.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", script], text=True).split()
    assert not {"torch", "ray", "optuna", "pandas", "sqlalchemy", "numpy"} & set(loaded)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "nothing.yaml"], "neither a file nor a built-in study"),
        (["run", "quickstart", "--set", "p=1.5"], "--set p=1.5: p: "),
        (["run", "quickstart", "--set", "epochs"], "KEY=VALUE"),
        (["run", "voc"], "voc, line 3: dataset: voc needs data_dir"),
        (["run", "quickstart", "--db", "no/such/folder.db"], "cannot open the database"),
        (["train", "--set", "eta=0.1"], "eta: does nothing"),
        (["status"], "there is no database"),
        (["run", "quickstart", "--db", "a.db", "--db=b.db"], "--db is given 2 times"),
        (["plan", "quickstart", "--set", "p=0.1", "--set", "p=0.2"], "also given by --set p=0.1"),
        (["table", "s", "results", "-o", "best.yaml"], "cannot be written as .yaml"),
        (["new", "no/such/folder.yaml"], "cannot write"),
    ],
)
def test_bad_input_exits_2_and_leaves_nothing(cli, arguments, words):
    assert words in cli(*arguments, code=2)
    assert not list(Path().iterdir())


def test_a_trainer_that_cannot_be_called_is_refused_before_ray(cli):
    Path("wrong.py").write_text("def train(config): pass")
    Path("s.yaml").write_text("arms: {a: {}}\ntrainer: wrong:train")
    assert "line 2: trainer: wrong:train must accept" in cli("run", "s.yaml", code=2)
    assert "no studies" in cli("status")
    Path("s.yaml").write_text("arms: {a: {}}\nsampler: wrong:nothing")
    assert "line 2: sampler: cannot load" in cli("run", "s.yaml", code=2)


@pytest.mark.parametrize("origin", [[], ["--from", "cifar"]])
def test_new_writes_a_valid_study_under_its_own_name_and_overwrites_nothing(cli, origin):
    cli("new", "mine.yaml", *origin)
    assert cli("plan", "mine.yaml", "--no-timing").startswith("mine: ")
    assert "exists" in cli("new", "mine.yaml", code=2)


@pytest.mark.parametrize("name", source.catalog())
def test_every_built_in_study_plans(cli, name, request):
    pins = ["dataset=digits"] if "imagenet" in name else []
    if name == "voc":
        pins = [f"data_dir={request.getfixturevalue('shared_data')}/voc-sample", "years=2007"]
    output = cli("plan", name, "--no-timing", *(f"--set={pin}" for pin in pins))
    assert name in cli("catalog")
    assert re.search(r"Runs: (\d+) needed, 0 stored, \1 to train", output)
    assert not list(Path().iterdir())


def test_plan_counts_the_full_cifar_study(cli):
    runs = 8 * (5 * 5 + 2 * 25 + 2 * 20)
    assert f"Runs: {runs} needed" in cli("plan", "cifar", "--no-timing")


STUDY = "name: s\ntrainer: json:loads\narms: {a: {}, b: {search: {x: [1, 2]}}}\n"


def test_plan_counts_what_is_stored_and_changes_nothing(cli):
    Path("own.py").write_text("def train(settings, *, seed, split): yield {}")
    text = STUDY.replace("json:loads", "own:train")
    simulate(text, "bandsweep.db", lambda *_: [1.0], stop_after=6)
    Path("s.yaml").write_text(text)
    before = cli("status", "s")
    assert "12 needed, 6 stored, 6 to train\n" in cli("plan", "s.yaml")
    assert cli("status", "s") == before
    assert "interrupted, 6/12 runs, about 6 s left" in before


def test_delete_asks_first(cli):
    simulate(STUDY, "bandsweep.db", lambda *_: [1.0])
    assert "Delete s and 12 runs?" in cli("delete", "s", input="n\n", code=1)
    assert "s: done" in cli("status")
    cli("delete", "s", input="y\n")
    assert "no study named" in cli("status", "s", code=2)
