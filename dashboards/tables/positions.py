"""Scores by where in the network a method acts."""

from ..analysis import names, scores
from ..analysis.entries import Entry
from ..analysis.rounding import BLANK
from ..prose import notes
from . import papers, varied
from .sheet import Cell, Header, Lines, Sheet, pivot

_KEYS = scores.VARIED["positions"]


def _layout(entries: list[Entry], quote: papers.Quoter | None) -> Sheet:
    def winner(entry: Entry) -> Lines:
        line = {
            Header(f"Chosen {key}"): Cell(names.text(entry.winner.get(key, BLANK), entry.row))
            for key in _KEYS
            if key in entry.row.space
        }
        if quote:
            line |= quote(entry.row, entry.settings).cells
        return [line] if line else []

    sheet = varied.layout(entries, _KEYS, quote=None)
    sheet.caption = f"Position in the network: {notes.subject(entries)} by stage and placement."
    sheet.grids[:0] = pivot(entries, winner, abreast=1 if quote else 2)
    return sheet


KIND = varied.kind(_KEYS, _layout, papers.choice("stages"))
