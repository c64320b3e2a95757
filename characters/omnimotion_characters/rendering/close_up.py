"""A figure's head, enlarged and turned to the camera, for the corner of a preview."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_characters.body import face as mannequin
from omnimotion_characters.rendering.figure import MANNEQUIN_COLOUR, Figure, Paint
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.face.shapes import GAZE, SHAPE, columns
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT

_HEAD = JOINT["head"]
_CAMERA_YAW = np.radians(12)
"""From a little to the side, it shows the lips come forward."""
_CAMERA_LAG_SECONDS = 0.25
"""The camera turns with the head, but too slowly to hide a nod."""
_SKULL_SHARE = 0.3
"""The camera is fixed to the top of the head, which the jaw does not move."""
_SURROUNDINGS = 0.9
"""In heights of the head from its middle: what lies further off is never in the picture."""
_MANNEQUIN_CHIN_METRES, _MANNEQUIN_NECK_METRES = 1.49, 1.44
_GAMMA = 2.2
_PAUSE_SECONDS = 0.5
_SPEAKING_JAW_SPEED = 0.8
"""In whole openings a second. A mood moves the jaw more slowly."""


def is_wanted(motion: Motion) -> bool:
    """Whether its face does more than blink and glance."""
    return bool(np.delete(motion.face, [*columns("eyeBlink"), *GAZE], 1).any())


def speakers(cast: Sequence[Motion]) -> ndarray:
    """(frames,): whose head to show, or -1. Of several, it is whoever is speaking."""
    if len(cast) == 1:
        return np.zeros(cast[0].frames, int)
    jaws = np.stack([np.abs(signals.steps(motion.face[:, SHAPE["jawOpen"]])) * motion.fps for motion in cast], 1)
    activity = signals.envelope(jaws, max(round(_PAUSE_SECONDS * cast[0].fps), 1))
    return np.where(activity.max(1) > _SPEAKING_JAW_SPEED, activity.argmax(1), -1)


def mannequin_head(motion: Motion, colour: ndarray = MANNEQUIN_COLOUR) -> Figure:
    """At the origin, turning as the motion's head does. The body that previews draw is too coarse to have a face."""
    body = mannequin.load()
    heights = body.mesh.positions[:, 1]
    above = body.mesh.triangles[(heights[body.mesh.triangles] > _MANNEQUIN_NECK_METRES).all(1)]
    vertices, triangles = np.unique(above, return_inverse=True)
    tints = (body.colours[vertices] / np.float32(255)) ** (1 / _GAMMA)
    red, green, _ = body.colours[vertices].T
    is_skin = red / 2 > green  # With the lips and the brows, but not the eyes or the teeth.
    tints[is_skin] *= colour[0, 0, :3] / MANNEQUIN_COLOUR[0, 0, :3]
    white = np.full((1, 1, 4), 255, np.uint8)
    paint = Paint([white], np.zeros(len(above), int), np.zeros(len(above), bool), tints=tints)
    turns = quat.to_matrix(_head_rotations(motion)).mT
    normals = body.mesh.normals[vertices]

    def pose(frame: int) -> tuple[ndarray, ndarray]:
        return body.shaped(motion.face[frame])[vertices] @ turns[frame], normals @ turns[frame]

    head = np.flatnonzero(heights[vertices] > _MANNEQUIN_CHIN_METRES)
    return Figure(triangles, paint, motion.root_position, 1, pose, head)


def _head_rotations(motion: Motion) -> ndarray:
    return quat.continuous(motion.world_pose(_HEAD + 1)[0][:, _HEAD])


def enlarged(figure: Figure, motion: Motion, view: ndarray, metres_tall: float) -> Figure:
    """Its head alone, about the origin.

    Args:
        view: (3, 3), from the axes of a face that looks at the camera to those of the world.
    """
    heads = _head_rotations(motion)
    cameras = quat.unit(signals.smooth(heads, _CAMERA_LAG_SECONDS * motion.fps)) if motion.frames > 1 else heads
    turns = quat.to_matrix(quat.multiply(quat.about(quat.Y, -_CAMERA_YAW), quat.inverse(cameras))).mT
    upright = figure.pose(0)[0] @ turns[0]
    head = upright[figure.head]
    middle = (head.min(0) + head.max(0)) / 2
    height = np.ptp(head[:, 1])
    skull = figure.head[head[:, 1] >= head[:, 1].max() - _SKULL_SHARE * height]
    to_middle = middle - upright[skull].mean(0)
    near = (np.abs(upright - middle).max(1) < _SURROUNDINGS * height)[figure.triangles].all(1)
    vertices, triangles = np.unique(figure.triangles[near], return_inverse=True)

    def pose(frame: int) -> tuple[ndarray, ndarray | None]:
        positions, normals = figure.pose(frame)
        turn = (turns[frame] @ view).astype(np.float32)
        shown = (positions[vertices] - positions[skull].mean(0)) @ turn - to_middle @ view
        return (shown * metres_tall / height).astype(np.float32), None if normals is None else normals[vertices] @ turn

    whole = figure.paint
    uvs, tints = (None if values is None else values[vertices] for values in (whole.uvs, whole.tints))
    paint = Paint(whole.images, whole.triangle_images[near], whole.two_sided[near], uvs, tints)
    return replace(figure, triangles=triangles, paint=paint, pose=pose)
