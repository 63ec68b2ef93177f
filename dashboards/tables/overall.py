"""Each arm's difference from the reference, averaged over all `across` combinations."""

from dataclasses import replace

from pandas import DataFrame

from ..analysis import comparability
from ..analysis.averages import averaged, families
from ..analysis.entries import Entry
from ..prose import notes, views
from . import papers, results
from .kinds import Kind
from .sheet import Sheet


def _frame(entries: list[Entry], quote: papers.Quoter | None) -> DataFrame:
    rows = averaged(entries)
    if len({entry.row.metric for entry in rows}) > 1:  # or an arm's lines would look alike
        rows = [replace(entry, measure=entry.measure or entry.row.metric) for entry in rows]
    return results.frame(rows, None)


def _layout(entries: list[Entry], quote: papers.Quoter | None) -> Sheet:
    rows = averaged(entries)
    sheet = results.layout(rows, None)
    sheet.caption = f"Averages over the study's combinations. {sheet.caption}"
    sheet.notes = views.averages(entries) + sheet.notes
    if any(entry.row.timing for entry in rows):
        sheet.notes.append("The TTM is the geometric mean over the combinations.")
    sheet.notes += comparability.differences(entries) + notes.edges(entries)
    return sheet


def _has_several(entries: list[Entry]) -> bool:
    return any(len({entry.comparison for entry in each}) > 1 for each in families(entries))


KIND = Kind(_frame, _layout, suits_report=_has_several, takes=("reference", "metric"))
