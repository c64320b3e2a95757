"""Draw the README's moving picture, and the gallery by its own commands.

python scripts/draw_pictures.py SONG LINE REPLY
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import draw_stage
from PIL import Image, ImageDraw

import omnimotion
from omnimotion_characters.rendering.scene import Scene

PROMPTS = ["a person walks in a circle", "kick with the left leg", "sit down", "do a cartwheel"]
DOCS = Path(__file__).parents[1] / "docs"
SEED = 2
WIDTH = 210
HEIGHT = 250
EVERY = 2


def moving_picture() -> None:
    generator = omnimotion.Generator("starter")
    scenes = [Scene(generator.generate(prompt, seed=SEED), lag_seconds=0.4) for prompt in PROMPTS]
    pictures = []
    for frame in range(0, 150, EVERY):
        picture = Image.new("RGB", (WIDTH * len(scenes), HEIGHT))
        for place, (scene, prompt) in enumerate(zip(scenes, PROMPTS, strict=True)):
            picture.paste(scene.draw(frame, WIDTH, HEIGHT), (place * WIDTH, 0))
            ImageDraw.Draw(picture).text(((place + 0.5) * WIDTH, 8), prompt, (50, 55, 70), anchor="ma", font_size=15)
        pictures.append(picture)
    palette = pictures[len(pictures) // 2].quantize(48)
    first, *others = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    path = DOCS / "pictures" / "starter.gif"
    first.save(path, save_all=True, append_images=others, duration=[70, 60, 70] * (len(pictures) // 3), loop=0)


def gallery(song: str, line: str, reply: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(song, Path(folder, "song.mp3"))
        shutil.copy(line, Path(folder, "line.wav"))
        shutil.copy(reply, Path(folder, "reply.wav"))
        for commands in re.findall(r"```sh\n(.*?)```", (DOCS / "gallery.md").read_text("utf-8"), re.DOTALL):
            subprocess.run(["bash", "-ec", commands], cwd=folder, check=True)
        for path in Path(folder).glob("*.png"):
            Image.open(path).reduce(2).quantize(128).save(DOCS / "pictures" / path.name, optimize=True)
        sheet = draw_stage.moments(omnimotion.Generator("starter").stage(Path(folder, "meeting.json")))
        sheet.quantize(128).save(DOCS / "pictures" / "meeting.png", optimize=True)


if __name__ == "__main__":
    gallery(*sys.argv[1:])
    moving_picture()
