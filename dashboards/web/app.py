"""optuna-dashboard's web application, with our overview pages added to it."""

from collections.abc import Callable
from functools import wraps
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlencode

import optuna_dashboard  # type: ignore[import-untyped]
from bottle import abort, redirect, request, response
from optuna_dashboard._importance import param_importance_cache  # type: ignore[import-untyped]

from ...studies.storage.database import Database
from ...studies.storage.queries import load, study_names
from ...trainers.errors import InputError
from .. import SUFFIXES
from ..figures import plots
from ..prose import notes
from ..prose.paragraph import methods
from ..writers.latex import escape
from ..writers.render import render
from . import pages
from .report import MEDIA

_LINK_BACK = b"""<a id="bandsweep" href="/" style="position: fixed; right: 20px; top: 16px;
z-index: 2000; padding: 8px 16px; border-radius: 20px; background: #0b5c8e; color: white;
font: 14px sans-serif; text-decoration: none">bandsweep overview</a></body>"""


def application(db: Database) -> Any:
    storage = db.optuna_storage()
    app: Any = optuna_dashboard.wsgi(storage)

    def overview() -> str:
        return pages.studies_page([load(db, name) for name in study_names(db)])

    # A study's name goes in the query, as it may hold a slash.
    def study_page() -> str:
        study = load(db, request.query.study)
        query = urlencode({"study": study.name})
        found = plots.figures(db, study)
        return pages.study_page(study, found, lambda name: f"/files/{name}?{query}", live=True)

    def file(name: str) -> bytes:
        content = _file(db, request.query.study, PurePosixPath(name))
        response.content_type = MEDIA[PurePosixPath(name).suffix]
        return content

    def trials() -> None:
        try:
            number = storage.get_study_id_from_name(request.query.row)
        except KeyError:
            raise InputError("this row has no trials yet") from None
        redirect(f"/dashboard/studies/{number}")

    def forget() -> None:
        # These caches go by a study's number, which SQLite gives out again when a row is redefined.
        if request.path.startswith("/api/studies/"):
            app._inmemory_cache.clear()
            param_importance_cache.clear()

    views = {"/": overview, "/overview": study_page, "/files/<name>": file, "/trials": trials}
    for path, view in views.items():
        app.get(path, callback=view, apply=_not_found)
    app.add_hook("before_request", forget)
    app.install(_linked_back)
    return app


def _file(db: Database, name: str, file: PurePosixPath) -> bytes:
    study = load(db, name)
    if file.name == "methods.tex":
        return f"{escape(methods(study))}\n".encode()
    for format, suffix in SUFFIXES.items():
        if file.suffix == suffix:
            return render([study], file.stem, format).encode()
    for plot in plots.figures(db, study):
        if file.name in (f"{plot.name}.png", f"{plot.name}.pdf"):
            return plots.save(plot, [file.suffix[1:]], is_partial=bool(notes.partial([study])))[0]
    raise InputError(f"the study {name} has no {file}")


def _not_found(view: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(view)
    def answer(**arguments: Any) -> Any:
        try:
            return view(**arguments)
        except InputError as error:
            abort(404, str(error))

    return answer


def _linked_back(view: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(view)
    def answer(**arguments: Any) -> Any:
        page = view(**arguments)
        if request.path.startswith("/dashboard") and page.status_code == 200 and page.body:
            with page.body as html:
                page.body = html.read().replace(b"</body>", _LINK_BACK)
            page.content_length = len(page.body)
        return page

    return answer
