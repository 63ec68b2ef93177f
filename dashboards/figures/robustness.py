"""Where in the spectrum each arm is more robust than its reference, and where less."""

import math
from itertools import count
from typing import NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ...studies.records.verdict import interval, paired
from ..analysis import scores
from ..analysis.comparability import obstacle
from ..analysis.entries import Entry
from . import drawing


class Difference(NamedTuple):
    mean: float
    low: float
    high: float


Bands = dict[int, Difference]


def by_band(entry: Entry, reference: Entry) -> Bands:
    """Paired by seed. There is no interval where the results table would give no verdict."""
    if entry.known.get("image_size") != reference.known.get("image_size"):
        return {}  # the two saw different noise
    has_diverged = any(scores.confirmed(each).diverged for each in (entry, reference))
    is_fair = not (has_diverged or obstacle(entry, reference))
    found = {}
    for band in range(1, _band_count(reference) + 1):
        differences = paired(_accuracies(entry, band), _accuracies(reference, band))
        if differences.n:
            ends = interval(differences) if is_fair else (math.nan, math.nan)
            found[band] = Difference(differences.mean, *ends)
    return found


def _band_count(entry: Entry) -> int:
    """A user's trainer may have numbers of these names, which mean something else."""
    names = {name for run in entry.row.confirm for name in run.metrics if entry.known}
    return next(n for n in count() if f"frequencies.{n + 1}" not in names)


def _accuracies(entry: Entry, band: int) -> dict[int, float]:
    done = (run for run in entry.row.confirm if run.state == "done")
    found = {run.seed: run.metrics.get(f"frequencies.{band}") for run in done}
    return {seed: value for seed, value in found.items() if value is not None}


def draw(arms: dict[Entry, Bands], axes: Axes) -> None:
    lines: list[tuple[str, Artist]] = []
    for number, (entry, bands) in enumerate(arms.items()):
        look = drawing.LOOKS[number]
        aside = 0.5 * (number - (len(arms) - 1) / 2) / len(arms)  # so that no bar hides another
        x = [band + aside for band in bands]
        means, lows, highs = zip(*bands.values(), strict=True)
        axes.vlines(x, lows, highs, color=look["color"], linewidth=0.8)
        (line,) = axes.plot(x, means, marker="o", markersize=3, linewidth=1.1, **look)
        lines.append((drawing.flagged(entry.arm, scores.confirmed(entry).diverged), line))
    axes.axhline(0, color="0.4", linewidth=0.7, zorder=0)
    axes.set_xticks(sorted({band for bands in arms.values() for band in bands}))
    axes.set(xlabel="Frequency band of the noise, low to high", ylabel="Δ test accuracy (%)")
    drawing.legend(axes, lines)
