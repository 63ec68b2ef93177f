"""Writing tables as terminal text, Markdown and CSV. A user's text stays text in each."""

import re
import textwrap
from functools import lru_cache
from itertools import groupby
from typing import Any

import pandas as pd
from rich.cells import cell_len

from ...studies.records.space import label
from ..tables.sheet import Cell, Grid, Sheet

WIDTH = 100
_BEST = "▸"
_GAP = "  "
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])")


def printable(text: str) -> str:
    """Control characters, which could move a terminal's cursor, are spelt out."""
    if text.isprintable():
        return text
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def text(sheet: Sheet) -> str:
    blocks = [_paragraphs([sheet.partial or "", sheet.caption])]
    blocks += [_text_grid(grid) for grid in sheet.grids]
    blocks += [_paragraphs(sheet.findings), _paragraphs(sheet.legend(_BEST))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _paragraphs(paragraphs: list[str]) -> str:
    wrapper = textwrap.TextWrapper(WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(wrapper.fill(printable(each)) for each in paragraphs if each)


def _text_grid(grid: Grid) -> str:
    lines = [line for group in grid.groups for line in group.lines]
    # Marks hang to the right, so that the digits stay in line.
    hang = [max((len(line[i].mark) for line in lines), default=0) for i in range(len(grid.headers))]

    def written(line: list[Cell]) -> list[str]:
        return [
            f"{_BEST} " * cell.bold + printable(cell.text) + cell.mark.ljust(room)
            for cell, room in zip(line, hang, strict=True)
        ]

    titles = written([Cell(header.text) for header in grid.headers])
    body = [[written(line) for line in group.lines] for group in grid.groups]
    columns = zip(titles, *(line for group in body for line in group), strict=True)
    widths = [max(map(cell_len, set(column))) for column in columns]
    spans = []
    for over, first, last in spans_of(grid):
        room = sum(widths[first : last + 1]) + len(_GAP) * (last - first)
        title = printable(over)
        widths[first] += max(cell_len(title) - room, 0)
        dashes = max(room - cell_len(title) - 2, 0)
        ruled = f"{'─' * (dashes // 2)} {title} {'─' * (dashes - dashes // 2)}"
        spans.append(ruled if title and dashes else _padded(title, room, left=False))

    def joined(texts: list[str]) -> str:
        cells = zip(texts, widths, grid.headers, strict=True)
        return _GAP.join(_padded(each, width, h.left) for each, width, h in cells).rstrip()

    rule = "─" * (sum(widths) + len(_GAP) * (len(widths) - 1))
    out = [*filter(None, [_GAP.join(spans).rstrip()]), joined(titles)]
    for group, texts in zip(grid.groups, body, strict=True):
        out += [rule, *filter(None, [printable(group.heading)]), *map(joined, texts)]
    return "\n".join([*out, rule])


def _padded(text: str, width: int, left: bool) -> str:
    padding = " " * (width - cell_len(text))
    return text + padding if left else padding + text


def spans_of(grid: Grid) -> list[tuple[str, int, int]]:
    """The upper header line: each title, with its first and last column."""
    runs = groupby(range(len(grid.headers)), lambda index: grid.headers[index].over)
    return [(over, (columns := list(run))[0], columns[-1]) for over, run in runs]


def markdown(sheet: Sheet) -> str:
    blocks = [f"**{_escaped(sheet.partial)}**"] if sheet.partial else []
    blocks += [_markdown_paragraph(sheet.caption), *map(_markdown_grid, sheet.grids)]
    blocks.append("\n".join(f"- {_markdown_paragraph(each)}" for each in sheet.findings))
    blocks.append(_markdown_paragraph(" ".join(sheet.legend("Bold"))))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown_grid(grid: Grid) -> str:
    def written(cell: Cell) -> str:
        stars = "**" * cell.bold
        return stars + _escaped(cell.text) + stars + _escaped(cell.mark)

    lines = [[_escaped(": ".join(filter(None, [h.over, h.text]))) for h in grid.headers]]
    lines.append([":--" if header.left else "--:" for header in grid.headers])
    for group in grid.groups:
        if group.heading:
            lines.append([f"*{_escaped(group.heading)}*"] + [""] * (len(grid.headers) - 1))
        lines += [[written(cell) for cell in line] for line in group.lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _markdown_paragraph(text: str) -> str:
    """A leading "-" or "1." would start a list."""
    return re.sub(r"^(\d*)([-+.)])(?= |-|$)", r"\1\\\2", _escaped(text).strip())


def _escaped(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def csv(frame: pd.DataFrame) -> str:
    cells = {_csv_cell(name): map(_csv_cell, frame[name].tolist()) for name in frame}
    return pd.DataFrame(cells, dtype=object).to_csv(index=False, lineterminator="\n")


@lru_cache(maxsize=4096, typed=True)
def _csv_cell(value: Any) -> str:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    if isinstance(value, str):
        formula = value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
        return "'" * formula + value
    return "" if pd.isna(value) else label(value)
