"""ARKit's 52 shapes, with Apple's spellings and meanings. Left and right are the character's own."""

import numpy as np
from numpy import ndarray

_SIDES = ("Left", "Right")
_EYE = ("eyeBlink", "eyeLookDown", "eyeLookIn", "eyeLookOut", "eyeLookUp", "eyeSquint", "eyeWide")


def _paired(*stems: str) -> list[str]:
    return [stem + side for stem in stems for side in _SIDES]


FACE_SHAPES = (
    *(stem + side for side in _SIDES for stem in _EYE),
    *("jawForward", *_paired("jaw"), "jawOpen"),
    *("mouthClose", "mouthFunnel", "mouthPucker"),
    *_paired("mouth", "mouthSmile", "mouthFrown", "mouthDimple", "mouthStretch"),
    *("mouthRollLower", "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper"),
    *_paired("mouthPress", "mouthLowerDown", "mouthUpperUp"),
    *(*_paired("browDown"), "browInnerUp", *_paired("browOuterUp")),
    *("cheekPuff", *_paired("cheekSquint", "noseSneer")),
    "tongueOut",
)
"""In the order of Apple's documentation. ``mouthClose`` shuts the lips over an open jaw."""
SHAPE = {name: column for column, name in enumerate(FACE_SHAPES)}
SHAPE_COUNT = len(FACE_SHAPES)


def columns(*stems: str) -> list[int]:
    """The columns of shapes. A name without its side stands for both."""
    return [SHAPE[name] for stem in stems for name in ([stem] if stem in SHAPE else _paired(stem))]


def pose(**weights: float) -> ndarray:
    """(52,) weights from named ones."""
    row = np.zeros(SHAPE_COUNT, np.float32)
    for stem, weight in weights.items():
        row[columns(stem)] = weight
    return row


MOUTH = [column for name, column in SHAPE.items() if name.startswith(("jaw", "mouth", "tongue", "cheekPuff"))]
"""The shapes that speech moves."""
GAZE = columns("eyeLookDown", "eyeLookIn", "eyeLookOut", "eyeLookUp")
ROUNDING = columns("mouthFunnel", "mouthPucker")
PARTING = columns("mouthLowerDown", "mouthUpperUp", "mouthFunnel", "tongueOut")
"""These part the lips even when the jaw is shut."""
MIRRORED = [SHAPE[name.replace("Left", "Right") if "Left" in name else name.replace("Right", "Left")] for name in SHAPE]
"""For each shape, the same on the other side."""


def mouth_opening(face: ndarray) -> ndarray:
    """How far the jaw parts the lips, from 0 to 1, for (frames, 52) weights."""
    return (face[:, SHAPE["jawOpen"]] - face[:, SHAPE["mouthClose"]]).clip(0, 1)
