"""A table of some studies, in one of the formats."""

from collections.abc import Sequence

from ...studies.records.stored import StudyRecord
from ...trainers.errors import InputError
from .. import SUFFIXES
from ..analysis import comparability, names
from ..prose import notes
from ..tables import frames, layouts, papers
from ..tables.sheet import Sheet
from . import formats, latex

_LAYOUTS = {
    "results": layouts.results,
    "hyperparameters": layouts.hyperparameters,
    "positions": layouts.positions,
    "bands": layouts.bands,
    "runs": layouts.runs,
}
_WRITERS = {"text": formats.text, "latex": latex.latex, "markdown": formats.markdown}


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
        return formats.csv(frames.table(studies, kind, published=published))
    found = sheet(studies, kind, published=published)
    found.caption = caption or found.caption
    return _WRITERS[format](found)


def sheet(studies: Sequence[StudyRecord], kind: str, *, published: bool = False) -> Sheet:
    entries = frames.select(studies, kind, published)
    found = _LAYOUTS[kind](entries, published)
    found.name = names.slug(" ".join([*(study.name for study in studies), kind]))
    found.partial = notes.partial(studies)
    found.notes += notes.reductions(entries) + notes.searches(entries)
    found.notes += comparability.overlaps(entries) + comparability.overrides(studies)
    found.notes += comparability.suspects(entries)
    if published:
        found.notes += papers.notes(entries, kind)
    return found
