"""Scores by the frequency bands that a method may drop."""

from ...trainers.methods import named_in
from ..analysis.entries import Entry
from ..analysis.scores import VARIED
from ..prose import notes
from . import papers, varied
from .sheet import Sheet

_LEGENDS = {
    "swd1d": "L1 is the finest detail band, higher numbers are coarser, and A is the "
    "approximation.",
    "swd2d": "LH, HL and HH are the horizontal, vertical and diagonal details, and LL is the "
    "approximation.",
}


def _layout(entries: list[Entry], quote: papers.Quoter | None) -> Sheet:
    sheet = varied.layout(entries, VARIED["bands"], quote)
    sheet.caption = f"Frequency bands that may drop: {notes.subject(entries)}."
    methods = {name for entry in entries for name in named_in(entry.known.get("method", "none"))}
    sheet.notes += [text for method, text in _LEGENDS.items() if method in methods]
    return sheet


KIND = varied.kind(VARIED["bands"], _layout, papers.score)
