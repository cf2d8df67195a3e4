"""Serves a `Site` to this machine alone. No address is ever looked up on disk."""

import json
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from urllib.parse import parse_qsl

from harness.errors import InputError
from harness.leaderboard.folder import INDEX
from harness.publishing.live.site import NotFoundError, Site, named
from harness.publishing.privacy import public_text

HOST = "127.0.0.1"
TYPES = {"html": "text/html", "js": "text/javascript", "json": "application/json", "csv": "text/csv"}
HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, site: Site, port: int) -> None:
        self.site, self.lock = site, threading.Lock()
        try:
            super().__init__((HOST, port), _Handler)
        except OSError as error:
            raise InputError(
                f"Could not listen on port {port} ({error.strerror}). Give another --port, or leave it out."
            ) from None

    def server_bind(self) -> None:
        # An HTTPServer would look up this machine's name, which can take seconds.
        TCPServer.server_bind(self)

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.server_address[1]}/"


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        name = path.removeprefix("/") or INDEX
        # Another site can point a name of its own at this address, and would then be let in by the browser.
        if self.headers.get("Host", "").partition(":")[0] not in (HOST, "localhost"):
            return self._send(HTTPStatus.FORBIDDEN, "", f"Open {self.server.url} instead.")
        try:
            with self.server.lock:
                contents = self._contents(name, dict(parse_qsl(query)))
        except NotFoundError:
            return self._send(HTTPStatus.NOT_FOUND, "", "These runs have no such thing.")
        except (InputError, LookupError, OSError, ValueError) as error:
            return self._send(HTTPStatus.INTERNAL_SERVER_ERROR, "", public_text(str(error)))
        return self._send(HTTPStatus.OK, name, contents)

    def _contents(self, name: str, query: dict[str, str]) -> str | bytes:
        site = self.server.site
        if name == "live/state.json":
            return json.dumps(site.state())
        if name == "live/pending.json":
            return json.dumps(site.pending(named("run", query)))
        if name == "live/game.json":
            run, split, task, trial = (named(part, query) for part in ("run", "split", "task", "trial"))
            return json.dumps(site.pending_game(run, (split, task, int(trial) if trial.isdecimal() else -1)))
        if name.startswith("replays/"):
            return site.replay(name.removeprefix("replays/").removesuffix(".js"))
        return site.file(name)

    def _send(self, status: HTTPStatus, name: str, contents: str | bytes) -> None:
        body = contents.encode(errors="replace") if isinstance(contents, str) else contents
        kind = TYPES.get(name.rpartition(".")[2], "text/plain")
        headers = HEADERS | {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        with suppress(ConnectionError):  # The reader has closed the page.
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, since a page asks every few seconds."""
