"""Random studies in random states of disrepair: every output must still come."""

import math
import random

import pytest
from simulate import simulate

from bandsweep.dashboards import SUFFIXES
from bandsweep.dashboards.figures import plots
from bandsweep.dashboards.tables.kinds import kinds_of, table
from bandsweep.dashboards.web import pages
from bandsweep.dashboards.writers.render import render
from bandsweep.studies.storage.database import Database

OURS = [
    "{method: swd1d, search: {bands: [L3, [L1, L2], A], p: [0.1, 0.2]}}",
    "{method: swd2d, ablate: {stages: [3, 4]}, search: {placement: [before_conv, after_conv]}}",
    "{method: sfd2d, ablate: {stages: [3, 4], placement: [before_conv, after_conv]}}",
    "{method: sfd1d, search: {p: {low: 0.1, high: 0.5}, eta: [0, 0.1]}}",
    "{search: {method: [swd1d, sfd1d], p: [0.1, 0.2], eta: [0, 0.1], stages: [3, 4]}}",
    "{method: dropout2d, ablate: {p: [0.1, 0.2]}}",
    "{ablate: {method: [swd1d, sfd2d]}, search: {eta: [0.1, 0.2]}}",
]
THEIRS = [
    "{search: {bands: [[1], [1, 2], null], n: {low: 1, high: 9}}}",
    "{search: {p: [a, 1, true], eta: [-1, 0, 1]}, ablate: {mean: [1, 2]}}",
    "{search: {stages: {low: 1e-6, high: 1, log: true}, placement: [x, $y]}, model: [1]}",
    "{stages: {a: 1}, train_size: all, dataset: other, method: [x]}",
    "{ablate: {score: [null, -1, x]}}",
]
ACROSS = ["{}", "{model: [resnet18, vgg16]}", "{width: [8, 16]}"]


@pytest.mark.slow
@pytest.mark.parametrize("number", range(24))
def test_every_output_renders(tmp_path, number):
    draw = random.Random(number)
    own = number % 2
    (tmp_path / "mine.py").write_text("def train(settings, *, seed, split):\n    yield {}\n")
    arms = [f"  arm{i}: {arm}" for i, arm in enumerate(draw.sample(THEIRS if own else OURS, 3))]
    lines = ["name: sweep", "sampler: random", "budget: 6", f"seeds: {draw.choice([1, 3])}"]
    lines += ["trainer: mine:train", "metric: loss", "direction: minimize"] * own
    lines += [f"across: {draw.choice(ACROSS[::2] if own else ACROSS)}", "arms:", "  first: {}"]
    scale, trouble = draw.choice([1e-7, -3, 90, 1e12]) if own else 90, draw.choice([0, 0.1, 0.4])

    def objective(settings, seed, split):
        if draw.random() < trouble / 2:
            raise RuntimeError(draw.random())
        return [scale, math.nan if draw.random() < trouble else scale * draw.gauss(1, 0.01)]

    db = Database(tmp_path / "runs.db", create=True)
    stop = draw.choice([None, None, 0, 9])
    record = simulate("\n".join(lines + arms), db, objective, stop_after=stop, mirror=False)
    for name, kind in kinds_of(record).items():
        for format in SUFFIXES:
            printed = render([record], name, format, published=bool(kind.quote) and number % 3 == 0)
            assert not {"nan", "None", "nan,"} & set(printed.split())
    confirmed = table([record], "runs").query("phase == 'confirm' and state == 'done'")
    assert table([record], "results")["n"].sum() == len(confirmed)
    found = plots.figures(db, record)
    assert "Methods" in pages.study_page(record, found, str, live=True)
    for plot in found:
        assert plots.save(plot, ["pdf"], is_partial=False)[0].startswith(b"%PDF")
