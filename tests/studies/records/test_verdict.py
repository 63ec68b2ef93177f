import numpy as np
import pytest
from scipy import stats

from bandsweep.studies.records.seeds import Seeds
from bandsweep.studies.records.verdict import Sample, interval, judge, level, over_looks, sample


def with_p(p):
    return Sample(9, stats.t.isf(p / 2, 8), 3.0)


def test_holm_matches_a_worked_example():
    found = judge([with_p(p) for p in (0.01, 0.04, 0.03, 0.005)], (9,))
    assert [test.p_value for test in found] == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_equal_rows_get_equal_results():
    first, second = judge([with_p(0.001)] * 2, (9,))
    assert first == second


def test_an_untested_row_still_counts():
    tested, untested = judge([with_p(0.02), Sample()], (9,))
    assert tested.p_value == pytest.approx(0.04)
    assert np.isnan(untested).all()


def test_one_look_at_one_row_is_the_t_test():
    values = [0.3, -0.1, 0.5, 0.2, 0.9]
    theirs, (ours,) = stats.ttest_1samp(values, 0), judge([sample(values)], (5,))
    assert ours == pytest.approx((theirs.pvalue, *theirs.confidence_interval()))


@pytest.mark.parametrize("looks", [(5,), (5, 10, 15, 20)])
def test_an_interval_leaves_out_zero_just_if_its_row_is_significant(looks):
    random, seen = np.random.default_rng(0), set()
    for _ in range(300):
        rows = [sample(list(random.normal(1.5, 1, 5))) for _ in range(random.integers(1, 7))]
        for each, test in zip(rows, judge(rows, looks), strict=True):
            seen.add(test.p_value < 0.05)
            assert (test.p_value < 0.05) == (not test.low <= 0 <= test.high)
            assert test.low <= interval(each, looks)[0]
    assert seen == {True, False}


@pytest.mark.parametrize(("looks", "published"), [(2, 0.0294), (3, 0.0221), (5, 0.0158)])
def test_with_many_seeds_the_levels_are_pocock_s_or_a_little_stricter(looks, published):
    ours = level(0.05, tuple(10_000 * n for n in range(1, looks + 1)))
    assert 0.93 * published < ours < published + 1e-4
    assert over_looks(ours, tuple(10_000 * n for n in range(1, looks + 1))) == pytest.approx(0.05)


@pytest.mark.parametrize("draws", [40_000, pytest.param(2_000_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "seeds", [(2, 3), (2, 4), (2, 30), (3, 6), (5, 6), (5, 10), (5, 40), (10, 20), (30, 60)]
)
def test_t_statistics_cross_at_some_look_at_most_as_often_as_stated(seeds, draws):
    random, looks = np.random.default_rng(0), tuple(Seeds(*seeds).looks)
    total, squares, crossed, n = 0, 0, False, 0
    for look in looks:
        along = random.standard_normal(draws)
        total = total + along * (look - n) ** 0.5
        squares = squares + along**2 + random.gamma((look - n - 1) / 2, 2, draws)
        n = look
        t = total / n**0.5 / ((squares - total**2 / n) / (n - 1)) ** 0.5
        crossed = crossed | (abs(t) > stats.t.isf(level(0.05, looks) / 2, n - 1))
    print(f"looks at {looks}: {crossed.mean():.3%}")
    assert 0.035 < crossed.mean() < 0.05 + 2.5 * (0.05 * 0.95 / draws) ** 0.5


def test_the_looks_are_multiples_of_the_first():
    assert Seeds(5, 40).looks == [5, 10, 15, 20, 30, 40]
    assert Seeds(3, 50).looks == [3, 6, 9, 12, 18, 24, 36, 48, 50]
    assert Seeds(7, 7).looks == [7]
