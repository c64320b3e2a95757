"""``studio``."""

import signal
import webbrowser
from contextlib import ExitStack, closing, suppress
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from omnimotion.cli.options import Device, Model, Server
from omnimotion_motion import files
from omnimotion_motion.errors import ConflictError, OmniMotionError

if TYPE_CHECKING:
    from omnimotion.studio.app import Source


def studio(
    listen: Annotated[str, Option(metavar="HOST:PORT", help="If the port is taken, the next.")] = "127.0.0.1:8080",
    server: Server = None,
    model: Model = None,
    device: Device = None,
    takes: Annotated[Path | None, Option(metavar="DIR", help="Where takes are kept; by default in the home.")] = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Open a page to make motion, look at it and steer it."""
    from omnimotion_backend.rpc import addresses
    from omnimotion_motion.settings import Settings

    host, port = addresses.split(listen)
    if not (addresses.is_loopback(listen) or Settings().insecure):
        raise OmniMotionError(f"the studio has no login, so listening on {listen} needs OMNIMOTION_INSECURE=1")
    if server and (model or device):
        raise OmniMotionError("--model and --device cannot be used with --server")
    from omnimotion.studio.app import Studio
    from omnimotion.studio.server import Server as PageServer

    server = server or (None if model or device else Settings().server)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        page = stack.enter_context(PageServer(host, port))
        folder = _claim(takes, Settings().home, stack)
        source = _on_server(server, stack) if server else _embedded(model, device)
        app = stack.enter_context(closing(Studio(source, folder)))
        print(f"the studio is at {page.url}; its takes are kept in {folder}; Ctrl+C ends it", flush=True)
        if browser:
            webbrowser.open(page.url)
        page.serve(app)


def _claim(named: Path | None, home: Path, stack: ExitStack) -> Path:
    """A second studio that names no folder gets one of its own, which it finds again at its next start."""
    if named:
        stack.enter_context(files.claiming(named))
        return named
    for folder in chain([home / "studio"], (home / f"studio-{number}" for number in count(2))):
        with suppress(ConflictError):
            stack.enter_context(files.claiming(folder))
            break
    return folder


def _embedded(model: str | None, device: str | None) -> "Source":
    from omnimotion import Generator, models
    from omnimotion.studio.app import Source
    from omnimotion_engine import checkpoints

    folder = models.find(model)
    vocabulary = checkpoints.load_record(folder, "denoiser").vocabulary
    actions = [action.prompts for action in vocabulary.actions] if vocabulary else []
    flags = [f"--model={folder}", *([f"--device={device}"] if device else [])]
    return Source(Generator(folder, device), flags, lambda: actions)


def _on_server(address: str, stack: ExitStack) -> "Source":
    from omnimotion import connect
    from omnimotion.studio.app import Source
    from omnimotion_proto.v1.gateway_pb2 import DescribeModelRequest

    client = stack.enter_context(connect(address))

    def actions() -> list[list[str]]:
        return [[*action.prompts] for action in client.service.DescribeModel(DescribeModelRequest()).actions]

    return Source(client, [f"--server={address}"], actions)
