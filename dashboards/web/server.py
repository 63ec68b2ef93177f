"""Serving the dashboard. optuna-dashboard has no login and no read-only mode, so both are here."""

import hmac
import json
import socket
from collections.abc import Iterable
from contextlib import suppress
from http import HTTPStatus
from ipaddress import ip_address
from socketserver import TCPServer, ThreadingMixIn
from typing import Any
from urllib.parse import urlsplit
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from bottle import parse_auth

from ...studies.storage.database import Database
from ...trainers.errors import InputError
from .app import application

PASSWORD = "BANDSWEEP_DASHBOARD_PASSWORD"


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
    server.set_app(guarded(application(db), password))
    return server


def guarded(app: WSGIApplication, password: str | None) -> WSGIApplication:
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
