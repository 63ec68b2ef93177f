"""Writing tables as Markdown, in which a user's text stays text."""

import re

from ..analysis.names import printable
from ..tables.sheet import Cell, Grid, Sheet

_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])")


def write(sheet: Sheet) -> str:
    blocks = [f"**{_escaped(sheet.partial)}**"] if sheet.partial else []
    blocks += [_paragraph(sheet.caption), *map(_grid, sheet.grids)]
    blocks.append("\n".join(f"- {_paragraph(each)}" for each in sheet.findings))
    blocks.append(_paragraph(" ".join(sheet.legend("Bold"))))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _grid(grid: Grid) -> str:
    def written(cell: Cell) -> str:
        text = f"**{_escaped(cell.text)}**" if cell.bold else _escaped(cell.text)
        return text + _escaped(cell.mark)

    lines = [[_escaped(": ".join(filter(None, [h.over, h.text]))) for h in grid.headers]]
    lines.append([":-:" if h.centred else ":--" if h.left else "--:" for h in grid.headers])
    for group in grid.groups:
        if group.heading:
            lines.append([f"*{_escaped(group.heading)}*"] + [""] * (len(grid.headers) - 1))
        lines += [[written(cell) for cell in line] for line in group.lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _paragraph(text: str) -> str:
    """A leading "-" or "1." would start a list."""
    return re.sub(r"^(\d*)([-+.)])(?= |-|$)", r"\1\\\2", _escaped(text).strip())


def _escaped(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))
