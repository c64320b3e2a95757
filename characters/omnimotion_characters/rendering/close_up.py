"""Draw the built-in body's face, from a camera that keeps in front of it."""

from functools import cache

import numpy as np
from numpy import ndarray
from PIL import Image

from omnimotion_characters.body import face, mesh
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT, REST

_HEAD = JOINT["head"]
_AIM = np.array([0, 1.605, 0.04])
_METRES_TALL = 0.27
_LOWEST_METRES = 1.44
"""Nothing below this comes into the picture."""
_CAMERA_YAW = np.radians(14)
"""From a little to the side, it shows the lips come forward."""
_CAMERA_LAG_SECONDS = 0.25
"""The camera turns with the head, but too slowly to hide a nod."""
_BACKGROUND = (226, 229, 235)
_LIGHT = quat.unit(np.array([0.35, 0.5, 0.8]))
_AMBIENT = 0.25
_GAMMA = 2.2


@cache
def _head() -> tuple[ndarray, ndarray]:
    """The vertices of the head and neck, and triangles among those."""
    body = face.load().mesh
    triangles = body.triangles[(body.positions[body.triangles, 1] > _LOWEST_METRES).all(1)]
    return np.unique(triangles, return_inverse=True)


class CloseUp:
    def __init__(self, motion: Motion) -> None:
        self._face = motion.shown_face()
        head = quat.continuous(motion.world_pose(_HEAD + 1)[0][:, _HEAD])
        camera = quat.unit(signals.smooth(head, _CAMERA_LAG_SECONDS * motion.fps)) if motion.frames > 1 else head
        seen = quat.multiply(quat.about(quat.Y, -_CAMERA_YAW), quat.multiply(quat.inverse(camera), head))
        self._turns = quat.to_matrix(seen)

    def draw(self, frame: int, size: int) -> Image.Image:
        """It is drawn at twice the size, to smooth its edges."""
        body = face.load()
        vertices, triangles = _head()
        points = (body.shaped(self._face[frame])[vertices] - REST[_HEAD]) @ self._turns[frame].T
        points -= quat.rotate(quat.about(quat.Y, -_CAMERA_YAW), _AIM - REST[_HEAD])
        normals = mesh.face_normals(points[triangles])
        summed = np.stack([np.bincount(triangles.ravel(), axis.repeat(3)) for axis in normals.T], 1)
        light = _AMBIENT + (1 - _AMBIENT) * (quat.unit(summed) @ _LIGHT).clip(0)
        colours = 255 * (light[:, None] * body.colours[vertices] / 255) ** (1 / _GAMMA)
        pixels = points * [1, -1, 1] * (2 * size / _METRES_TALL) + [size, size, 0]
        return Image.fromarray(_rasterised(pixels, triangles[normals[:, 2] > 0], colours, 2 * size)).reduce(2)


def _rasterised(points: ndarray, triangles: ndarray, colours: ndarray, size: int) -> ndarray:
    """Fill triangles with a depth test. Drawn from back to front, teeth and eyes would show through the skin.

    Args:
        points: (vertices, 3): a pixel's column and row, and nearness.
    """
    corners = points[triangles].astype(np.float32)
    low = np.ceil(corners[..., :2].min(1)).clip(0, size).astype(np.int32)
    extent = (np.floor(corners[..., :2].max(1)).clip(-1, size - 1).astype(np.int32) - low + 1).clip(0)
    counts = extent.prod(1)
    owners = np.repeat(np.arange(len(corners)), counts)
    rows, columns = np.divmod(np.arange(len(owners)) - np.repeat(counts.cumsum() - counts, counts), extent[owners, 0])
    columns += low[owners, 0]
    rows += low[owners, 1]

    # Each pixel of a triangle's box, as shares of the triangle's corners.
    first, second = np.moveaxis(corners[:, 1:] - corners[:, :1], 1, 0)
    area = np.minimum(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0], -1e-9)
    across = columns.astype(np.float32) - corners[owners, 0, 0]
    down = rows.astype(np.float32) - corners[owners, 0, 1]
    along_first = across * (second[:, 1] / area)[owners] - down * (second[:, 0] / area)[owners]
    along_second = down * (first[:, 0] / area)[owners] - across * (first[:, 1] / area)[owners]
    inside = np.flatnonzero((along_first >= 0) & (along_second >= 0) & (along_first + along_second <= 1))
    shares = np.stack([1 - along_first[inside] - along_second[inside], along_first[inside], along_second[inside]], 1)
    owners = owners[inside]
    places = rows[inside] * size + columns[inside]

    nearness = np.einsum("pc,pc->p", shares, corners[owners, :, 2])
    nearest = np.full(size * size, -np.inf, np.float32)
    np.maximum.at(nearest, places, nearness)
    seen = np.flatnonzero(nearness == nearest[places])
    picture = np.tile(np.uint8(_BACKGROUND), (size * size, 1))
    picture[places[seen]] = np.einsum("pc,pcr->pr", shares[seen], colours.astype(np.float32)[triangles[owners[seen]]])
    return picture.reshape(size, size, 3)
