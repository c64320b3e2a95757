"""From a click in the studio to the figure's first pose, beside the embedded model: python benchmarks/studio.py

It needs Chromium, which draws with software on the same cores unless there is a GPU.
"""

import argparse
import shutil
import statistics
import subprocess
import tempfile
import time

from playwright.sync_api import sync_playwright
from timing import COMMAND, PROMPTS, shown, table

import omnimotion

# The heading changes once the take has loaded. Reading a pixel in the next frame waits until that frame is drawn.
WATCH = """(button) => new Promise((done) => {
    const began = performance.now();
    const watcher = new MutationObserver(() => {
        watcher.disconnect();
        const posed = performance.now() - began;
        requestAnimationFrame(() => {
            const gl = document.getElementById("scene").getContext("webgl2");
            gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
            done([posed, performance.now() - began]);
        });
    });
    watcher.observe(document.getElementById("heading"), {childList: true});
    button.click();
})"""


def clicks(page, generator, playing):
    page.emulate_media(reduced_motion="no-preference" if playing else "reduce")  # A new take then plays, or does not.
    times = []
    for turn in range(10):
        page.get_by_label("Prompt 1", exact=True).fill(prompt := PROMPTS[turn % 3])
        time.sleep(1)
        generator.generate(prompt)
        began = time.perf_counter()
        generator.generate(prompt)
        embedded = 1000 * (time.perf_counter() - began)
        time.sleep(0.3)
        times.append([embedded, *page.get_by_role("button", name="Another take").evaluate(WATCH)])
    embedded, *others = map(statistics.median, zip(*times[1:], strict=True))
    return [
        "Playing" if playing else "Paused",
        shown(embedded),
        *(f"{shown(time)}, {time / embedded:.1f} times" for time in others),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="starter")
    model = parser.parse_args().model
    generator = omnimotion.Generator(model)
    flags = ["--enable-unsafe-swiftshader", "--disable-background-networking", "--disable-component-update"]
    with tempfile.TemporaryDirectory() as takes, sync_playwright() as playwright:
        command = [*COMMAND, "studio", "--no-browser", "--listen=127.0.0.1:0", f"--model={model}", f"--takes={takes}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as studio:
            try:
                url = next(line for line in studio.stdout if "studio is at" in line).split()[4].rstrip(";")
                page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
                page.goto(url)
                page.locator("body[aria-busy=false]").wait_for()
                heads = [
                    "Before the click",
                    "An embedded clip, beside the page",
                    "Until it is posed",
                    "Until it is drawn",
                ]
                table(heads, (clicks(page, generator, playing) for playing in (False, True)))
            finally:
                studio.terminate()


if __name__ == "__main__":
    main()
