"""A folder with every table and figure of a study, and a page that needs none of its files."""

from base64 import b64encode
from pathlib import Path

from ...studies.records.stored import StudyRecord
from ...studies.storage.database import Database
from .. import SUFFIXES
from ..figures import plots
from ..prose import notes
from ..prose.paragraph import methods
from ..tables import kinds
from ..writers.latex import escape
from ..writers.render import render
from . import pages

MEDIA = {
    ".csv": "text/csv;charset=utf-8",
    ".md": "text/markdown;charset=utf-8",
    ".tex": "text/plain;charset=utf-8",
    ".txt": "text/plain;charset=utf-8",
    ".pdf": "application/pdf",
    ".png": "image/png",
}


def write_report(db: Database, study: StudyRecord, folder: Path, *, published: bool) -> Path:
    kinds.select([study], "results", published)  # refuses a study that has not started
    folder.mkdir(parents=True, exist_ok=True)
    paragraph = methods(study)
    texts = {"methods.txt": f"{paragraph}\n", "methods.tex": f"{escape(paragraph)}\n"}
    for name, kind in kinds.kinds_of(study).items():
        for format in ["csv"] if kind.is_long else SUFFIXES:
            text = render([study], name, format, published=published and bool(kind.quote))
            texts[name + SUFFIXES[format]] = text
    files = {name: text.encode() for name, text in texts.items()}
    found = plots.figures(db, study)
    is_partial = bool(notes.partial([study]))
    for plot in found:
        pdf, png = plots.save(plot, ["pdf", "png"], is_partial=is_partial)
        files |= {f"{plot.name}.pdf": pdf, f"{plot.name}.png": png}

    def embedded(name: str) -> str:
        return f"data:{MEDIA[Path(name).suffix]};base64,{b64encode(files[name]).decode()}"

    page = pages.study_page(study, found, embedded, live=False, published=published)
    for name, content in (files | {"index.html": page.encode()}).items():
        (folder / name).write_bytes(content)
    return folder / "index.html"
