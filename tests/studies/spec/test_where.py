"""The top-level `where`."""

import pytest
from simulate import study_of

from bandsweep import InputError

ACROSS = "across: {model: [resnet18, vgg16]}\n"
SWD = "arms: {a: {}, b: {method: swd1d}}\n"


def values(text, key, **options):
    rows = study_of(text, **options).rows
    return [row.space.get(key) or row.settings(row.first_point).get(key) for row in rows]


def test_it_means_the_same_runs_as_a_clause_in_every_arm():
    clause = "where: [{model: vgg16, lr: 0.01}]"
    once = study_of(f"{ACROSS}{SWD}{clause}")
    each = study_of(f"{ACROSS}arms: {{a: {{{clause}}}, b: {{method: swd1d, {clause}}}}}")
    assert [row.confirm_runs({}) for row in once.rows] == [r.confirm_runs({}) for r in each.rows]


def test_it_stands_above_base_and_below_the_arms_and_set():
    text = ACROSS + "base: {lr: 0.5}\nwhere: [{model: vgg16, lr: 0.3}, {model: vgg16, lr: 0.2}]\n"
    text += "arms: {a: {}, b: {lr: 0.7}, c: {search: {lr: [1, 2]}}}"
    assert values(text, "lr") == [0.5, 0.7, [1, 2], 0.2, 0.7, [1, 2]]
    assert values(text, "lr", overrides=["lr=3"]) == [3] * 6
    assert values(text, "lr", overrides=["model=vgg16"]) == [0.2, 0.7, [1, 2]]
    assert values(text, "lr", overrides=["model=resnet34"]) == [0.5, 0.7, [1, 2]]


def test_a_setting_for_one_method_does_not_discard_an_arms_search():
    text = ACROSS + "where: {model: vgg16, swd1d.p: 0.4}\n"
    text += "arms: {a: {method: swd1d}, b: {method: swd1d, search: {p: [0.2, 0.3]}}}"
    assert values(text, "p") == [0.1, [0.2, 0.3], None, [0.2, 0.3]]
    assert values(text, "swd1d.p") == [None, None, 0.4, None]


def test_it_gives_the_value_without_a_component():
    text = ACROSS + "where: {model: vgg16, lr: 0.3}\ncomponents: {fast: {lr: 1}}"
    assert values(text, "lr") == [1, 0.1, 1, 0.3]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("where: {model: resnet50, lr: 1}", "line 3: model: matches nothing"),
        ("where: {model: vgg16}", "line 3: where: needs a key of across"),
        ("where: {lr: 1}", "line 3: where: needs a key of across"),
        ("where: [3]", "line 3: where: got 3"),
        ("where: {model: vgg16, eta: 0.1}", "line 3: eta: does nothing in any row that this"),
        (
            "where:\n- {model: resnet18, momentum: 0.5}\n"
            "- {model: vgg16, optimizer: adam, momentum: 0.5}",
            "line 5: momentum: does nothing",
        ),
        ("where: {model: vgg16, p: 0.1}\nsearch: {p: [0.1, 0.2]}", "line 3: p: .*searched .*4"),
        ("where: {model: vgg16, swd1d.p: 0.1}\nsearch: {p: [0.1, 0.2]}", "line 3: .*searched"),
    ],
)
def test_faults(text, words):
    with pytest.raises(InputError, match=words):
        study_of(ACROSS + SWD + text)


def test_with_a_users_trainer(tmp_path):
    (tmp_path / "mine.py").write_text("def train(): ...")
    text = (
        "trainer: mine:train\nacross: {Net: [a, b]}\nwhere: {Net: b, opt: {lr: 2}}\narms: {x: {}}"
    )
    assert values(text, "opt", folder=tmp_path) == [None, {"lr": 2}]
    with pytest.raises(InputError, match=r"opt\.lr: is also given within opt"):
        study_of(text + "\nbase: {opt.lr: 1}", tmp_path)
