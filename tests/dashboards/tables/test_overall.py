from dataclasses import replace
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from invented import paper, row, study
from scipy import stats

from bandsweep.dashboards.tables.kinds import View, kinds_of, table
from bandsweep.dashboards.writers.render import render
from bandsweep.studies.records.verdict import over_looks

A, B = [90, 91, 92.5, 90.5], [92, 93.5, 94, 92.25]


def two(second, **fields):
    """Arms a and b at two combinations. `second` are b's scores at the second."""
    rows = [row(arm, s, across={"d": 1}) for arm, s in (("a", A), ("b", B))]
    rows.append(row("a", A, across={"d": 2}))
    return study(*rows, *([row("b", second, across={"d": 2}, **fields)] if second else []))


def text(record):
    return " ".join(render([record], "overall", "text").split())


@pytest.mark.parametrize("reference", ["baseline", "1D-SFD"])
def test_it_is_the_paired_test_of_each_seeds_average(reference):
    record = paper()
    runs = table([record], "runs").query("phase == 'confirm'")
    means = runs.pivot_table("score", "seed", "arm")
    found = table([record], "overall", view=View(reference)).set_index("arm")
    assert found["mean"].to_dict() == pytest.approx(means.mean().to_dict())
    assert found["std"].to_dict() == pytest.approx(means.std().to_dict())
    others = means.drop(columns=reference)
    assert found["delta"].dropna().to_dict() == pytest.approx(
        others.sub(means[reference], axis=0).mean().to_dict()
    )
    low, high = sorted(stats.ttest_rel(others[arm], means[reference]).pvalue for arm in others)
    assert sorted(found["p_value"].dropna()) == pytest.approx([2 * low, max(2 * low, high)])
    assert list(table([record], "results"))[-found.shape[1] :] == list(found)


def test_it_says_what_it_is_an_average_over():
    printed = text(two(B))
    assert "over 2 combinations (d = 1; d = 2)" in printed and "these combinations only" in printed


@pytest.mark.parametrize("last", [["failed"], ["running"], []])
def test_a_seed_counts_only_if_it_finished_in_every_combination(last):
    second = [91, 95, 93]
    found = table([two(second + last, seeds=4)], "overall").iloc[1]
    means = np.mean([B[:3], second], axis=0)
    assert (found["n"], found["failed"]) == (3, last.count("failed"))
    assert found["p_value"] == pytest.approx(stats.ttest_rel(means, A[:3]).pvalue)


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (two([*B[:3], "diverged"]), "a seed diverged"),
        (two([*B, "diverged"]), "a seed diverged"),
        (two(B, test_images="other"), "other images"),
        (two(None), "not in every combination"),
    ],
)
def test_trouble_in_one_combination_leaves_no_verdict(record, reason):
    assert table([record], "overall")["p_value"].isna().all()
    assert reason in text(record)


def test_it_allows_for_the_looks_of_every_combination():
    record = two([91, 95, 93, 92], looks=[2, 4])
    means = np.mean([B, [91, 95, 93, 92]], axis=0)
    expected = over_looks(stats.ttest_rel(means, A).pvalue, (2, 4))
    assert table([record], "overall")["p_value"][1] == pytest.approx(expected)


def test_different_metrics_are_not_averaged_together():
    record = two([each + 1 for each in B])
    rows = [replace(r, metric="map") if r.across["d"] == 2 else r for r in record.rows]
    found = table([replace(record, rows=rows)], "overall").query("arm == 'b'")
    expected = {"accuracy": np.mean(B), "map": np.mean(B) + 1}
    assert found.set_index("metric")["mean"].to_dict() == pytest.approx(expected)


def test_the_ttm_is_a_geometric_mean():
    arms = (("a", 1, None), ("b", 1, 1.1), ("a", 2, None), ("b", 2, 4.4))
    record = study(*(row(arm, A, across={"width": d}, ttm=t, ours=True) for arm, d, t in arms))
    assert table([record], "overall")["ttm"].tolist() == pytest.approx([1, 2.2])


def test_a_report_has_it_only_with_several_combinations():
    assert "overall" in kinds_of(paper())
    assert "overall" not in kinds_of(paper(["cifar10"], ["resnet18"]))


def simulated(count, *, has_effect, shared=0.0):
    """Overall tables of the SWD paper's Tables I and II, with their figures as the truth.

    `shared` is the part of an arm's variance that one seed has in common across combinations.
    """
    truth = pd.read_csv(files("bandsweep.dashboards.tables") / "paper_data" / "paper_scores.csv")
    truth = truth.query("paper == 'swd' and table in ['I', 'II']")
    assert len(truth) == 8 * 5
    if not has_effect:
        truth = truth.assign(mean=truth.groupby(["dataset", "model"])["mean"].transform("first"))
    rng = np.random.default_rng(17)
    for _ in range(count):
        luck, rows = {method: rng.normal(size=5) for method in truth["method"].unique()}, []
        for each in truth.itertuples():
            noise = shared**0.5 * luck[each.method] + (1 - shared) ** 0.5 * rng.normal(size=5)
            across = {"dataset": each.dataset, "model": each.model}
            rows.append(row(each.method, list(each.mean + each.std * noise), across=across))
        yield table([study(*rows)], "overall").iloc[1:]


@pytest.mark.slow
def test_five_seeds_find_all_four_of_the_papers_methods_better():
    """The true rate is only just over 90%, so a sample may fall short of it by chance."""
    found = sum((t["verdict"] == "better").all() for t in simulated(1000, has_effect=True))
    assert stats.binomtest(found, 1000, 0.9, alternative="less").pvalue > 0.05


@pytest.mark.slow
@pytest.mark.parametrize("shared", [0, 0.8])
def test_with_no_effect_it_seldom_claims_one(shared):
    tables = simulated(600, has_effect=False, shared=shared)
    claims = sum(t["verdict"].isin(["better", "worse"]).any() for t in tables)
    assert stats.binomtest(claims, 600, 0.05, alternative="greater").pvalue > 0.05
