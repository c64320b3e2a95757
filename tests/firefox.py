"""Real Firefox, driven by its own Marionette protocol, since Playwright needs a patched build."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager

from servers import eventually

ENTER, CONTROL = "\ue007", "\ue009"


@contextmanager
def firefox(program, folder):
    """It has WebGL only on a display. Its downloads go to the folder, and it can look up no name."""
    (profile := folder / "profile").mkdir()
    preferences = {
        "marionette.port": 0,
        "network.dns.disabled": True,
        "network.proxy.type": 0,
        "webgl.force-enabled": True,
        "ui.prefersReducedMotion": 1,
        "browser.download.folderList": 2,
        "browser.download.dir": str(folder),
        "browser.download.alwaysOpenPanel": False,
    }
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in preferences.items()]
    (profile / "user.js").write_text("\n".join(lines))
    with _started([program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE) as screen:
        settings = os.environ | {"HOME": str(profile), "DISPLAY": f":{int(screen.stdout.readline())}"}
        command = [program("firefox-esr"), "--marionette", "--no-remote", "--profile", profile]
        with _started(command, env=settings, stdout=subprocess.DEVNULL):
            announced = profile / "MarionetteActivePort"
            port = int(eventually(lambda: announced.exists() and announced.read_text()))
            with socket.create_connection(("127.0.0.1", port), 120) as connection, connection.makefile("rwb") as stream:
                yield Firefox(stream)


@contextmanager
def _started(command, **options):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._read()
        self.call("NewSession", timeouts={"implicit": 60_000})

    def _read(self):
        length = b"".join(iter(lambda: self._stream.read(1).strip(b":"), b""))
        return json.loads(self._stream.read(int(length)))

    def call(self, command, **values):
        message = json.dumps([0, 1, f"WebDriver:{command}", values]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._read()
        assert error is None, error
        return result.get("value")

    def _find(self, selector):
        (element,) = self.call("FindElement", using="css selector", value=selector).values()
        return element

    def click(self, selector):
        self.call("ElementClick", id=self._find(selector))

    def type(self, label, keys):
        for text in (f"{CONTROL}a", keys):
            self.call("ElementSendKeys", id=self._find(f'[aria-label="{label}"]'), text=text)

    def text(self, selector):
        return self.call("GetElementText", id=self._find(selector))

    def run(self, script):
        return self.call("ExecuteScript", script=script, args=[])
