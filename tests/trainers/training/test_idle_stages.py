import random

import pytest

from bandsweep.trainers.errors import SettingError
from bandsweep.trainers.training.prepare import prepare

MODEL = """
import random
import torch
from torch import nn
from torchvision.ops import stochastic_depth

class Net(nn.Module):
    def __init__(self, classes):
        super().__init__()
        for name in "spare weight_only eval_only aux frozen rare dropped signed".split():
            self.add_module(name, nn.Conv2d(3, 3, 1))
        self.partly = nn.ModuleList([nn.Conv2d(3, 3, 1), nn.Conv2d(3, 3, 1)])
        self.head = nn.Linear(3, classes)
        self.register_buffer("mean", torch.zeros(()))

    def forward(self, x):
        with torch.no_grad():
            x = self.frozen(x)
        x = nn.functional.conv2d(self.partly[1](x), self.weight_only.weight)
        self.aux(x)
        if not self.training:
            x = self.eval_only(x)
        if random.random() < 0.1:
            x = x + self.rare(x)
        x = x + stochastic_depth(self.dropped(x), 0.9, "batch") + (self.signed(x) > 0)
        self.mean = self.mean * 0 + x.detach().mean() * 0
        return self.head(nn.functional.dropout(x).mean((2, 3))) + self.mean

def compiled(classes):
    net = Net(classes)
    net.compile(backend="eager")
    return net
"""


@pytest.fixture
def prepared(settle, tmp_path):
    (tmp_path / "net.py").write_text(MODEL)
    return lambda model="net:Net", **given: prepare(*settle(model=model, method="swd2d", **given))


@pytest.mark.parametrize("placement", ["before_conv", "after_conv"])
@pytest.mark.parametrize(
    ("stage", "said"),
    [
        ("spare", "never calls"),
        ("weight_only", "never calls"),
        ("eval_only", "never calls"),
        ("partly.0", "never calls"),
        ("aux", "drops the output"),
    ],
)
def test_a_method_that_could_do_nothing_is_refused(prepared, stage, said, placement):
    with pytest.raises(SettingError, match=f"stages: net:Net {said} .*'{stage}'"):
        prepared(stages=["frozen", stage], placement=placement)


@pytest.mark.parametrize("stage", ["frozen", "partly", "rare", "dropped", "signed"])
def test_a_stage_that_reaches_the_logits_at_times_or_in_part_is_accepted(prepared, stage):
    assert prepared(stages=stage) is None


def test_a_compiled_model_is_judged_alike(prepared):
    prepared("net:compiled", stages="partly")
    with pytest.raises(SettingError, match="never calls"):
        prepared("net:compiled", stages="spare")


def test_the_trial_does_not_leave_the_generators_seeded(prepared):
    draws = set()
    for seed in range(2):
        random.seed(seed)
        prepared(stages="rare")
        draws.add(random.random())
    assert len(draws) == 2
