"""The HTML pages. A study's page serves both the report and the dashboard."""

from collections.abc import Callable, Sequence

import jinja2

from ...studies.records.progress import duration, progress
from ...studies.records.space import canonical
from ...studies.records.stored import StudyRecord, dashboard_name
from .. import KINDS
from ..analysis import scores
from ..analysis.entries import entries_of, grouped
from ..figures.plots import Plot
from ..prose import notes
from ..prose.paragraph import methods
from ..tables import frames
from ..writers import formats
from ..writers.render import sheet

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("bandsweep.dashboards.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {
    "dashboard_name": dashboard_name,
    "duration": duration,
    "progress": progress,
    "spans_of": formats.spans_of,
}


def kinds_of(study: StudyRecord) -> list[str]:
    """The tables worth showing: positions and bands only where a method tries several."""
    entries = entries_of([study])
    methods = grouped(entries, lambda e: (e.comparison, canonical(e.settings.get("method"))))

    def varies(key: str) -> bool:
        return any(key in entry.row.space or key in entry.row.across for entry in entries) or any(
            len({canonical(entry.settings.get(key)) for entry in alike}) > 1
            for alike in methods.values()
        )

    kinds = [kind for kind in KINDS if any(frames.concerns(entry, kind) for entry in entries)]
    return [k for k in kinds if k not in scores.VARIED or any(map(varies, scores.VARIED[k]))]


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
    kinds = kinds_of(study)
    return _templates.get_template("study.html").render(
        study=study,
        partial=notes.partial([study]),
        sheets={
            kind: sheet([study], kind, published=published) for kind in kinds if kind != "runs"
        },
        plots=plots,
        methods=methods(study),
        link=link,
        live=live,
        refresh=live and study.state in ("queued", "running"),
    )
