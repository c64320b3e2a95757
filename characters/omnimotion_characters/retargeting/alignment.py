"""Line our bones up with a source's."""

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.animation import leg_length
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, JOINT_COUNT, LIMB_BONES, OFFSETS, PARENTS, REST, SIDES, both

HINGES = dict(zip(both("shoulder") + both("hip"), (-quat.Y, quat.Y, quat.X, quat.X), strict=True))
"""By its upper joint, the axis about which each limb bends."""
_TOLERATED_TWIST = np.radians(30)
_TOLERATED_HINGE = np.radians(60)
_WIDEST_LEG_OPENING = 0.04
"""In radians."""
_CLEAR_BENDING, _SLIGHT_BENDING = 0.05, 0.005
"""The mean cubed sine of a limb's bend: enough to overrule a rest pose, and enough to go by where there is none."""


def to_rest_pose(rest: ndarray, found: set[int]) -> ndarray:
    """The world rotations that put our skeleton in the source's rest pose: (55, 4)."""
    aligned = quat.identity(JOINT_COUNT)
    for side, outwards in zip(SIDES, (quat.X, -quat.X), strict=True):
        shoulder, elbow, wrist, hip, knee, ankle = (
            JOINT[f"{side}_{name}"] for name in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        )
        # Each bone goes on from the one above it, so an arm that hangs at rest does not come out twisted.
        swing = quat.IDENTITY
        for joint in (shoulder, elbow):
            bone = rest[LIMB_BONES[joint]] - rest[joint]
            swing = quat.multiply(quat.between(quat.rotate(swing, outwards), bone), swing)
            aligned[joint] = quat.multiply(swing, quat.between(OFFSETS[LIMB_BONES[joint]], outwards))
        aligned[wrist] = swing
        if knuckles := _knuckles(side, found):
            hands = [quat.frame(at[knuckles].mean(0) - at[wrist], np.subtract(*at[knuckles])) for at in (rest, REST)]
            hand = quat.multiply(hands[0], quat.inverse(hands[1]))
            aligned[wrist] = hand if abs(quat.dot(hand, swing)) < np.cos(_TOLERATED_TWIST / 2) else swing
        # Our hips are narrower than most, so the legs open a little to keep the feet from crossing.
        extra_width = np.subtract(*(rest - REST)[both("hip"), 0])
        opening = np.clip(extra_width / 2 / leg_length(REST), 0, _WIDEST_LEG_OPENING)
        for joint in (hip, knee):
            bone = quat.unit(rest[LIMB_BONES[joint]] - rest[joint]) + outwards * opening
            aligned[joint] = quat.between(OFFSETS[LIMB_BONES[joint]], bone)
        leg = rest[ankle] - rest[hip]
        aligned[[ankle, JOINT[f"{side}_foot"]]] = quat.between(-quat.Y, leg * [1, 1, 0])
    for joint in sorted(found):
        if joint > JOINT["right_eye_smplhf"]:
            aligned[joint] = aligned[PARENTS[joint]]
            if joint + 1 in found and PARENTS[joint + 1] == joint:
                straighten = quat.between(
                    quat.rotate(aligned[joint], OFFSETS[joint + 1]), rest[joint + 1] - rest[joint]
                )
                aligned[joint] = quat.multiply(straighten, aligned[joint])
    return aligned


def _knuckles(side: str, found: set[int]) -> list[int] | None:
    """The outermost two knuckles that the source has, which say how its hand is turned."""
    knuckles = [
        joint for finger in ("index", "middle", "ring", "pinky") if (joint := JOINT[f"{side}_{finger}1"]) in found
    ]
    return [knuckles[0], knuckles[-1]] if len(knuckles) > 1 else None


def untwist(world: ndarray, found: set[int], *, sure: bool) -> None:
    """Roll the limbs, in place, so that elbows and knees bend about their hinges.

    A rest pose does not show how its straight limbs are rolled. If we are ``sure`` of it, only a gross error is put
    right.
    """
    for pair in (both("shoulder"), both("hip")):
        rolls, evidence = zip(*(_rolls(world, upper) for upper in pair), strict=True)
        # A rig that is rolled is so on both sides. One side alone is an animator's liberty.
        if sure and (min(evidence) < _CLEAR_BENDING or min(abs(roll[0]) for roll in rolls) < _TOLERATED_HINGE):
            continue
        for upper, side, roll, bending in zip(pair, SIDES, rolls, evidence, strict=True):
            limb = [upper, LIMB_BONES[upper]]
            turns = quat.about(_bones(upper), (roll[[0, 0]] if sure else roll) * (bending > _SLIGHT_BENDING))
            world[:, limb] = quat.multiply(world[:, limb], turns)
            if upper in both("shoulder") and not _knuckles(side, found):
                world[:, LIMB_BONES[limb[1]]] = quat.multiply(world[:, LIMB_BONES[limb[1]]], turns[1])


def _bones(upper: int) -> ndarray:
    return quat.unit(OFFSETS[[LIMB_BONES[upper], LIMB_BONES[LIMB_BONES[upper]]]])


def _rolls(world: ndarray, upper: int) -> tuple[ndarray, float]:
    """How far a limb's two bones are rolled from its hinge, in radians, and how clearly its bending shows it."""
    limb = world[:, [upper, LIMB_BONES[upper]]]
    bones = _bones(upper)
    hinge = HINGES[upper]
    bends = quat.cross(*quat.rotate(limb, bones).swapaxes(0, 1))
    seen = quat.rotate(quat.inverse(limb), (bends * quat.length(bends)[:, None] ** 2)[:, None]).mean(0)
    along = seen @ hinge - quat.dot(seen, bones) * (bones @ hinge)
    return np.arctan2(quat.dot(quat.cross(hinge, seen), bones), along), float(quat.length(seen[0]))
