"""A picture of evenly spaced poses, side by side."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from omnimotion_characters.rendering.company import ALONE, Company
from omnimotion_characters.rendering.figure import Figure
from omnimotion_characters.rendering.scene import Scene
from omnimotion_motion.motion import Motion

_POSES, _HEIGHT = 10, 320
_PANEL_SHAPE, _PANEL_SHAPE_IN_COMPANY = 2 / 3, 1
_LABEL_COLOUR = 90, 96, 110


def draw(
    motion: Motion,
    poses: int = _POSES,
    height: int = _HEIGHT,
    figure: Figure | None = None,
    width: int | None = None,
    *,
    times: bool = True,
    company: Company = ALONE,
) -> Image.Image:
    """The figure is by default the mannequin, and the width is by default what the poses need."""
    frames = np.unique(np.linspace(0, motion.frames - 1, poses).round().astype(int))
    is_whole = bool(figure or company)
    scene = Scene(motion, 0, figure, company) if is_whole else Scene(motion[frames], 0)
    width = width or int(height * _panel_shape(company)) * len(frames)
    edges = np.linspace(0, width, len(frames) + 1).round().astype(int).tolist()
    strip = Image.new("RGB", (width, height))
    pen = ImageDraw.Draw(strip)
    for place, frame in enumerate(frames):
        left = edges[place]
        strip.paste(scene.draw(frame if is_whole else place, edges[place + 1] - left, height), (left, 0))
        if times:
            pen.text((left + 6, 4), f"{frame / motion.fps:.1f} s", _LABEL_COLOUR, font_size=max(height // 24, 10))
    return strip


def _panel_shape(company: Company) -> float:
    return _PANEL_SHAPE_IN_COMPANY if company else _PANEL_SHAPE


def write(
    motion: Motion,
    path: Path,
    figure: Figure | None,
    company: Company,
    size: tuple[int, int] | None,
    on_progress: Callable[[float], None] | None,
) -> None:
    """At a given size, it has as many poses as fit."""
    width, height = size or (None, _HEIGHT)
    poses = max(round(width / (height * _panel_shape(company))), 1) if width else _POSES
    draw(motion, poses, height, figure, width, company=company).save(path, "PNG")
