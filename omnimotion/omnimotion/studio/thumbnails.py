"""A few poses of a take as stick figures, by which to know it in a list."""

import numpy as np

from omnimotion import JOINT_NAMES, Motion

_POSES = 5
_UNITS_A_METRE = 20
_SPACING = 34
_FLOOR = 42
"""In the units of the page's picture, which is 170 by 44."""
_ACROSS = np.array([0.6, 0, -0.8])
"""They are seen from the front and the side at once, so that both a wave and a stride show."""
_LINES = [
    ["pelvis", "spine2", "neck", "head", "left_eye_smplhf"],
    *(
        [start, *(f"{side}_{joint}" for joint in joints)]
        for side in ("left", "right")
        for start, joints in (("pelvis", ("knee", "ankle", "foot")), ("neck", ("shoulder", "elbow", "wrist")))
    ),
]


def thumbnail(motion: Motion) -> str:
    """The data of an SVG path."""
    frames = ((np.arange(_POSES) + 0.5) * motion.frames / _POSES).astype(int)
    strokes = []
    for number, pose in enumerate(motion[frames].joint_positions()):
        across = (number + 0.5) * _SPACING + _UNITS_A_METRE * (pose - pose[0]) @ _ACROSS
        down = _FLOOR - _UNITS_A_METRE * pose[:, 1]
        for line in _LINES:
            joints = map(JOINT_NAMES.index, line)
            strokes.append("M" + " ".join(f"{across[joint]:.0f},{down[joint]:.0f}" for joint in joints))
    return "".join(strokes)
