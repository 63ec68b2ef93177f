"""The rows of one or more studies, each with its place and label in a paper's table."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple, TypeVar

from ...studies.records.space import Point, canonical
from ...studies.records.stored import RowRecord, StudyRecord
from ...trainers.config.identity import regularisers_on
from ...trainers.models import model_of
from . import names

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

_NETWORK = r"method|width|model(\..+)?"


class Column(NamedTuple):
    """A data set and its metric. Comparisons that differ only in these stand side by side."""

    dataset: str
    metric: str
    direction: str  # empty if it is not known which way is better
    is_test: bool = True  # the metric is known to be of the test set

    @property
    def title(self) -> str:
        return f"Test {self.metric}" if self.is_test else self.metric


@dataclass(frozen=True, eq=False)
class Entry:
    study: str  # empty unless the table has several
    row: RowRecord
    comparison: int  # shared by a reference and its arms
    column: Column
    heading: str  # the `across` values that neither the column nor the label shows
    model: str  # empty unless the whole comparison uses one model of our trainer
    place: str = ""  # what, besides the model, tells this comparison from the table's others
    measure: str = ""  # the recorded number that the table was asked to show, if any
    parts: tuple["Entry", ...] = ()  # the rows that it is the average of, if it is one
    is_derived: bool = False  # its comparison is not one that the study gave seeds to

    @property
    def arm(self) -> str:
        return ", ".join([self.row.arm, *names.assignments(self.row.ablate, self.row)])

    @property
    def label(self) -> str:
        if not self.model:
            return self.arm
        searched = dict.fromkeys(self.row.space)  # a searched regulariser counts as on
        bare = self.row.settings.get("method") == "none"
        bare = bare and not regularisers_on(self.row.settings | searched)
        if self.row.components:
            bare = not self.components
        return f"{self.model} ({self.arm})" if bare else f"{self.model} + {self.arm}"

    @property
    def title(self) -> str:
        return _joined(self.label, self.place, self.measure)

    @property
    def where(self) -> str:
        return _joined(self.model, self.place)

    @property
    def components(self) -> list[str]:
        """Those that it has."""
        return [name for name, has in self.row.components.items() if has]

    def without(self, keys: Iterable[str]) -> "Entry":
        """With a label that leaves out ablated values that are shown elsewhere."""
        ablate = {key: value for key, value in self.row.ablate.items() if key not in keys}
        return replace(self, row=replace(self.row, ablate=ablate))

    def won(self, point: Point) -> bool:
        return point == self.row.winner and canonical(point) == canonical(self.row.winner)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The settings of the confirming runs, as far as they are known yet."""
        winning = (run.settings for run in self.row.search if self.won(run.point))
        return next(winning, self.row.settings)

    @property
    def known(self) -> dict[str, Any]:
        """The settings, if we know what they mean. A user's `model` may be anything."""
        return self.settings if self.row.trainer.declared else {}

    @property
    def winner(self) -> Point:
        """The chosen values, less those that have no effect given the others."""
        won = self.row.winner or {}
        return {key: won[key] for key in self.row.space if key in won and key in self.settings}

    @property
    def ttm(self) -> float | None:
        if not self.row.trainer.can_be_timed:
            return None
        if self.row.is_reference:
            return 1.0
        return self.row.timing.ttm if self.row.timing else None


def entries_of(studies: Sequence[StudyRecord]) -> list[Entry]:
    comparisons = [
        (study.name if len(studies) > 1 else "", rows)
        for study in studies
        for rows in grouped(study.rows, lambda row: canonical(row.across)).values()
    ]
    return arranged(comparisons)


def arranged(comparisons: Sequence[tuple[str, list[RowRecord]]]) -> list[Entry]:
    """Each comparison comes with its study's name if the table has several studies."""
    found = [e for number, each in enumerate(comparisons) for e in _comparison(number, *each)]
    spots = {e.comparison: (e.column, e.heading, e.model) for e in found}
    # Two folders of different images are both called "image folders", and must not share cells.
    folders = {(e.column, str(e.row.settings.get("data_dir"))) for e in found}
    columns = {e.column for e in found}
    collide = len(set(spots.values())) < len(spots) or len(folders) > len(columns)
    if any(study for study, _ in comparisons) and (collide or _would_mix(found)):
        found = [replace(e, heading=_joined(e.study, e.heading)) for e in found]
    if is_apart := _would_mix(found):
        found = [replace(e, heading=_joined(e.column.dataset, e.heading)) for e in found]
    names_dataset = len({column.dataset for column in columns}) > 1 and not is_apart
    names_metric = len({column.metric for column in columns}) > 1

    def place(entry: Entry) -> str:
        dataset = entry.column.dataset if names_dataset else ""
        return _joined(dataset, entry.column.metric if names_metric else "", entry.heading)

    return [replace(entry, place=place(entry)) for entry in found]


def union(groups: Iterable[Iterable[K]]) -> list[K]:
    """In order of first appearance."""
    return list({key: None for group in groups for key in group})


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """In order of first appearance."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def merged(entries: Iterable[Entry], keys: Sequence[str]) -> dict[Entry, list[Entry]]:
    """The rows that differ only in ablated `keys`, under an entry whose label leaves those out."""
    groups = grouped(entries, lambda entry: (entry.comparison, entry.without(keys).arm))
    return {alike[0].without(keys): alike for alike in groups.values()}


def named(members: list[Entry], entries: Sequence[Entry]) -> list[str]:
    """The arms of `members` if no row of those arms is left out, and otherwise their titles."""
    arms, chosen = {entry.row.arm for entry in members}, set(members)
    are_whole = all(entry in chosen for entry in entries if entry.row.arm in arms)
    return [entry.row.arm if are_whole else entry.title for entry in members]


def contrasts(entries: Iterable[Entry], component: str) -> list[tuple[Entry, Entry]]:
    """Each row with the component, and the row of its comparison that lacks only that."""
    rows = {(e.comparison, frozenset(e.components)): e for e in entries}
    return [
        (entry, rows[comparison, has - {component}])
        for (comparison, has), entry in rows.items()
        if component in has and (comparison, has - {component}) in rows
    ]


def _would_mix(entries: list[Entry]) -> bool:
    """Whether a line would pass two models off as one. Only tuning may differ, by data set."""
    for line in grouped(entries, lambda entry: (entry.heading, entry.label)).values():
        for first, second in combinations(line, 2):
            keys = first.settings.keys() | second.settings.keys()
            if first.column.dataset != second.column.dataset:
                keys = {key for key in keys if re.fullmatch(_NETWORK, key)}
            ours, theirs = (
                [e.row.trainer.name, e.row.components, *map(e.settings.get, keys)]
                for e in (first, second)
            )
            if canonical(ours) != canonical(theirs):
                return True
    return False


def _comparison(number: int, study: str, rows: list[RowRecord]) -> list[Entry]:
    first = rows[0]
    dataset = _shared(rows, "dataset")
    model = _shared(rows, "model") if "model" in first.trainer.declared else ""
    shown = {"dataset": dataset, "model": model}
    rest = {key: value for key, value in first.across.items() if not shown.get(key)}
    heading = ", ".join(names.assignments(rest, first))
    if dataset and "dataset" in first.trainer.declared:
        dataset = names.dataset(first.settings)
    column = Column(dataset, names.metric(first), first.direction)
    model = model_of({"model": model}).short_label or model
    return [Entry(study, row, number, column, heading, model) for row in rows]


def _shared(rows: list[RowRecord], key: str) -> str:
    values = {names.text(row.settings.get(key, ""), row) for row in rows}
    return values.pop() if len(values) == 1 else ""


def _joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))
