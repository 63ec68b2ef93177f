"""A table of some studies, in one of the formats."""

from collections.abc import Sequence

from ...studies.records.stored import StudyRecord
from ...trainers.errors import InputError
from .. import SUFFIXES
from ..tables import kinds
from . import csv, latex, markdown, text

_SHEET_WRITERS = {"text": text.write, "latex": latex.write, "markdown": markdown.write}


def render(
    studies: Sequence[StudyRecord],
    kind: str,
    format: str,
    *,
    published: bool = False,
    caption: str | None = None,
) -> str:
    if format not in SUFFIXES:
        raise InputError(f"there is no format {format!r}; the formats are {', '.join(SUFFIXES)}")
    if format == "csv":
        return csv.write(kinds.table(studies, kind, published=published))
    found = kinds.sheet(studies, kind, published=published)
    found.caption = caption or found.caption
    return _SHEET_WRITERS[format](found)
