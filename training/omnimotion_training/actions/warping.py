"""Change a captured body's stride, its way of travel, its seat or its upper half, and keep its feet planted."""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_motion import kinematics, signals, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, PARTS
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND
from omnimotion_training.actions import limbs
from omnimotion_training.actions.schema import Layer

_CHEST, _HEAD = JOINT["spine3"], JOINT["head"]
_PELVIS_SHARE, _FEET_SHARE = 0.75, 0.55
"""Of a change in the way of travel, how much the pelvis and the feet turn back towards the way that the chest faces."""
_GRAVITY = 9.81
PELVIS_ABOVE_SEAT = 0.11
_STANDING_PELVIS, _HIGHEST_FLAT_FOOTED = 0.88, 0.66
"""On a seat that holds the pelvis higher than the second, the feet leave the floor for a rung."""
_LAYERS: dict[Layer, tuple[list[int], float]] = {
    "arms": ([*PARTS["left_arm"], *PARTS["left_hand"], *PARTS["right_arm"], *PARTS["right_hand"]], 0.7),
    "left_arm": ([*PARTS["left_arm"], *PARTS["left_hand"]], 0.45),
    "right_arm": ([*PARTS["right_arm"], *PARTS["right_hand"]], 0.45),
    "head": ([], 0.25),
}
"""The joints that a layer takes over, and the share of the chest's turn that it takes too."""
_HEAD_SHARE = 0.9
_SEATED_PERCENTILE = 10
"""The pelvis's height when seated is read at this percentile, which a take that also stands up still has."""
_SEAT_SIGMA_FRAMES = 2
_RUNG_SIGMA_FRAMES = 3
_RUNG_EXPONENT = 8
"""The feet go up to a rung only when the body has all but sat down."""
_TRAVELLING_METRES = 1
_COURSE_SIGMA_FRAMES = 15
"""About a step, so that a course has none of the pelvis's sway."""


def turned_along(motion: Motion, joints: list[int], turns: ndarray) -> Motion:
    """Turn the end of a chain by world rotation vectors (frames, 3), shared equally among the chain's joints."""
    world = kinematics.to_world(motion.local_rotations[:, :BODY_JOINT_COUNT])
    own = quat.rotate(quat.inverse(world[:, joints]), turns[:, None] / len(joints))
    rotations = motion.local_rotations.copy()
    rotations[:, joints] = quat.multiply(rotations[:, joints], quat.from_axis_angle(own))
    return motion.posed(rotations, motion.root_position)


def with_stride(motion: Motion, scale: float) -> Motion:
    """Longer or shorter steps in the same time."""
    ankles, feet = limbs.feet_of(motion)
    stretch = 1 + (scale - 1) * GROUND
    moved = motion.posed(motion.local_rotations, motion.root_position * stretch)
    return limbs.with_feet(limbs.within_reach(moved, ankles * stretch), ankles * stretch, feet)


def towards(motion: Motion, radians: float) -> Motion:
    """The same footsteps, under a body that faces so far to the right of them."""
    ankles, feet = limbs.feet_of(motion)
    back = np.tile(-radians * quat.Y, (motion.frames, 1))
    turned = turned_along(turned_along(motion, [0], _PELVIS_SHARE * back), PARTS["torso"], (1 - _PELVIS_SHARE) * back)
    feet = quat.multiply(quat.about(quat.Y, -_FEET_SHARE * radians), feet)
    knees_out = limbs.OUTWARDS * (_PELVIS_SHARE - _FEET_SHARE) * radians
    return limbs.with_feet(limbs.within_reach(turned, ankles), ankles, feet, knees_out)


def round_circle(motion: Motion, radius: float) -> Motion:
    """A straight path from the origin, bent to the left. The floor bends with it, so planted feet stay planted."""
    travel = motion.root_position[-1] * GROUND
    forward = travel / quat.length(travel)
    left = np.cross(quat.Y, forward)
    centre = radius * left

    def turns(points: ndarray) -> ndarray:
        return quat.about(quat.Y, points @ forward / radius)

    def bent(points: ndarray) -> ndarray:
        abreast = points - (points @ forward)[..., None] * forward
        return centre + quat.rotate(turns(points), abreast - centre)

    speed = quat.length(travel) * FPS / motion.frames
    lean = np.arctan(speed**2 / radius / _GRAVITY)
    root = motion.root_position + np.sin(lean) * motion.root_position[:, 1].mean() * left
    rotations = motion.local_rotations.copy()
    rotations[:, 0] = quat.multiply(turns(root), quat.multiply(quat.about(forward, -lean), rotations[:, 0]))
    ankles, feet = limbs.feet_of(motion)
    leaning = limbs.within_reach(motion.posed(rotations, bent(root)), bent(ankles))
    return limbs.with_feet(leaning, bent(ankles), quat.multiply(turns(ankles), feet))


def on_seat(motion: Motion, seat_metres: float) -> Motion:
    """A motion that sits, on a seat of this height."""
    heights = motion.root_position[:, 1]
    seated_height = float(np.percentile(heights, _SEATED_PERCENTILE))
    lowered = (_STANDING_PELVIS - heights) / (_STANDING_PELVIS - seated_height)
    seated = signals.smooth(smoothstep(lowered), _SEAT_SIGMA_FRAMES)
    wanted = seat_metres + PELVIS_ABOVE_SEAT
    ankles, feet = limbs.feet_of(motion)
    rung = max(wanted - _HIGHEST_FLAT_FOOTED, 0)
    ankles[..., 1] += rung * signals.smooth(seated**_RUNG_EXPONENT, _RUNG_SIGMA_FRAMES)[:, None]
    raised = motion.root_position + (wanted - seated_height) * seated[:, None] * quat.Y
    return limbs.with_feet(motion.posed(motion.local_rotations, raised), ankles, feet)


def layered(base: Motion, upper: Motion, layer: Layer, shares: ndarray) -> Motion:
    """``base``, with (frames,) shares of another motion's upper body. Both start at the origin, facing +Z."""
    joints, chest_share = _LAYERS[layer]
    rotations = base.local_rotations.copy()
    rotations[:, joints] = quat.slerp(rotations[:, joints], upper.local_rotations[:, joints], shares[:, None])
    captured = base.captured.copy()
    captured[joints] = upper.captured[joints]
    result = replace(base.posed(rotations, base.root_position), captured=captured)
    # The layer keeps its aim however the hips below it lean and swing.
    facing = quat.about(quat.Y, course(base)[0] - course(upper)[0])
    wanted = quat.multiply(facing[:, None], kinematics.to_world(upper.local_rotations[:, :BODY_JOINT_COUNT]))
    for end, chain, share in ((_CHEST, PARTS["torso"], chest_share), (_HEAD, PARTS["head"], _HEAD_SHARE)):
        present = kinematics.to_world(result.local_rotations[:, :BODY_JOINT_COUNT])[:, end]
        miss = quat.to_axis_angle(quat.multiply(wanted[:, end], quat.inverse(present)))
        result = turned_along(result, chain, miss * share * shares[:, None])
    return result


def course(motion: Motion) -> tuple[ndarray, ndarray]:
    """The heading (frames,) and the place (frames, 3) that a body acts from: the origin, unless it travels."""
    track = motion.root_position * GROUND
    if quat.length(track).max() < _TRAVELLING_METRES:
        return np.zeros(motion.frames), np.zeros_like(track)
    heading = signals.smooth(transforms.headings(motion), _COURSE_SIGMA_FRAMES)
    return heading, signals.smooth(track, _COURSE_SIGMA_FRAMES)
