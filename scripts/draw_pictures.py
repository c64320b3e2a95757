"""Draw the README's pictures, and the gallery by its own commands. The studio's picture needs Chromium.

python scripts/draw_pictures.py SONG LINE REPLY
"""

import io
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import draw_stage
import numpy as np
from PIL import Image, ImageDraw
from playwright.sync_api import Page, sync_playwright

import omnimotion
from omnimotion_characters.rendering.camera import Viewpoint
from omnimotion_characters.rendering.scene import Scene
from omnimotion_motion import audio
from omnimotion_motion.timing import FPS

ROOT = Path(__file__).parents[1]
PICTURES = ROOT / "docs" / "pictures"
SEED = 2
SECONDS = 5
LINE_SECONDS = 6
PANEL = 210, 250
FRAME_MILLISECONDS = 80
WEBP_QUALITY = 25
LAG_SECONDS = 0.4
LABEL_COLOUR = 50, 55, 70
PROMPT = "dance ballet"
STEPS = {"name": "steps", "kind": "steps", "position": [0, 0, 1.1], "size": [1, 0.68, 1.2]}
LANDING = {"name": "landing", "position": [0, 0, 2.2], "size": [1, 0.68, 1]}
BESIDE_THE_STEPS = Viewpoint(np.radians(62))
WINDOW = {"width": 1366, "height": 768}
EARLIER_PROMPTS = ["a person walks in a circle", "a person kicks with the left leg", "a person dances ballet"]
STUDIO_SECONDS = "16.9"
ACTIONS = {
    "travel": [
        "walk", "sprint", "sneak", "limp", "walk like a zombie", "crouch walk",
        "jump", "roll forward", "crawl", "climb a ladder", "swim", "do a cartwheel",
    ],
    "combat": [
        "throw a punch", "roundhouse kick", "slash with a sword", "raise a shield", "shoot an arrow", "aim a rifle",
        "fire a pistol", "throw a grenade", "cast a spell", "dodge left", "get hit in the stomach", "fall down dead",
    ],
    "everyday": [
        "idle", "wave", "salute", "thumbs up", "clap", "take a bow",
        "sit down", "drink from a cup", "talk on the phone", "play the guitar", "do push-ups", "wave while walking",
    ],
}  # fmt: skip
ACTIONS_IN_A_ROW = 6
ACTION_PANEL = 150, 180


def showcase(generator: omnimotion.Generator, line: Path) -> dict[str, Scene]:
    """By their labels."""
    climber = {"name": "ann", "start": {"position": [0, 0, 0]}, "timeline": [{"text": "climbs", "on": "steps"}]}
    climb = generator.stage({"seconds": SECONDS, "scene": {"things": [STEPS, LANDING]}, "cast": [climber]}, seed=SEED)
    pair = generator.stage(ROOT / "examples" / "handshake.json", seed=SEED)
    talk = generator.generate("talks happily", speech=line, seconds=SECONDS, seed=SEED)
    return {
        f'"{PROMPT}"': Scene(generator.generate(PROMPT, seconds=SECONDS, seed=SEED), LAG_SECONDS),
        "among things": draw_stage.scene_of(climb, BESIDE_THE_STEPS, LAG_SECONDS),
        "with a partner": draw_stage.scene_of(pair, None, LAG_SECONDS),
        "from speech": Scene(talk, LAG_SECONDS),
    }


def first_seeds(generator: omnimotion.Generator, texts: list[str]) -> dict[str, Scene]:
    return {text: Scene(generator.generate(text, seconds=SECONDS, seed=0), LAG_SECONDS) for text in texts}


def moving_picture(name: str, scenes: dict[str, Scene], columns: int, size: tuple[int, int]) -> None:
    def panel(label: str, frame: int) -> Image.Image:
        picture = scenes[label].draw(frame, *size)
        pen = ImageDraw.Draw(picture)
        pen.rectangle((0, 0, picture.width - 1, picture.height - 1), outline="white")
        pen.text((8, 6), label, LABEL_COLOUR, font_size=15)
        return picture

    frames = np.arange(0, SECONDS * FPS - 1, FPS * FRAME_MILLISECONDS / 1000).round().astype(int)
    pictures = [draw_stage.sheet([panel(label, frame) for label in scenes], columns) for frame in frames]
    first, *others = pictures
    path = PICTURES / f"{name}.webp"
    first.save(path, save_all=True, append_images=others, duration=FRAME_MILLISECONDS, loop=0, quality=WEBP_QUALITY)


def gallery(generator: omnimotion.Generator, folder: Path) -> None:
    for commands in re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "gallery.md").read_text("utf-8"), re.DOTALL):
        subprocess.run(["bash", "-ec", commands], cwd=folder, check=True)
    for path in folder.glob("*.png"):
        Image.open(path).reduce(2).quantize(128).save(PICTURES / path.name, optimize=True)
    sheet = draw_stage.moments(generator.stage(folder / "meeting.json"))
    sheet.quantize(128).save(PICTURES / "meeting.png", optimize=True)


def enter(page: Page, field: str, text: str) -> None:
    page.get_by_label(field, exact=True).fill(text)
    page.keyboard.press("Enter")
    page.locator("body[aria-busy=false]").wait_for()


def studio(folder: Path) -> None:
    """It shows the gallery's meeting, which is in the folder."""
    command = ["omnimotion", "studio", "--no-browser", "--listen=127.0.0.1:0", f"--takes={folder / 'takes'}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            url = next(found[0] for line in server.stdout if (found := re.search(r"http://[\d.:]+", line)))
            flags = ["--enable-unsafe-swiftshader", "--disable-background-networking", "--disable-component-update"]
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
            page = browser.new_page(viewport=WINDOW, reduced_motion="reduce")
            page.goto(url)
            enter(page, "Seed", str(SEED))
            for prompt in EARLIER_PROMPTS:
                enter(page, "Prompt 1", prompt)
            with page.expect_file_chooser() as chooser:
                page.get_by_role("button", name="Open", exact=True).click()
            chooser.value.set_files([folder / name for name in ("meeting.json", "line.wav", "reply.wav")])
            page.locator("#heading", has_text="handshake").wait_for()
            enter(page, "Time", STUDIO_SECONDS)
            page.get_by_role("button", name="Front").click()
            picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
            picture.save(PICTURES / "studio.png", optimize=True)
        finally:
            server.terminate()


def main(song: str, line: str, reply: str) -> None:
    generator = omnimotion.Generator("starter")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(song, folder / "song.mp3")
        for reading, excerpt in ((line, "line.wav"), (reply, "reply.wav")):
            cue = audio.Cue(audio.Sound.read(Path(reading)), 0)
            (folder / excerpt).write_bytes(audio.as_wav((cue,), LINE_SECONDS))
        gallery(generator, folder)
        studio(folder)
    scenes = showcase(generator, Path(line))
    moving_picture("starter", scenes, len(scenes), PANEL)
    for name, texts in ACTIONS.items():
        moving_picture(name, first_seeds(generator, texts), ACTIONS_IN_A_ROW, ACTION_PANEL)


if __name__ == "__main__":
    main(*sys.argv[1:])
