"""Where in the spectrum each arm is more robust than its reference, and where less."""

from collections.abc import Sequence
from dataclasses import replace

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ..analysis import scores
from ..analysis.entries import Entry
from ..analysis.rounding import known
from . import drawing

Bands = dict[int, scores.Result]


def by_band(members: Sequence[Entry]) -> dict[Entry, Bands]:
    """The paired differences of one comparison. At another image size, the noise is another."""
    size = members[0].known.get("image_size")
    alike = [entry for entry in members if size and entry.known.get("image_size") == size]
    names = {name for entry in alike for run in entry.row.confirm for name in run.metrics}
    bands = (name.removeprefix("frequencies.") for name in names if name.startswith("frequencies."))
    found: dict[Entry, Bands] = {}
    for band in sorted(map(int, bands)):
        results = scores.results([_scored_by(entry, f"frequencies.{band}") for entry in alike])
        for entry, result in zip(alike, results.values(), strict=True):
            if known(result.delta):
                found.setdefault(entry, {})[band] = result
    return found


def _scored_by(entry: Entry, name: str) -> Entry:
    runs = [
        replace(run, score=run.metrics.get(name))
        for run in entry.row.confirm
        if run.state != "done" or run.metrics.get(name) is not None
    ]
    return replace(entry, row=replace(entry.row, confirm=runs))


def draw(arms: dict[Entry, Bands], axes: Axes) -> None:
    lines: list[tuple[str, Artist]] = []
    for number, (entry, bands) in enumerate(arms.items()):
        look, results = drawing.LOOKS[number], list(bands.values())
        aside = 0.5 * (number - (len(arms) - 1) / 2) / len(arms)  # so that no bar hides another
        x = [band + aside for band in bands]
        lows, highs = [each.ci_low for each in results], [each.ci_high for each in results]
        axes.vlines(x, lows, highs, color=look["color"], linewidth=0.8)
        deltas = [each.delta for each in results]
        (line,) = axes.plot(x, deltas, marker="o", markersize=3, linewidth=1.1, **look)
        lines.append((drawing.blamed(entry.arm, results[0]), line))
    axes.axhline(0, color="0.4", linewidth=0.7, zorder=0)
    axes.set_xticks(sorted({band for bands in arms.values() for band in bands}))
    axes.set(xlabel="Frequency band of the noise, low to high", ylabel="Δ test accuracy (%)")
    drawing.legend(axes, lines)
