"""viser's server, closed to the pages of other sites, and with no way out to the internet."""

import re
import socket
from http import HTTPStatus
from typing import Any

import viser
from websockets.asyncio import server as websockets
from websockets.http11 import Request, Response

_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


class Server(viser.ViserServer):
    def __init__(self, host: str, port: int) -> None:
        # viser would try a thousand ports, and then wait for ever.
        socket.create_server((host.strip("[]"), 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
        serve = websockets.serve
        local = _LOOPBACK.fullmatch(host)

        def guarded(*arguments: Any, process_request: Any, **options: Any) -> Any:
            def answer(connection: websockets.ServerConnection, request: Request) -> Response | None:
                # Any page may open a socket to this machine, by its address or by a name that it has pointed here.
                named, origin = request.headers.get("Host", ""), request.headers.get("Origin")
                if (local and not _LOOPBACK.fullmatch(named)) or (origin and origin.partition("://")[2] != named):
                    return connection.respond(HTTPStatus.FORBIDDEN, "the studio answers only its own page\n")
                if response := process_request(connection, request):
                    response.headers["Content-Security-Policy"] = _POLICY
                return response

            return serve(*arguments, process_request=answer, **options)

        # viser has no setting for either, and makes its socket before its constructor returns.
        vars(websockets)["serve"] = guarded
        try:
            super().__init__(host.strip("[]"), port, "OmniMotion", verbose=False)
        finally:
            vars(websockets)["serve"] = serve
        self.gui.configure_theme(
            control_layout="fixed", control_width="large", show_logo=False, show_share_button=False
        )

    def request_share_url(self, verbose: bool = True) -> None:
        """A page may ask for a public tunnel, even with the button hidden."""
