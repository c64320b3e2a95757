"""Find what is wrong with a capture: pops, floating and sliding."""

from typing import Literal

import numpy as np
from numpy import ndarray
from scipy.ndimage import median_filter, uniform_filter1d

from omnimotion_backend.stores.takes import Flag
from omnimotion_motion import feet, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT
from omnimotion_motion.timing import FPS

_POP_METRES = 0.2
_FLOATING_METRES = 0.08
_SLIDING_METRES_A_SECOND = 0.3
_POP_SHARPNESS = 4
"""How many times the nearby median a change of course must be. Fast movement is sharp throughout."""
_NEARBY_FRAMES = 15
_ON_FLOOR_METRES = 0.03
_SLIDING_SHARE_OF_A_SECOND = 0.6
_FLESH_METRES = 0.05
"""A joint of a body that rests on the floor is about this far above it."""


def _flags(kind: Literal["pop", "floating", "sliding"], mask: ndarray, at_least: int) -> list[Flag]:
    return [
        Flag(kind=kind, start=round(start / FPS, 3), end=round(end / FPS, 3))
        for start, end in signals.runs(mask, at_least, 3)
    ]


def pops(motion: Motion) -> list[Flag]:
    """Frames at which some joint changes course far more sharply than it does around them."""
    if motion.frames < 4:
        return []
    kinks = quat.length(np.diff(motion.world_pose(BODY_JOINT_COUNT)[1], 2, axis=0)).max(1)
    return _flags(
        "pop", np.pad(kinks > np.maximum(_POP_METRES, _POP_SHARPNESS * median_filter(kinks, _NEARBY_FRAMES)), 1), 1
    )


def of_feet(motion: Motion) -> list[Flag]:
    """Seconds on end in which nothing touches the floor, or in which even the stiller foot slides over it."""
    rotations, positions = motion.world_pose(BODY_JOINT_COUNT)
    soles = feet.sole_heights(rotations, positions).min((1, 2))
    speeds = quat.length(feet.foot_steps(positions)).min((1, 2)) * FPS
    down = soles < _ON_FLOOR_METRES
    sliding = uniform_filter1d((down & (speeds > _SLIDING_METRES_A_SECOND)) * 1.0, FPS) > _SLIDING_SHARE_OF_A_SECOND
    floating = np.minimum(soles, positions[..., 1].min(1) - _FLESH_METRES) > _FLOATING_METRES
    return _flags("floating", floating, FPS) + _flags("sliding", sliding, FPS // 2)
