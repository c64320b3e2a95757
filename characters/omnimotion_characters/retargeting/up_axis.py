"""Tell which way is up in a motion."""

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.animation import leg_length
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, both, joints

_AXES = np.concatenate([np.eye(3), -np.eye(3)]).astype(np.float32)
_LANDMARKS = joints("pelvis", "head") + both("knee") + both("ankle") + both("wrist")
_UPRIGHT, _NEARLY_UPRIGHT, _ALWAYS_UPRIGHT = 0.8, 0.75, 0.93
"""Cosines between an axis and the line from the ankles to the head."""
_ANKLE_HEIGHT, _ON_THE_FLOOR, _NEAR_THE_FLOOR, _THICKEST_LYING = 0.08, 0.15, 0.2, 0.7
"""In leg lengths."""


def nearest_axis(direction: ndarray) -> ndarray:
    return _AXES[(_AXES @ direction).argmax()]


def up_axis(positions: ndarray, declared: ndarray, *, trusted: bool) -> ndarray:
    """The up axis of (frames, joints, 3) positions in our joints' order.

    Someone who lies on the floor looks like someone who stands along another axis, so the declared axis is overruled
    only if the floor, where the lowest joint rests at about zero, says so too. If the declaration is not ``trusted``,
    it is enough that the floor does not contradict it.
    """
    scaled = positions / leg_length(positions)
    heights = quat.unit(scaled[:, JOINT["head"]] - scaled[:, both("ankle")].mean(1))
    standing = nearest_axis(heights.mean(0))

    def unsteadiness(axis: ndarray) -> float:
        return float(np.ptp(np.percentile((scaled[:, _LANDMARKS] @ axis).min(1), [10, 60])))

    def floor(axis: ndarray) -> float:
        """How far the lowest joint usually is from resting on the plane through the origin."""
        return float(np.percentile(np.abs((scaled[:, _LANDMARKS] @ axis).min(1) - _ANKLE_HEIGHT), 60))

    def thickness(axis: ndarray) -> float:
        return float(np.median(np.ptp(scaled[:, _LANDMARKS] @ axis, axis=1)))

    if (heights @ standing).max() < _UPRIGHT:
        return declared
    if (heights @ standing).mean() > _UPRIGHT and floor(standing) < _ON_THE_FLOOR and floor(declared) > _NEAR_THE_FLOOR:
        return standing
    if (heights @ declared).max() > _NEARLY_UPRIGHT and (heights @ declared).mean() > 0.1:
        return declared
    # Someone who dances on the floor points all ways in turn, but their lowest joint keeps to one level.
    if (heights @ standing).mean() < _ALWAYS_UPRIGHT and unsteadiness(standing) > unsteadiness(declared):
        return declared
    if floor(declared) < _NEAR_THE_FLOOR and thickness(declared) < _THICKEST_LYING:
        tolerance = min(_ON_THE_FLOOR, floor(declared) + 0.05)
    else:
        tolerance = _ON_THE_FLOOR if trusted else np.inf
    return standing if floor(standing) < tolerance else declared
