"""From a click in the studio to the figure's first pose, beside the embedded model: python benchmarks/studio.py

It needs Chromium, which draws with software on the same cores unless there is a GPU.
"""

import shutil
import statistics
import subprocess
import time

from playwright.sync_api import sync_playwright
from timing import COMMAND, PROMPTS, shown, table

import omnimotion

# The page takes in the server's messages just before it draws a frame, and the bones come before the status line.
WATCH = """(button, seed) => new Promise((done) => {
    const began = performance.now(), told = () => document.getElementById("studio-status").innerText.includes(seed);
    const watcher = new MutationObserver(() => {
        if (!told()) return;
        watcher.disconnect();
        const posed = performance.now() - began;
        const canvas = document.querySelector("canvas"), gl = canvas.getContext("webgl2");
        gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
        done([posed, performance.now() - began]);
    });
    watcher.observe(document.body, {subtree: true, childList: true, characterData: true});
    button.click();
})"""


def clicks(page, generator, playing):
    times = []
    for turn in range(10):
        page.locator("textarea").first.fill(PROMPTS[turn % 3])
        time.sleep(0.2)
        page.get_by_label("Seed", exact=True).fill(seed := str(1000 + 100 * playing + turn))
        time.sleep(0.2)
        page.get_by_label("Play", exact=True).set_checked(playing)
        time.sleep(1.3)
        generator.generate(PROMPTS[turn % 3])
        began = time.perf_counter()
        generator.generate(PROMPTS[turn % 3])
        embedded = 1000 * (time.perf_counter() - began)
        time.sleep(0.3)
        times.append([embedded, *page.get_by_role("button", name="Generate").evaluate(WATCH, seed)])
    embedded, *others = map(statistics.median, zip(*times[1:], strict=True))
    return [
        "Playing" if playing else "Paused",
        shown(embedded),
        *(f"{shown(time)}, {time / embedded:.1f} times" for time in others),
    ]


def main():
    generator = omnimotion.Generator()
    command = [*COMMAND, "studio", "--no-browser", "--listen=127.0.0.1:0"]
    flags = ["--enable-unsafe-swiftshader", "--disable-background-networking", "--disable-component-update"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as studio, sync_playwright() as playwright:
        try:
            url = next(line for line in studio.stdout if "studio is at" in line).split()[4].rstrip(";")
            page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
            page.goto(url)
            heads = ["Before the click", "An embedded clip, beside the page", "Until it is posed", "Until it is drawn"]
            table(heads, (clicks(page, generator, playing) for playing in (False, True)))
        finally:
            studio.terminate()


if __name__ == "__main__":
    main()
