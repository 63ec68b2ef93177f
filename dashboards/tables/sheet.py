"""A table as a reader sees it, before it is written in any format. All its text is plain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from typing import NamedTuple

from ..analysis.entries import Column, Entry, grouped, union

CHECK = "✓"


class Cell(NamedTuple):
    text: str = ""
    bold: bool = False
    mark: str = ""  # a superscript


class Header(NamedTuple):
    text: str
    over: str = ""  # an upper title, which neighbours with the same one share
    left: bool = False
    centred: bool = False


class Group(NamedTuple):
    heading: str
    lines: list[list[Cell]]


class Grid(NamedTuple):
    headers: list[Header]
    groups: list[Group]

    @property
    def spans(self) -> list[tuple[str, int, int]]:
        """The upper header line: each title, with its first and last column."""
        runs = groupby(range(len(self.headers)), lambda index: self.headers[index].over)
        return [(over, (columns := list(run))[0], columns[-1]) for over, run in runs]


@dataclass
class Sheet:
    caption: str
    grids: list[Grid]
    bold_means: str = ""
    findings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    partial: str | None = None
    name: str = ""  # for cross-references

    def legend(self, bold: str) -> list[str]:
        """The notes, after the meaning of `bold` if any cell is bold."""
        lines = (line for grid in self.grids for group in grid.groups for line in group.lines)
        used = self.bold_means and any(cell.bold for line in lines for cell in line)
        return [f"{bold} {self.bold_means}.", *self.notes] if used else self.notes


Lines = list[dict[Header, Cell]]  # of one row
Cells = Callable[[Entry], Lines]
Stub = Callable[[Entry], dict[Header, Cell]]  # the first columns, which say what row it is


def labelled(entry: Entry) -> dict[Header, Cell]:
    return {Header("Method", left=True): Cell(entry.label)}


def pivot(
    entries: Sequence[Entry], cells: Cells, abreast: int = 2, stub: Stub = labelled
) -> list[Grid]:
    """Data sets side by side, `abreast` to a grid, and models in groups."""
    lines = {entry: found for entry in entries if (found := cells(entry))}
    columns = list(dict.fromkeys(entry.column for entry in lines))
    spanned = len({entry.column for entry in entries}) > 1
    starts = range(0, len(columns), abreast)
    return [_grid(lines, columns[start : start + abreast], spanned, stub) for start in starts]


def panels(entries: list[Entry], first: Cells, second: Cells, stub: Stub = labelled) -> list[Grid]:
    """One grid for one data set. With more it would be too wide, so `second` goes below."""
    if len({entry.column for entry in entries}) > 1:
        return pivot(entries, first, stub=stub) + pivot(entries, second, stub=stub)

    def both(entry: Entry) -> Lines:
        return [(a or {}) | (b or {}) for a, b in zip_longest(first(entry), second(entry))]

    return pivot(entries, both, stub=stub)


def _grid(lines: dict[Entry, Lines], columns: list[Column], spanned: bool, stub: Stub) -> Grid:
    entries = [entry for entry in lines if entry.column in columns]
    slots = [
        (column, header)
        for column in columns
        for header in union(line for e in entries if e.column == column for line in lines[e])
    ]
    headers = list(stub(entries[0]))
    datasets = [column.dataset for column in {entry.column for entry in lines}]
    for column, header in slots:
        if spanned:
            name = column.dataset or column.metric
            if column.dataset and datasets.count(column.dataset) > 1:
                name = f"{column.dataset}, {column.metric}"
            header = header._replace(over=f"{name}: {header.over}" if header.over else name)
        headers.append(header)
    groups = []
    for heading, section in grouped(entries, lambda entry: entry.heading).items():
        for number, members in enumerate(grouped(section, lambda entry: entry.model).values()):
            blocks = []
            for abreast in grouped(members, lambda entry: entry.label).values():
                block, first = [], stub(abreast[0]).values()
                for depth in range(max(len(lines[entry]) for entry in abreast)):
                    found = {e.column: lines[e][depth] for e in abreast if depth < len(lines[e])}
                    cells = [found.get(column, {}).get(header, Cell()) for column, header in slots]
                    block.append([Cell() if depth else each for each in first] + cells)
                blocks.append(block)
            if max(map(len, blocks)) <= 2:  # short ones need no rule between them
                blocks = [[line for block in blocks for line in block]]
            groups += [Group("" if number or i else heading, b) for i, b in enumerate(blocks)]
    return Grid(headers, groups)
