"""Writing tables as plain text, for a terminal."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import islice
from operator import add

from rich import table
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ..analysis.names import printable
from ..tables.sheet import Cell, Grid, Header, Sheet

_BEST = "▸"
_GAP = "  "
_PARAGRAPH = textwrap.TextWrapper(100, subsequent_indent="  ", break_on_hyphens=False)
_UNBOUNDED = Console(width=10**9, height=1)  # so that the real terminal's size crops nothing


def write(sheet: Sheet) -> str:
    blocks = [_paragraphs([sheet.partial or "", sheet.caption]), *map(_grid, sheet.grids)]
    blocks += [_paragraphs(sheet.findings), _paragraphs(sheet.legend(_BEST))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def in_columns(lines: Iterable[Sequence[str]], *, left: bool) -> list[str]:
    columns = [_aligned(texts, left) for texts in zip(*lines, strict=True)]
    return [_GAP.join(line).rstrip() for line in zip(*columns, strict=True)]


def _aligned(texts: Sequence[str], left: bool) -> list[str]:
    """One column. rich is slow per cell, so it gets one cell that has each distinct text once."""
    distinct = list(dict.fromkeys(texts))
    column = table.Table.grid(table.Column(justify="left" if left else "right", no_wrap=True))
    column.add_row(Text("\n".join(map(printable, distinct))))
    lines = ("".join(s.text for s in line) for line in _UNBOUNDED.render_lines(column, pad=False))
    padded = dict(zip(distinct, lines, strict=True))
    return [padded[each] for each in texts]


def _paragraphs(paragraphs: list[str]) -> str:
    return "\n".join(_PARAGRAPH.fill(printable(each)) for each in paragraphs if each)


def _grid(grid: Grid) -> str:
    """rich has no cells that span columns, so the upper titles and headings are set here."""
    body = [line for group in grid.groups for line in group.lines]
    columns = [
        _column([Cell(header.text), *(line[i] for line in body)], header)
        for i, header in enumerate(grid.headers)
    ]
    titles = []
    for over, first, last in grid.spans:
        title = printable(over)
        spare = cell_len(_GAP.join(c[0] for c in columns[first : last + 1])) - cell_len(title)
        if spare < 0:  # the title's first column grows to make room for it
            pad, left = " " * -spare, grid.headers[first].left
            columns[first] = [each + pad if left else pad + each for each in columns[first]]
        if title and spare > 2:
            titles.append(f"{'─' * (spare // 2 - 1)} {title} {'─' * (spare - spare // 2 - 1)}")
        else:
            titles.append(" " * spare + title)
    lines = map(_GAP.join, zip(*columns, strict=True))
    head = next(lines)
    rule = "─" * cell_len(head)
    out = [*filter(str.strip, [_GAP.join(titles)]), head]
    for group in grid.groups:
        out += [rule, *filter(None, [printable(group.heading)]), *islice(lines, len(group.lines))]
    return "\n".join(line.rstrip() for line in [*out, rule])


def _column(cells: list[Cell], header: Header) -> list[str]:
    """Marks hang to the right, so that the digits stay in line."""
    room = max(len(cell.mark) for cell in cells)
    texts = [f"{_BEST} {cell.text}" if cell.bold else cell.text for cell in cells]
    marks = [cell.mark.ljust(room) for cell in cells]
    if header.centred:
        width = max(map(cell_len, texts))
        texts = [" " * ((width - cell_len(text)) // 2) + text for text in texts]
    if header.left or header.centred:
        return _aligned(list(map(add, texts, marks)), left=True)
    return list(map(add, _aligned(texts, left=False), marks))  # rich would drop the blank marks
