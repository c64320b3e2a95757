"""Stand a body of other proportions in our own body's footprints.

A foot's place follows from where ours is, and no error adds up. So a live frame need not wait for the end of its step,
a loop stays a loop, and a clip keeps its speed.
"""

import numpy as np
from numpy import ndarray

from omnimotion_motion import kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.feet import ANKLES, BALLS
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, REST, both, offsets
from omnimotion_motion.timing import FPS

_HIPS = both("hip")
_KNEES = both("knee")
_SPARE_SHARE = 0.5
"""A leg may use up so much of what it lacks of being straight. Then the body comes down instead."""
DROP_FRAMES = 4
"""It does so over this many frames on each side."""
_TOES_UP_RADIANS = 0.17
_HOLDING_WEIGHT = 1e4
"""Against a weight of 1 for following the foot."""
_MOST_DROP = 0.08
_NEAR_FLOOR = 0.06
"""A ball that is higher than this, in metres, has no print to keep to."""


def in_footprints(
    motion: Motion, rotations: ndarray, root: ndarray, rest: ndarray, ground: ndarray | float = 0
) -> tuple[ndarray, ndarray]:
    """Its world rotations, which are changed in place, and its root. ``rest`` has legs as long as ours.

    ``ground`` is the height of what each foot stands on: (frames, 2).
    """
    ours = motion.world_pose(BODY_JOINT_COUNT)[1]
    positions = kinematics.positions(rotations[:, :BODY_JOINT_COUNT], root, offsets(rest))
    # Its foot rolls over its own ball, which is as far outside ours as its hips are wider.
    wider = (rest[_HIPS] - rest[_HIPS].mean(0) - REST[_HIPS] + REST[_HIPS].mean(0)) * quat.X
    longer = rest[BALLS] - rest[ANKLES] - REST[BALLS] + REST[ANKLES]
    higher = (rest[BALLS] - REST[BALLS]) * quat.Y
    # With its toes up, a foot pivots at the ankle instead, as ours does.
    pitches = np.arcsin(quat.rotate(rotations[:, ANKLES], quat.Z)[..., 1].clip(-1, 1))
    rolled = quat.multiply(rotations[:, ANKLES], quat.about(quat.X, np.maximum(pitches - _TOES_UP_RADIANS, 0)))
    # A tread has no room for a wider stance.
    sidesteps = quat.rotate(rolled, wider) * np.equal(ground, 0)[..., None]
    ankles = ours[:, ANKLES] + higher + _steady(sidesteps, motion.contacts) - quat.rotate(rolled, longer)
    root = root - quat.rotate(rotations[:, 0], longer.mean(0) * quat.Z) * (1 - quat.Y)
    positions += (root - positions[:, 0])[:, None]

    present = quat.length(positions[:, _HIPS] - positions[:, ANKLES])
    straight = quat.length(rest[_KNEES] - rest[_HIPS]) + quat.length(rest[ANKLES] - rest[_KNEES])
    longest = present + _SPARE_SHARE * np.maximum(straight - present, 0)
    legs = positions[:, _HIPS] - ankles
    highest = np.sqrt(np.maximum(longest**2 - quat.length(legs[..., ::2]) ** 2, (longest / 2) ** 2))
    is_down = np.clip(2 - 2 * (ours[:, BALLS, 1] - ground) / _NEAR_FLOOR, 0, 1)
    bearing = is_down * np.clip(4 * legs[..., 1] / straight - 1, 0, 1)
    excess = np.minimum(np.maximum(legs[..., 1] - highest, 0) * bearing, _MOST_DROP)
    drop = signals.envelope(excess.max(1), max(round(DROP_FRAMES * motion.fps / FPS), 1))
    positions[..., 1] -= drop[:, None]
    legs[..., 1] -= drop[:, None]
    ankles += quat.unit(legs) * np.maximum(quat.length(legs) - longest, 0)[..., None]

    chain = np.stack([positions[:, pair] for pair in (_HIPS, _KNEES, ANKLES)])
    turns = kinematics.reach(chain, ankles, quat.rotate(rotations[:, _HIPS], quat.X))
    for pair, turn in zip((_HIPS, _KNEES), turns, strict=True):
        rotations[:, pair] = quat.multiply(turn, rotations[:, pair])
    return rotations, positions[:, 0]


def _steady(sidesteps: ndarray, contacts: ndarray) -> ndarray:
    """The feet's (frames, 2, 3) ways from ours, held while each is down, so that one that swivels does not slide."""
    if len(sidesteps) < 3:
        return sidesteps
    down = contacts.reshape(-1, 2, 2).any(2)
    held = down & np.roll(down, -1, 0)
    sides = [
        signals.smoothest(np.zeros(1), _HOLDING_WEIGHT * held[:, side], sidesteps[:, side], 1.0) for side in (0, 1)
    ]
    return np.stack(sides, 1).astype(np.float32)
