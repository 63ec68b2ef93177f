import math
import random
from collections import Counter

import optuna
import pytest
from simulate import simulate, study_of

from bandsweep import InputError
from bandsweep.search.planning.planner import Planner
from bandsweep.studies.records.progress import progress
from bandsweep.studies.records.run import Timing
from bandsweep.studies.records.space import canonical
from bandsweep.studies.records.stored import Pins
from bandsweep.studies.storage import queries
from bandsweep.studies.storage.database import Database

OWN = "name: s\ntrainer: json:loads\nseeds: 2\n"
WIDE = "arms: {a: {search: {x: [0, 1, 2, 4, 8], y: {low: 0, high: 0.4, step: 0.1}, z: [u, v]}}}\n"


class Bowl:
    """Best at x = 2 and y = 0.3. Remembers what it was asked."""

    def __init__(self):
        self.calls = []

    def __call__(self, settings, seed, split):
        self.calls.append(canonical([settings, seed, split]))
        noise = random.Random(self.calls[-1]).gauss(0, 0.001)
        return [0.0, noise - abs(settings.get("x", 0) - 2) - abs(settings.get("y", 0) - 0.3)]


@pytest.fixture
def db(tmp_path):
    return Database(tmp_path / "r.db", create=True)


def test_a_small_grid_runs_once_and_the_winner_is_confirmed_on_fresh_seeds(location):
    bowl = Bowl()
    text = OWN + "budget: 20\narms: {a: {}, b: {search: {x: [1, 2, 3], y: [0.1, 0.2, 0.3]}}}"
    study = simulate(text, location, bowl, slots=3)
    first, row = study.rows
    assert (study.state, len(row.search), row.winner) == ("done", 9, {"x": 2, "y": 0.3})
    assert [run.seed for run in row.confirm] == [run.seed for run in first.confirm] == [0, 1]
    assert not {run.seed for run in row.search} & {0, 1}
    assert Counter(call.split('"')[-2] for call in bowl.calls) == {"validation": 9, "test": 4}
    assert simulate(text, location, None) == study


@pytest.mark.parametrize("sampler", ["auto", "random", "qmc", "tpe", "gp", "own:stubborn"])
def test_every_sampler_resumes_in_parallel_and_repeats_nothing(tmp_path, db, sampler):
    (tmp_path / "own.py").write_text(
        "import optuna\ndef stubborn():\n    return optuna.samplers.RandomSampler(seed=1)"
    )
    text, bowl = OWN + WIDE + f"sampler: {sampler}\nbudget: 13", Bowl()
    before = simulate(text, db, bowl, slots=3, stop_after=5)
    assert (before.state, progress(before).finished, progress(before).total) == (
        "interrupted",
        5,
        15,
    )
    row = simulate(text, db, bowl, slots=2).rows[0]
    assert row.search[:5] == before.rows[0].search[:5]
    assert len(row.search) == 13
    assert len(bowl.calls) == len(set(bowl.calls)) == 15
    assert {run.point["y"] for run in row.search} <= {0, 0.1, 0.2, 0.3, 0.4}


@pytest.mark.parametrize("budget", [3, 30])
def test_a_search_ends_when_its_space_is_used_up(db, budget):
    text = (
        OWN + f"sampler: tpe\nbudget: {budget}\narms: {{a: {{search: {{x: [1, 2], y: [1, 2]}}}}}}"
    )
    row = simulate(text, db, Bowl()).rows[0]
    assert len({canonical(run.point) for run in row.search}) == len(row.search) == min(budget, 4)


def test_auto_runs_off_its_leaders_so_that_luck_does_not_win(db):
    bowl, lucky = Bowl(), []

    def with_luck(settings, seed, split):
        lucky.append(settings)
        is_lucky = len(lucky) == 1
        return [0.05] if is_lucky else bowl(settings, seed, split)

    row = simulate(OWN + WIDE, db, with_luck).rows[0]
    seeds = Counter(canonical(run.point) for run in row.search)
    assert sorted(seeds.values()) == [1] * 19 + [3, 3]
    assert seeds[canonical(lucky[0])] == 3
    assert row.winner != lucky[0]
    assert row.winner["x"] == 2
    assert row.standings()[0].point == row.winner


@pytest.mark.parametrize("direction", ["maximize", "minimize"])
def test_auto_finds_a_continuous_optimum_beside_diverging_runs(db, direction):
    def valley(settings, seed, split):
        miss = abs(math.log10(settings["lr"]) + 3) + abs(settings["k"] - 12) / 20
        return [math.nan if settings["lr"] > 0.1 else miss if direction == "minimize" else -miss]

    space = "{lr: {low: 1e-6, high: 1, log: true}, k: {low: 1, high: 20}}"
    row = simulate(
        OWN + f"direction: {direction}\narms: {{a: {{search: {space}}}}}", db, valley
    ).rows[0]
    assert 4e-4 < row.winner["lr"] < 2.5e-3
    assert all(
        type(r.point["k"]) is int and float(f"{r.point['lr']:.4g}") == r.point["lr"]
        for r in row.search
    )


def test_edits_train_only_what_is_new_and_discard_nothing(db):
    def new_runs(text):
        bowl = Bowl()
        assert simulate(text, db, bowl).state == "done"
        return len(bowl.calls)

    text = OWN + "arms:\n  a: {}\n  b: {search: {x: [0, 1]}}\n"
    assert new_runs(text) == 6
    assert new_runs(text.replace("[0, 1]", "[0, 1, 9]")) == 1
    assert new_runs(text.replace("[0, 1]", "[0, 1, 2]")) == 1 + 2
    assert new_runs(text + "  c: {x: 5}") == 2
    assert new_runs(text.replace("seeds: 2", "seeds: 3")) == 2
    assert new_runs(text.replace("name: s", "name: t").replace("  a:", "  renamed:")) == 0
    assert new_runs(text) == 0
    assert [len(row.runs) for row in queries.load(db, "s").rows] == [3, 5]  # the third seed stays


def test_a_raised_budget_goes_on_and_another_study_shares_the_search(db):
    text, bowl = OWN + WIDE + "sampler: tpe\nbudget: 12", Bowl()
    first = simulate(text, db, bowl, slots=3).rows[0]
    assert simulate(text.replace("name: s", "name: t"), db, None).rows[0] == first
    assert simulate(text.replace("12", "15"), db, bowl).rows[0].search[:12] == first.search


def test_values_and_names_come_back_unchanged(location):
    names = ", ".join(f"a_rather_long_setting_name_{n}: [a/b]" for n in range(25))
    search = f"{{s: [[1], [1, 2], null, true], {names}}}"
    ablate = f"{{{names.replace('a_', 'b_')}}}"
    text = OWN + f"arms: {{a: {{}}, b: {{search: {search}, ablate: {ablate}}}}}"
    simulate(text, location, Bowl(), stop_after=3)
    row = simulate(text, location, Bowl()).rows[1]
    assert canonical([run.settings["s"] for run in row.search]) == "[[1], [1, 2], null, true]"


def test_the_last_epoch_decides_and_a_diverged_seed_ranks_last(db):
    curves = {1: [50, 90, 60], 2: [50, 70, 80], 3: [99, 99, 99]}

    def scores(settings, seed, split):
        return [math.nan] if settings["x"] == 3 and seed % 2 else curves[settings["x"]]

    row = simulate(OWN + "search_seeds: 2\narms: {a: {search: {x: [1, 2, 3]}}}", db, scores).rows[0]
    assert [each.point["x"] for each in row.standings()] == [2, 1, 3]
    assert row.winner == {"x": 2}


PRUNED = OWN + "base: {epochs: 6}\npruner: median\narms: {a: {search: {x: [5, 6, 7, 1, 8, 2]}}}\n"


def fading(settings, seed, split):
    return [100 / settings["x"]] * 3 + [settings["x"]] * 3


@pytest.mark.parametrize("pruner", ["median", "percentile", "halving"])
def test_pruned_runs_never_win_and_never_stand_in_for_finished_ones(location, pruner):
    text = PRUNED.replace("median", pruner)
    simulate(text, location, fading, stop_after=3)
    study = simulate(text, location, fading)
    row = study.rows[0]
    pruned = [(r.point["x"], r.epochs_done, r.score) for r in row.search if r.state == "pruned"]
    assert pruned == [(1, 4, None), (2, 4, None)]
    assert row.winner == {"x": 8}
    assert [run.epochs_done for run in row.confirm] == [6, 6]
    whole = simulate(text.replace("name: s", "name: t").replace(pruner, "none"), location, fading)
    assert [run.epochs_done for run in whole.rows[0].search] == [6] * 6
    again = simulate(text, location, None).rows[0]
    assert [run.state for run in again.search] == [run.state for run in row.search]


def test_pruning_compares_within_a_row_only(db):
    text = PRUNED.replace("1, 8, 2]}}", "8]}}, b: {search: {x: [1, 2, 3]}}")
    assert all(run.state == "done" for row in simulate(text, db, fading).rows for run in row.runs)


def test_one_row_confirms_while_another_still_searches(db):
    bowl = Bowl()
    arms = "arms: {a: {search: {x: [1, 2]}}, b: {search: {y: {low: 1, high: 8}}}}"
    simulate(OWN + arms, db, bowl)
    splits = [call.split('"')[-2] for call in bowl.calls]
    assert "validation" in splits[splits.index("test") :]


def test_failed_runs_are_kept_out_and_tried_again_next_time(db):
    def flaky(settings, seed, split):
        return [1 / (settings["x"] - 2)]

    text = OWN + "arms: {a: {search: {x: [1, 2, 3]}}}"
    study = simulate(text, db, flaky)
    assert (study.state, study.rows[0].winner) == ("incomplete", {"x": 3})
    assert "ZeroDivisionError" in study.rows[0].search[1].error
    study = simulate(text, db, lambda *_: [5.0])
    assert (study.state, study.rows[0].winner) == ("done", {"x": 2})


def test_alike_failures_stop_the_study_but_do_not_block_it_for_ever(db):
    def partly(settings, seed, split):
        if settings["x"] < 6:
            raise ValueError(f"bad x {settings['x']}")
        return [1.0]

    text = OWN + "arms: {a: {search: {x: {low: 0, high: 9}}}}"
    study = simulate(text, db, partly)
    assert "failed alike" in study.error
    assert progress(study).states["failed"] == 5
    assert progress(simulate(text, db, partly)).states == {"failed": 6, "done": 6}


def test_each_winner_is_timed_against_its_own_reference(db):
    text = "across: {width: [4, 8]}\nseeds: 1\n"
    text += "arms: {a: {}, b: {method: swd1d, search: {p: [0.1, 0.2]}}}"
    timed = []
    rows = simulate(text, db, lambda settings, *_: [settings.get("p", 0)], handed_out=timed).rows
    timed = [work for work in timed if isinstance(work, Timing)]
    assert [row.timing and row.timing.ttm for row in rows] == [None, 1, None, 1]
    assert [(each.settings["p"], each.reference["width"]) for each in timed] == [(0.2, 4), (0.2, 8)]
    assert [each.settings["width"] for each in timed] == [4, 8]


def test_faster_layers_are_timed_again_and_nothing_is_trained_again(db, monkeypatch):
    text, trained = "seeds: 2\narms: {a: {}, b: {method: swd1d, p: 0.1}}", []

    def objective(settings, seed, split):
        trained.append(seed)
        return [1.0]

    before = simulate(text, db, objective).rows[1]
    monkeypatch.setattr("bandsweep.studies.records.run.TIMING_VERSION", "next")
    after = simulate(text, db, objective).rows[1]
    assert (len(trained), after.confirm) == (4, before.confirm)
    assert after.timing.state == "done"
    assert after.timing.id != before.timing.id


def test_a_timing_that_is_cut_short_is_handed_out_again(db):
    text = "seeds: 1\narms: {a: {}, b: {method: swd1d, p: 0.1}}"
    record = simulate(text, db, lambda *_: [1.0], stop_after=2)
    assert record.rows[1].timing.state == "queued"
    planner = Planner(study_of(text).pinned(Pins("float32")), db)
    timing, _ = planner.next_run()
    planner.requeue_live()
    assert planner.next_run() == (timing, False)


def test_a_factory_that_makes_no_sampler_is_bad_input(db):
    with pytest.raises(InputError, match="must return an Optuna BaseSampler"):
        simulate(OWN + WIDE + "sampler: os:getpid", db, Bowl())


def test_optuna_reads_the_true_states_values_and_curves(location):
    def mixed(settings, seed, split):
        x = settings.get("x", 1)
        return [math.nan] if x == 3 else [1 / (x - 4), *fading({"x": x}, seed, split)[1:]]

    def trials(title):
        storage = Database(location).optuna_storage()
        return optuna.load_study(study_name=f"s / {title}", storage=storage)

    text = PRUNED.replace("8, 2]", "3, 4]").replace("{a: ", "{base: {}, a: ")
    simulate(text, location, mixed, stop_after=3)
    assert trials("a (validation)").trials[-1].state.name == "WAITING"
    simulate(text, location, mixed)
    study = trials("a (validation)")
    assert [
        (t.params["x"], t.state.name, t.user_attrs["state"], t.value) for t in study.trials
    ] == [
        *[(x, "COMPLETE", "done", x) for x in (5, 6, 7)],
        (1, "PRUNED", "pruned", None),
        (3, "FAIL", "diverged", None),
        (4, "FAIL", "failed", None),
    ]
    assert list(study.best_trial.intermediate_values.items())[-1] == (6, 7)
    assert [t.params for t in trials("base (test)").trials] == [{"seed": 0}, {"seed": 1}]
    simulate(
        OWN + "direction: minimize\narms: {a: {search: {x: [u, v]}}}",
        location,
        lambda s, *_: [ord(s["x"])],
    )
    assert trials("a (validation)").best_params == {"x": "u"}
    assert len(trials("a (validation)").trials) == 2
    assert len(Database(location).optuna_storage().get_all_studies()) == 1


def test_points_that_are_one_run_do_not_hang_the_search(db):
    study = simulate("arms: {a: {search: {checkpoint_seconds: [10, 20]}}}", db, lambda *_: [1.0])
    assert (study.state, len(study.rows[0].search)) == ("done", 1)


def test_a_run_that_diverged_in_one_metric_is_trained_for_another(location):
    text = OWN + "arms: {a: {}}\nmetric: "
    assert (
        simulate(text + "f1", location, lambda *_: [math.nan]).rows[0].runs[0].state == "diverged"
    )
    assert simulate(text + "f1", location, None).state == "done"
    assert simulate(text + "auc", location, lambda *_: [0.5]).rows[0].runs[0].score == 0.5


def test_timings_come_last_and_a_blank_one_is_tried_again(db):
    text = "seeds: 2\narms: {a: {}, b: {method: swd1d}, c: {search: {lr: [0.1, 0.2]}}}"
    works = []
    study = simulate(text, db, lambda *_: [1.0], slots=2, ttm=math.nan, handed_out=works)
    assert [isinstance(work, Timing) for work in works] == [False] * 6 + [True] * 2
    assert (study.state, [row.timing.state for row in study.rows[1:]]) == ("done", ["unsteady"] * 2)
    assert simulate(text, db, None).rows[1].timing.ttm == 1


def test_a_failed_timing_leaves_the_study_incomplete_until_it_is_measured(db):
    text = "seeds: 1\narms: {a: {}, b: {method: swd1d}, twin: {method: swd1d}}"
    study = simulate(text, db, lambda *_: [1.0], ttm="no number")
    assert (study.state, study.rows[1].timing.state) == ("incomplete", "failed")
    assert "KeyError" in study.rows[2].timing.error
    works = []
    study = simulate(text, db, None, handed_out=works)
    assert (study.state, [row.timing.ttm for row in study.rows[1:]]) == ("done", [1, 1])
    assert len(works) == 1


def test_a_reused_run_shows_this_study_s_settings(db):
    text = "seeds: 1\narms: {a: {dataset: cifar10, %s}}\nname: "
    first = simulate(text % "data_dir: one, checkpoint_seconds: 5" + "s", db, lambda *_: [1.0])
    second, third = (
        simulate(text % given + "t", db, None).rows[0].confirm[0] for given in ("data_dir: two", "")
    )
    assert first.rows[0].confirm[0].id == second.id == third.id
    assert (second.settings["data_dir"][-3:], second.settings["checkpoint_seconds"]) == ("two", 60)
    assert "data_dir" not in third.settings
