"""Where a picture is taken from."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy import ndarray

from omnimotion_characters.rendering.figure import Figure
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.transforms import GROUND

METRES_TALL = 2.5
NEAREST = 0.1
_TO_CAMERA = quat.unit(np.array([0.62, 0.24, 0.78], np.float32))
_TO_LIGHT = quat.unit(np.array([0.1, 0.8, 0.6], np.float32))
_DISTANCE, _METRES_WIDE, _AIM_HEIGHT = 7.0, 1.6, 1.0
_FRAMED_HEIGHT = 1.75
"""The camera's lengths are for a body this tall, and grow with a taller one."""
_HIGHEST_HIPS = 1.2
_BODY_METRES = 1.5
"""The width that the outermost bodies need between them, with their arms out."""
_TRIED_TURNS = np.radians(np.arange(-180, 180, 15))
_HIDDEN_METRES = 0.5
_BACK_COST, _TURN_COST = 0.3, 0.01
"""Against a cost of 1 for a body that is always behind another."""


class Viewpoint:
    """The way from which the camera looks, and the light with it, turned about the vertical from the usual."""

    def __init__(self, radians: float = 0) -> None:
        turn = quat.about(quat.Y, radians)
        self.to_camera = quat.rotate(turn, _TO_CAMERA).astype(np.float32)
        self.to_light = quat.rotate(turn, _TO_LIGHT).astype(np.float32)
        self.right = quat.unit(quat.cross(quat.Y, self.to_camera))
        self.axes = np.stack([self.right, quat.cross(self.right, self.to_camera), -self.to_camera], 1)
        """World space to the picture's right, down and depth."""


USUAL = Viewpoint()


def clearest(bodies: Sequence[Figure], headings: ndarray) -> Viewpoint:
    """From which several bodies, with these (bodies, frames) headings, hide each other and their faces least."""
    forwards = quat.rotate(quat.about(quat.Y, headings), quat.Z)

    def cost(radians: float) -> float:
        view = Viewpoint(radians)
        gaps = [(one.hips - other.hips) @ view.right for one, other in combinations(bodies, 2)]
        hidden = np.exp(-np.square(np.array(gaps) / _HIDDEN_METRES)).mean()
        return float(hidden + _BACK_COST * (-forwards @ view.to_camera).clip(0).mean() + _TURN_COST * abs(radians))

    return Viewpoint(min(_TRIED_TURNS, key=cost))


class Camera:
    def __init__(self, view: Viewpoint, aim: ndarray, zoom: float, size: tuple[int, int], breadth: float = 0) -> None:
        """It draws back until ``breadth`` metres fit across the picture."""
        width, height = self.size = size
        self.view = view
        self.aim = aim
        pixels_a_metre = min(height / METRES_TALL, width / _METRES_WIDE)
        self.zoom = max(zoom, breadth * pixels_a_metre / width)
        self._eye = (aim + self.zoom * _DISTANCE * view.to_camera).astype(np.float32)
        self._focal_pixels = _DISTANCE * pixels_a_metre

    def seen(self, points: ndarray) -> ndarray:
        """(points, 3) as (3, points) columns, rows and depths."""
        seen = self.view.axes.T @ (points - self._eye).T
        seen[:2] *= self._focal_pixels / np.maximum(seen[2], NEAREST)
        seen[:2] += np.array(self.size, np.float32)[:, None] / 2
        return seen

    def window(self, points: ndarray, samples: int) -> tuple[tuple[int, int], tuple[int, int], ndarray] | None:
        """The part of the picture that points are in: its corner, its size in samples, and the points as seen in it."""
        seen = self.seen(points)
        low = np.floor(seen[:2].min(1) - 2).clip(0, self.size).astype(int)
        high = np.ceil(seen[:2].max(1) + 2).clip(0, self.size).astype(int)
        if (high <= low).any():
            return None
        seen[:2] = (seen[:2] - low[:, None].astype(np.float32)) * samples - 0.5
        width, height = ((high - low) * samples).tolist()
        return (int(low[0]), int(low[1])), (width, height), seen


class Following:
    """A camera that keeps some bodies in the picture. It trails them by about ``lag_frames``, which steadies it."""

    def __init__(self, bodies: Sequence[Figure], view: Viewpoint, lag_frames: float, margin: float) -> None:
        self._view = view
        scale = max(max(body.height for body in bodies) / _FRAMED_HEIGHT, 1)
        self._zoom = scale * margin
        hips = np.stack([body.hips for body in bodies])
        across = hips @ view.right
        middle = hips.mean(0) + ((across.min(0) + across.max(0)) / 2 - across.mean(0))[:, None] * view.right
        # It rises with a jump or a climb.
        rise = np.maximum(middle[:, 1:2] - _HIGHEST_HIPS, 0)
        self._aims = middle * GROUND + (scale * _AIM_HEIGHT + rise) * quat.Y
        self._breadths = np.ptp(across, axis=0) + _BODY_METRES * scale
        if lag_frames and len(middle) > 1:
            self._aims = signals.smooth(self._aims, lag_frames)
            self._breadths = signals.envelope(self._breadths, round(4 * lag_frames))

    def at(self, frame: int, width: int, height: int) -> Camera:
        return Camera(self._view, self._aims[frame], self._zoom, (width, height), self._breadths[frame])
