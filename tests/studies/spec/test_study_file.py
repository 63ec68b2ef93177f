import re

import pytest
from simulate import study_of

from bandsweep import InputError
from bandsweep.studies.records.space import Range
from bandsweep.studies.spec import source
from bandsweep.studies.spec.options import KEYS
from bandsweep.studies.spec.study import load

CLEAN = """name: étude
base: {dataset: cifar10, lr: 0.0001}
arms:
  référence: {}
  SWD:
    method: swd1d
    search: {p: [0.1, 0.2], stages: [3, [3, 4]]}
"""


def run_ids(study):
    return [row.search_run(point, 0).id for row in study.rows for point in row.grid or [{}]]


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.replace("0.0001", "1e-4"),
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("swd1d", "SWD1D").replace("cifar10", "CIFAR-10"),
        CLEAN.replace("method", "Method").replace("arms", "ARMS").replace("search", "Search"),
        CLEAN.replace("0.2]", "'0.2', 0.20]").replace("{}", ""),
        CLEAN.replace("[0.1, 0.2]", "{low: 0.1, high: 0.2, step: 0.1}").replace("[3, 4]", "[4,3]"),
        "---\n"
        + CLEAN.replace("{dataset: cifar10,", "{<<: &data {dataset: cifar10}, epochs: 182,"),
    ],
)
def test_a_file_as_people_save_it_means_the_same_runs(tmp_path, typed):
    (tmp_path / "s.yaml").write_bytes(typed.encode())
    study = load(source.read(tmp_path / "s.yaml"))
    assert (study.name, study.rows[0].arm) == ("étude", "référence")
    assert run_ids(study) == run_ids(study_of(CLEAN))


def test_set_gives_the_same_number_as_the_file():
    pinned = study_of(CLEAN.replace(", lr: 0.0001", ""), overrides=["lr=1e-4"])
    assert run_ids(pinned) == run_ids(study_of(CLEAN))


def test_names_stay_as_typed():
    study = study_of("name: 1.10\narms: {no: {}, 1e3: {}, null: {}, 2024-01-01: {}, 010: {}}")
    assert study.name == "1.10"
    assert [row.arm for row in study.rows] == ["no", "1e3", "null", "2024-01-01", "010"]


ARMS = "arms:\n  a: {}\n  b:\n    method: swd1d\n"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (ARMS + "    p: 0.1\n    p: 0.2", 6, "p: written twice"),
        (ARMS + "    p: 0.1\n    P: 0.2", 6, "p: written twice"),
        (ARMS + "base: {epocs: 3}", 5, "epocs: .*epochs"),
        (ARMS + "    p: 1.5", 5, "p: .*1.5"),
        (ARMS + "    p: 10%", 5, "p: .*10%"),
        (ARMS + "    eta: 0.1", 5, "eta: does nothing in the arm b .*accepted"),
        (ARMS + "    stages: 7", 5, "stages: .*1 to 4"),
        (ARMS + "    search: {levels: [2, 3], bands: [L1, L3]}", 5, "bands: .*L3"),
        (ARMS + "search: {eta: [0.1]}", 5, "eta: does nothing in any arm"),
        (ARMS + "    p: 0,1", 5, "p: 0,1 has a comma"),
        (ARMS + "    search: {p: [0,1, 0,2]}", 5, "p: 0,1 has a comma"),
        (ARMS + "base: {lr: 0,1}", 5, "lr: .*comma"),
        (ARMS + "base: {lr:0.1}", 5, "a colon and a space"),
        (ARMS + "\tp: 0.1", 5, "tab"),
        ("name:\xa0x\n" + ARMS, 1, "no-break space"),
        (ARMS + "    search: {p: [0.1, 0.2}", 5, "not valid YAML"),
        (ARMS + "    search: {p: []}", 5, "p: the list is empty"),
        (ARMS + "    search: {p: {low: 0.3, high: 0.1}}", 5, "less than high"),
        (ARMS + "    search: {p: {min: 0.1, max: 0.3}}", 5, "a range is"),
        (ARMS + "    ablate: {p: {low: 0.1, high: 0.3}}", 5, "needs a `step`"),
        (ARMS + "    p: 0.1\n    search: {p: [0.2]}", 6, "also given"),
        (ARMS + "    where: [{p: 0.1}]", 5, "needs a key of across"),
        (ARMS + "    where: [{width: 4, p: 0.1}]\nacross: {width: [8]}", 5, "matches nothing"),
        (ARMS + "    width: 4\nacross: {width: [8]}", 5, "stands under across"),
        (ARMS + "pruner: median\nsearch_seeds: 2", 5, "prune each other"),
        ("trainer: json:loads\narms: {a: {}, b: {ablate: {k: [3, [3]]}}}", 2, "both be named"),
        (ARMS + "seeds: 0", 5, "seeds: got 0; accepted: a whole number"),
        (ARMS + "seeds: true", 5, "seeds: got True"),
        (ARMS + "sampler: bayes", 5, "accepted: auto, grid"),
        (ARMS + "sed: 3", 5, "did you mean seeds"),
        (ARMS + "epochs: 3", 5, "put it under base"),
        (ARMS + "base: {seeds: 3}", 5, "top level"),
        (ARMS + "trainer: absent:train", 5, "no module absent"),
        (ARMS + "trainer: json:loads\nmetric: val_loss", 6, "direction: minimize"),
        (ARMS + "base: {dataset: parquet, data_dir: nowhere}", 5, "data_dir: .*nowhere"),
        (ARMS + "sampler: grid\nbudget: 2\nsearch: {p: [0.1, 0.2, 0.3]}", 6, "less than the 3"),
        (ARMS + "sampler: grid\nsearch: {p: {low: 0.1, high: 0.2}}", 6, "needs a `step`"),
        ("arms:\n  a: {ablate: {width: [4, 8]}}", 2, "cannot ablate"),
        ("name: x\n", 1, "arms: at least one"),
        (ARMS + "base: !!python/object/apply:os.getpid []", 5, "plain data"),
    ],
)
def test_a_fault_is_named_with_its_line(text, line, words):
    with pytest.raises(InputError, match=f"^study.yaml, line {line}: .*{words}"):
        study_of(text)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
MANY = str(list(range(1, 101)))


@pytest.mark.parametrize(
    "text",
    [
        BOMB,
        "a: &a [*a]",
        "a: " + "[" * 5000 + "]" * 5000,
        "#" * 600_000,
        ARMS + f"across: {{width: {MANY}, epochs: {MANY}, warmup_steps: {MANY}}}",
        ARMS + f"sampler: grid\nsearch: {{width: {MANY}, epochs: {MANY}, warmup_steps: {MANY}}}",
        ARMS + "search: {lr: {low: 0.1, high: 1, step: 1e-12}}",
    ],
    ids=["aliases", "cycle", "nesting", "length", "rows", "grid", "steps"],
)
def test_input_past_a_limit_is_refused(text):
    with pytest.raises(InputError, match="limit"):
        study_of(text)


WHOLE = """
base: {epochs: 60}
across: {model: [resnet18, resnet34]}
arms:
  baseline: {}
  SWD:
    method: swd1d
    search: {p: [0.1, 0.2], stages: [3, [3, 4]]}
    ablate: {bands: [L3, [L1, L2, L3]]}
    where: [{model: resnet34, p: 0.3}]
  SFD: {method: sfd2d}
search:
  weight_decay: {low: 1e-4, high: 1e-3, log: true}
  eta: {low: 0, high: 0.4, step: 0.1}
"""


def test_rows_follow_across_arms_and_ablate():
    rows = {row.title: row for row in study_of(WHOLE).rows}
    assert len(rows) == 8
    assert rows["baseline, model=resnet18"].space == {
        "weight_decay": Range(1e-4, 1e-3, True, False)
    }
    assert rows["SFD, model=resnet34"].space["eta"] == [0, 0.1, 0.2, 0.3, 0.4]
    assert list(rows["SWD, model=resnet18, bands=L3"].space) == ["weight_decay", "p", "stages"]
    special = rows["SWD, model=resnet34, bands=[L1, L2, L3]"]
    assert "p" not in special.space
    assert special.common_settings()["p"] == 0.3


def test_set_pins_a_setting_everywhere_and_takes_study_keys():
    pins = ["model=resnet34", "bands=L1", "weight_decay=0", "seeds=2", "name=a: b #1"]
    study = study_of(WHOLE, overrides=pins)
    assert [row.title for row in study.rows] == ["baseline", "SWD", "SFD"]
    assert (study.name, study.options.seeds.high) == ("a: b #1", 2)
    assert study.rows[0].space == {}
    assert study.rows[1].common_settings()["p"] == 0.3  # `where` matches the pinned model


def test_paths_start_at_the_file_and_those_of_set_at_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/s.yaml").write_text("base: {dataset: cifar10, data_dir: d}\narms: {a: {}}")
    monkeypatch.chdir(tmp_path)
    folders = [
        load(source.read("in/s.yaml", pins)).rows[0].fixed["data_dir"]
        for pins in ([], ["data_dir=d"])
    ]
    assert folders == [str(tmp_path / "in/d"), str(tmp_path / "d")]


def test_points_that_differ_in_an_idle_setting_are_one():
    row = study_of("arms: {a: {search: {method: [swd1d, sfd1d], eta: [0.1, 0.2]}}}").rows[0]
    assert len(row.grid) == 3


def test_two_trainers_in_one_package_are_told_apart(tmp_path):
    (tmp_path / "pk").mkdir()
    for name, text in {"__init__": "from . import a, b", "a": "x = 1", "b": "x = 2"}.items():
        (tmp_path / f"pk/{name}.py").write_text(text)
    a, b = (study_of(f"trainer: pk.{name}:train\narms: {{a: {{}}}}", tmp_path) for name in "ab")
    assert run_ids(a) != run_ids(b)


def test_the_manual_names_every_study_key(request):
    page = (request.config.rootpath / "docs/study-file.md").read_text()
    assert set(re.findall(r"^\| `(\w+)` \|", page, re.M)) >= set(KEYS)
