"""Serve the page and its calls, to that page alone."""

import json
import logging
import re
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from pydantic import ValidationError, validate_call

from omnimotion import OmniMotionError
from omnimotion.studio import wording
from omnimotion.studio.app import Studio
from omnimotion.studio.desk import CancelledError, ReplacedError
from omnimotion.studio.uploads import CHUNK_BYTES, MOST_UPLOAD_BYTES
from omnimotion_motion import files
from omnimotion_motion.errors import first_problem

_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_CALLS = (
    *("state", "take", "model", "sound", "standing", "standing_model", "choices", "suggest"),
    *("make", "pick", "clear", "step", "delete", "cancel", "open", "save"),
    *("start_drive", "drive", "stop_drive"),
)
"""The methods of ``Studio`` that the page calls, each with a POST of its arguments as JSON."""
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_MOST_CALL_BYTES = 2**23
_PORTS_TRIED = 100


class Server(ThreadingHTTPServer):
    allow_reuse_address = sys.platform != "win32"  # There it would let two studios share a port.
    request_queue_size = 64  # A browser asks for all the page's modules at once.
    daemon_threads = False  # One that is in native code as Python ends would abort the process.
    block_on_close = False  # Python waits for them as it ends, by when the studio has let its calls go.

    def __init__(self, host: str, port: int) -> None:
        """It listens on the first free port from this one. Calls wait until ``serve`` is given a studio."""
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.is_local = bool(_LOOPBACK.fullmatch(host))
        self._connections: set[socket.socket] = set()
        ports = range(port, min(port + _PORTS_TRIED, 2**16))
        for candidate in ports:
            try:
                super().__init__((host.strip("[]"), candidate), _Handler)
                break
            except OSError as error:
                if candidate == ports[-1]:
                    raise OmniMotionError(f"cannot listen on {host}:{port}: {error.strerror}") from error
        self.url = f"http://{host}:{self.server_address[1]}"

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer would look up the machine's name, which can take seconds.

    def serve(self, studio: Studio) -> None:
        self.studio = studio
        self.calls: dict[str, Callable[..., Any]] = {name: validate_call(getattr(studio, name)) for name in _CALLS}
        self.serve_forever(0.1)

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def server_close(self) -> None:
        """A browser opens connections ahead of need, and their threads would wait for it."""
        super().server_close()
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A tab may close at any time, and Ctrl+C may close a connection that has just been accepted."""
        if request in self._connections and not isinstance(sys.exception(), ConnectionError | TimeoutError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    disable_nagle_algorithm = True
    timeout = 60

    def do_GET(self) -> None:
        name = urlsplit(self.path).path[1:] or "index.html"
        pages = {path.relative_to(_PAGE).as_posix(): path for path in _PAGE.rglob("*") if path.suffix in _TYPES}
        if not self._has_our_name():
            self._refuse()
        elif name in pages:
            self._send(pages[name].read_bytes(), f"{_TYPES[pages[name].suffix]}; charset=utf-8")
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        if not self._has_our_name() or self.headers.get("Origin", "").partition("://")[2] != self.headers["Host"]:
            self._refuse()
            return
        url = urlsplit(self.path)
        name = url.path[1:]
        if name not in (*_CALLS, "upload"):
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        arguments: dict[str, Any] = {}
        try:
            arguments = dict(parse_qsl(url.query)) if name == "upload" else self._arguments()
            result = self._upload(arguments) if name == "upload" else self.server.calls[name](**arguments)
        except Exception as error:
            result = {"failure": self._failure(error, arguments)}
        self._answer(result)

    def log_message(self, *_: object, **__: object) -> None:
        """A line for each call would tell nobody anything."""

    def _has_our_name(self) -> bool:
        """Any site may point a name of its own at this machine, and so pass for the page's origin."""
        host = self.headers.get("Host", "")
        return bool(_LOOPBACK.fullmatch(host) if self.server.is_local else host)

    def _refuse(self) -> None:
        self.send_error(HTTPStatus.FORBIDDEN, "the studio answers only its own page")

    def _size(self) -> int:
        if not (length := self.headers.get("Content-Length", "")).isdecimal():
            raise OmniMotionError("the call does not say how long it is")
        return int(length)

    def _body(self) -> Iterator[bytes]:
        left = self._size()
        while left:
            if not (chunk := self.rfile.read(min(left, CHUNK_BYTES))):
                raise OmniMotionError("the call was cut off")
            left -= len(chunk)
            yield chunk

    def _arguments(self) -> dict[str, Any]:
        files.check_size("the call", self._size(), _MOST_CALL_BYTES)
        try:
            return dict(json.loads(b"".join(self._body())))
        except (ValueError, TypeError, RecursionError) as error:
            raise OmniMotionError("the call is not a JSON object") from error

    def _upload(self, arguments: dict[str, str]) -> dict[str, Any]:
        name = arguments.get("name", "")
        files.check_size(name, self._size(), MOST_UPLOAD_BYTES)
        self.server.studio.uploads.add(arguments.get("batch", ""), name, self._body())
        return {}

    def _failure(self, error: Exception, arguments: dict[str, Any]) -> dict[str, Any]:
        if isinstance(error, CancelledError):
            return {"kind": "replaced" if isinstance(error, ReplacedError) else "cancelled", "text": "Cancelled."}
        if isinstance(error, ValidationError):
            return {"kind": "error", "text": first_problem(error)}
        if isinstance(error, OmniMotionError | OSError):
            message = self.server.studio.uploads.in_own_words(str(error))
            return {"kind": "error", **asdict(wording.of_error(message, arguments.get("brief", {}).get("request", {})))}
        logging.getLogger("omnimotion").error("the studio's work failed", exc_info=error)
        return {"kind": "error", "text": f"an internal error ({type(error).__name__}); the terminal has more"}

    def _answer(self, result: Any) -> None:
        if isinstance(result, bytes):
            self._send(result, "application/octet-stream")
        elif isinstance(result, tuple):
            name, content = result
            self._send(content, "application/octet-stream", {"File-Name": quote(name)})
        else:
            self._send(json.dumps(result).encode(), "application/json")

    def _send(self, content: bytes, kind: str, headers: dict[str, str] | None = None) -> None:
        self.send_response(HTTPStatus.OK)
        for name, value in {**_HEADERS, **(headers or {}), "Content-Type": kind}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
