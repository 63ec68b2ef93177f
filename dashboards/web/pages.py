"""The HTML pages. A study's page serves both the report and the dashboard."""

from collections.abc import Callable, Sequence

import jinja2

from ...studies.records.progress import duration, progress
from ...studies.records.stored import StudyRecord, dashboard_name
from ..figures.plots import Plot
from ..prose import notes
from ..prose.paragraph import methods
from ..tables.kinds import kinds_of, sheet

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
    study: StudyRecord,
    plots: Sequence[Plot],
    link: Callable[[str], str],
    *,
    live: bool,
    published: bool = False,
) -> str:
    """`link` gives the address of a file such as results.csv."""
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
