"""Tell which way is up in a motion."""

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.animation import leg_length
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, both, joints

_AXES = np.concatenate([np.eye(3), -np.eye(3)]).astype(np.float32)
_LANDMARKS = joints("pelvis", "head") + both("knee") + both("ankle") + both("wrist")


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
    if (heights @ declared).max() > 0.75 and (heights @ declared).mean() > 0.1:
        return declared
    if (heights @ standing).max() < 0.8:
        return declared

    def unsteadiness(axis: ndarray) -> float:
        return float(np.ptp(np.percentile((scaled[:, _LANDMARKS] @ axis).min(1), [10, 60])))

    # Someone who dances on the floor points all ways in turn, but their lowest joint keeps to one level.
    if (heights @ standing).mean() < 0.93 and unsteadiness(standing) > unsteadiness(declared):
        return declared

    def floor(axis: ndarray) -> float:
        """How far the lowest joint usually is from resting on the plane through the origin."""
        return float(np.percentile(np.abs((scaled[:, _LANDMARKS] @ axis).min(1) - 0.08), 60))

    def thickness(axis: ndarray) -> float:
        return float(np.median(np.ptp(scaled[:, _LANDMARKS] @ axis, axis=1)))

    lies = floor(declared) < 0.2 and thickness(declared) < 0.7
    return (
        standing
        if floor(standing) < (min(0.15, floor(declared) + 0.05) if lies else 0.15 if trusted else np.inf)
        else declared
    )
