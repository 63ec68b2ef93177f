"""A table of some studies, in one of the formats."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import pandas as pd

from ...studies.records.space import label
from ...studies.records.stored import StudyRecord
from ..tables import kinds
from . import latex, markdown, text

_SHEET_WRITERS = {"text": text.write, "latex": latex.write, "markdown": markdown.write}


def render(
    studies: Sequence[StudyRecord],
    kind: str,
    format: str,
    *,
    published: bool = False,
    caption: str | None = None,
    view: kinds.View = kinds.AS_STORED,
) -> str:
    if format == "csv":
        return _csv(kinds.table(studies, kind, published=published, view=view))
    found = kinds.sheet(studies, kind, published=published, view=view)
    found.caption = caption or found.caption
    return _SHEET_WRITERS[format](found)


def _csv(frame: pd.DataFrame) -> str:
    cells = {_cell(name): map(_cell, frame[name].tolist()) for name in frame}
    return pd.DataFrame(cells, dtype=object).to_csv(index=False, lineterminator="\n")


@lru_cache(maxsize=4096, typed=True)
def _cell(value: Any) -> str:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    if isinstance(value, str):
        formula = value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
        return f"'{value}" if formula else value
    return "" if pd.isna(value) else label(value)
