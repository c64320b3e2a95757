"""The studio, in Chromium."""

import io
import re
import time
from contextlib import contextmanager

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-background-networking", "--disable-quic"]
FLAGS += ["--disable-component-update", "--disable-sync", "--mute-audio"]
ORANGE, BLUE, GREEN, PURPLE = range(4)


@contextmanager
def chromium(program):
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=FLAGS) as browser:
        yield browser


class Page:
    def __init__(self, browser, url, width=1000, height=1000):
        self.tab = browser.new_page(viewport={"width": width, "height": height})
        self.asked = []
        self.faults = []
        self.tab.set_default_timeout(60_000)
        self.tab.on("request", lambda request: self.asked.append(request.url))
        self.tab.on("console", lambda line: "Content Security" in line.text and self.faults.append(line.text))
        self.tab.on("pageerror", lambda error: self.faults.append(str(error)))
        self.tab.goto(url)
        self.button("Generate").wait_for()

    def button(self, name):
        return self.tab.get_by_role("button", name=name, exact=True)

    def field(self, label):
        inputs = "xpath=following::*[self::input or self::textarea][not(@type='hidden')][1]"
        return self.tab.locator(f"label:text-is('{label}')").last.locator(inputs)

    def type(self, label, value):
        """The page sends 20 changes a second, and drops any that come faster."""
        time.sleep(0.2)
        self.field(label).fill(str(value))
        time.sleep(0.2)

    def told(self, text, role="status"):
        (line := self.tab.locator(f"#studio-{role}", has_text=re.compile(text))).wait_for()
        return line.inner_text()

    def upload(self, kind, path):
        with self.tab.expect_file_chooser() as chooser:
            self.button(kind).click()
        chooser.value.set_files(path)

    def choose(self, label, option):
        self.field(label).click()
        self.tab.get_by_role("option", name=option, exact=True).click()

    def download(self, ending, folder):
        self.choose("Format", ending)
        with self.tab.expect_download() as download:
            self.button("Save file").click()
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path

    def picture(self, path=None):
        """The scene's pixels."""
        image = Image.open(io.BytesIO(self.tab.screenshot(path=path))).convert("HSV")
        return np.asarray(image, int)[:, : round(self.tab.locator("canvas").first.bounding_box()["width"])]

    def coloured(self, hue, saturation=25):
        """Which pixels have a hue, of 255."""
        hues, saturations, _ = np.moveaxis(self.picture(), 2, 0)
        return (np.abs(hues - hue) < 12) & (saturations > saturation)

    def figure(self, number=ORANGE):
        return self.coloured((20, 147, 91, 207)[number])
