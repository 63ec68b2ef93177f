"""What all kinds of table share: their declaration, and the building of a frame or a sheet."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, NamedTuple, cast

from pandas import DataFrame, Series, concat

from ...studies.records.stored import StudyRecord
from ...trainers.errors import InputError
from .. import KINDS
from ..analysis import comparability, names
from ..analysis.entries import Entry, entries_of, union
from ..analysis.measures import measured_by
from ..analysis.reference import against
from ..prose import notes, views
from . import papers
from .sheet import Sheet

_FLOATS = ("mean", "std", "score", "seconds", "ttm")

Layout = Callable[[list[Entry], papers.Quoter | None], Sheet]


class Observation(NamedTuple):
    entry: Entry
    settings: dict[str, Any]
    values: Sequence[Any]  # one for each measured column


class Kind(NamedTuple):
    frame: Callable[[list[Entry], papers.Quoter | None], DataFrame]  # unrounded, for CSV and Python
    layout: Layout | None  # for readers; without one, it comes only as CSV
    concerns: Callable[[Entry], bool] = lambda entry: True
    needs: str = ""  # what `concerns` asks of a row, in words
    quote: papers.Quoter | None = None  # with --published, `frame` and `layout` are given this
    suits_report: Callable[[list[Entry]], bool] = lambda entries: True
    is_long: bool = False  # too long for a page, so a report has only its CSV
    takes: tuple[str, ...] = ()  # of the options `reference` and `metric`


class View(NamedTuple):
    """What a table is asked to show otherwise than the study has it."""

    reference: str | None = None
    metrics: Sequence[str] = ()


AS_STORED = View()


def table(
    studies: Sequence[StudyRecord], name: str, *, published: bool = False, view: View = AS_STORED
) -> DataFrame:
    kind, entries = select(studies, name, published)
    return kind.frame(_viewed(entries, name, kind, view), kind.quote)


def sheet(
    studies: Sequence[StudyRecord], name: str, *, published: bool = False, view: View = AS_STORED
) -> Sheet:
    kind, entries = select(studies, name, published)
    if not kind.layout:
        raise InputError(f"the {name} table is too long to read, so it comes only as CSV")
    shown = _viewed(entries, name, kind, view)
    found = kind.layout(shown, kind.quote)
    asked = [*view.metrics, *(["against", view.reference] if view.reference else [])]
    found.name = names.slug(" ".join([*(study.name for study in studies), name, *asked]))
    found.partial = notes.partial(studies)
    found.notes += views.other_reference(entries, shown)
    found.notes += views.other_metrics(entries, view.metrics)
    found.notes += notes.reductions(entries) + notes.searches(entries)
    found.notes += comparability.overlaps(entries) + comparability.overrides(studies)
    found.notes += comparability.suspects(entries)
    if kind.quote:
        found.notes += papers.notes(entries, kind.quote)
    found.notes = list(dict.fromkeys(found.notes))
    return found


def _viewed(entries: list[Entry], name: str, kind: Kind, view: View) -> list[Entry]:
    asked = {"reference": view.reference is not None, "metric": bool(view.metrics)}
    for option, is_asked in asked.items():
        if is_asked and option not in kind.takes:
            others = names.listing(each for each in KINDS if option in _kind(each).takes)
            raise InputError(f"--{option} goes with {others}, not with {name}")
        if is_asked and kind.quote:
            theirs = "the papers' figures have their own metric and reference"
            raise InputError(f"--published does not go with --{option}: {theirs}")
    if view.reference is not None:
        entries = against(entries, view.reference)
    return measured_by(entries, view.metrics) if view.metrics else entries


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


def measured(entries: list[Entry], found: list[Observation], columns: list[str]) -> DataFrame:
    """`study` if there are several, `arm`, `metric` if one was asked for, and the `columns`."""
    data = {"study": [each.entry.study for each in found]} if entries[0].study else {}
    data["arm"] = [each.entry.row.arm for each in found]
    if entries[0].measure:
        data["metric"] = [each.entry.measure for each in found]
    data |= {key: [each.values[i] for each in found] for i, key in enumerate(columns)}
    return DataFrame(data).astype({key: float for key in _FLOATS if key in columns})


def tidy(
    entries: list[Entry],
    found: list[Observation],
    columns: list[str],
    quote: papers.Quoter | None,
    keys: Sequence[str] = (),
    taken: Sequence[str] = (),  # by columns that the caller will add
) -> DataFrame:
    """`measured`, with the papers' figures and the settings `keys`, by default those searched."""
    frame, rows = measured(entries, found, columns), [entry.row for entry in entries]
    if quote:
        theirs = [papers.columns(quote, e.row, e.settings | shown) for e, shown, _ in found]
        frame = frame.join(DataFrame(theirs))
    across = union(row.across for row in rows)
    keys = union([across, *(row.ablate for row in rows), keys or union(row.space for row in rows)])
    shown = settings(found, keys, taken=[*frame, *taken])
    arm, n = list(frame).index("arm"), len(across)
    # `arm` stands between the `across` settings and the others.
    parts = [frame.iloc[:, :arm], shown.iloc[:, :n], frame[["arm"]], shown.iloc[:, n:]]
    return concat([*parts, frame.iloc[:, arm + 1 :]], axis=1)


def settings(found: list[Observation], keys: list[str], taken: Sequence[object]) -> DataFrame:
    """A setting named like one of the `taken` columns becomes `setting.NAME`."""
    values = [(e.row, e.row.across | e.row.ablate | shown) for e, shown, _ in found]
    columns = {}
    for key in keys:
        name = key
        while name in taken or (name != key and name in keys):
            name = f"setting.{name}"
        cells = [names.plain(each[key], row) if key in each else None for row, each in values]
        columns[name] = Series(cells, dtype=object).infer_objects()
    return DataFrame(columns, index=range(len(found)))
