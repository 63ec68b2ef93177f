"""Drawing each kind of figure on a pair of axes."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgb
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from ...studies.records.space import Range, is_ordered
from ...studies.storage import queries
from ...studies.storage.database import Database
from ..analysis import names, rounding, scores
from ..analysis.effects import Effect
from ..analysis.entries import Entry
from ..analysis.names import printable
from ..analysis.scores import Result, Score

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", ":", "-.")
_LOOKS: list[dict[str, Any]] = [{"color": c, "linestyle": s} for s in _DASHES for c in _COLOURS]
_MOST_LABELLED_CELLS = 7  # along one side of a heat map


def differences(results: dict[Entry, Result], axes: Axes) -> None:
    labels = []
    for y, (entry, result) in enumerate(results.items()):
        axes.plot(
            [result.adjusted_low, result.adjusted_high], [y, y], color=_COLOURS[0], linewidth=1.2
        )
        _dot(axes, result.delta, y, filled=result.is_significant)
        blame = " (reference diverged)" if result.unstable and not result.diverged else ""
        labels.append(_flagged(entry.title, result.diverged) + blame)
    axes.axvline(0, color="0.4", linewidth=0.7)
    _list(axes, labels)
    axes.set_xlabel(printable(f"Δ test {next(iter(results)).column.metric}"))


def components(entries: list[Entry], reference: Entry, axes: Axes) -> None:
    """The rows' scores, with a matrix of their components in place of labels."""
    found, columns = [scores.confirmed(entry) for entry in entries], list(reference.row.components)
    if (level := scores.confirmed(reference).mean) is not None:
        axes.axvline(level, color="0.4", linewidth=0.7)
    for y, score in enumerate(found):
        if score.mean is not None:
            axes.errorbar(score.mean, y, xerr=score.std, color=_COLOURS[0], linewidth=1.2)
            _dot(axes, score.mean, y, filled=True)
    _list(axes, [_flagged("", score.diverged) for score in found])
    axes.yaxis.tick_right()
    axes.set_xlabel(_score_label(reference, "test"))
    width = 0.08 * len(columns)
    matrix = axes.inset_axes((-width - 0.03, 0, width, 1), ylim=axes.get_ylim(), yticks=[])
    for y, entry in enumerate(entries):
        shades = ["0.15" if has else "0.88" for has in entry.row.components.values()]
        matrix.scatter(range(len(columns)), [y] * len(columns), s=22, c=shades)
    matrix.set_xlim(-0.5, len(columns) - 0.5)
    matrix.set_xticks(range(len(columns)), map(printable, columns), rotation=90)
    matrix.tick_params(length=0, labeltop=True, labelbottom=False)
    matrix.set_frame_on(False)
    figure = axes.get_figure(root=True)
    assert figure
    figure.set_figheight(figure.get_figheight() + 0.065 * max(map(len, columns)))
    figure.set_figwidth(max(figure.get_figwidth(), 2.5 + 0.2 * len(columns)))


def main_effects(entry: Entry, effects: dict[str, Effect], axes: Axes) -> None:
    for y, effect in enumerate(effects.values()):
        axes.plot([effect.ci_low, effect.ci_high], [y, y], color=_COLOURS[0], linewidth=1.2)
        _dot(axes, effect.size, y, filled=True)
    axes.axvline(0, color="0.4", linewidth=0.7)
    _list(axes, list(map(printable, effects)))
    axes.set_xlabel(printable(f"Main effect on test {entry.column.metric}"))


def dots(keys: Sequence[str], points: list[tuple[Entry, Score]], axes: Axes) -> None:
    labels = []
    for y, (entry, score) in enumerate(points):
        axes.errorbar(score.mean or 0, y, xerr=score.std, color=_COLOURS[0], linewidth=1.2)
        _dot(axes, score.mean or 0, y, filled=score.chosen)
        values = (names.text(score.settings[k], entry.row) for k in keys if k in score.settings)
        arm = entry.without(keys).arm
        labels.append(_flagged(f"{arm}: {', '.join(values)}", score.diverged))
    _list(axes, labels)
    axes.set_xlabel(_score_label(points[0][0], points[0][1].split))


def curves(db: Database, entries: list[Entry], axes: Axes) -> None:
    runs = {e: [run.id for run in e.row.confirm if run.state == "done"] for e in entries}
    epochs = queries.curves(db, (run for each in runs.values() for run in each))
    lines: list[tuple[str, Artist]] = []
    for (entry, ids), look in zip(runs.items(), cycle(_LOOKS)):
        seeds = [[metrics.get(entry.row.metric) for metrics in epochs[run]] for run in ids]
        frame = pd.DataFrame(seeds, dtype=float)
        x, mean, std = range(1, frame.shape[1] + 1), frame.mean(), frame.std()
        axes.fill_between(x, mean - std, mean + std, color=look["color"], alpha=0.18, linewidth=0)
        (line,) = axes.plot(x, mean, linewidth=1.1, marker="o" if len(x) < 2 else "", **look)
        lines.append((_flagged(entry.arm, scores.confirmed(entry).diverged), line))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="Epoch", ylabel=_score_label(entries[0], "test"))
    _legend(axes, lines)


def response(key: str, series: dict[Entry, list[Score]], axes: Axes) -> None:
    lines: list[tuple[str, Artist]] = []
    marks: dict[str, Artist] = {}
    ranges = {e: each for e in series if isinstance(each := e.row.space.get(key), Range)}
    for (entry, found), look in zip(series.items(), cycle(_LOOKS)):
        found = sorted(found, key=lambda score: score.settings[key])
        x, y = [score.settings[key] for score in found], [score.mean or 0 for score in found]
        if entry in ranges:  # its samples differ in their other settings too, so no line joins them
            look = look | {"linestyle": ""}
        (line,) = axes.plot(x, y, marker="o", markersize=3, linewidth=1.1, **look)
        lines.append((entry.arm, line))
        for at, mean, score in zip(x, y, found, strict=True):
            if score.std:
                axes.errorbar(at, mean, score.std, color=look["color"], linewidth=0.8)
            if score.chosen or score.diverged:
                marker, meaning = ("x", "a seed diverged") if score.diverged else ("o", "chosen")
                (marks[meaning],) = axes.plot(at, mean, marker, ms=7, fillstyle="none", color="0.2")
    tried = [score for found in series.values() for score in found]
    values = sorted({score.settings[key] for score in tried})
    if values[0] > 0 and (any(r.log for r in ranges.values()) or values[-1] >= 100 * values[0]):
        _log_axis(axes, "x")
    elif len(values) <= _MOST_LABELLED_CELLS and not ranges:
        axes.set_xticks(values, [names.text(value, entry.row) for value in values])
    axes.set(xlabel=printable(names.symbol(key)), ylabel=_score_label(entry, tried[0].split))
    _legend(axes, [*lines, *marks.items()])


def heat_map(entry: Entry, keys: Sequence[str], axes: Axes) -> None:
    """Cells for listed values. An axis that is a range has points where it was sampled."""
    x, y = keys
    found = [s for s in scores.best_by(entry, keys) if x in s.settings and y in s.settings]
    means = [score.mean for score in found if score.mean is not None]
    palette = colormaps["viridis" if entry.row.direction == "maximize" else "viridis_r"]
    shades = ScalarMappable(Normalize(min(means, default=0), max(means, default=1)), palette)
    axes.figure.colorbar(shades, ax=axes, label=_score_label(entry, "validation"))
    scale = rounding.scale_of(means, percent=names.is_percent(entry.row))
    xs, ys = _ticks(entry, x, axes, "x"), _ticks(entry, y, axes, "y")
    for score in found:
        at = [score.settings[x], score.settings[y]]
        for axis, ticks in enumerate((xs, ys)):
            if ticks:
                at[axis] = ticks.index(names.text(at[axis], entry.row))
        colour = to_rgb("0.85") if score.diverged else shades.to_rgba(np.array([score.mean]))[0]
        outline: dict[str, Any] = {"edgecolor": "#d55e00", "linewidth": 0, "clip_on": False}
        if score.chosen:
            outline |= {"linewidth": 1.8, "zorder": 2}
        if not (xs and ys):
            axes.scatter(at[0], at[1], s=36, color=colour, **outline)
            continue
        axes.add_patch(Rectangle((at[0] - 0.5, at[1] - 0.5), 1, 1, facecolor=colour, **outline))
        if max(len(xs), len(ys)) <= _MOST_LABELLED_CELLS:
            text = "diverged" if score.diverged else scale.score(score.mean)
            size = min(7, 230 / len(xs) / len(text))
            ink = "white" if colour[0] + colour[1] < 0.85 else "black"
            axes.text(at[0], at[1], text, ha="center", va="center", size=size, color=ink)
    axes.set(xlabel=names.symbol(x), ylabel=names.symbol(y))


def _ticks(entry: Entry, key: str, axes: Axes, axis: str) -> list[str]:
    dimension = entry.row.space[key]
    if isinstance(dimension, Range):
        if dimension.log:
            _log_axis(axes, axis)
        return []
    values = sorted(dimension) if is_ordered(dimension) else dimension
    labels = [names.text(value, entry.row) for value in values]
    step = math.ceil(len(labels) / 8)
    shown = [printable(label) for label in labels[::step]]
    getattr(axes, f"set_{axis}ticks")(range(0, len(labels), step), shown)
    axes.set(**{f"{axis}lim": (-0.5, len(labels) - 0.5)})
    return labels


def _log_axis(axes: Axes, name: str) -> None:
    """With plain labels: matplotlib's own need its maths parser, which our style turns off."""
    axes.set(**{f"{name}scale": "log"})
    axis = getattr(axes, f"{name}axis")
    axis.set_major_formatter("{x:g}")

    def minor(value: float, position: int) -> str:
        low, high = axis.get_view_interval()
        wanted = high < 3 * low or (high < 100 * low and f"{value:e}"[0] in "25")
        return f"{value:g}" if wanted else ""

    axis.set_minor_formatter(minor)


def _dot(axes: Axes, x: float, y: float, *, filled: bool) -> None:
    face = _COLOURS[0] if filled else "white"
    axes.plot(x, y, "o", markersize=4.5, color=_COLOURS[0], markerfacecolor=face, zorder=3)


def _list(axes: Axes, labels: list[str]) -> None:
    """One line per label, from the top down."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.grid(axis="x", color="0.92")
    figure = axes.get_figure(root=True)
    assert figure
    width = max(figure.get_figwidth(), 1.6 + 0.07 * max(map(len, labels)))
    figure.set_size_inches(width, 0.8 + 0.2 * len(labels))


def _legend(axes: Axes, lines: list[tuple[str, Artist]]) -> None:
    """Below the axes and outside the layout, where it hides nothing however long it is."""
    labels = [printable(label) for label, _ in lines]
    columns = max(1, 60 // (max(map(len, labels)) + 7))
    handles = [line for _, line in lines]
    axes.figure.legend(handles, labels, ncols=columns, loc="upper center", bbox_to_anchor=(0.55, 0))


def _flagged(label: str, diverged: int) -> str:
    return printable(f"{label} ({diverged} diverged)" if diverged else label)


def _score_label(entry: Entry, split: str) -> str:
    return printable(f"{split.capitalize()} {entry.column.metric}")
