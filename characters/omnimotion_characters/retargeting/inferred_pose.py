"""Calibrate a source that never shows a neutral stance, as when its zero pose is a tangle or lies along one axis.

A limb's bone gives its joint one axis, and on average a joint is not twisted against its parent. The bones of the back
and the neck curve by as much as a rigger likes, so those joints are taken as neutral when the body stands straightest.
"""

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.animation import Poses, leg_length
from omnimotion_characters.retargeting.missing_joints import following_collar
from omnimotion_characters.retargeting.rest_pose import Calibration
from omnimotion_characters.retargeting.up_axis import nearest_axis
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, JOINT_COUNT, LIMB_BONES, NAMES, PARENTS, PARTS, both, nearest_among

_SPINE = [0, *PARTS["torso"], *PARTS["head"]]
_SNAP_COSINE = np.cos(np.radians(20) / 2)
"""A posture may turn a joint of the trunk by this much from its neutral axes."""
_ON_AXIS_COSINE = np.cos(np.radians(2))
_ON_ITS_FEET_COSINE = 0.75
_STOOP_RADIANS = np.radians(12)
"""A frame that stoops this much more than the straightest counts a third as much."""
_NECK_LEAN = quat.rotate(quat.about(quat.X, np.radians(14)), quat.Y)
_NECK_LEAN_RADIANS = np.radians(14)
"""A neutral neck's bone is between upright and twice this far forward."""


def infer(poses: Poses, found: set[int], up: ndarray) -> Calibration:
    """From every frame, in our joints' order."""
    rotations, positions = poses.rotations, poses.positions
    axes = quat.identity(JOINT_COUNT)
    rest = np.zeros((JOINT_COUNT, 3), np.float32)
    parents = {joint: nearest_among(PARENTS[joint], found) for joint in sorted(found) if joint}
    weights = _straightness(positions, up)

    def local(joint: int, vectors: ndarray) -> ndarray:
        return quat.rotate(quat.inverse(rotations[:, joint]), vectors)

    def bone(joint: int, end: int) -> ndarray:
        return local(joint, positions[:, end] - positions[:, joint]).mean(0)

    def neutral(joint: int, world: ndarray) -> ndarray:
        """The axes that give a joint these world rotations in the straightest frames."""
        return quat.mean(quat.multiply(quat.inverse(rotations[:, joint]), world) * np.sqrt(weights)[:, None])

    squared = _is_squared([bone(parent, joint) for joint, parent in parents.items() if joint in _SPINE[2:]])
    for joint in [0, *parents]:
        parent = parents.get(joint, 0)
        above = quat.multiply(rotations[:, parent], axes[parent])
        rest[joint] = rest[parent] + quat.rotate(quat.inverse(axes[parent]), bone(parent, joint))
        if joint == JOINT["head"] and parent == JOINT["neck"]:
            axes[joint] = neutral(joint, above)
        elif joint in _SPINE:
            axes[joint] = neutral(joint, _trunk_frames(positions, joint, up))
        elif joint in both("collar"):
            shoulder = both("shoulder")[both("collar").index(joint)]
            arm = positions[:, LIMB_BONES[shoulder]] - positions[:, shoulder]
            axes[joint] = neutral(joint, following_collar(above, shoulder, arm))
        else:
            unturned = quat.multiply(quat.inverse(rotations[:, joint]), above)
            along = _along(joint)
            if along is not None and (child := _aim(joint, parents)) is not None:
                unturned = quat.multiply(quat.between(quat.rotate(unturned, along), bone(joint, child)), unturned)
            axes[joint] = quat.mean(unturned)
        if joint == JOINT["neck"]:
            axes[joint] = _with_human_neck(axes[joint], bone(joint, JOINT["head"]))
        if squared and joint in _SPINE + both("collar"):
            axes[joint] = _squared(axes[joint])
        if joint in both("ankle"):
            heights = positions[:, joint] @ up / leg_length(positions)
            axes[joint] = _with_flat_sole(axes[joint], local(joint, up), heights)
    return Calibration(axes, rest, None)


def _middle(positions: ndarray, pair: str) -> ndarray:
    return positions[:, both(pair)].mean(1)


def _straightness(positions: ndarray, up: ndarray) -> ndarray:
    """(frames,) weights, which are 1 where the trunk is most upright and most in line with the thighs."""
    trunk = quat.unit(_middle(positions, "shoulder") - _middle(positions, "hip"))
    thighs = quat.unit(_middle(positions, "hip") - _middle(positions, "knee"))
    stoop = np.arccos(np.clip([trunk @ up, quat.dot(trunk, thighs)], -1, 1)).mean(0)
    return np.exp((stoop.min() - stoop) / _STOOP_RADIANS)


def _trunk_frames(positions: ndarray, joint: int, up: ndarray) -> ndarray:
    """How a joint of the back would be turned in each frame if the back were straight: (frames, 4)."""
    hips, shoulders = (quat.unit(np.subtract(*positions[:, both(pair)].swapaxes(0, 1))) for pair in ("hip", "shoulder"))
    share = min(_SPINE.index(joint) / _SPINE.index(JOINT["spine3"]), 1)
    trunk = quat.unit(_middle(positions, "shoulder") - _middle(positions, "hip"))
    # Someone who leans into a run still holds their head up.
    lift = np.maximum(trunk @ up, 0)[:, None] * up * (joint in PARTS["head"])
    return quat.frame((1 - share) * hips + share * shoulders, trunk + lift)


def _with_human_neck(axes: ndarray, bone: ndarray) -> ndarray:
    """Keep the bow of a take that looks down or up throughout, as far as the neck's bone proves it."""
    error = quat.to_axis_angle(quat.between(quat.rotate(axes, _NECK_LEAN), bone))
    excess = max(quat.length(error) - _NECK_LEAN_RADIANS, 0)
    return quat.multiply(quat.about(quat.unit(error), excess), axes)


def _with_flat_sole(axes: ndarray, ups: ndarray, heights: ndarray) -> ndarray:
    """A foot is flat when it is lowest, if the body is on its feet at all. ``ups`` are in the foot's own axes."""
    sole = quat.unit(ups[heights <= np.percentile(heights, 10) + 0.02].mean(0))
    if sole @ quat.rotate(axes, quat.Y) <= _ON_ITS_FEET_COSINE:
        return axes
    return quat.multiply(quat.between(quat.rotate(axes, quat.Y), sole), axes)


def _is_squared(bones: list[ndarray]) -> bool:
    """A rigger laid the back's bones along their joints' axes. One solved from markers has no such order."""
    return bool(np.median(np.abs(quat.unit(np.array(bones))).max(1)) > _ON_AXIS_COSINE)


def _aim(joint: int, parents: dict[int, int]) -> int | None:
    """The joint that shows where a bone points."""
    children = [child for child, parent in parents.items() if parent == joint]
    return min(children, key=lambda child: "middle" not in NAMES[child], default=None)


def _along(joint: int) -> ndarray | None:
    """Where a joint's bone points in a T-pose, for the joints whose bones say how they are turned."""
    name = NAMES[joint]
    if name.endswith(("hip", "knee")):
        return -quat.Y
    if (
        joint in PARTS["left_arm"] + PARTS["right_arm"] + PARTS["left_hand"] + PARTS["right_hand"]
        and "thumb" not in name
    ):
        return quat.X if name.startswith("left") else -quat.X
    return None


def _squared(axes: ndarray) -> ndarray:
    """Riggers square a trunk's joints with the body, so an estimate near that is that, plus the performer's posture."""
    x, y = (nearest_axis(quat.rotate(axes, axis)) for axis in (quat.X, quat.Y))
    square = quat.frame(x, y)
    return square if x @ y == 0 and abs(quat.dot(square, axes)) > _SNAP_COSINE else axes
