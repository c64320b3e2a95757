"""Choose where the hands go on a prop, and close the fingers round it."""

import math
from itertools import combinations, product

import numpy as np
from numpy import ndarray

from omnimotion_motion import aims, hands, kinematics
from omnimotion_motion import quaternions as quat
from omnimotion_motion.hands import PALMS, WRISTS
from omnimotion_motion.props import LINE_SECONDS, Grip, Hold, Spot
from omnimotion_motion.skeleton import FINGERS, JOINT, JOINT_COUNT, PARTS, SIDES
from omnimotion_motion.timing import FPS

WIDEST_IN_ONE_HAND = 0.13
WIDEST_IN_TWO_HANDS = 0.9
_LOWEST_PALM = 0.06
"""Metres. Lower on a prop's side, the edge of the hand would be in the table."""
_LOW_SPOT = 0.45
_SHORT_PROP = 0.2
"""A prop shorter than the second, on a spot lower than the first, is taken from above."""
_EASY_HEIGHT = 0.95
_BELOW_THE_TOP = 0.06
_FURTHEST_ALONG = 0.13
"""Two hands are no further than this from the near face of a deep prop."""
_INWARD_RADIANS = math.radians(15)
SQUARING_RADIANS = math.radians(30)
"""A hand points a little across the body, and turns by up to the second angle to lie flat on a face."""
_PITCH_HEIGHTS = (0.3, 0.6, 1.2, 1.7)
_PITCHES = np.radians([32, 8, 8, -30])
"""How far the fingers point down, for a spot of each height, so that the wrist need not bend far."""
_FINGER_RADIUS = 0.009
_SINKING_COST = 8
_WRAPPING_GAIN = 0.6
"""Of two curls that lie as well, the one that goes further round is the better grip."""
_CURLS = np.linspace(0, 1, 11)
_THUMB_SHAPES = ("flat", "spread", "hold", "grip", hands.AROUND)


def hold(
    prop: str,
    size: ndarray,
    sides: tuple[str, ...],
    start: float,
    end: float,
    *,
    facing: float,
    taken: Spot | None,
    left: Spot | None,
    ground: float = 0,
) -> Hold:
    """Hold a box in one hand or both.

    Args:
        start: With no spot that it is ``taken`` from, minus infinity. Likewise for the ``end``.
        facing: The holder's heading, less the prop's.
        ground: The height that the holder stands at.
    """
    lowest = min((spot.position[1] - ground for spot in (taken, left) if spot), default=_EASY_HEIGHT)
    pitch = float(np.interp(lowest, _PITCH_HEIGHTS, _PITCHES))
    is_short_and_low = taken and taken.position[1] - ground < _LOW_SPOT and size[1] < _SHORT_PROP
    if len(sides) == 1 and (size[1] < _LOWEST_PALM or is_short_and_low or min(size[::2]) > WIDEST_IN_ONE_HAND):
        placed = [_from_above(size, sides[0], facing, max(pitch, 0) if size[1] > _LOWEST_PALM else 0)]
    else:
        height = max(min(_EASY_HEIGHT - lowest, size[1] - _BELOW_THE_TOP), size[1] / 2, min(_LOWEST_PALM, size[1]))
        placed = [_from_the_side(size, side, facing, pitch, height, alone=len(sides) == 1) for side in sides]
    grips = tuple(
        Grip(side, palm, rotation, _closed_fingers(size, side, palm, rotation))
        for side, (palm, rotation) in zip(sides, placed, strict=True)
    )
    return Hold(start, end, prop, size, grips, facing, taken, left)


def _leftwards(side: str) -> int:
    return 1 if side == "left" else -1


def _from_above(size: ndarray, side: str, facing: float, pitch: float) -> tuple[ndarray, ndarray]:
    turn = quat.multiply(quat.about(quat.Y, facing - _leftwards(side) * _INWARD_RADIANS), quat.about(quat.X, pitch))
    return size * quat.Y, quat.multiply(turn, hands.oriented(side, quat.Z, -quat.Y))


def _from_the_side(
    size: ndarray, side: str, facing: float, pitch: float, height: float, *, alone: bool
) -> tuple[ndarray, ndarray]:
    heading = facing - alone * _leftwards(side) * _INWARD_RADIANS
    askew = math.remainder(heading, math.pi / 2)
    if abs(askew) <= SQUARING_RADIANS:
        heading -= askew
    yaw = quat.about(quat.Y, heading)
    outwards = quat.rotate(yaw, _leftwards(side) * quat.X)
    forwards = quat.rotate(yaw, quat.Z)
    palm = height * quat.Y + _to_surface(size, outwards) * outwards
    if not alone and abs(askew) <= SQUARING_RADIANS:
        palm -= max(_to_surface(size, forwards) - _FURTHEST_ALONG, 0) * forwards
    turn = quat.multiply(yaw, quat.about(quat.X, pitch))
    return palm, quat.multiply(turn, hands.oriented(side, quat.Z, -_leftwards(side) * quat.X))


def _to_surface(size: ndarray, level_way: ndarray) -> float:
    """How far a box's side is from its middle, along a unit vector."""
    return float(1 / np.abs(2 * level_way / size)[::2].max())


def _closed_fingers(size: ndarray, side: str, palm: ndarray, rotation: ndarray) -> ndarray:
    """For each finger, the curl that lies best along the prop, and is neither in it nor in what it stands on."""
    tried = _tried_poses(side)
    hand = PARTS[f"{side}_hand"]
    local = quat.identity(len(tried), JOINT_COUNT)
    local[:, hand] = tried
    joints = kinematics.positions(world := kinematics.to_world(local), np.zeros(3))
    joints -= joints[:, [WRISTS[SIDES.index(side)]]] + PALMS[SIDES.index(side)]
    closed = local[0].copy()
    for finger in FINGERS:
        chain = [JOINT[f"{side}_{finger}{bone}"] for bone in (1, 2, 3)]
        (middle, last) = joints[:, chain[1:]].swapaxes(0, 1)
        # The last bone has no joint at its end, and is about as long as the one before it.
        tip = last + quat.rotate(quat.multiply(world[:, chain[2]], quat.inverse(world[:, chain[1]])), last - middle)
        points = palm + quat.rotate(rotation, np.stack([middle, last, tip], 1))
        beyond = np.abs(points - size * quat.Y / 2) - size / 2
        gaps = quat.length(np.maximum(beyond, 0)) + np.minimum(beyond.max(-1), 0) - _FINGER_RADIUS
        sunk = np.maximum(-np.minimum(gaps, points[..., 1]), 0)
        costs = (np.abs(gaps) + _SINKING_COST * sunk).sum(1) + _WRAPPING_GAIN * tip[:, 1]
        closed[chain] = local[costs.argmin(), chain]
    return closed[hand]


def _tried_poses(side: str) -> ndarray:
    """(poses, 15, 4): every curl of the knuckles with every curl of the joints beyond, and as many thumbs."""
    hand = PARTS[f"{side}_hand"]
    is_knuckle = np.isin(hand, [JOINT[f"{side}_{finger}1"] for finger in FINGERS])
    shares = np.array([np.where(is_knuckle, *curls) for curls in product(_CURLS, repeat=2)])
    poses = quat.slerp(hands.rotations("flat", side), hands.rotations("fist", side), shares)
    thumb = np.isin(hand, [JOINT[f"{side}_thumb{bone}"] for bone in (1, 2, 3)])
    thumbs = np.concatenate(
        [
            quat.slerp(hands.rotations(one, side), hands.rotations(other, side), _CURLS[:, None])
            for one, other in combinations(_THUMB_SHAPES, 2)
        ]
    )
    poses[:, thumb] = thumbs[np.arange(len(poses)) % len(thumbs)][:, thumb]
    return poses


def aims_of(hold: Hold, frames: int, field: str, numbers: tuple[int, int]) -> ndarray:
    """The goals that bring the hands to a prop and away again, in a motion of so many frames.

    Args:
        numbers: With ``field``, what a miss is reported as: in the taking, and in the leaving.
    """
    found = [np.zeros(0, aims.AIM)]
    for spot, inside in hold.handlings(np.arange(frames) / FPS):
        near = np.flatnonzero(np.abs(inside) <= LINE_SECONDS)
        number = numbers[spot is not hold.taken]
        for grip in hold.grips:
            rotations, places = hold.palm_on(grip, hold.lifted(spot, inside[near]), inside[near])
            wrist = WRISTS[SIDES.index(grip.side)]
            found.append(aims.over(near, wrist, places, rotations, of_palm=True, field=field, number=number))
    return aims.merged(*found)
