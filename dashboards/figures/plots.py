"""Which figures a study has, and saving them. Nothing is drawn until it is saved."""

import io
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...studies.records.space import canonical, is_number, is_ordered
from ...studies.records.stored import StudyRecord
from ...studies.storage.database import Database
from ..analysis import names, scores
from ..analysis.effects import main_effects
from ..analysis.entries import Entry, entries_of, grouped, merged, union
from ..analysis.rounding import known
from . import drawing, robustness

_STYLE: dict[str, Any] = {"font.size": 8, "axes.titlesize": 8, "axes.formatter.useoffset": False}
_STYLE |= {"legend.fontsize": 7, "legend.frameon": False}
_STYLE |= {"axes.spines.top": False, "axes.spines.right": False}
_STYLE["text.parse_math"] = False  # a $ in a user's name is a dollar
_STYLE["pdf.fonttype"] = 42  # publishers refuse Type 3 fonts
_COLUMN_INCHES = 3.5
_MOST_LINES = 30  # of one figure that lists rows
_MOST_SPECTRA = 7  # one for each colour
_drawing = threading.Lock()  # matplotlib's settings are global


class Plot(NamedTuple):
    name: str  # safe as a file name
    caption: str
    draw: Callable[[Axes], None]


def figures(db: Database, study: StudyRecord) -> list[Plot]:
    entries = entries_of([study])
    found = list(_differences(entries))
    for members in grouped(entries, lambda entry: entry.comparison).values():
        placed = partial(_placed, members[0].where)
        found += map(placed, _components(members))
        if finished := [entry for entry in members if scores.confirmed(entry).seeds]:
            what = "mean and sample standard deviation over the seeds that finished"
            draw = partial(drawing.curves, db, finished)
            found.append(placed(Plot("curves", f"Test score by epoch: {what}", draw)))
        found += map(placed, [*_frequencies(members), *_responses(members)])
        found += [*_maps(members), *map(placed, _values(members))]
    return [
        Plot(f"{name}-{number}" if number > 1 else name, plot.caption, plot.draw)
        for name, alike in grouped(found, lambda plot: names.slug(plot.name)).items()
        for number, plot in enumerate(alike, 1)
    ]


def save(plot: Plot, formats: list[str], *, is_partial: bool) -> list[bytes]:
    with _drawing, style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(_COLUMN_INCHES, 2.5), layout="constrained")
        plot.draw(figure.add_subplot())
        if is_partial:
            figure.suptitle("PARTIAL", x=0.01, ha="left", color="#b3261e", size=8, weight="bold")
        files = []
        for format in formats:
            figure.savefig(file := io.BytesIO(), format=format, dpi=250, bbox_inches="tight")
            files.append(file.getvalue())
        return files


def _differences(entries: list[Entry]) -> Iterator[Plot]:
    results = scores.results(entries)
    compared = [entry for entry in entries if known(results[entry].delta)]
    for metric, members in grouped(compared, lambda entry: entry.column.metric).items():
        for start in range(0, len(members), _MOST_LINES):
            shown = {entry: results[entry] for entry in members[start : start + _MOST_LINES]}
            yield Plot(
                "differences",
                f"Difference in test {metric} from the reference, with Holm-corrected 95% "
                "intervals. A filled point is significant.",
                partial(drawing.differences, shown),
            )


def _components(members: list[Entry]) -> Iterator[Plot]:
    reference = members[0]
    if not reference.row.design or not any(scores.confirmed(entry).seeds for entry in members):
        return
    caption = (
        "Test score with the components marked dark, with sample standard deviations; the line "
        f"is the {reference.row.arm}'s mean"
    )
    for start in range(0, len(members), _MOST_LINES):
        shown = members[start : start + _MOST_LINES]
        yield Plot("components", caption, partial(drawing.components, shown, reference))
    if effects := {e.row.arm: each for e, each in main_effects(members).items() if each.n}:
        caption = (
            "Each component's main effect (with it minus without), with unadjusted 95% intervals"
        )
        yield Plot("main-effects", caption, partial(drawing.main_effects, reference, effects))


def _frequencies(members: list[Entry]) -> Iterator[Plot]:
    reference, *others = members
    arms = [(entry, bands) for entry in others if (bands := robustness.by_band(entry, reference))]
    caption = (
        f"Difference from {reference.arm} in test accuracy under noise of equal energy in each "
        "frequency band, paired by seed, with unadjusted 95% intervals"
    )
    if scores.confirmed(reference).diverged:
        caption += "; the reference diverged, so there are none"
    for start in range(0, len(arms), _MOST_SPECTRA):
        shown = dict(arms[start : start + _MOST_SPECTRA])
        yield Plot("frequencies", caption, partial(robustness.draw, shown))


def _responses(members: list[Entry]) -> Iterator[Plot]:
    """Score against p, and against every other number that is searched or ablated."""
    for key in union(entry.row.space for entry in members):
        ordered = [e for e in members if key in e.row.space and is_ordered(e.row.space[key])]
        if lines := {e: best for e in ordered if (best := _scored(scores.best_by(e, [key])))}:
            caption = f"Validation score against {names.symbol(key)}, each at its best setting"
            yield Plot(f"score-by-{key}", caption, partial(drawing.response, key, lines))
    for key in union(entry.row.ablate for entry in members):
        # A row's winner may have no use for the value, as Adam has none for a momentum.
        ablated = [e for e in members if is_number(e.row.ablate.get(key)) and key in e.settings]
        tested = {e: map(scores.confirmed, alike) for e, alike in merged(ablated, [key]).items()}
        if lines := {e: found for e, each in tested.items() if (found := _scored(each))}:
            caption = f"Test score against {names.symbol(key)}, with sample standard deviations"
            yield Plot(f"ablated-{key}", caption, partial(drawing.response, key, lines))


def _maps(members: list[Entry]) -> Iterator[Plot]:
    pairs = {"heatmap": ("p", "eta"), "positions": scores.VARIED["positions"]}
    for entry, (name, keys) in product(members, pairs.items()):
        if all(key in entry.row.space for key in keys) and _scored(scores.best_by(entry, keys)):
            yield Plot(
                f"{name}-{entry.title}",
                f"{entry.title}: validation score over {' × '.join(map(names.symbol, keys))}, each "
                "at its best setting. The chosen one is outlined; what has no result is blank.",
                partial(drawing.heat_map, entry, keys),
            )


def _values(members: list[Entry]) -> Iterator[Plot]:
    """Bands, and the positions that make no heat map."""
    for (name, keys), split in product(scores.VARIED.items(), ("validation", "test")):
        points = [
            (entry, score)
            for entry in members
            if len(keys) == 1 or not all(key in entry.row.space for key in keys)
            for score in _scored(scores.varied(entry, keys))
            if score.split == split
        ]
        by_method = grouped(points, lambda point: canonical(point[1].settings.get("method")))
        if shown := [key for key in keys if any(_differ(key, each) for each in by_method.values())]:
            caption = f"{split.capitalize()} score by {' and '.join(shown)}"
            if any(score.std for _, score in points):
                caption += ", with sample standard deviations"
            if split == "validation":
                caption += "; a filled point was chosen"
            yield Plot(f"{name}-{split}", caption, partial(drawing.dots, shown, points))


def _differ(key: str, points: list[tuple[Entry, scores.Score]]) -> bool:
    return len({canonical(score.settings.get(key)) for _, score in points}) > 1


def _scored(found: Iterable[scores.Score]) -> list[scores.Score]:
    return [score for score in found if score.seeds]


def _placed(where: str, plot: Plot) -> Plot:
    caption = f"{where}: {plot.caption}." if where else f"{plot.caption}."
    return Plot(f"{plot.name}-{where}", caption, plot.draw)
