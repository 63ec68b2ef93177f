"""`components` and `design`: the rows that they make, and the files that are refused."""

import pytest
from simulate import study_of

from bandsweep import InputError

THREE = """components:
  SWD: {method: swd1d, search: {p: [0.1, 0.2]}}
  mixup: {mixup: 0.2}
  smoothing: {label_smoothing: 0.1}
"""
OWN = "trainer: mine:train\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("def train(): ...\nclass Noise: ...\nclass Blur: ...")
    monkeypatch.chdir(tmp_path)


def ids(row):
    return {row.search_run(point, 0).id for point in row.grid or [{}]}


@pytest.mark.parametrize(
    ("design", "marks", "last"),
    [
        ("", "111 011 101 110", "full method without smoothing"),
        ("design: Leave one out", "111 011 101 110", "full method without smoothing"),
        ("design: add_one", "000 100 010 001", "smoothing"),
        ("design: cumulative", "000 100 110 111", "SWD + mixup + smoothing"),
        ("design: factorial", "000 100 010 001 110 101 011 111", "SWD + mixup + smoothing"),
    ],
)
def test_a_design_makes_the_runs_that_arms_would(design, marks, last):
    rows = study_of(THREE + design).rows
    assert [row.is_reference for row in rows] == [True] + [False] * (len(rows) - 1)
    assert rows[-1].arm == last
    parts = "method: swd1d, search: {p: [0.1, 0.2]}", "mixup: 0.2", "label_smoothing: 0.1"
    for row, wanted in zip(rows, marks.split(), strict=True):
        assert list(row.components.values()) == [mark == "1" for mark in wanted]
        body = ", ".join(part for part, mark in zip(parts, wanted, strict=True) if mark == "1")
        (arm,) = study_of(f"arms: {{a: {{{body}}}}}").rows
        assert (ids(row), row.search_id) == (ids(arm), arm.search_id)


def test_each_methods_settings_reach_it_alone_in_every_row():
    rows = study_of("""
across: {model: [resnet18, resnet34]}
components:
  SWD: {method: swd1d, search: {p: [0.2, 0.3]}, where: {model: resnet34, stages: 2}}
  block: {method: dropblock, stages: 1}
  noise: {method: 'mine:Noise', method.strength: 2, stages: 3}
  blur: {method: 'mine:Blur', method.strength: 5}
design: factorial
""").rows
    assert len(rows) == 32
    for row in rows:
        stage = 2 if row.across["model"] == "resnet34" else 4
        alone = {
            "SWD": ("swd1d", f"swd1d.stages: {stage}", "search: {swd1d.p: [0.2, 0.3]}"),
            "block": ("dropblock", "dropblock.stages: 1", "dropblock.p: 0.1"),
            "noise": ("'mine:Noise'", "noise.strength: 2", "noise.stages: 3"),
            "blur": ("'mine:Blur'", "blur.strength: 5", "blur.stages: 4"),
        }
        chosen = [alone[name] for name, has in row.components.items() if has]
        methods = ", ".join(each[0] for each in chosen) or "none"
        body = ", ".join([f"method: [{methods}]", *(text for _, *own in chosen for text in own)])
        (arm,) = study_of(f"base: {{model: {row.across['model']}}}\narms: {{a: {{{body}}}}}").rows
        assert ids(row) == ids(arm)


def test_set_pins_a_scoped_setting_and_changes_the_design():
    text = THREE + "  block: {method: dropblock, p: 0.3}"
    rows = study_of(text, overrides=["p=0.4", "design=add-one"]).rows
    assert [row.settings({}).get("p") for row in rows] == [None, 0.4, None, None, 0.4]
    with pytest.raises(InputError, match=r"line 3: mixup: changes nothing.*--set"):
        study_of(THREE, overrides=["mixup=0.4"])


def test_a_component_may_refine_another_where_the_design_allows():
    text = THREE + "  fine: {bands: L1}\n"
    for design in ("leave-one-out", "cumulative"):
        assert len(study_of(f"{text}design: {design}").rows) == 5
    for design in ("add-one", "factorial"):
        with pytest.raises(InputError, match=r"line 5: (fine: changes|bands: does) nothing"):
            study_of(f"{text}design: {design}")


def test_a_command_gets_the_base_value_without_the_component():
    text = "command: python t.py {drop} {seed} {split}\ncomponents: {drop: {drop: 0.5}}\n"
    assert [r.settings({})["drop"] for r in study_of(text + "base: {drop: 0}").rows] == [0.5, 0]
    with pytest.raises(InputError, match=r"line 2: drop: .*give one in base"):
        study_of(text)


@pytest.mark.parametrize("key", ["design", "where", "components"])
def test_a_users_setting_may_have_the_name_of_a_key(key):
    text = f"{OWN}base: {{{key}: a}}\n"
    for overrides, value in (([], "a"), ([f"{key}=b"], "b")):
        (row,) = study_of(text + "arms: {x: {}}", overrides=overrides).rows
        assert row.settings({}) == {key: value}
    rows = study_of(text + "components: {x: {x: 1}}\ndesign: add-one").rows
    assert [row.settings({}) for row in rows] == [{key: "a"}, {key: "a", "x": 1}]


MANY = "".join(f"  c{n}: {{x{n}: 1}}\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (THREE + "arms: {a: {}}", "line 1: components: .*`arms` at .*line 5"),
        ("arms: {a: {}}\ndesign: factorial", "line 2: design: needs `components`"),
        (THREE + "design: half", "line 5: design: .*accepted: leave-one-out"),
        (THREE + "design: [add-one]", "line 5: design: .*accepted"),
        ("components:", "line 1: components: expected 1 to 100"),
        ("components: [a, b]", "line 1: components: .*mapping"),
        (THREE + "  none: {}", "line 5: none: a component needs a setting"),
        (THREE + "  '': {cutmix: 1}", "line 5: components: a component's name"),
        (THREE + "  off: {cutmix: 0}", "line 5: off: changes nothing"),
        (THREE + "base: {mixup: 0.2}", "line 3: mixup: changes nothing"),
        (THREE + "  more: {search: {mixup: [1, 2]}}", "line 5: mixup: .*by mixup at .*line 3"),
        (THREE + "  rate: {p: 0.3}", "line 5: p: .*by SWD at .*line 2"),
        (THREE + "  rate: {swd1d.p: 0.3}", "line 5: swd1d.p: .*by SWD at .*line 2"),
        (THREE + "  again: {method: 1D-SWD}", "line 5: method: swd1d is also .*line 2"),
        (THREE + "  b: {search: {method: [sfd1d, sfd2d]}}", "line 5: method: .*cannot be searched"),
        (THREE + "  b: {method: dropblock, bands: L1}", "line 5: bands: does nothing"),
        (THREE + "  b: {method: [sfd1d, sfd2d], search: {p: [0, 0.1]}}", "line 5: p: .*sfd1d.p"),
        (THREE + "  b: {ablate: {lr: [1, 2]}}", "line 5: lr: .*cannot ablate"),
        (THREE + "  b: {eta: 0.1, lr: 1}", "line 5: eta: does nothing in the component b"),
        (THREE + "base: {method: dropblock}", "line 2: method: could replace .*line 5"),
        (THREE + "search: {mixup: [0, 1]}", "line 3: mixup: is also searched at .*line 5"),
        (THREE + "across: {mixup: [0, 1]}", "line 3: mixup: stands under across"),
        (THREE + "  baseline: {lr: 1}\ndesign: add-one", "both be named baseline"),
        (THREE + "  SWD + mixup: {lr: 1}\ndesign: factorial", r"both be named SWD \+ mixup"),
        (
            THREE + "  b: {where: {width: 8, mixup: 1}}\nacross: {width: [8, 16]}",
            "line 5: mixup: .*line 3",
        ),
        (
            THREE + "  b: {where: {width: 8, lr: 1}}\nacross: {width: [8, 16]}",
            "line 5: b: changes nothing.*width=16",
        ),
        (f"{OWN}design: factorial\ncomponents:\n{MANY}", "line 3: components: 1,152,.*too many"),
        (f"{OWN}components:\n  a: {{method: x}}\n  b: {{method: y}}", "line 4: method: .*line 3"),
        (f"{OWN}components:\n  a: {{o: {{lr: 1}}}}\n  b: {{o.lr: 2}}", "line 4: o.lr: .*line 3"),
    ],
)
def test_faults(text, words):
    with pytest.raises(InputError, match=words):
        study_of(text)
