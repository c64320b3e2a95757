"""Drive a character with the keyboard, against a running server: python examples/play/play.py [HOST:PORT]

The page sends its stick and its playhead, and this script passes them on over gRPC, as a game's own client would.
"""

import json
import sys
import webbrowser
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import omnimotion
from omnimotion.interface import Live

BODY_JOINTS = 22


class Game(HTTPServer):
    """One player, on this machine alone."""

    def __init__(self, maker: omnimotion.MotionMaker) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self._maker = maker
        self._live: Live | None = None
        self._text = ""

    def restart(self) -> None:
        if self._live:
            self._live.close()
        self._live = None
        self._text = ""

    def tick(self, playhead: float, velocity: list[float], facing: float | None, text: str) -> list[Any]:
        """The joints' positions in each new frame."""
        self._live = self._live or self._maker.steer()
        if text != self._text:
            self._text = text
            self._live.change(text or None, clear=() if text else "text")
        self._live.drive(velocity, facing)
        frames = self._live.advance(playhead)
        return frames.joint_positions()[:, :BODY_JOINTS].astype(float).round(3).tolist() if frames else []


class _Handler(BaseHTTPRequestHandler):
    server: Game

    def do_GET(self) -> None:
        if self.path != "/":
            self.send_error(404)
            return
        self.server.restart()
        self._reply(Path(__file__).with_name("play.html").read_bytes(), "text/html; charset=utf-8")

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            answer: dict[str, Any] = {"frames": self.server.tick(**asked)}
        except omnimotion.OmniMotionError as error:
            answer = {"frames": [], "error": str(error)}
        self._reply(json.dumps(answer).encode(), "application/json")

    def _reply(self, content: bytes, kind: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: object) -> None:
        """Thirty lines a second would tell nobody anything."""


if __name__ == "__main__":
    with omnimotion.connect(sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:50051") as client, Game(client) as game:
        address = f"http://127.0.0.1:{game.server_port}/"
        print(f"play at {address}, and stop with Ctrl-C", flush=True)
        webbrowser.open(address)
        try:
            game.serve_forever()
        except KeyboardInterrupt:
            game.restart()
