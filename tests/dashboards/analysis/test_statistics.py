import numpy as np
import pandas as pd
import pytest
from invented import row, study
from scipy import stats

from bandsweep.dashboards.analysis.statistics import compare, holm, seeds_needed
from bandsweep.dashboards.tables.kinds import sheet, table
from bandsweep.dashboards.writers.render import render


def results(*rows):
    return table([study(*rows)], "results").set_index("arm")


def marked(*rows):
    """The arms in bold, and the arms with a star."""
    lines = sheet([study(*rows)], "results").grids[0].groups[0].lines
    return [[line[0].text for line in lines if getattr(line[2], mark)] for mark in ("bold", "mark")]


def test_holm_matches_a_worked_example():
    p = pd.Series([0.01, 0.04, 0.03, 0.005, 0.02, np.nan])
    adjusted = holm(p, pd.Series([0, 0, 0, 0, 1, 1]))
    np.testing.assert_allclose(adjusted, [0.03, 0.06, 0.06, 0.02, 0.04, np.nan])


def test_seeds_are_paired_by_number_when_one_fails():
    found = results(row("a", [1, "failed", 30, 40.5]), row("b", [2, 20, 31.5, 41.25])).loc["b"]
    test = stats.ttest_rel([2, 31.5, 41.25], [1, 30, 40.5])
    assert found["delta"] == pytest.approx(3.25 / 3)
    assert (found["ci_low"], found["ci_high"]) == pytest.approx(test.confidence_interval())
    assert found["p_value"] == pytest.approx(test.pvalue)
    assert found["n"] == 4


def test_a_row_with_a_diverged_seed_is_never_bold_or_significant():
    low, high = [1, 1.1, 0.9, 1.2], [9, 9.2, 8.9]
    assert marked(row("a", low), row("b", [*high, 9.1])) == [["b"], ["b"]]
    assert marked(row("a", low), row("b", [*high, "diverged"])) == [["a"], []]
    assert marked(row("a", [*high, "diverged"]), row("b", low)) == [["b"], []]


def test_lower_is_better_when_minimising():
    rows = [row("a", [1, 1.1, 0.9], direction="minimize")]
    rows.append(row("b", [9, 9.2, 8.8], direction="minimize"))
    assert marked(*rows) == [["a"], ["b"]]
    assert "b: worse than the reference by 8.000" in render([study(*rows)], "results", "text")


def test_equal_counts_of_right_answers_make_no_claim():
    rows = [row(arm, [100 * (k + more) / 360 for k in (341, 347)]) for more, arm in enumerate("ab")]
    assert np.isnan(results(*rows).loc["b", "p_value"])
    assert "no spread to test against" in render([study(*rows)], "results", "text")


def test_one_seed_has_a_difference_but_no_deviation_or_test():
    found = results(row("a", [1.0]), row("b", [3.0])).loc["b"]
    assert found["delta"] == 2
    assert found[["std", "ci_low", "p_value"]].isna().all()


@pytest.mark.parametrize(("effect", "tests"), [(0.5, 1), (0.9, 3), (2.0, 2)])
def test_the_seeds_needed_give_the_stated_power(effect, tests):
    def power(n):
        critical = stats.t.isf(0.025 / tests, n - 1)
        return stats.nct.sf(critical, n - 1, effect * n**0.5)

    seeds = seeds_needed(-effect, 1, 2, tests)
    assert power(seeds - 1) < 0.8 <= power(seeds)
    assert seeds_needed(0.01, 1, 5, tests) is None


@pytest.mark.parametrize(("arms", "seeds"), [(1, 5), (4, 5), (8, 3), (4, 2)])
@pytest.mark.parametrize("scores", ["normal", "counted"])
def test_with_no_true_effect_few_comparisons_make_a_claim(arms, seeds, scores):
    random, comparisons = np.random.default_rng(0), 4000
    shape = (comparisons, arms + 1, seeds)
    drawn = random.binomial(360, 0.96, shape) / 3.6
    if scores == "normal":
        drawn = random.normal(94, 0.2, shape) + random.normal(0, 0.3, (comparisons, 1, seeds))
    number = np.arange(comparisons * (arms + 1))
    rows = pd.DataFrame(
        {"comparison": number // (arms + 1), "is_reference": number % (arms + 1) == 0}
    )
    runs = {"row": number.repeat(seeds), "seed": np.tile(range(seeds), len(number))}
    found = compare(rows, pd.DataFrame(runs | {"state": "done", "score": drawn.ravel()}))
    rate = (found["p_value"] < 0.05).groupby(found["comparison"]).any().mean()
    print(f"{scores} scores, {arms} arms, {seeds} seeds: {rate:.2%} of comparisons make a claim")
    assert rate <= 0.05 + 2.5 * (0.05 * 0.95 / comparisons) ** 0.5
    assert rate > 0.03 or scores == "counted"
