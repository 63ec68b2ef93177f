"""Several methods in one run, and a user's that acts on the step."""

import pytest
import torch
from simulate import simulate, study_of

from bandsweep import InputError
from bandsweep.dashboards.tables.kinds import table
from bandsweep.trainers.config.identity import identity
from bandsweep.trainers.errors import SettingError
from bandsweep.trainers.training.assembly import build_model
from bandsweep.trainers.training.prepare import prepare

MINE = """
import torch
from torch import nn

class Jitter(nn.Module):
    def __init__(self, strength=0.1):
        super().__init__()
        self.strength, self.inner = strength, nn.Conv2d(1, 1, 1)

    def forward(self, x):
        return x * (1 + self.strength * torch.randn_like(x))

    def extra_repr(self):
        return f"strength={self.strength}"

class Shifted:
    def __init__(self, by=1):
        self.by = by

    def on_batch(self, images, labels):
        return images, (labels + self.by) % 10

class Weighted(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(()))

    def on_loss(self, loss, logits, labels):
        return loss * self.weight + (self.weight - 2) ** 2
"""


@pytest.fixture(autouse=True)
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)


@pytest.fixture
def layers(settle):
    """Each inserted layer's text, by its place."""

    def layers(**given):
        settings, code = settle(width=4, **given)
        parts = build_model(settings, 10, code).named_modules()
        holders = {name: part for name, part in parts if name.endswith("_conv")}
        return {(name, repr(layer)) for name, holder in holders.items() for layer in holder}

    return layers


@pytest.mark.parametrize("second", ["dropblock", "sfd1d", "mine:Jitter"])
@pytest.mark.parametrize("first", ["swd1d", "swd2d"])
def test_adding_a_second_method_never_moves_the_first(layers, first, second):
    assert layers(method=[first, second]) == layers(method=first) | layers(method=second)


def test_a_setting_goes_to_all_that_take_it_or_to_one(layers):
    given = {"p": 0.3, "stages": 2, "dropblock.stages": 1, "swd1d.p": 0.2, "jitter.strength": 0.5}
    assert layers(method=["swd1d", "dropblock", "mine:Jitter"], **given) == (
        layers(method="swd1d", p=0.2, stages=2)
        | layers(method="dropblock", p=0.3, stages=1)
        | layers(method="mine:Jitter", stages=2, **{"method.strength": 0.5})
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"method": "swd1d", "p": 0.2}, {"method": ["1D-SWD", "none"], "swd1d.p": 0.2}),
        ({"method": "none"}, {"method": ["none"], "swd1d.p": 0.2}),
        (
            {"method": "mine:Jitter", "method.strength": 2, "stages": 1},
            {"method": "mine:Jitter", "jitter.strength": 2, "jitter.stages": 1},
        ),
        (
            {"method": ["swd1d", "sfd2d"], "p": 0.2, "eta": 0},
            {"method": ["sfd2d", "swd1d"], "swd1d.p": 0.2, "sfd2d.p": 0.2, "sfd2d.eta": 0},
        ),
        (
            {"method": ["swd1d", "mine:Jitter"], "method.strength": 2},
            {"method": ["swd1d", "mine:Jitter"], "jitter.strength": 2},
        ),
    ],
)
def test_two_spellings_are_one_run(settle, one, other):
    assert identity(*settle(**one)) == identity(*settle(**other))
    settings, code = settle(**other)
    assert identity(*settle(**settings)) == identity(settings, code)


def test_each_method_s_settings_and_source_count(settle, tmp_path):
    given = {"method": ["swd1d", "dropblock", "mine:Jitter"]}
    changes = [{}, {"swd1d.p": 0.2}, {"dropblock.p": 0.2}, {"p": 0.2}, {"jitter.strength": 1}]
    found = [identity(*settle(**given | change)) for change in changes]
    (tmp_path / "mine.py").write_text(MINE + "\n# edited")
    assert len(set(map(str, [*found, identity(*settle(**given))]))) == 6


@pytest.mark.parametrize(
    ("arm", "said"),
    [
        ("method: [swd1d, dropblock], swd1d.eta: 0.1", "swd1d.eta: no such setting"),
        ("method: [swd1d, dropblock], sfd1d.p: 0.1", "sfd1d.p: does nothing"),
        ("method: [swd1d, dropblock], swd.p: 0.1", "swd.p: does nothing"),
        ("method: [swd1d, dropblock], eta: 0.1", "eta: does nothing"),
        ("method: swd1d, p: 0.1, swd1d.p: 0.2", " p: does nothing"),
        ("method: [swd1d, dropblock], dropblock.p: 2", "dropblock.p: expected a number"),
        ("method: [swd1d, dropblock], dropblock.stages: 7", "dropblock.stages: resnet18 has"),
        ("method: [swd1d, swd2d], bands: L1", "bands must be one or more of LL"),
        ("method: [swd1d, 'mine:Swd1d']", "rename your own"),
        ("method: swd1d, placement: step", "step is for a method of your own"),
        ("method: 'mine:Shifted', placement: step, stages: 2", "stages: does nothing"),
    ],
)
def test_a_setting_that_reaches_nothing_is_refused(tmp_path, arm, said):
    with pytest.raises(InputError, match=f"line 1:.*{said}"):
        study_of(f"arms: {{a: {{}}, b: {{{arm}}}}}", tmp_path)


def test_tables_name_a_setting_as_it_was_given_though_another_row_trained_the_run(tmp_path):
    text = """
seeds: 1
arms:
  plain: {}
  shared: {method: [swd1d, sfd1d], search: {p: [0.1, 0.2]}}
  own: {method: [swd1d, sfd1d], sfd1d.p: 0.2, search: {swd1d.p: [0.1, 0.2]}}
  alone: {method: swd1d, search: {p: [0.1, 0.2]}}
  scoped: {method: swd1d, search: {swd1d.p: [0.1, 0.2], mixup: [0]}}
"""
    study = simulate(text, tmp_path / "r.db", lambda s, *_: [s.get("swd1d.p", s.get("p", 0))])
    _, shared, own, alone, scoped = (row.confirm[0] for row in study.rows)
    assert (shared.id, alone.id) == (own.id, scoped.id)
    assert {"p", "mixup"}.isdisjoint(own.settings) and {"swd1d.p", "mixup"}.isdisjoint(
        alone.settings
    )
    chosen = table([study], "hyperparameters").fillna(-1)
    assert chosen[["p", "swd1d.p", "mixup"]].to_numpy().tolist() == [
        [0.2, -1, -1],
        [-1, 0.2, -1],
        [0.2, -1, -1],
        [-1, 0.2, 0],
    ]


def test_a_user_s_method_acts_on_the_batch(run):
    given = {"model": "lenet", "train_size": 400, "epochs": 4, "method": "mine:Shifted"}
    kept, shifted = (run(placement="step", **given, **{"method.by": by}) for by in (0, 1))
    assert kept == run(**given | {"method": "none"})
    assert shifted[-1]["accuracy"] < 20 < 60 < kept[-1]["accuracy"]


def test_a_user_s_loss_is_trained_and_resumed_beside_other_methods(start, run, tmp_path):
    given = {"method": ["swd1d", "mine:Weighted"], "weighted.placement": "step", "mixup": 0.2}
    given |= {"checkpoint_seconds": 0, "checkpoint": tmp_path / "state.pt"}
    whole = run(**given)
    next(start(**given))
    assert torch.load(tmp_path / "state.pt")["method 0"]["weight"] != 1
    assert run(**given) == whole


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"method": "mine:Weighted"}, "has on_loss, so it needs `placement: step`"),
        ({"method": "mine:Shifted"}, "has on_batch, so it needs `placement: step`"),
        ({"method": "mine:Jitter", "placement": "step"}, "needs one of on_model"),
    ],
)
def test_a_method_in_the_wrong_place_is_refused_before_any_run(settle, given, said):
    with pytest.raises(SettingError, match=said):
        prepare(*settle(width=4, **given))


def test_one_method_s_value_gives_way_to_a_pin_and_never_mislabels_a_row(tmp_path):
    text = "arms: {a: {method: sfd1d}, b: {method: [swd1d, sfd1d], search: {swd1d.p: [0.1, 0.2]}}}"
    row = study_of(text, tmp_path, ["p=0.3"]).rows[1]
    assert (row.space, row.settings({})["p"]) == ({}, 0.3)
    with pytest.raises(InputError, match=r"swd1d\.p: would override p, which stands under across"):
        study_of(f"across: {{p: [0.1, 0.2]}}\n{text}", tmp_path)
