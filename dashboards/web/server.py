"""The dashboard: optuna-dashboard with our pages, and the login and read-only mode it lacks."""

import hmac
import json
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from http import HTTPStatus
from ipaddress import ip_address
from pathlib import PurePosixPath
from socketserver import TCPServer, ThreadingMixIn
from typing import Any
from urllib.parse import urlencode, urlsplit
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import optuna_dashboard  # type: ignore[import-untyped]
from bottle import abort, parse_auth, redirect, request, response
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

PASSWORD = "BANDSWEEP_DASHBOARD_PASSWORD"
_LINK_BACK = b"""<a id="bandsweep" href="/" style="position: fixed; right: 20px; top: 16px;
z-index: 2000; padding: 8px 16px; border-radius: 20px; background: #0b5c8e; color: white;
font: 14px sans-serif; text-decoration: none">bandsweep overview</a></body>"""


class _Handler(WSGIRequestHandler):
    timeout = 60  # an idle connection would keep its thread for ever

    def handle(self) -> None:
        with suppress(TimeoutError, ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Every open page polls, so a line per request would only bury the errors."""


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, family: socket.AddressFamily, address: tuple[Any, ...]) -> None:
        self.address_family = family
        super().__init__(address, _Handler)

    def server_bind(self) -> None:
        """As inherited, less a reverse DNS look-up that can take many seconds."""
        TCPServer.server_bind(self)
        self.server_name, self.server_port = self.socket.getsockname()[:2]
        self.setup_environ()

    @property
    def url(self) -> str:
        host = f"[{self.server_name}]" if ":" in self.server_name else self.server_name
        return f"http://{host}:{self.server_port}/"


def listen(db: Database, host: str, port: int, password: str | None) -> Server:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        if not password and not ip_address(address[0]).is_loopback:
            raise InputError(
                f"{host} can be reached from other machines, so the dashboard needs a password: "
                f"set {PASSWORD}"
            )
        server = Server(family, address)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "that is no host name")
        raise InputError(
            f"cannot listen on {host} port {port}: {cause}. Choose another with --host or --port."
        ) from None
    server.set_app(_guarded(_application(db), password))
    return server


def _guarded(app: WSGIApplication, password: str | None) -> WSGIApplication:
    def answer(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if verdict := _verdict(environ, password):
            status, reason = verdict
            headers = [("Content-Type", "application/json")]
            if status == HTTPStatus.UNAUTHORIZED:
                headers.append(("WWW-Authenticate", 'Basic realm="bandsweep", charset="UTF-8"'))
            start(f"{status.value} {status.phrase}", headers)
            return [json.dumps({"reason": reason}).encode()]  # optuna-dashboard shows the reason
        environ.setdefault("HTTP_ACCEPT_ENCODING", "")  # optuna-dashboard fails without it
        return app(environ, start)

    return answer


def _verdict(environ: WSGIEnvironment, password: str | None) -> tuple[HTTPStatus, str] | None:
    """The answer to a request that must not reach the application."""
    if environ["PATH_INFO"] == "/healthz":
        return HTTPStatus.OK, "The dashboard is up."
    if password:
        _, given = parse_auth(environ.get("HTTP_AUTHORIZATION", "")) or ("", "")
        if not hmac.compare_digest(given.encode(), password.encode(errors="surrogateescape")):
            return HTTPStatus.UNAUTHORIZED, "The dashboard needs its password, with any user name."
    # Another site can point its own name at 127.0.0.1, but its requests still carry that name.
    # With a password it gains nothing, as a browser keeps credentials by name.
    elif not _is_local_name(environ.get("HTTP_HOST", "")):
        return HTTPStatus.FORBIDDEN, f"Open the dashboard as localhost, or set {PASSWORD}."
    if environ["REQUEST_METHOD"] not in ("GET", "HEAD"):
        return HTTPStatus.FORBIDDEN, "This dashboard is read-only."
    return None


def _is_local_name(header: str) -> bool:
    try:
        name = urlsplit(f"//{header}").hostname or ""
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False


def _application(db: Database) -> Any:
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
        response.content_type = pages.MEDIA[PurePosixPath(name).suffix]
        return content

    def trials() -> None:
        try:
            number = storage.get_study_id_from_name(request.query.row)
        except KeyError:
            raise InputError("this row has no trials yet") from None
        redirect(f"/dashboard/studies/{number}")

    def forget() -> None:
        # These caches are keyed by a study's number, which SQLite reuses when a row is redefined.
        if request.path.startswith("/api/studies/"):
            app._inmemory_cache.clear()
            param_importance_cache.clear()

    views = {"/": overview, "/overview": study_page, "/files/<name>": file, "/trials": trials}
    for path, view in views.items():
        app.get(path, callback=view, apply=_as_not_found())
    app.add_hook("before_request", forget)
    app.install(_linked_back)
    return app


def _file(db: Database, name: str, file: PurePosixPath) -> bytes:
    study = load(db, name, with_curves=file.name == "curves.csv")
    if file.name == "methods.tex":
        return f"{escape(methods(study))}\n".encode()
    for format, suffix in SUFFIXES.items():
        if file.suffix == suffix:
            return render([study], file.stem, format).encode()
    for plot in plots.figures(db, study):
        if file.name in (f"{plot.name}.png", f"{plot.name}.pdf"):
            return plots.save(plot, [file.suffix[1:]], is_partial=bool(notes.partial([study])))[0]
    raise InputError(f"the study {name} has no {file}")


@contextmanager
def _as_not_found() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        abort(404, str(error))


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
