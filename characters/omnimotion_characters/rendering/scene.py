"""Draw bodies and things on a chequered floor, with a camera that follows the bodies."""

from itertools import cycle

import numpy as np
from numpy import ndarray
from PIL import Image, ImageDraw, ImageFilter

from omnimotion_characters.body.mesh import face_normals
from omnimotion_characters.rendering import close_up, raster
from omnimotion_characters.rendering.camera import METRES_TALL, NEAREST, USUAL, Camera, Following, Viewpoint, clearest
from omnimotion_characters.rendering.company import ALONE, Company, figures_of, merged
from omnimotion_characters.rendering.figure import Figure
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.transforms import GROUND, headings

_SKY = 240, 242, 246
_TILES = np.array([(222, 225, 231), (204, 208, 217)])
_SHADOW = 166, 171, 184
_CHANNEL_MASKS = 0xFF, 0xFF00, 0xFF0000
_OPAQUE = 0xFF000000
_AMBIENT, _KEY_LIGHT, _CAMERA_LIGHT = 0.47, 0.27, 0.33
_FACING_THE_CAMERA = (USUAL.axes * np.array([1, -1, -1], np.float32)).T
_CLOSE_UP_SHARE, _CLOSE_UP_SHARE_IN_COMPANY = 0.4, 0.25
"""Of the picture's shorter side."""
_HEAD_METRES = 0.88 * METRES_TALL
_MARGIN_AMONG_THINGS = 1.2
_TILE, _TILES_AROUND = 0.5, 8
_WIDEST_ZOOM = 4
"""From further off, the tiles are made larger rather than more."""
_MOST_DOUBLED_PIXELS = 720
"""Edges are smoothed by drawing at twice the size. Above this they are fine enough without."""


class Scene:
    def __init__(
        self,
        motion: Motion,
        lag_seconds: float,
        figure: Figure | None = None,
        company: Company = ALONE,
        view: Viewpoint | None = None,
    ) -> None:
        """The camera trails the bodies by about ``lag_seconds``. By default it looks from where they show best."""
        cast = [(motion, figure), *company.others]
        bodies = figures_of(cast)
        view = view or (clearest(bodies, np.stack([headings(own) for own, _ in cast])) if company.others else USUAL)
        self._figure = merged(bodies, company, view.to_camera)
        self._corners = np.ascontiguousarray(self._figure.triangles.T)
        self._camera = Following(bodies, view, lag_seconds * motion.fps, _MARGIN_AMONG_THINGS if company.pieces else 1)
        self._close_up_share = _CLOSE_UP_SHARE_IN_COMPANY if company else _CLOSE_UP_SHARE
        self._heads = [_enlarged_head(own, given, body) for (own, given), body in zip(cast, bodies, strict=True)]
        self._shown_heads = close_up.speakers([own for own, _ in cast])

    def draw(self, frame: int, width: int, height: int) -> Image.Image:
        samples = 2 if min(width, height) <= _MOST_DOUBLED_PIXELS else 1
        camera = self._camera.at(frame, width, height)
        image = _floor(camera)
        vertices, normals = self._figure.pose(frame)
        vertices = vertices.astype(np.float32, copy=False)
        self._draw_shadow(image, camera, vertices)
        self._draw_body(image, camera, self._figure, vertices, normals, samples)
        if (speaker := self._shown_heads[frame]) >= 0 and (head := self._heads[speaker]):
            side = max(round(self._close_up_share * min(width, height)), 1)
            inset = Image.new("RGB", (side, side), _SHADOW)
            vertices, normals = head.pose(frame)
            self._draw_body(inset, Camera(USUAL, np.zeros(3), 1, (side, side)), head, vertices, normals, samples)
            image.paste(inset, (width - side, 0))
        return image

    def marks(self, frame: int, points: ndarray, width: int, height: int) -> ndarray:
        """Where (points, 3) places are in a frame's picture: (points, 2)."""
        return self._camera.at(frame, width, height).seen(points)[:2].T

    def _draw_shadow(self, image: Image.Image, camera: Camera, vertices: ndarray) -> None:
        light = camera.view.to_light
        window = camera.window(vertices - vertices[:, 1:2] * (light / light[1]), 1)
        if window is None:
            return
        corner, (width, height), (x, y, depths) = window
        x, y = x.take(self._corners), y.take(self._corners)
        casting = _in_front(depths, self._corners) & ~self._figure.paint.veiled
        lit = np.flatnonzero((_doubled_areas(x, y) < 0) & casting)
        covered = raster.coverage(raster.spans(x.take(lit, 1), y.take(lit, 1), width, height), width, height)
        image.paste(_SHADOW, corner, Image.fromarray(covered * np.uint8(255)).filter(ImageFilter.BoxBlur(1)))

    def _draw_body(
        self,
        image: Image.Image,
        camera: Camera,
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
        drawn = np.flatnonzero(((_doubled_areas(x, y) < 0) | paint.two_sided) & _in_front(depths, corners))
        corners, x, y = corners.take(drawn, 1), x.take(drawn, 1), y.take(drawn, 1)
        planes = raster.Planes(x, y)
        uvs = None if paint.uvs is None else [coordinate.take(corners) for coordinate in paint.uvs.T]

        def colours(triangles: ndarray, at_pixels: raster.Sampler) -> ndarray:
            return paint.colours(drawn.take(triangles), uvs and [at_pixels(coordinate) for coordinate in uvs])

        def is_solid(triangles: ndarray, columns: ndarray, rows: ndarray) -> ndarray:
            solid = ~paint.see_through.take(drawn).take(triangles)
            holed = np.flatnonzero(~solid)
            solid[holed] = (
                colours(triangles[holed], planes.sampler(triangles[holed], columns[holed], rows[holed]))[:, 3] >= 128
            )
            if paint.veiled.any():
                solid &= ~paint.veiled.take(drawn).take(triangles) | ((columns | rows) & 1 == 0)
            return solid

        # Across a large triangle, it is the inverse of the depth that changes evenly.
        depths = -1 / np.maximum(depths, NEAREST)
        depths = ((depths - depths.min()) / (np.ptp(depths) + 1e-6)).take(corners)
        runs = raster.spans(x, y, width, height)
        pixels, triangles = raster.nearest(
            runs, planes, depths, width, height, is_solid if paint.see_through.any() or paint.veiled.any() else None
        )
        rows = pixels // width
        at_pixels = planes.sampler(triangles, pixels - rows * width, rows)
        if normals is None:
            brightness = _brightness(quat.unit(face_normals(vertices[corners.T])), camera.view).take(triangles)
        else:
            brightness = at_pixels(_brightness(normals, camera.view).take(corners))
        tints = None if paint.tints is None else [at_pixels(tint.take(corners)) for tint in paint.tints.T]
        layer = np.zeros(width * height, "<u4")
        layer[pixels] = _shaded(colours(triangles, at_pixels), brightness, tints)
        # What is not covered is zero, so the layer is already multiplied by its opacity.
        body = Image.frombuffer("RGBa", (width, height), layer, "raw", "RGBa", 0, 1).reduce(samples)
        image.paste(body, corner, body)


def _enlarged_head(motion: Motion, given: Figure | None, body: Figure) -> Figure | None:
    if close_up.is_wanted(motion) and len(
        (face := given or close_up.mannequin_head(motion, body.paint.images[0])).head
    ):
        return close_up.enlarged(face, motion, _FACING_THE_CAMERA, _HEAD_METRES)
    return None


def _doubled_areas(x: ndarray, y: ndarray) -> ndarray:
    """Below zero for a triangle that faces the camera, since rows count downward."""
    return (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])


def _in_front(depths: ndarray, corners: ndarray) -> ndarray | np.bool:
    """Which triangles lie wholly before the camera."""
    return np.True_ if depths.min() > NEAREST else depths.take(corners).min(0) > NEAREST


def _brightness(normals: ndarray, view: Viewpoint) -> ndarray:
    facing = normals @ view.to_camera
    # The back of a two-sided face is lit as its front would be.
    lit = normals @ view.to_light * np.where(facing < -0.3, -1, 1)
    return (_AMBIENT + _KEY_LIGHT * lit + _CAMERA_LIGHT * np.abs(facing)).astype(np.float32)


def _shaded(colours: ndarray, brightness: ndarray, tints: list[ndarray] | None) -> ndarray:
    """(points, 4) bytes in this light, each as one opaque number."""
    packed = colours.view("<u4")[:, 0]
    lights = [brightness] if tints is None else [brightness * tint for tint in tints]
    levels = [(light * 256).astype("<i4").clip(0, 256).view("<u4") for light in lights]
    shaded = np.full_like(packed, _OPAQUE)
    for mask, level in zip(_CHANNEL_MASKS, cycle(levels)):
        shaded |= (packed & mask) * level >> 8 & mask
    return shaded


def _floor(camera: Camera) -> Image.Image:
    """The tiles around where the camera aims, which fade into the sky."""
    tile = _TILE * np.ceil(camera.zoom / _WIDEST_ZOOM)
    around = round(_TILES_AROUND * camera.zoom * _TILE / tile)
    steps = np.arange(-around, around + 1)
    under = camera.aim * GROUND
    cells = np.stack(np.meshgrid(steps, [0], steps), -1).reshape(-1, 3) + np.floor(under / tile).astype(int)
    distances = quat.length((cells + 0.5) * tile * GROUND - under) / (_TILE * _TILES_AROUND * camera.zoom)
    cells, fade = cells[distances < 1], distances[distances < 1, None] ** 2
    corners = (cells[:, None] + np.array([[0, 0, 0], [1, 0, 0], [1, 0, 1], [0, 0, 1]])) * tile
    outlines = camera.seen(corners.reshape(-1, 3))[:2].T.reshape(len(cells), -1, 2)
    in_view = ((outlines.max(1) > -1) & (outlines.min(1) < camera.size)).all(1)
    cells, fade, outlines = cells[in_view], fade[in_view], outlines[in_view].reshape(-1, 8)
    colours = (_TILES[cells.sum(1) % 2] * (1 - fade) + np.array(_SKY) * fade).astype(int) @ (1, 2**8, 2**16)
    image = Image.new("RGB", camera.size, _SKY)
    pen = ImageDraw.Draw(image)
    for outline, colour in zip(outlines.tolist(), colours.tolist(), strict=True):
        pen.polygon(outline, colour)
    return image
