"""How near clips come to anything in the training data, as a sign of copying."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy import ndarray

from omnimotion_motion.features import COLUMNS
from omnimotion_motion.skeleton import JOINT, both
from omnimotion_training.data.feature_cache import TakeFeatures

_JOINTS = [JOINT["head"], *both("knee"), *both("ankle"), *both("elbow"), *both("wrist")]
_COLUMNS = [COLUMNS["height"].start] + [COLUMNS["positions"].start + 3 * (j - 1) + i for j in _JOINTS for i in range(3)]
_WINDOW = 60
_EVERY = 6
_STRIDE = 2


def _windows(features: ndarray) -> ndarray:
    """(frames, columns) to (windows, values), a window starting at each frame."""
    sliding = np.lib.stride_tricks.sliding_window_view(features[:, _COLUMNS].astype(np.float32), _WINDOW, axis=0)
    return sliding[..., ::_EVERY]


def nearest_distances(clips: Sequence[ndarray], takes: Sequence[TakeFeatures]) -> ndarray:
    """The distance from each clip's middle two seconds to the nearest two of any take, mirrored or not.

    It is the root mean square over the head's and limbs' joints, in metres. Shorter clips get NaN.
    """
    long = [index for index, clip in enumerate(clips) if len(clip) >= _WINDOW]
    distances = np.full(len(clips), np.nan)
    if not long:
        return distances
    asked = torch.from_numpy(np.stack([_windows(clips[i])[(len(clips[i]) - _WINDOW) // 2].ravel() for i in long]))
    for values in (values for take in takes for values in take.values if len(values) >= _WINDOW):
        known = torch.tensor(_windows(values)[::_STRIDE]).flatten(1)
        distances[long] = np.fmin(distances[long], torch.cdist(asked, known).amin(1).numpy())
    return distances / (len(_JOINTS) * _WINDOW / _EVERY) ** 0.5
