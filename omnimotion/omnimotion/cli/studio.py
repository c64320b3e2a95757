"""``studio``."""

import signal
import webbrowser
from contextlib import suppress
from typing import Annotated

from typer import Option

from omnimotion.cli.options import Device, Model, Server
from omnimotion_motion.errors import OmniMotionError


def studio(
    listen: Annotated[str, Option(metavar="HOST:PORT", help="If the port is taken, the next.")] = "127.0.0.1:8080",
    server: Server = None,
    model: Model = None,
    device: Device = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Open a page to look at motion and to steer it."""
    from omnimotion_backend.rpc import addresses
    from omnimotion_motion.settings import Settings

    host, port = addresses.split(listen)
    if not (addresses.is_loopback(listen) or Settings().insecure):
        raise OmniMotionError(f"the studio has no login, so listening on {listen} needs OMNIMOTION_INSECURE=1")
    if server and (model or device):
        raise OmniMotionError("--model and --device cannot be used with --server")
    import omnimotion
    from omnimotion.studio.app import Studio
    from omnimotion.studio.server import Server as PageServer

    server = server or (None if model or device else Settings().server)
    page = PageServer(host, port)
    app = Studio(page, lambda: omnimotion.connect(server) if server else omnimotion.Generator(model, device))
    print(f"the studio is at {(url := f'http://{host}:{page.get_port()}')}; Ctrl+C ends it", flush=True)
    if browser:
        webbrowser.open(url)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the uploads are deleted.
    with suppress(KeyboardInterrupt):
        page.sleep_forever()
    app.close()
