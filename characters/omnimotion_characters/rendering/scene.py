"""Draw the body on a chequered floor, with a camera that follows it."""

import numpy as np
from numpy import ndarray
from PIL import Image, ImageDraw

from omnimotion_characters.body import mesh
from omnimotion_characters.body.smplx_body import body_for
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.motion import Motion
from omnimotion_motion.transforms import GROUND

_SKY, _TILES, _SHADOW = (240, 242, 246), np.array([(222, 225, 231), (204, 208, 217)]), (166, 171, 184)
_SKIN = np.array([236, 150, 88])
_LIGHT = quat.unit(np.array([0.1, 0.8, 0.6]))
_TO_CAMERA = quat.unit(np.array([0.62, 0.24, 0.78]))
_RIGHT = quat.unit(quat.cross(quat.Y, _TO_CAMERA))
_VIEW = np.stack([_RIGHT, quat.cross(_RIGHT, _TO_CAMERA), -_TO_CAMERA], 1)
"""World space to the picture's right, down and depth."""
_DISTANCE, _METRES_TALL = 7.0, 2.5
_TILE, _TILES_AROUND = 0.5, 8


class Scene:
    def __init__(self, motion: Motion, lag_seconds: float) -> None:
        """The camera trails the body by about ``lag_seconds``, which steadies it."""
        self._rotations, self._positions = motion.world_pose()
        self._true_body = body = body_for(motion)
        self._body, self._motion = (body.mesh, motion := body.fitted(motion)) if body else (mesh.load("coarse"), motion)
        aims = motion.root_position * GROUND + np.maximum(motion.root_position[:, 1:2] - 0.2, 1.0) * quat.Y
        self._aims = signals.smooth(aims, lag_seconds * motion.fps) if lag_seconds and motion.frames > 1 else aims

    def draw(self, frame: int, width: int, height: int) -> Image.Image:
        """Pillow does not smooth polygons' edges, so the picture is drawn at twice the size."""
        aim, eye = self._aims[frame], self._aims[frame] + _DISTANCE * _TO_CAMERA
        image = Image.new("RGB", (2 * width, 2 * height), _SKY)
        pen = ImageDraw.Draw(image)

        def fill(polygons: ndarray, colours: ndarray) -> None:
            seen = (polygons - eye) @ _VIEW
            flat = seen[..., :2] / seen[..., 2:] * (2 * height * _DISTANCE / _METRES_TALL) + (width, height)
            packed = np.broadcast_to(colours, (len(polygons), 3)).astype(int) @ (1, 2**8, 2**16)
            for points, colour in zip(flat.reshape(len(flat), -1).tolist(), packed.tolist(), strict=True):
                pen.polygon(points, colour)

        fill(*_floor(aim))
        if self._true_body:
            corners = self._true_body.vertices(self._motion, frame)[self._body.triangles]
        else:
            corners = self._body.posed(self._rotations[frame], self._positions[frame])[self._body.triangles]
        normals = quat.unit(mesh.face_normals(corners))
        lit = corners[normals @ _LIGHT > 0]
        fill(lit - lit[..., 1:2] * _LIGHT / _LIGHT[1], np.array(_SHADOW))
        towards_eye = quat.unit(eye - corners[:, 0])
        front = np.flatnonzero(quat.dot(normals, towards_eye) > 0)
        front = front[np.argsort(corners[front].sum(1) @ _TO_CAMERA)]
        shade = 0.45 + 0.27 * normals[front] @ _LIGHT + 0.33 * quat.dot(normals, towards_eye)[front]
        fill(corners[front], np.clip(shade[:, None] * _SKIN, 0, 255))
        return image.reduce(2)


def _floor(aim: ndarray) -> tuple[ndarray, ndarray]:
    """The tiles around a point, and their colours, which fade into the sky."""
    steps = np.arange(-_TILES_AROUND, _TILES_AROUND + 1)
    cells = np.stack(np.meshgrid(steps, [0], steps), -1).reshape(-1, 3) + np.floor(aim * GROUND / _TILE).astype(int)
    distances = quat.length((cells + 0.5) * _TILE * GROUND - aim * GROUND) / (_TILE * _TILES_AROUND)
    cells, fade = cells[distances < 1], distances[distances < 1, None] ** 2
    corners = (cells[:, None] + np.array([[0, 0, 0], [1, 0, 0], [1, 0, 1], [0, 0, 1]])) * _TILE
    return corners, _TILES[cells.sum(1) % 2] * (1 - fade) + np.array(_SKY) * fade
