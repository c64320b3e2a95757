"""A body as it is drawn: its triangles, their paint, and where its vertices are in each frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy import ndarray

from omnimotion_characters.body import mesh
from omnimotion_characters.body.smplx_body import body_for
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion

MANNEQUIN_COLOUR = np.array([[[236, 150, 88, 255]]], np.uint8)
_MANNEQUIN_METRES = 1.75


@dataclass(frozen=True, eq=False)
class Paint:
    images: Sequence[ndarray]
    """(height, width, 4) bytes each. A plain colour is one pixel."""
    triangle_images: ndarray
    """(triangles,): which each has."""
    two_sided: ndarray
    """(triangles,) bool: whether each is drawn from behind too."""
    uvs: ndarray | None = None
    """(vertices, 2), from the top left."""
    tints: ndarray | None = None
    """(vertices, 3), which multiply the images."""
    veiled: ndarray = field(default_factory=lambda: np.zeros(1, bool))
    """(triangles,) bool, or one for all: those that are drawn faintly, so that what is behind them shows."""

    @cached_property
    def _atlas(self) -> tuple[ndarray, ndarray]:
        """All the pixels, each as one number, and the (3, triangles) first pixel, width and height of each image."""
        sizes = np.array([image.shape[1::-1] for image in self.images])
        firsts = np.cumsum(sizes.prod(1)) - sizes.prod(1)
        pixels = np.concatenate([image.reshape(-1, 4) for image in self.images]).view("<u4")[:, 0]
        return pixels, np.vstack([firsts, sizes.T]).astype(np.int32)[:, self.triangle_images]

    @cached_property
    def see_through(self) -> ndarray:
        """(triangles,) bool: those whose images have holes."""
        return np.array([(image[..., 3] < 128).any() for image in self.images])[self.triangle_images]

    def colours(self, triangles: ndarray, uvs: Sequence[ndarray] | None) -> ndarray:
        """(points, 4) bytes, at some points of these triangles."""
        pixels, (firsts, widths, heights) = self._atlas
        places = firsts.take(triangles)
        if uvs is not None:
            width, height = widths.take(triangles), heights.take(triangles)
            across, down = (share - np.floor(share) for share in uvs)
            columns = np.minimum((across * width).astype(np.int32), width - 1)
            places += np.minimum((down * height).astype(np.int32), height - 1) * width + columns
        return pixels.take(places, mode="clip").view(np.uint8).reshape(-1, 4)


@dataclass(frozen=True, eq=False)
class Figure:
    """In our axes, and at about our size."""

    triangles: ndarray
    paint: Paint
    hips: ndarray
    """(frames, 3)."""
    height: float
    """When it stands."""
    pose: Callable[[int], tuple[ndarray, ndarray | None]]
    """A frame's (vertices, 3) positions, and their normals unless its faces are flat."""
    head: ndarray = field(default_factory=lambda: np.zeros(0, int))
    """The vertices of its head, if it has a face to show."""

    def scaled(self, factor: float) -> "Figure":
        """In a world that is so many times as large."""

        def pose(frame: int) -> tuple[ndarray, ndarray | None]:
            vertices, normals = self.pose(frame)
            return vertices * np.float32(factor), normals

        return replace(self, hips=self.hips * factor, height=self.height * factor, pose=pose)


def plain(triangle_count: int) -> Paint:
    return Paint([MANNEQUIN_COLOUR], np.zeros(triangle_count, int), np.zeros(triangle_count, bool))


def mannequin(motion: Motion) -> Figure:
    """The built-in body, or the true SMPL-X one if the user has it."""
    if shaped := body_for(motion):
        fitted = shaped.fitted(motion)
        triangles = shaped.mesh.triangles.astype(np.intp)
        return Figure(
            triangles,
            plain(len(triangles)),
            fitted.root_position,
            _MANNEQUIN_METRES,
            lambda frame: (shaped.vertices(fitted, frame), None),
        )
    body = mesh.load("coarse")
    rotations, positions = motion.world_pose()

    def pose(frame: int) -> tuple[ndarray, ndarray]:
        return body.posed(rotations[frame], positions[frame]), quat.rotate(rotations[frame, strongest], body.normals)

    strongest = body.joints[np.arange(len(body.joints)), body.weights.argmax(1)]
    return Figure(
        body.triangles.astype(np.intp), plain(len(body.triangles)), motion.root_position, _MANNEQUIN_METRES, pose
    )
