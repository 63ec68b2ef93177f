import numpy as np
import pytest
from invented import row, study
from scipy import stats

from bandsweep.dashboards.tables.kinds import sheet, table
from bandsweep.dashboards.writers.render import render


def results(*rows):
    return table([study(*rows)], "results").set_index("arm")


def marked(*rows):
    """The arms in bold, and the arms with a star."""
    lines = sheet([study(*rows)], "results").grids[0].groups[0].lines
    return [[line[0].text for line in lines if getattr(line[2], mark)] for mark in ("bold", "mark")]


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
