"""The settings that each row's search chose."""

from collections import Counter

from pandas import DataFrame

from ..analysis import scores
from ..analysis.entries import Entry
from ..analysis.rounding import BLANK, point_writer, scales_of
from ..prose import notes
from . import papers
from .kinds import Kind, Observation, tidy
from .sheet import Cell, Header, Lines, Sheet, panels, pivot

_SETTINGS_WIDTH = 36
_quote = papers.choice("p", "eta", "stages")


def _frame(entries: list[Entry], quote: papers.Quoter | None) -> DataFrame:
    found, stopped = [], ("pruned", "diverged", "failed")
    for entry in entries:
        won, states = scores.winning(entry), Counter(run.state for run in entry.row.search)
        values = [won.mean, len(won.seeds), scores.spent(entry), *(states[s] for s in stopped)]
        found.append(Observation(entry, entry.winner, [*values, scores.tied(entry)]))
    return tidy(entries, found, ["mean", "n", "runs", *stopped, "tied"], quote)


def _layout(entries: list[Entry], quote: papers.Quoter | None) -> Sheet:
    won = {entry: scores.winning(entry) for entry in entries}
    scales = scales_of((entry, score.mean) for entry, score in won.items())
    assignments = point_writer(entries)

    def settings(entry: Entry) -> Lines:
        texts = _wrapped(assignments(entry, entry.winner) or [BLANK])
        lines = [{Header("Chosen", left=True): Cell(text)} for text in texts]
        if quote:
            lines[0] |= quote(entry.row, entry.settings).cells
        return lines

    def evidence(entry: Entry) -> Lines:
        texts = {
            f"Validation {entry.column.metric}": scales[entry.column].score(won[entry].mean),
            "n": notes.seeds_of(entry, won[entry]),
            "Runs": str(scores.spent(entry)),
        }
        return [{Header(title): Cell(text) for title, text in texts.items()}]

    if quote:
        grids = pivot(entries, settings, abreast=1) + pivot(entries, evidence)
    else:
        grids = panels(entries, settings, evidence)
    legend = (
        "Validation scores chose these settings, so they are optimistic and are not results. "
        "n counts the chosen setting's seeds, and Runs the whole search's."
    )
    caption = f"Hyperparameters chosen by validation {notes.subject(entries)}."
    return Sheet(caption, grids, notes=[legend, *notes.edges(entries)])


def _wrapped(pairs: list[str]) -> list[str]:
    lines = pairs[:1]
    for pair in pairs[1:]:
        if len(lines[-1]) + len(pair) + 2 <= _SETTINGS_WIDTH:
            lines[-1] += f", {pair}"
        else:
            lines[-1] += ","
            lines.append(pair)
    return lines


KIND = Kind(_frame, _layout, lambda entry: bool(entry.row.space), needs="a search", quote=_quote)
