"""Timed phones, and the mouth that says them."""

from pathlib import Path

import numpy as np
from numpy import ndarray
from scipy.ndimage import gaussian_filter1d

from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.face.shapes import ROUNDING, SHAPE, SHAPE_COUNT, columns
from omnimotion_motion.face.visemes import VISEMES

Timing = tuple[float, float, str]
"""A start and an end in seconds, and an ARPAbet phone."""
SILENCE, UNKNOWN = "SIL", "?"
_MAX_BYTES = 2**24

_AA, _E, _I, _O, _U = (VISEMES[name] for name in ("aa", "E", "I", "O", "U"))
_SCHWA = 0.45 * _AA + 0.15 * _E
_VOWELS = {
    "AA": [_AA],
    "AE": [0.55 * _AA + 0.55 * _E],
    "AH": [_SCHWA],
    "AO": [0.8 * _O + 0.2 * _AA],
    "AW": [_AA, _AA, 0.6 * _O + 0.2 * _U],
    "AY": [_AA, _AA, (_E + _I) / 2],
    "EH": [_E],
    "ER": [0.8 * VISEMES["RR"] + 0.3 * _SCHWA],
    "EY": [_E, _I],
    "IH": [0.5 * _I + 0.35 * _E],
    "IY": [_I],
    "OW": [_O, (_O + _U) / 2],
    "OY": [_O, _O, _I],
    "UH": [0.5 * _U + 0.25 * _O],
    "UW": [_U],
}
"""The poses that each passes through."""
_CONSONANTS = {
    "P B M": (VISEMES["PP"], 2.5, 0.15),
    "F V": (VISEMES["FF"], 3.0, 0.3),
    "TH DH": (VISEMES["TH"], 1.0, 0.2),
    "T D": (VISEMES["DD"], 0.7, 0.1),
    "K G NG": (VISEMES["kk"], 0.3, 0.1),
    "CH JH SH ZH": (VISEMES["CH"], 2.0, 0.7),
    "S Z": (VISEMES["SS"], 2.0, 0.25),
    "N L": (VISEMES["nn"], 0.5, 0.1),
    "R": (VISEMES["RR"], 0.7, 0.4),
    "W": (_U * np.where(np.arange(SHAPE_COUNT) == SHAPE["jawOpen"], 0.6, 1.1), 2.0, 2.0),
    "Y": (_I, 0.7, 0.3),
    "HH": (_SCHWA, 0.1, 0.05),
    SILENCE: (np.zeros(SHAPE_COUNT), 0.4, 0.3),
}
"""A pose, and how strongly it holds against its neighbours, where a vowel has 1: in opening, and in rounding."""
_TARGETS = {
    **{vowel: (poses, 1.0, 1.0) for vowel, poses in _VOWELS.items()},
    **{phone: ([row[0]], row[1], row[2]) for group, row in _CONSONANTS.items() for phone in group.split()},
}
PHONES = tuple(_TARGETS)
_SPREAD = ROUNDING + columns("mouthStretch", "mouthSmile")
_OPENING_SECONDS, _ROUNDING_SECONDS = 0.025, 0.035
"""How far a phone reaches into its neighbours. The lips round well ahead of the sound."""
_CLOSED_SHARE = {"P": 0.7, "B": 0.85, "M": 1.0}
"""The rest of a stop is its burst, for which the lips have parted."""
_SHORTEST_PAUSE_SECONDS = 0.15
"""The mouth does not go to rest in a shorter one."""
_STRESS_EXPONENT = 0.25
_STRESS_RANGE = (0.7, 1.2)


def write(path: Path, timings: list[Timing]) -> None:
    path.write_text("".join(f"{start:.3f}\t{end:.3f}\t{label}\n" for start, end, label in timings))


def read(path: Path) -> list[Timing]:
    timings = []
    for number, line in enumerate(files.read_text(path, _MAX_BYTES).splitlines(), 1):
        try:
            start, end, label = line.split()
            timings.append((float(start), float(end), label))
        except ValueError as error:
            raise OmniMotionError(f"{path}, line {number}: expected a start, an end and a phone") from error
    return timings


def articulated(timings: list[Timing], levels: ndarray, rate: float) -> tuple[ndarray, ndarray, ndarray]:
    """The mouth for timed phones, each blended with its neighbours by dominance (Cohen and Massaro, 1993).

    Args:
        levels: The sound's loudness at each step. A louder vowel opens the mouth further.
        rate: Steps a second.

    Returns:
        For each step: 52 weights, whether the lips are together, and the phone's index in ``PHONES``, or else -1.
    """
    poses = np.zeros((len(levels), SHAPE_COUNT))
    dominance = np.full(poses.shape, _TARGETS[SILENCE][1])
    sealed = np.zeros(len(levels), bool)
    indices = np.full(len(levels), PHONES.index(SILENCE))
    usual_level = np.percentile(levels, 80) + 1e-9
    for start, end, phone in timings:
        steps = np.arange(round(start * rate), min(round(end * rate), len(levels)))
        if phone not in _TARGETS or not len(steps):
            indices[steps] = -1
            continue
        targets, in_opening, in_rounding = _TARGETS[phone]
        poses[steps] = np.array(targets)[np.arange(len(steps)) * len(targets) // len(steps)]
        if phone in _VOWELS:
            stress = np.clip((levels[steps].max() / usual_level) ** _STRESS_EXPONENT, *_STRESS_RANGE)
            poses[steps, SHAPE["jawOpen"]] *= stress
        dominance[steps] = in_opening
        dominance[steps[:, None], _SPREAD] = in_rounding
        if phone == SILENCE and end - start < _SHORTEST_PAUSE_SECONDS:
            dominance[steps] *= 0.1
        sealed[steps[: round(len(steps) * _CLOSED_SHARE.get(phone, 0))]] = True
        indices[steps] = PHONES.index(phone)

    def blended(seconds: float) -> ndarray:
        weighted, weights = gaussian_filter1d(np.stack([poses * dominance, dominance]), seconds * rate, axis=1)
        return weighted / weights

    face = blended(_OPENING_SECONDS)
    face[:, _SPREAD] = blended(_ROUNDING_SECONDS)[:, _SPREAD]
    return face, sealed, indices
