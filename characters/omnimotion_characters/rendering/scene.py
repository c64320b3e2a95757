"""Draw a body on a chequered floor, with a camera that follows it."""

import numpy as np
from numpy import ndarray
from PIL import Image, ImageDraw, ImageFilter

from omnimotion_characters.body.mesh import face_normals
from omnimotion_characters.rendering import close_up, raster
from omnimotion_characters.rendering.figure import Figure, mannequin
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.motion import Motion
from omnimotion_motion.transforms import GROUND

_SKY = 240, 242, 246
_TILES = np.array([(222, 225, 231), (204, 208, 217)])
_SHADOW = 166, 171, 184
_LIGHT = quat.unit(np.array([0.1, 0.8, 0.6], np.float32))
_AMBIENT, _KEY_LIGHT, _CAMERA_LIGHT = 0.47, 0.27, 0.33
_TO_CAMERA = quat.unit(np.array([0.62, 0.24, 0.78], np.float32))
_RIGHT = quat.unit(quat.cross(quat.Y, _TO_CAMERA))
_VIEW = np.stack([_RIGHT, quat.cross(_RIGHT, _TO_CAMERA), -_TO_CAMERA], 1)
"""World space to the picture's right, down and depth."""
_DISTANCE, _METRES_TALL, _METRES_WIDE, _AIM_HEIGHT = 7.0, 2.5, 1.6, 1.0
_FRAMED_HEIGHT = 1.75
"""The camera's lengths are for a body this tall, and grow with a taller one."""
_FACING_THE_CAMERA = (_VIEW * np.array([1, -1, -1], np.float32)).T
_CLOSE_UP_SHARE = 0.4
"""Of the picture's shorter side."""
_HEAD_METRES = 0.88 * _METRES_TALL
_NEAREST = 0.1
_TILE, _TILES_AROUND = 0.5, 8
_MOST_DOUBLED_PIXELS = 720
"""Edges are smoothed by drawing at twice the size. Above this they are fine enough without."""


class Scene:
    def __init__(self, motion: Motion, lag_seconds: float, figure: Figure | None = None) -> None:
        """The camera trails the body by about ``lag_seconds``, which steadies it."""
        self._figure = figure or mannequin(motion)
        self._corners = np.ascontiguousarray(self._figure.triangles.T)
        self._zoom = max(self._figure.height / _FRAMED_HEIGHT, 1)
        hips = self._figure.hips
        # It rises with a jump or a climb.
        aims = hips * GROUND + (self._zoom * _AIM_HEIGHT + np.maximum(hips[:, 1:2] - 1.2, 0)) * quat.Y
        self._aims = signals.smooth(aims, lag_seconds * motion.fps) if lag_seconds and len(aims) > 1 else aims
        self._head = None
        if close_up.is_wanted(motion) and len((face := figure or close_up.mannequin_head(motion)).head):
            self._head = close_up.enlarged(face, motion, _FACING_THE_CAMERA, _HEAD_METRES)

    def draw(self, frame: int, width: int, height: int) -> Image.Image:
        samples = 2 if min(width, height) <= _MOST_DOUBLED_PIXELS else 1
        camera = _Camera(self._aims[frame], self._zoom, width, height)
        image = _floor(camera)
        vertices, normals = self._figure.pose(frame)
        vertices = vertices.astype(np.float32, copy=False)
        self._draw_shadow(image, camera, vertices)
        self._draw_body(image, camera, self._figure, vertices, normals, samples)
        if self._head:
            side = max(round(_CLOSE_UP_SHARE * min(width, height)), 1)
            inset = Image.new("RGB", (side, side), _SHADOW)
            vertices, normals = self._head.pose(frame)
            self._draw_body(inset, _Camera(np.zeros(3), 1, side, side), self._head, vertices, normals, samples)
            image.paste(inset, (width - side, 0))
        return image

    def marks(self, frame: int, points: ndarray, width: int, height: int) -> ndarray:
        """Where (points, 3) places are in a frame's picture: (points, 2)."""
        return _Camera(self._aims[frame], self._zoom, width, height).seen(points)[:2].T

    def _draw_shadow(self, image: Image.Image, camera: "_Camera", vertices: ndarray) -> None:
        window = camera.window(vertices - vertices[:, 1:2] * (_LIGHT / _LIGHT[1]), 1)
        if window is None:
            return
        corner, (width, height), (x, y, _) = window
        x, y = x.take(self._corners), y.take(self._corners)
        lit = np.flatnonzero(_doubled_areas(x, y) < 0)
        covered = raster.coverage(raster.spans(x.take(lit, 1), y.take(lit, 1), width, height), width, height)
        image.paste(_SHADOW, corner, Image.fromarray(covered * np.uint8(255)).filter(ImageFilter.BoxBlur(1)))

    def _draw_body(
        self,
        image: Image.Image,
        camera: "_Camera",
        figure: Figure,
        vertices: ndarray,
        normals: ndarray | None,
        samples: int,
    ) -> None:
        window = camera.window(vertices, samples)
        if window is None:
            return
        corner, (width, height), (x, y, depths) = window
        paint = figure.paint
        corners = self._corners if figure is self._figure else np.ascontiguousarray(figure.triangles.T)
        x, y = x.take(corners), y.take(corners)
        drawn = np.flatnonzero((_doubled_areas(x, y) < 0) | paint.two_sided)
        corners, x, y = corners.take(drawn, 1), x.take(drawn, 1), y.take(drawn, 1)
        planes = raster.Planes(x, y)
        uvs = None if paint.uvs is None else [coordinate.take(corners) for coordinate in paint.uvs.T]

        def colours(triangles: ndarray, shares: tuple[ndarray, ndarray]) -> ndarray:
            at_pixels = uvs and [raster.mixed(coordinate, triangles, shares) for coordinate in uvs]
            return paint.colours(drawn.take(triangles), at_pixels)

        def is_solid(triangles: ndarray, columns: ndarray, rows: ndarray) -> ndarray:
            solid = ~paint.see_through.take(drawn).take(triangles)
            holed = np.flatnonzero(~solid)
            solid[holed] = (
                colours(triangles[holed], planes.shares(triangles[holed], columns[holed], rows[holed]))[:, 3] >= 128
            )
            return solid

        depths = ((depths - depths.min()) / (np.ptp(depths) + 1e-6)).take(corners)
        runs = raster.spans(x, y, width, height)
        pixels, triangles = raster.nearest(
            runs, planes, depths, width, height, is_solid if paint.see_through.any() else None
        )
        rows, columns = np.divmod(pixels, np.int32(width))
        shares = planes.shares(triangles, columns, rows)
        if normals is None:
            brightness = _brightness(quat.unit(face_normals(vertices[corners.T]))).take(triangles)
        else:
            brightness = raster.mixed(_brightness(normals).take(corners), triangles, shares)
        shaded = colours(triangles, shares)
        for channel in range(3):
            tint = 1 if paint.tints is None else raster.mixed(paint.tints[:, channel].take(corners), triangles, shares)
            shaded[:, channel] = (shaded[:, channel] * (brightness * tint)).clip(0, 255)
        shaded[:, 3] = 255
        layer = np.zeros(width * height, "<u4")
        layer[pixels] = shaded.view("<u4")[:, 0]
        # What is not covered is zero, so the layer is already multiplied by its opacity.
        body = Image.frombuffer("RGBa", (width, height), layer, "raw", "RGBa", 0, 1).reduce(samples)
        image.paste(body, corner, body)


class _Camera:
    def __init__(self, aim: ndarray, zoom: float, width: int, height: int) -> None:
        self.aim = aim
        self.size = width, height
        self._eye = (aim + zoom * _DISTANCE * _TO_CAMERA).astype(np.float32)
        self._focal_pixels = _DISTANCE * min(height / _METRES_TALL, width / _METRES_WIDE)

    def seen(self, points: ndarray) -> ndarray:
        """(points, 3) as (3, points) columns, rows and depths."""
        seen = _VIEW.T @ (points - self._eye).T
        seen[:2] *= self._focal_pixels / np.maximum(seen[2], _NEAREST)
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


def _doubled_areas(x: ndarray, y: ndarray) -> ndarray:
    """Below zero for a triangle that faces the camera, since rows count downward."""
    return (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])


def _brightness(normals: ndarray) -> ndarray:
    facing = normals @ _TO_CAMERA
    # The back of a two-sided face is lit as its front would be.
    lit = normals @ _LIGHT * np.where(facing < -0.3, -1, 1)
    return (_AMBIENT + _KEY_LIGHT * lit + _CAMERA_LIGHT * np.abs(facing)).astype(np.float32)


def _floor(camera: _Camera) -> Image.Image:
    """The tiles around where the camera aims, which fade into the sky."""
    steps = np.arange(-_TILES_AROUND, _TILES_AROUND + 1)
    under = camera.aim * GROUND
    cells = np.stack(np.meshgrid(steps, [0], steps), -1).reshape(-1, 3) + np.floor(under / _TILE).astype(int)
    distances = quat.length((cells + 0.5) * _TILE * GROUND - under) / (_TILE * _TILES_AROUND)
    cells, fade = cells[distances < 1], distances[distances < 1, None] ** 2
    corners = (cells[:, None] + np.array([[0, 0, 0], [1, 0, 0], [1, 0, 1], [0, 0, 1]])) * _TILE
    outlines = camera.seen(corners.reshape(-1, 3))[:2].T.reshape(len(cells), -1)
    colours = (_TILES[cells.sum(1) % 2] * (1 - fade) + np.array(_SKY) * fade).astype(int) @ (1, 2**8, 2**16)
    image = Image.new("RGB", camera.size, _SKY)
    pen = ImageDraw.Draw(image)
    for outline, colour in zip(outlines.tolist(), colours.tolist(), strict=True):
        pen.polygon(outline, colour)
    return image
