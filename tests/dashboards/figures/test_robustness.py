"""The figure of accuracy under noise, band by band."""

from dataclasses import replace

import numpy as np
import pytest
from invented import row, study
from matplotlib.figure import Figure
from scipy import stats

from bandsweep.dashboards.figures.plots import figures

OURS, THEIRS = np.random.default_rng(0).uniform(40, 60, (2, 4, 3))  # seeds × bands


def measured(arm, accuracies, scores=(90, 91, 92, 93), size=32):
    found = row(arm, scores, ours=True, settings={"model": "resnet18", "image_size": size})
    for seed, values in enumerate(accuracies):
        metrics = {f"frequencies.{band}": float(value) for band, value in enumerate(values, 1)}
        found.confirm[seed] = replace(found.confirm[seed], metrics=metrics)
    return found


def drawn(*rows):
    """The means and the intervals of the first arm, or None if there is no figure."""
    for plot in figures(None, study(*rows)):
        if plot.name.startswith("frequencies"):
            plot.draw(axes := Figure().add_subplot())
            bars = [bar[:, 1] for bar in axes.collections[0].get_segments() if bar.size]
            return axes.lines[0].get_ydata(), np.array(bars)
    return None


def test_each_band_has_the_paired_difference_over_the_seeds_that_were_measured():
    means, bars = drawn(measured("baseline", THEIRS), measured("swd", OURS[:3]))
    assert means == pytest.approx((OURS - THEIRS)[:3].mean(0))
    expected = stats.ttest_rel(OURS[:3], THEIRS[:3]).confidence_interval()
    assert bars == pytest.approx(np.array(expected).T)


def test_an_arm_with_a_diverged_seed_has_no_intervals():
    arm = measured("swd", OURS[:3], scores=(90, 91, 92, "diverged"))
    means, bars = drawn(measured("baseline", THEIRS), arm)
    assert (len(means), len(bars)) == (3, 0)


def test_there_is_no_figure_without_like_numbers_on_both_sides():
    assert drawn(measured("baseline", THEIRS), measured("swd", [])) is None
    assert drawn(measured("baseline", THEIRS), measured("swd", OURS, size=64)) is None
