"""Where the mannequin's own surface is: on the floor, under it, or round an arm.

The clean-up judges contact by joints' heights and speeds. These measures read the mesh, and so share no rule with it.
"""

from functools import cache

import numpy as np
from numpy import ndarray
from scipy.spatial import ConvexHull

from omnimotion_characters.body import mesh
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import REST, SIDES, both, joints

_TOUCHING_METRES = 0.01
"""A foot this near the floor looks to be on it. Any higher, and a walk's swinging foot would count as sliding."""
_SOLE_METRES = 0.02
"""The vertices that are this low at rest are the soles."""
_TRUNK_AND_HEAD = joints("pelvis", "spine1", "spine2", "spine3", "head")
_SKIN_METRES = 0.01
"""A bone that is no deeper than this only presses on the skin, as a hand on a hip does."""
_ALONG_FOREARM = (0.25, 0.5, 0.75, 1)
_HAND_JOINTS = [joint for name in ("index1", "pinky1", "middle3") for joint in both(name)]


def _soles(motion: Motion) -> list[ndarray]:
    """Each foot's (frames, vertices, 3)."""
    body = mesh.load("coarse")
    rotations, positions = motion.world_pose()
    soles = []
    for sign in (1, -1):
        chosen = (body.positions[:, 1] < _SOLE_METRES) & (sign * body.positions[:, 0] > 0)
        bones = body.joints[chosen]
        carried = quat.rotate(rotations[:, bones], body.positions[chosen, None] - REST[bones]) + positions[:, bones]
        soles.append(np.einsum("vj,fvji->fvi", body.weights[chosen] / 255, carried))
    return soles


def lowest_sole(motion: Motion) -> ndarray:
    """(frames,): the height of the lower foot's lowest point."""
    return np.concatenate(_soles(motion), 1)[..., 1].min(1)


def foot_slides(motion: Motion) -> ndarray:
    """Metres a second, for each foot in each step that it spends on the floor, whatever the other foot does.

    It is the speed of the point that touches, so a foot that rolls from heel to toe does not slide.
    """
    slides = []
    for sole in _soles(motion):
        heights = np.maximum(sole[:-1, :, 1], sole[1:, :, 1])
        steps = np.arange(len(heights))
        touching = heights.argmin(1)
        moved = sole[steps + 1, touching] - sole[steps, touching]
        slides.append(np.hypot(moved[:, 0], moved[:, 2])[heights.min(1) < _TOUCHING_METRES])
    return np.concatenate(slides) * motion.fps


def sinking(motion: Motion) -> float:
    """The deepest that a sole or any joint gets under the floor, in metres."""
    return max(0.0, -float(min(lowest_sole(motion).min(), motion.joint_positions()[..., 1].min())))


@cache
def _hulls() -> dict[int, ndarray]:
    """The planes (planes, 4) round the flesh that follows each joint of the trunk and the head, in its own frame."""
    body = mesh.load("coarse")
    owners = body.joints[np.arange(len(body.joints)), body.weights.argmax(1)]
    owners = np.where(np.isin(owners, joints("jaw", *(f"{side}_eye_smplhf" for side in SIDES))), joints("head"), owners)
    return {joint: ConvexHull(body.positions[owners == joint] - REST[joint]).equations for joint in _TRUNK_AND_HEAD}


def arm_inside(motion: Motion) -> ndarray:
    """(frames,) bool: whether a bone of a hand or a forearm is inside the trunk or the head."""
    rotations, positions = motion.world_pose()
    elbows = positions[:, both("elbow")]
    forearms = positions[:, both("wrist")] - elbows
    points = np.concatenate([positions[:, _HAND_JOINTS], *(elbows + share * forearms for share in _ALONG_FOREARM)], 1)
    inside = np.zeros(motion.frames, bool)
    for joint, planes in _hulls().items():
        local = quat.rotate(quat.inverse(rotations[:, [joint]]), points - positions[:, [joint]])
        outside_by = (local @ planes[:, :3].T + planes[:, 3]).max(2)
        inside |= (outside_by < -_SKIN_METRES).any(1)
    return inside
