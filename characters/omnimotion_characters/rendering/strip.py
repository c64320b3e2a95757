"""A picture of evenly spaced poses, side by side."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from omnimotion_characters.rendering.figure import Figure
from omnimotion_characters.rendering.scene import Scene
from omnimotion_motion.motion import Motion

_POSES, _HEIGHT = 10, 320
_PANEL_SHAPE = 2 / 3
_LABEL_COLOUR = 90, 96, 110


def draw(
    motion: Motion,
    poses: int = _POSES,
    height: int = _HEIGHT,
    figure: Figure | None = None,
    width: int | None = None,
    *,
    times: bool = True,
) -> Image.Image:
    """The figure is by default the mannequin, and the width is by default what the poses need."""
    frames = np.unique(np.linspace(0, motion.frames - 1, poses).round().astype(int))
    scene = Scene(motion, 0, figure) if figure else Scene(motion[frames], 0)
    width = width or int(height * _PANEL_SHAPE) * len(frames)
    edges = np.linspace(0, width, len(frames) + 1).round().astype(int).tolist()
    strip = Image.new("RGB", (width, height))
    pen = ImageDraw.Draw(strip)
    for place, frame in enumerate(frames):
        left = edges[place]
        strip.paste(scene.draw(frame if figure else place, edges[place + 1] - left, height), (left, 0))
        if times:
            pen.text((left + 6, 4), f"{frame / motion.fps:.1f} s", _LABEL_COLOUR, font_size=max(height // 24, 10))
    return strip


def write(
    motion: Motion,
    path: Path,
    figure: Figure | None,
    size: tuple[int, int] | None,
    on_progress: Callable[[float], None] | None,
) -> None:
    """At a given size, it has as many poses as fit."""
    width, height = size or (None, _HEIGHT)
    poses = max(round(width / (height * _PANEL_SHAPE)), 1) if width else _POSES
    draw(motion, poses, height, figure, width).save(path, "PNG")
