"""A folder with every table and figure of a study, and a page that needs none of its files."""

from base64 import b64encode
from pathlib import Path

from ..studies.database import Database
from ..studies.records import StudyRecord
from . import SUFFIXES, figures, notes, pages, tables
from .latex import escape
from .methods import methods
from .render import render

MEDIA = {
    ".csv": "text/csv;charset=utf-8",
    ".md": "text/markdown;charset=utf-8",
    ".tex": "text/plain;charset=utf-8",
    ".txt": "text/plain;charset=utf-8",
    ".pdf": "application/pdf",
    ".png": "image/png",
}


def write_report(db: Database, study: StudyRecord, folder: Path, *, published: bool) -> Path:
    tables.select([study], "results")  # refuses a study that has not started
    folder.mkdir(parents=True, exist_ok=True)
    paragraph = methods(study)
    texts = {"methods.txt": f"{paragraph}\n", "methods.tex": f"{escape(paragraph)}\n"}
    for kind in pages.kinds_of(study):
        for format in ["csv"] if kind == "runs" else SUFFIXES:
            text = render([study], kind, format, published=published and kind != "runs")
            texts[kind + SUFFIXES[format]] = text
    files = {name: text.encode() for name, text in texts.items()}
    plots = figures.figures(db, study)
    is_partial = bool(notes.partial([study]))
    for plot in plots:
        pdf, png = figures.save(plot, ["pdf", "png"], is_partial=is_partial)
        files |= {f"{plot.name}.pdf": pdf, f"{plot.name}.png": png}

    def embedded(name: str) -> str:
        return f"data:{MEDIA[Path(name).suffix]};base64,{b64encode(files[name]).decode()}"

    page = pages.study_page(study, plots, embedded, live=False, published=published)
    for name, content in (files | {"index.html": page.encode()}).items():
        (folder / name).write_bytes(content)
    return folder / "index.html"
