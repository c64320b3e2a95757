"""Turn a source so that it stands along +Y and, at rest, faces +Z."""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_core.errors import OmniMotionError
from omnimotion_core.motion import quaternions as quat
from omnimotion_core.motion.skeleton import JOINT, both
from omnimotion_core.retargeting.animation import Animation


def leg_length(rest: ndarray) -> float:
    """Thigh plus shin, for positions in our joints' order."""
    chain = rest[[both("hip"), both("knee"), both("ankle")]]
    return float(quat.length(np.diff(chain, axis=0)).sum() / 2)


def _nearest_axis(direction: ndarray) -> ndarray:
    axis = np.abs(direction).argmax()
    return np.eye(3, dtype=np.float32)[axis] * np.sign(direction[axis])


def standardise(animation: Animation, found: dict[int, int]) -> Animation:
    """Express an animation in our axes. ``found`` maps our joints to the source's."""
    rest = animation.skeleton.rest_positions
    hips, ankles = ([found[joint] for joint in both(name)] for name in ("hip", "ankle"))
    up = _nearest_axis(rest[found[JOINT["head"]]] - rest[hips].mean(0))
    left = _nearest_axis((rest[hips[0]] - rest[hips[1]]) * (1 - np.abs(up)))
    if (quat.unit(rest[hips] - rest[ankles]) @ up).min() < 0.7 or not left.any():
        raise OmniMotionError("the skeleton's rest pose is not a standing one")
    to_ours = quat.from_matrix(np.stack([left, up, quat.cross(left, up)]))
    world_to_ours = quat.between(up, quat.Y)
    return Animation(
        replace(animation.skeleton, rest_positions=quat.rotate(to_ours, rest)),
        quat.multiply(world_to_ours, quat.multiply(animation.world_rotations, quat.inverse(to_ours))),
        quat.rotate(world_to_ours, animation.world_positions),
        animation.fps,
    )
