"""The mouth's poses for the sounds of speech, under Oculus's names. The poses are model-keyed."""

from collections.abc import Sequence

import numpy as np
import scipy
from numpy import ndarray

from omnimotion_motion.face.shapes import SHAPE, columns, mouth_opening, pose

VISEMES = {
    "PP": pose(jawOpen=0.08, mouthClose=0.08, mouthPress=0.3, mouthRollLower=0.16, mouthRollUpper=0.12),
    "FF": pose(jawOpen=0.08, mouthRollLower=0.45, mouthUpperUp=0.22),
    "TH": pose(jawOpen=0.2, tongueOut=0.2, mouthUpperUp=0.12, mouthLowerDown=0.15),
    "DD": pose(jawOpen=0.14, mouthLowerDown=0.2, mouthUpperUp=0.1, mouthStretch=0.08),
    "kk": pose(jawOpen=0.22, mouthLowerDown=0.15, mouthUpperUp=0.06, mouthStretch=0.06),
    "CH": pose(jawOpen=0.1, mouthFunnel=0.32, mouthPucker=0.08, mouthUpperUp=0.22, mouthLowerDown=0.22),
    "SS": pose(jawOpen=0.07, mouthStretch=0.2, mouthSmile=0.08, mouthLowerDown=0.3, mouthUpperUp=0.18),
    "nn": pose(jawOpen=0.17, mouthLowerDown=0.12, mouthUpperUp=0.05),
    "RR": pose(jawOpen=0.15, mouthFunnel=0.14, mouthPucker=0.14, mouthUpperUp=0.06, mouthLowerDown=0.08),
    "aa": pose(jawOpen=0.55, mouthLowerDown=0.25, mouthUpperUp=0.12),
    "E": pose(jawOpen=0.35, mouthStretch=0.2, mouthSmile=0.08, mouthLowerDown=0.3, mouthUpperUp=0.15),
    "I": pose(jawOpen=0.18, mouthStretch=0.26, mouthSmile=0.2, mouthLowerDown=0.3, mouthUpperUp=0.15),
    "O": pose(jawOpen=0.36, mouthFunnel=0.48, mouthPucker=0.4),
    "U": pose(jawOpen=0.15, mouthFunnel=0.3, mouthPucker=0.8),
}
"""The fifteenth, ``sil``, is the face at rest."""
VOWELS = ("aa", "E", "I", "O", "U")
_CUES = columns(
    "mouthFunnel", "mouthPucker", "mouthStretch", "mouthRollLower", "mouthRollUpper", "mouthPress", "tongueOut"
) + columns("mouthLowerDown", "mouthUpperUp")
"""What tells visemes apart. A smile does not: it is more often a mood."""
_OPENING_EMPHASIS = 3.0
"""Above all, the mix must open the mouth as far as the shapes do."""
_RIDGE = 0.04
"""Visemes that look alike share a weight, rather than flicker from one to the other."""
_SUM_EMPHASIS = 10.0


def _cues(face: ndarray) -> ndarray:
    return np.column_stack([_OPENING_EMPHASIS * mouth_opening(face), face[:, _CUES]])


def as_visemes(face: ndarray, names: Sequence[str]) -> ndarray:
    """(frames, names): the mix of these visemes that looks most like (frames, 52) weights. It adds up to at most 1."""
    mix = np.zeros((len(face), len(names)), np.float32)
    cues = _cues(face)
    poses = _cues(np.stack([*(VISEMES[name] for name in names), pose()])).T
    # Non-negative least squares, with rows that ask for small weights, and for the face at rest to make up the rest.
    system = np.vstack([poses, _RIDGE * np.eye(len(names), len(names) + 1), np.full(len(names) + 1, _SUM_EMPHASIS)])
    for frame in np.flatnonzero(cues.any(1)):
        weights = scipy.optimize.nnls(system, np.concatenate([cues[frame], np.zeros(len(names)), [_SUM_EMPHASIS]]))[0]
        mix[frame] = weights[:-1] / weights.sum()
    # Every viseme but one parts the lips, so where they are shut only that one may stay.
    shut = (face[:, SHAPE["mouthClose"]] > 0) & (mouth_opening(face) == 0)
    mix[np.ix_(shut, [name != "PP" for name in names])] = 0
    return mix
