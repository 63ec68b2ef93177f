import random
from functools import partial

import pytest
import simulate as simulation
from scipy import stats
from simulate import study_of

from bandsweep import InputError
from bandsweep.cli.plan_text import plan_text
from bandsweep.dashboards.analysis.entries import entries_of
from bandsweep.dashboards.prose import verdicts
from bandsweep.dashboards.tables.kinds import table
from bandsweep.dashboards.writers.render import render
from bandsweep.search.estimate import Estimate
from bandsweep.search.export import export
from bandsweep.studies.records.verdict import over_looks
from bandsweep.studies.storage.database import Database

simulate = partial(simulation.simulate, mirror=False)

ARMS = """
arms:
  base: {effect: 0, noise: 0.02}
  good: {effect: 3, noise: 0.2, search: {x: [1, 2]}}
  bad: {effect: -0.35, noise: 0.3}
  same: {effect: 0, noise: 0.05}
  wild: {effect: 0, noise: 5}
"""
RANGE = "{low: 5, high: 30}"
CHANGED = "The number of seeds was changed after results had been seen"


def file(seeds=RANGE, more="margin: 0.3", arms=ARMS):
    return f"name: s\ntrainer: json:loads\nseeds: {seeds}\n{more}\n{arms}"


def objective(settings, seed, split):
    draw = random.Random(f"{settings['effect']} {settings['noise']} {seed}")
    return [90 + settings["effect"] + draw.gauss(0, settings["noise"])]


def results(study):
    return table([study], "results").set_index("arm")


@pytest.fixture
def db(tmp_path):
    return Database(tmp_path / "r.db", create=True)


def test_rows_stop_when_decided_and_the_reference_keeps_pace(location):
    study = simulate(file(), location, objective, mirror=True)
    found, text = results(study), render([study], "results", "text")
    assert list(found["verdict"].fillna("")) == ["", "better", "worse", "equivalent", "undecided"]
    assert list(found["n"][["base", "good", "same", "wild"]]) == [30, 5, 5, 30]
    assert 5 < found["n"]["bad"] < 30
    assert study.state == "done"
    assert "PARTIAL" not in text
    assert CHANGED not in text
    assert "same: equivalent to the reference, within the margin of 0.3." in text
    assert "tested at 5, 10, 15, 20 and 30 seeds" in " ".join(text.split())


def test_less_is_better_when_minimising(db):
    found = results(simulate(file(more="direction: minimize"), db, objective))
    assert list(found["verdict"][["good", "bad", "same"]]) == ["worse", "better", "undecided"]


@pytest.mark.parametrize(("slots", "every"), [(4, None), (3, 17)])
def test_the_result_depends_on_neither_parallelism_nor_resumes(tmp_path, slots, every):
    calm = simulate(file(), tmp_path / "calm.db", objective)
    for _ in range(30):
        study = simulate(file(), tmp_path / "r.db", objective, slots=slots, stop_after=every)
        if study.state == "done":
            break
        assert "PARTIAL" in render([study], "results", "text")
    assert render([study], "results", "text") == render([calm], "results", "text")
    assert results(study).equals(results(calm))


def test_a_finished_range_trains_nothing_again(db):
    first, trained = simulate(file(), db, objective), []
    assert results(simulate(file(), db, objective, handed_out=trained)).equals(results(first))
    assert not trained


def test_a_failed_seed_holds_its_row_until_the_next_command(db, tmp_path):
    def flaky(settings, seed, split):
        assert (settings["noise"], seed) != (5, 7)
        return objective(settings, seed, split)

    broken = simulate(file(), db, flaky)
    assert (broken.state, results(broken)["n"]["wild"]) == ("incomplete", 9)
    calm = simulate(file(), tmp_path / "calm.db", objective)
    assert results(simulate(file(), db, objective)).equals(results(calm))


@pytest.mark.parametrize(("noise", "expected"), [(5, [15, 5]), (0.02, [5, 5])])
def test_no_seeds_are_spent_where_one_has_diverged(db, noise, expected):
    def unstable(settings, seed, split):
        is_lost = (settings["noise"], seed) == (noise, 1)
        return [float("nan")] if is_lost else objective(settings, seed, split)

    rows = simulate(file("{low: 5, high: 15}", ""), db, unstable).rows
    assert [len(rows[0].confirm), len(rows[4].confirm)] == expected
    assert not any(row.is_open for row in rows)


TWO = "arms: {base: {effect: 0, noise: 0.3}, other: {effect: 0.2, noise: 0.3}}"


def plain_p(seeds):
    rows = [{"effect": effect, "noise": 0.3} for effect in (0, 0.2)]
    scores = [[objective(row, seed, "test")[0] for seed in range(seeds)] for row in rows]
    return stats.ttest_rel(*scores).pvalue


@pytest.mark.parametrize(
    ("steps", "looks"),
    [
        ([5, 10], (5, 10)),
        ([5, 10, 10, 20], (5, 10, 20)),
        ([10, 5], (10,)),
        ([5, 10, 3], (5, 10)),
        ([1, 8, 12], (8, 12)),
        ([4, "{low: 5, high: 6}"], (4, 5, 6)),
        ([5, "{low: 5, high: 6}"], (5, 6)),
    ],
)
def test_other_seeds_afterwards_count_the_earlier_looks_and_hide_none(location, steps, looks):
    for seeds in steps:
        study = simulate(file(seeds, "", TWO), location, objective)
    found = results(study).loc["other"]
    assert found["n"] == looks[-1]
    assert found["p_value"] == pytest.approx(over_looks(plain_p(looks[-1]), looks))
    assert CHANGED in " ".join(render([study], "results", "text").split())
    assert CHANGED in " ".join(verdicts.method(entries_of([study])))


def test_the_looks_outlast_a_row_s_absence_and_the_reference_follows_a_row(db):
    simulate(file(5, "", TWO), db, objective)
    simulate(file(10, "", TWO), db, objective)
    simulate(file(5, "", "arms: {third: {effect: 1, noise: 0.3}}"), db, objective)
    study = simulate(file(3, "", TWO.replace("effect: 0,", "effect: 1,")), db, objective)
    assert [(len(row.confirm), row.looks) for row in study.rows] == [(10, [5, 10])] * 2


def test_seeds_that_were_only_planned_are_no_look(db):
    simulate(file(50, "", TWO), db, objective, stop_after=3)
    study = simulate(file(5, "", TWO), db, objective)
    assert results(study).loc["other", "p_value"] == pytest.approx(plain_p(5))
    assert CHANGED not in render([study], "results", "text")


def test_a_margin_works_with_fixed_seeds_and_the_advice_is_a_range(db):
    study = simulate(file(5), db, objective)
    assert list(results(study)["verdict"][["same", "wild"]]) == ["equivalent", "undecided"]
    largest = results(study).loc["wild", ["adjusted_low", "adjusted_high"]].abs().max()
    text = render([study], "results", "text")
    assert f"wild: undecided; the data still allow a difference of up to {largest:.2f}." in text
    assert "seeds: {low: 5, high: 30}." in text


def test_an_exported_winner_has_the_seeds_that_its_row_got(db, tmp_path):
    study = simulate(file(), db, objective)
    export(db, "s", "bad", tmp_path / "winner")
    (row,) = study_of((tmp_path / "winner/study.yaml").read_text()).rows
    assert len(row.confirm_runs({})) == len(study.rows[2].confirm) > 5


def test_plan_gives_the_least_and_the_most_runs(db):
    def planned():
        return plan_text(Estimate(study_of(file(), db.file.parent), str(db.file)))

    assert "good: 2 search runs (grid) + 5 to 30 seeds, 7 to 32 to train" in planned()
    assert "Runs: 27 to 152 needed, 0 stored, 27 to 152 to train" in planned()
    simulate(file(), db, objective)
    assert planned().endswith(" stored, 0 to train")


@pytest.mark.parametrize(
    "line",
    [
        "seeds: {low: 10, high: 5}",
        "seeds: {low: 1, high: 5}",
        "seeds: {low: 5}",
        "seeds: {low: 5, high: 30, step: 5}",
        "seeds: {low: 2.5, high: 30}",
        "seeds: [5, 30]",
        "seeds: 0",
        "margin: 0",
        "margin: -0.3",
        "margin: 0.3%",
    ],
)
def test_a_wrong_range_or_margin_is_refused_with_its_line(line):
    with pytest.raises(InputError, match=rf"(?s)study.yaml.*2.*{line.split(':')[0]}.*accepted"):
        study_of(f"trainer: json:loads\n{line}\n{TWO}")


def test_a_row_starts_afresh_once_the_files_that_it_read_have_changed(tmp_path):
    (tmp_path / "reader.py").write_text(
        "from pathlib import Path\n"
        "def train(settings, *, seed, split):\n"
        "    return {'accuracy': len(Path(__file__).with_name('data.txt').read_text()) + seed}\n"
    )
    (tmp_path / "s.yaml").write_text("trainer: reader:train\narms: {a: {}}")
    looks = []
    for data, seeds in [("old", 2), ("old", 3), ("newer", 2)]:
        (tmp_path / "data.txt").write_text(data)
        study, _ = simulation.execute(tmp_path / "s.yaml", overrides=[f"seeds={seeds}"])
        assert study.state == "done"
        looks.append(study.rows[0].looks)
    assert looks == [[2], [2, 3], [2]]
