"""Numbers that show what still pictures of a take hide: pops, sliding, and limbs inside the body."""

import numpy as np
from numpy import ndarray

from omnimotion_motion import feet, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import FOOT_JOINTS, JOINT, both
from omnimotion_motion.timing import FPS

_BULK = {
    "pelvis": ((0, 0, -0.01), (0.15, 0.14, 0.1)),
    "spine2": ((0, 0, 0.03), (0.125, 0.2, 0.095)),
    "spine3": ((0, 0.05, 0), (0.135, 0.13, 0.095)),
    "head": ((0, 0.04, -0.005), (0.07, 0.11, 0.09)),
}
"""The centre and the radii of an ellipsoid in each part of the mannequin, in its joint's frame."""
_POP_METRES = 0.16
"""A joint whose step changes by more than this from one frame to the next jumps."""
_SLIDING = 0.05
"""Metres a second, of the stiller foot while a foot's joint is lower than the height below."""
_ON_THE_FLOOR = 0.04
_GRAZING_FRAMES = 2
"""An arm that is inside the body for no longer is not reported."""


def depths(motion: Motion) -> ndarray:
    """(frames,): how far a hand or a forearm is inside the trunk or the head, as a share of its radius."""
    world, positions = motion.world_pose()
    wrists = positions[:, both("wrist")]
    points = np.concatenate([wrists, (wrists + positions[:, both("elbow")]) / 2, positions[:, both("middle1")]], 1)
    deepest = np.zeros(motion.frames)
    for name, (centre, radii) in _BULK.items():
        joint = slice(JOINT[name], JOINT[name] + 1)
        local = quat.rotate(quat.inverse(world[:, joint]), points - positions[:, joint]) - centre
        deepest = np.maximum(deepest, 1 - quat.length(local / radii).min(1))
    return deepest


def report(motion: Motion) -> str:
    """A line on where a take goes, followed in capitals by what is wrong with it."""
    motion = transforms.to_origin(motion)[0]
    left, _, forward = motion.root_position[-1]
    turn = np.degrees(transforms.headings(motion)[-1])
    line = f"{motion.seconds:.1f} s, left {left:.1f} m, forward {forward:.1f} m, turn {turn:.0f}"
    joints = motion.joint_positions()
    kinks = quat.length(np.diff(joints, 2, axis=0)).max(1)
    if kinks.max() > _POP_METRES:
        line += f"; POP of {100 * kinks.max():.0f} cm at {(kinks.argmax() + 1) / FPS:.2f} s"
    lowest = joints[:-1, FOOT_JOINTS, 1].min(1)
    slides = quat.length(feet.foot_steps(joints))[:-1].min((1, 2))[lowest < _ON_THE_FLOOR] * FPS
    if len(slides) and slides.mean() > _SLIDING:
        line += f"; SLIDES {100 * slides.mean():.0f} cm/s"
    inside = np.flatnonzero(depths(motion) > 0)
    if inside.size > _GRAZING_FRAMES:
        line += f"; ARM INSIDE the body for {inside.size} frames from {inside[0] / FPS:.2f} s"
    return line
