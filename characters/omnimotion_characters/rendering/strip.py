"""A picture of evenly spaced poses, side by side."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from omnimotion_characters.rendering.scene import Scene
from omnimotion_motion.motion import Motion


def draw(motion: Motion, poses: int = 10, height: int = 320) -> Image.Image:
    frames = np.unique(np.linspace(0, motion.frames - 1, poses).round().astype(int))
    scene, width = Scene(motion[frames], lag_seconds=0), height * 2 // 3
    strip = Image.new("RGB", (width * len(frames), height))
    pen = ImageDraw.Draw(strip)
    for place, frame in enumerate(frames):
        strip.paste(scene.draw(place, width, height), (place * width, 0))
        pen.text((place * width + 6, 4), f"{frame / motion.fps:.1f} s", (90, 96, 110), font_size=max(height // 24, 10))
    return strip


def write(motion: Motion, path: Path) -> None:
    draw(motion).save(path, "PNG")
