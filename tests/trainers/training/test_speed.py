import math
import random

import pytest
import torch

from bandsweep.trainers.training import speed
from bandsweep.trainers.training.learner import Learner


@pytest.fixture
def ttm_of_itself(settle, monkeypatch):
    """On a clock that each step advances by `seconds()`."""

    def measure(seconds):
        now = [0.0]
        monkeypatch.setattr(Learner, "step", lambda *_: now.__setitem__(0, now[0] + seconds()))
        clocks = dict.fromkeys(["perf_counter", "thread_time"], staticmethod(lambda: now[0]))
        monkeypatch.setattr(speed, "time", type("Clocks", (), clocks))
        settings, code = settle(model="lenet", train_size=40)
        return speed.step_ratio(settings, settings, code)

    return measure


@pytest.mark.parametrize("noise", [0.02, 0.1, 0.2, 1])
def test_a_model_against_itself_is_within_five_percent_or_has_no_ttm(ttm_of_itself, noise):
    draw = random.Random(0).lognormvariate
    found = [ttm_of_itself(lambda: 0.02 * draw(0, noise)) for _ in range(20)]
    assert all(math.isnan(ttm) or 0.95 <= ttm <= 1.05 for ttm in found)
    assert noise > 0.1 or not any(map(math.isnan, found))


def test_steps_are_timed_on_one_thread(ttm_of_itself):
    before, seen = torch.get_num_threads(), set()
    torch.set_num_threads(2)
    try:
        ttm_of_itself(lambda: seen.add(torch.get_num_threads()) or 1)
        assert seen == {1}
    finally:
        torch.set_num_threads(before)
