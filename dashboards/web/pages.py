"""The HTML pages, and the report: a study's page in a folder with its tables and figures."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from pathlib import Path

import jinja2

from ...studies.records.progress import duration, progress
from ...studies.records.stored import StudyRecord, dashboard_name
from ...studies.storage.database import Database
from .. import SUFFIXES
from ..figures.plots import Plot, figures, save
from ..prose import notes
from ..prose.paragraph import methods
from ..tables.kinds import kinds_of, select, sheet
from ..writers.latex import escape
from ..writers.render import render

_TEXT_TYPES = {".csv": "csv", ".md": "markdown", ".tex": "plain", ".txt": "plain"}
MEDIA = {suffix: f"text/{name};charset=utf-8" for suffix, name in _TEXT_TYPES.items()}
MEDIA |= {".pdf": "application/pdf", ".png": "image/png"}
_Link = Callable[[str], str]
_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("bandsweep.dashboards.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"dashboard_name": dashboard_name, "duration": duration, "progress": progress}


def studies_page(studies: Sequence[StudyRecord]) -> str:
    return _templates.get_template("studies.html").render(studies=studies, live=True, refresh=True)


def study_page(
    study: StudyRecord, plots: Sequence[Plot], link: _Link, *, live: bool, published: bool = False
) -> str:
    """For the report and the dashboard. `link` gives the address of a file like results.csv."""
    sheets = {
        name: sheet([study], name, published=published and bool(kind.quote))
        for name, kind in kinds_of(study).items()
        if not kind.is_long
    }
    return _templates.get_template("study.html").render(
        study=study,
        partial=notes.partial([study]),
        sheets=sheets,
        plots=plots,
        methods=methods(study),
        link=link,
        live=live,
        refresh=live and study.state in ("queued", "running"),
    )


def write_report(db: Database, study: StudyRecord, folder: Path, *, published: bool) -> Path:
    """Return the page. It embeds the files, so it also works without the folder."""
    select([study], "results", published)  # refuses a study that has not started
    folder.mkdir(parents=True, exist_ok=True)
    paragraph = methods(study)
    texts = {"methods.txt": f"{paragraph}\n", "methods.tex": f"{escape(paragraph)}\n"}
    for name, kind in kinds_of(study).items():
        for format in ["csv"] if kind.is_long else SUFFIXES:
            text = render([study], name, format, published=published and bool(kind.quote))
            texts[name + SUFFIXES[format]] = text
    files = {name: text.encode() for name, text in texts.items()}
    found, is_partial = figures(db, study), bool(notes.partial([study]))
    for plot in found:
        pdf, png = save(plot, ["pdf", "png"], is_partial=is_partial)
        files |= {f"{plot.name}.pdf": pdf, f"{plot.name}.png": png}

    def embedded(name: str) -> str:
        return f"data:{MEDIA[Path(name).suffix]};base64,{b64encode(files[name]).decode()}"

    page = study_page(study, found, embedded, live=False, published=published)
    for name, content in (files | {"index.html": page.encode()}).items():
        (folder / name).write_bytes(content)
    return folder / "index.html"
