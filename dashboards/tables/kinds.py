"""What every kind of table declares, and the two forms that any kind is asked for."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NamedTuple, cast

from pandas import DataFrame

from ...studies.records.stored import StudyRecord
from ...trainers.errors import InputError
from .. import KINDS
from ..analysis import comparability, names
from ..analysis.entries import Entry, entries_of
from ..prose import notes
from . import papers
from .sheet import Sheet

Layout = Callable[[list[Entry], papers.Quoter | None], Sheet]


class Kind(NamedTuple):
    frame: Callable[[list[Entry], papers.Quoter | None], DataFrame]  # tidy, for CSV and Python
    layout: Layout  # for readers
    concerns: Callable[[Entry], bool] = lambda entry: True
    needs: str = ""  # what `concerns` asks of a row, in words
    quote: papers.Quoter | None = None  # with --published, `frame` and `layout` are given this
    suits_report: Callable[[list[Entry]], bool] = lambda entries: True
    is_long: bool = False  # too long for a page, so a report has only its CSV


def table(studies: Sequence[StudyRecord], name: str, *, published: bool = False) -> DataFrame:
    kind, entries = select(studies, name, published)
    return kind.frame(entries, kind.quote)


def sheet(studies: Sequence[StudyRecord], name: str, *, published: bool = False) -> Sheet:
    kind, entries = select(studies, name, published)
    found = kind.layout(entries, kind.quote)
    found.name = names.slug(" ".join([*(study.name for study in studies), name]))
    found.partial = notes.partial(studies)
    found.notes += notes.reductions(entries) + notes.searches(entries)
    found.notes += comparability.overlaps(entries) + comparability.overrides(studies)
    found.notes += comparability.suspects(entries)
    if kind.quote:
        found.notes += papers.notes(entries, kind.quote)
    return found


def select(studies: Sequence[StudyRecord], name: str, published: bool) -> tuple[Kind, list[Entry]]:
    """A kind of table, which quotes the papers only if `published`, and the rows it concerns."""
    kind, entries = _kind(name), entries_of(studies)
    if published and not kind.quote:
        raise InputError(f"the papers list no {name}; --published goes with the other tables")
    who = names.listing(study.name for study in studies)
    if not entries:
        raise InputError(f"{who} has not started yet, so it has no tables")
    if found := [entry for entry in entries if kind.concerns(entry)]:
        return kind if published else kind._replace(quote=None), found
    raise InputError(f"there is no {name} table, as no row of {who} has {kind.needs}")


def kinds_of(study: StudyRecord) -> dict[str, Kind]:
    """The tables of its report."""
    entries, kinds = entries_of([study]), {name: _kind(name) for name in KINDS}
    fitting = {name: kind for name, kind in kinds.items() if any(map(kind.concerns, entries))}
    return {name: kind for name, kind in fitting.items() if kind.suits_report(entries)}


def _kind(name: str) -> Kind:
    if name not in KINDS:
        raise InputError(f"there is no table {name!r}; the tables are {', '.join(KINDS)}")
    return cast(Kind, import_module(f".{name}", __package__).KIND)
