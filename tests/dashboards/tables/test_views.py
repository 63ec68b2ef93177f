"""Another reference, and other metrics."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest
from invented import designed, paper, row, study
from pandas.testing import assert_frame_equal
from scipy import stats
from simulate import simulate

import bandsweep
from bandsweep.dashboards.tables.kinds import View, table
from bandsweep.dashboards.writers.render import render
from bandsweep.trainers.errors import InputError
from bandsweep.trainers.kinds import Function

A, B, C = [90, 91, 92.5, 90.5], [92, 93.5, 94, 92.25], [90.5, 91, 93.5, 90.25]


def having(record, **numbers):
    """Each of `numbers` has a value for each seed. `...` leaves it unrecorded."""

    def of(run):
        found = {name: each[run.seed] for name, each in numbers.items()}
        return {record.metric: run.score} | {k: v for k, v in found.items() if v is not ...}

    return replace(record, confirm=[replace(run, metrics=of(run)) for run in record.confirm])


def text(record, kind="results", format="text", **view):
    return " ".join(render([record], kind, format, view=View(**view)).split())


def test_another_reference_gives_the_table_of_a_study_that_lists_it_first():
    a, b, c = row("a", A), row("b", B), row("c", C)
    found = table([study(a, b, c)], "results", view=View("b")).set_index("arm")
    expected = table([study(b, a, c)], "results").set_index("arm")
    assert_frame_equal(found, expected.loc[found.index])
    p_values = sorted(stats.ttest_rel(each, B).pvalue for each in (A, C))
    assert found["p_value"].min() == pytest.approx(2 * p_values[0])
    assert "The reference is b in place of the study's own (a)" in text(study(a, b), reference="b")
    assert text(study(a, b), reference="a") == text(study(a, b))


def test_the_ttm_is_over_the_chosen_reference():
    arms = [row("b", B, ours=True, ttm=1.25), row("c", C, ours=True, ttm=2), row("d", C, ours=True)]
    record = study(row("a", A, ours=True), *arms)
    over_b, over_d = (table([record], "results", view=View(arm))["ttm"] for arm in "bd")
    np.testing.assert_allclose(over_b, [0.8, 1, 1.6, math.nan])
    np.testing.assert_allclose(over_d, [math.nan, math.nan, math.nan, 1])


def test_fairness_is_judged_against_the_chosen_reference():
    rows = [row(arm, s, test_images=i) for arm, s, i in zip("abc", (A, B, C), "xyy", strict=True)]
    assert table([study(*rows)], "results")["p_value"].isna().all()
    found = table([study(*rows)], "results", view=View("b"))
    assert found["p_value"].notna().tolist() == [False, False, True]


def test_a_reference_must_name_one_row_of_every_comparison():
    record = study(row("a", A), row("b", B, ablate={"k": 1}), row("b", C, ablate={"k": 2}))
    for name in ("b, k=2", "b, k = 2"):
        found = table([record], "results", view=View(name))
        assert found["delta"][1] == pytest.approx(np.mean(B) - np.mean(C))
    with pytest.raises(InputError, match="several rows; name one of: b, k=1; b, k=2"):
        text(record, reference="b")
    with pytest.raises(InputError, match="no row is named 'z'; the rows are: a; b, k=1"):
        text(record, reference="z")
    rows = [
        row("a", A, across={"d": 1}),
        row("b", B, across={"d": 1}),
        row("a", A, across={"d": 2}),
    ]
    with pytest.raises(InputError, match="no 'b' at d = 2, only: a"):
        text(study(*rows), reference="b")


def test_a_difference_from_another_row_is_not_called_a_removal():
    record = designed(["x", "y"], lambda on, seed: len(on) * seed, "leave-one-out")
    assert "removal" in text(record)
    assert "removal" not in text(record, reference=record.rows[1].arm)


def test_each_metric_is_tested_on_its_own_in_the_same_runs():
    ours, theirs = [0.31, 0.28, 0.33, 0.29], [0.42, 0.4, 0.43, 0.41]
    rows = [having(row("a", A, ours=True), loss=theirs), having(row("b", B, ours=True), loss=ours)]
    found = table([study(*rows)], "results", view=View(metrics=["loss", "accuracy", "loss"]))
    assert found["metric"].tolist() == ["loss", "loss", "accuracy", "accuracy"]
    assert found["mean"].tolist() == pytest.approx([np.mean(x) for x in (theirs, ours, A, B)])
    expected = [stats.ttest_rel(ours, theirs).pvalue, stats.ttest_rel(B, A).pvalue]
    assert found["p_value"].dropna().tolist() == pytest.approx(expected)
    printed = text(study(*rows), metrics=["loss"])
    assert "Test loss (lower is better)" in printed and "▸ 0.3025" in printed
    assert "b, loss: better" in printed


def test_a_run_without_the_number_is_blank_and_one_that_is_not_finite_diverged():
    rows = [
        having(row("a", A), extra=[1, 2, 3, 5]),
        having(row("old", B), extra=[...] * 4),
        having(row("mixed", B), extra=[..., 3, 5, 6]),
        having(row("wild", B), extra=[None, 3, 5, 6]),
    ]
    found = table([study(*rows)], "results", view=View(metrics=["extra"])).set_index("arm")
    assert found["n"].tolist() == [4, 0, 3, 3] and found["failed"].sum() == 0
    assert found["diverged"].tolist() == [0, 0, 0, 1]
    assert found.loc["old", ["mean", "std", "delta", "p_value"]].isna().all()
    assert found.loc["mixed", "delta"] == pytest.approx(4 / 3)
    printed = text(study(*rows), metrics=["extra"])
    assert "5 runs that did not record extra" in printed and "PARTIAL" not in printed
    with pytest.raises(InputError, match="has 'extar'; they recorded accuracy, extra"):
        text(study(*rows), metrics=["extar"])


@pytest.mark.parametrize("format", ["text", "markdown", "latex"])
def test_only_a_number_of_the_test_set_is_called_so(format):
    program = Function("mine:train", "accuracy", {"validation": "val", "test": "final"})
    mine = having(row("a", A, trainer=program), val=B, loss=C, final=A)
    ours = having(row("a", A, ours=True), train_loss=B, generalisation_gap=C)
    for each in (mine, ours):
        for name in each.confirm[0].metrics:
            printed = text(study(each), format=format, metrics=[name])
            assert ("Test" in printed) == (name in ("accuracy", "final"))


def test_a_users_number_gets_no_margin_and_no_word_on_which_way_is_better():
    near = [each + noise for each, noise in zip(A, [0.01, -0.01, 0.02, -0.02], strict=True)]
    numbers = {"a": A, "b": B, "c": near}
    record = study(*(having(row(arm, s, margin=1), loss=s) for arm, s in numbers.items()))
    found = table([record], "results", view=View(metrics=["accuracy", "loss"]))
    assert found["verdict"].fillna("").tolist() == ["", "better", "equivalent", "", "", ""]
    printed = text(record, metrics=["loss"])
    assert "b, loss: higher than" in printed and "▸" not in printed and "margin" not in printed


def test_studies_that_differed_only_in_their_metric_share_no_cell():
    first = study(having(row("a", A, ours=True), loss=[1, 2, 3, 4]), name="first")
    second = study(row("a", [5, 6, 7, 8], ours=True, metric="loss", direction="minimize"))
    printed = render([first, second], "results", "text", view=View(metrics=["loss"]))
    assert "2.500" in printed and "6.500" in printed


def test_components_show_each_metrics_main_effects():
    record = designed(["x", "y"], lambda on, seed: 90 + len(on) + seed)
    rows = [having(r, cost=[-3 * run.score for run in r.confirm]) for r in record.rows]
    record, metrics = replace(record, rows=rows), ["accuracy", "cost"]
    found = table([record], "components", view=View(metrics=metrics)).dropna(subset="main_effect")
    assert found["main_effect"].tolist() == pytest.approx([1, 1, -3, -3])
    assert "-3.0" in text(record, "components", metrics=metrics)


def test_a_metric_changes_no_winner():
    record = paper(["cifar10"], ["resnet18"])
    record = replace(record, rows=[having(each, loss=[1, 2, 3, 4, 5]) for each in record.rows])
    keys = ["arm", "p", "eta", "stages", "placement"]
    found = table([record], "results", view=View(metrics=["loss"]))
    assert_frame_equal(found[keys], table([record], "results")[keys])


def test_a_study_of_loss_is_not_set_beside_published_accuracies():
    record = paper(["cifar10"], ["resnet18"])
    assert table([record], "results", published=True)["published_mean"].notna().all()
    rows = [replace(each, metric="loss", direction="minimize") for each in record.rows]
    found = table([replace(record, rows=rows)], "results", published=True)
    assert found["published_mean"].isna().all()


def test_options_that_make_no_sense_are_refused():
    record = paper(["cifar10"], ["resnet18"])
    for kind in ("hyperparameters", "positions", "bands", "runs", "curves"):
        with pytest.raises(InputError, match=f"--metric goes with results, .* not with {kind}"):
            table([record], kind, view=View(metrics=["loss"]))
    with pytest.raises(InputError, match="--reference goes with results and overall, not with"):
        table([designed(["x"], lambda on, seed: seed)], "components", view=View("x"))
    for view in (View("1D-SFD"), View(metrics=["loss"])):
        with pytest.raises(InputError, match="--published does not go with"):
            table([record], "results", published=True, view=view)


def test_python_takes_the_options_and_reads_the_stored_numbers(tmp_path):
    def objective(settings, seed, split):
        noise = random.Random(f"{settings['method']}{seed}").random()
        return [{"accuracy": 1, "loss": 9}, {"accuracy": 90 + noise, "loss": noise}]

    simulate("name: s\narms: {a: {}, b: {method: swd1d}}\n", tmp_path / "db", objective)
    found = bandsweep.table("s", db=tmp_path / "db", reference="b", metric="loss")
    scores = bandsweep.table("s", db=tmp_path / "db")
    assert found["mean"].tolist() == pytest.approx((scores["mean"] - 90).tolist())
    assert found["delta"][0] == pytest.approx(-scores["delta"][1])
