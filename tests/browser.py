"""The studio in real Chromium, used as a person uses it. STUDIO_PICTURES names a folder for screenshots."""

import base64
import io
import os
import re
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import omnimotion
from omnimotion.studio.app import Studio
from omnimotion.studio.server import Server

FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-background-networking", "--disable-quic"]
FLAGS += ["--disable-component-update", "--disable-sync", "--mute-audio"]
ORANGE, BLUE, GREEN, PURPLE, RED, DEEP_BLUE = 16, 154, 68, 184, 0, 170
"""Hues, of 255."""
_PATIENCE_MILLISECONDS = 90_000
_STUDIO_GONE = re.compile("ERR_(CONNECTION|EMPTY_RESPONSE|CONTENT_LENGTH_MISMATCH)")
"""What Chromium logs of a call that a studio ended before, or in the middle of, its answer."""
_DRAWN = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
_PICTURE = """async () => {
    const { view } = await import("./scene/view.js");
    view.redraw();
    return new Promise((done) => requestAnimationFrame(() => done(document.getElementById("scene").toDataURL())));
}"""
_JOINT = """async ([joint, seconds, member]) => {
    const { screen } = await import("./screen.js");
    return screen.picked.model.position(screen.picked.facts.figures[member].joints[joint], seconds);
}"""
_PIXEL = """async (point) => {
    const { view } = await import("./scene/view.js");
    const { left, top } = document.getElementById("scene").getBoundingClientRect();
    const [x, y] = view.camera.project(point);
    return [left + x, top + y];
}"""
_DROP = """(target, files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, encoded] of files) {
        dataTransfer.items.add(new File([Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0))], name));
    }
    target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
expect.set_options(timeout=_PATIENCE_MILLISECONDS)


@contextmanager
def chromium(program):
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=FLAGS) as browser:
        yield browser


class Hosted:
    """The studio's server, in this process so that all the tests share one loaded model."""

    def __init__(self, source, folder):
        self.source = source
        self.folder = folder
        self._start(0)

    def _start(self, port):
        self._server = Server("127.0.0.1", port)
        self.url = self._server.url
        self.studio = Studio(self.source, self.folder)
        threading.Thread(target=self._server.serve, args=[self.studio], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        self.studio.close()

    @contextmanager
    def stopped(self):
        self.close()
        yield
        self._start(self._server.server_address[1])


class Page:
    """It asks for reduced motion, so that a take does not play, and use both cores, until it is told to."""

    def __init__(self, browser, url, width=1100, height=640):
        self.tab = browser.new_page(viewport={"width": width, "height": height}, reduced_motion="reduce")
        self.url = url
        self._asked = []
        self._faults = []
        self.tab.set_default_timeout(_PATIENCE_MILLISECONDS)
        self.tab.on("request", lambda request: self._asked.append(request.url))
        self.tab.on("console", self._on_console)
        self.tab.on("pageerror", lambda error: self._faults.append(str(error)))
        self.tab.on("dialog", lambda dialog: self._faults.append(dialog.message))
        self.tab.goto(url)
        self.settle()

    def _on_console(self, line):
        is_fault = line.type == "error" or "GL_INVALID" in line.text or "WebGL:" in line.text
        if is_fault and not _STUDIO_GONE.search(line.text):
            self._faults.append(line.text)

    def close(self):
        self.tab.close()
        assert self._faults == [], self._faults
        assert [address for address in self._asked if not address.startswith((self.url, f"blob:{self.url}"))] == []

    def settle(self):
        self.tab.wait_for_function("() => document.body.ariaBusy === 'false'", polling=20)
        self.tab.evaluate(_DRAWN)

    def reload(self):
        self.tab.reload()
        self.settle()

    def button(self, name):
        return self.tab.get_by_role("button", name=name, exact=True)

    def field(self, name):
        return self.tab.get_by_label(name, exact=True)

    def click(self, name):
        self.button(name).click()
        self.settle()

    def tick(self, name):
        self.field(name).click()
        self.settle()

    def press(self, key):
        self.tab.keyboard.press(key)
        self.settle()

    def type(self, name, text, then="Enter"):
        """Key by key, over what is there."""
        self.field(name).click()
        self.tab.keyboard.press("Control+a")
        self.tab.keyboard.type(str(text)) if str(text) else self.tab.keyboard.press("Delete")
        if then:
            self.press(then)

    def generate(self, prompt, seconds=2, seed=1):
        self.type("Seed", seed, "Tab")
        self.type("Length in seconds", seconds, "Tab")
        self.type("Prompt 1", prompt)

    def drag(self, control, right, down=0):
        box = control.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.tab.mouse.move(x, y)
        self.tab.mouse.down()
        self.tab.mouse.move(x + right, y + down, steps=2)
        self.tab.mouse.up()
        self.settle()

    def upload(self, name, *paths):
        with self.tab.expect_file_chooser() as chooser:
            self.button(name).click()
        chooser.value.set_files(paths)
        self.settle()

    def drop(self, *paths, on="#scene"):
        files = [[Path(path).name, base64.b64encode(Path(path).read_bytes()).decode()] for path in paths]
        self.tab.locator(on).evaluate(_DROP, files)
        self.settle()

    def download(self, ending):
        """Into the working folder."""
        self.field("Format").select_option(ending)
        with self.tab.expect_download() as download:
            self.button("Save").click()
        download.value.save_as(path := Path(download.value.suggested_filename))
        return path

    def saved(self, ending="npz"):
        return omnimotion.load(self.download(ending))

    def text(self, part):
        """Of the heading, or of the alert, the status or the notes."""
        return self.tab.locator(f"#{part}").inner_text()

    def wait_for(self, part, pattern):
        expect(self.tab.locator(f"#{part}")).to_contain_text(re.compile(pattern))

    @property
    def take(self):
        return int(re.match(r"Take (\d+):", self.text("heading"))[1])

    @property
    def takes(self):
        return [int(label.split()[1]) for label in self.tab.locator(".take .number").all_inner_texts()]

    def joint(self, name, seconds, member=0):
        """Where the page's own reading of the GLB on screen has a joint."""
        return np.array(self.tab.evaluate(_JOINT, [name, seconds, member]))

    def pixel(self, point):
        return np.array(self.tab.evaluate(_PIXEL, [*map(float, point)]))

    def centre(self, control):
        box = control.bounding_box()
        return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])

    def picture(self):
        """The scene's pixels, as hue, saturation and value."""
        return pixels_of(self.tab.evaluate(_PICTURE))

    def figure(self, hue=ORANGE):
        return coloured(self.picture(), hue)

    def keep_picture(self, name):
        if folder := os.environ.get("STUDIO_PICTURES"):
            self.tab.screenshot(path=Path(folder, f"{name}.png"))


def pixels_of(data_url):
    image = Image.open(io.BytesIO(base64.b64decode(data_url.partition(",")[2])))
    return np.asarray(image.convert("RGB").convert("HSV"), int)


def coloured(picture, hue):
    hues, saturations, _ = np.moveaxis(picture, 2, 0)
    return (np.abs((hues - hue + 128) % 256 - 128) < 9) & (saturations > 90)


def is_in_view(figure):
    """It is whole, and at least 40% as tall as the picture."""
    rows, columns = (np.flatnonzero(figure.any(axis)) for axis in (1, 0))
    height, width = figure.shape
    return (
        len(rows) > 0.4 * height and rows[0] > 0 and rows[-1] < height - 1 and 0 < columns[0] < columns[-1] < width - 1
    )
