"""Fit a body of other proportions to the seats and steps of a motion's scene, with its own skin."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting import footprints
from omnimotion_characters.retargeting.animation import Poses
from omnimotion_characters.retargeting.bulk import Bulk, Flesh
from omnimotion_motion import aims, clearing, feet, ground, kinematics, reaching, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.goals import Goals
from omnimotion_motion.motion import Motion
from omnimotion_motion.seating import Seat, Sitter
from omnimotion_motion.skeleton import PARTS, both, offsets

Mannequin = Callable[[ndarray], Sitter]
"""Our own body's skin, on (55, 3) joints at rest."""
FRAMES_BEFORE_TARGET = 8
_FROM_THE_ELBOWS = [arm[arm.index(elbow) :] for arm, elbow in zip(clearing.ARMS, both("elbow"), strict=True)]
_REACHING_ROUNDS = 8
_FURTHEST = 0.5
"""How far, in our metres, a limb of other proportions is moved to reach a target."""
_PERCHED_METRES = 0.1
"""A pelvis may be so far before the seat that it rests on."""


def reached(
    motion: Motion, goals: Goals, rotations: ndarray, root: ndarray, rest: ndarray, *, with_legs: bool = True
) -> tuple[ndarray, ndarray]:
    """The world rotations and the root of a body with these joints at rest, bent to meet a motion's goals."""
    own = motion.posed(kinematics.to_local(rotations), root)
    own = reaching.reached(own, goals, _REACHING_ROUNDS, _FURTHEST, offsets(rest), with_legs=with_legs)
    return kinematics.to_world(own.local_rotations), own.root_position


def arms_freedom(goals: Goals) -> ndarray:
    """(frames, 2), from 0 to 1: how far each arm is from having a target that swinging it would miss."""
    has_target = np.stack([goals.placed[:, arm].any(1) for arm in _FROM_THE_ELBOWS], 1)
    return 1 - signals.envelope(has_target.astype(np.float32), FRAMES_BEFORE_TARGET)


def sitter_of(
    flesh: Flesh | None, rest: ndarray, placed: Poses, to_our_pose: ndarray, scale: float, mannequin: Mannequin
) -> Sitter:
    """One with no skin gets the mannequin's.

    Args:
        flesh: Where its scene has it, as ``placed`` has its joints.
        to_our_pose: (55, 4), how each joint turns from there to our rest pose.
    """
    if flesh is None or flesh.influences is None or flesh.weights is None:
        return mannequin(rest)
    own = np.isin(flesh.joints, PARTS["legs"]) & (flesh.areas > 0)
    joints = flesh.influences[own]
    from_joints = (flesh.vertices[own, None] - placed.positions[0, joints]) / scale
    return Sitter(rest, quat.rotate(to_our_pose[joints], from_joints), joints, flesh.weights[own])


@dataclass(frozen=True, eq=False)
class SceneFitter:
    body: Sitter
    our_body: Sitter
    bulk: Bulk | None
    palms: ndarray
    drivers: list[int]
    """For each joint, itself, or the one that it turns with if the body lacks it."""

    def fitted(self, motion: Motion, rotations: ndarray, root: ndarray) -> tuple[ndarray, ndarray]:
        """Its world rotations and root. It keeps to our own footprints, which are on the treads and clear of things."""
        rest = self.body.rest
        ground_heights = ground.under_feet(motion)
        rotations, root = footprints.in_footprints(motion, rotations, root, rest, ground_heights)
        clearing.clear_feet(rotations, root, self.body, motion.scene, feet.are_down(motion))
        freedom = np.ones((motion.frames, 2), np.float32)
        goals = None
        if motion.aims is not None and len(motion.aims):
            goals = aims.goals_of(motion.aims, 0, motion.frames, self.palms)
            rotations, root = reached(motion, goals, rotations, root, rest)
            freedom = arms_freedom(goals)
        # The bulk is kept above y = 0, which is no floor to a body that has gone down from there.
        if self.bulk and ground_heights.min() >= 0:
            rotations, root = self.bulk.cleared(rotations, root, freedom.min(1), freedom)
        root = self._seated(motion, rotations, root)
        if goals and goals.placed[:, clearing.ARMS].any():
            # The seat has moved the pelvis, and the arms alone may not make that up.
            rotations, root = reached(motion, goals, rotations, root, rest, with_legs=False)
        clearing.clear_hands(rotations, root, rest, motion.scene, freedom)
        return rotations[:, self.drivers], root

    def _seated(self, motion: Motion, rotations: ndarray, root: ndarray) -> ndarray:
        """Its root on each seat on which the motion has our own body. Its rotations are changed in place."""
        root = root.copy()
        for thing in motion.scene:
            if thing.kind != "seat" or thing.distances(motion.root_position).min() > _PERCHED_METRES:
                continue
            ours = Seat(thing, motion.scene, self.our_body)
            shares = ours.shares(motion.root_position)
            seat = Seat(thing, motion.scene, self.body)
            for first, end in signals.runs(ours.is_near(motion.root_position)):
                if shares[first:end].any():
                    frames = slice(first, end)
                    rotations[frames], root[frames] = seat.fitted(rotations[frames], root[frames], shares[frames])
        return root
