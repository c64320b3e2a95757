"""Drive a character's own blend shapes from ARKit's weights: by their ARKit names, or as visemes and expressions."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy import ndarray

from omnimotion_motion.face.shapes import FACE_SHAPES, SHAPE, columns, mouth_opening
from omnimotion_motion.face.visemes import VISEMES, VOWELS, as_visemes

_SILENCE = "sil"
_VISEME_SPELLINGS = {name.lower(): name for name in (*VISEMES, _SILENCE)} | {"ih": "I", "oh": "O", "ou": "U"}
_VOWEL_SPELLINGS = ("a aa あ", "e ee え", "i ih い", "o oh お", "u ou う")
_WHOLE_FACE_SPELLINGS = {
    "blink": "blink eyesclosed eyeclose まばたき",
    "blinkLeft": "blinkleft blinkl",
    "blinkRight": "blinkright blinkr",
    "lookUp": "lookup eyeslookup",
    "lookDown": "lookdown eyeslookdown",
    "lookLeft": "lookleft",
    "lookRight": "lookright",
    "happy": "happy joy",
    "angry": "angry",
    "sad": "sad sorrow",
    "surprised": "surprised",
    "mouthOpen": "mouthopen",
}
"""VRM 1.0's names for expressions, with those of VRM 0, Ready Player Me and MikuMikuDance."""
_WHOLE_NAMES = {
    spelling: name
    for name, spellings in (*zip(VOWELS, _VOWEL_SPELLINGS, strict=True), *_WHOLE_FACE_SPELLINGS.items())
    for spelling in spellings.split()
}
_MOOD_SCALE = 0.6
"""An expression for a mood moves the whole face. At full weight it would hide the lips and shut the eyes."""
_OWNER = re.compile(r".*fcl_(all_|mth_(?=.$)|(?=eye_close$))|.*([.:|]|__)(?=[^.:|]{3})")
"""What exporters put before a name: ``blendShape1.``, ``Face__``, or VRoid's prefixes."""


def _arkit_spellings() -> dict[str, str]:
    spellings = {name.lower(): name for name in FACE_SHAPES}
    for name in FACE_SHAPES:
        if sided := re.fullmatch("(.*)(Left|Right)", name):
            spellings[(sided[1] + sided[2][0]).lower()] = name
    # Some rigs split in two what ARKit has whole.
    for name in ("browInnerUp", "cheekPuff"):
        spellings |= {name.lower() + side: name for side in ("l", "r", "left", "right")}
    return spellings


_ARKIT_SPELLINGS = _arkit_spellings()
_ARKIT_ENDING = re.compile(f"({'|'.join(_ARKIT_SPELLINGS)})$")


@lru_cache(maxsize=4096)
def meaning(name: str) -> str | None:
    """What a blend shape or an expression is, by its name: an ARKit shape, a viseme, or an expression of VRM's."""
    letters = re.sub(r"[\W_]", "", _OWNER.sub("", name[-200:].lower()))
    if letters in _WHOLE_NAMES:
        return _WHOLE_NAMES[letters]
    if ending := _ARKIT_ENDING.search(letters):
        return _ARKIT_SPELLINGS[ending[1]]
    viseme = re.fullmatch("(?:.*viseme|(?:vrc)?v)(.+)", letters)
    return _VISEME_SPELLINGS.get(viseme[1] if viseme else letters)


def has_lips(names: Sequence[str]) -> bool:
    """Whether they include ARKit's shapes for the lips, and not its jaw alone."""
    return bool({"mouthFunnel", "mouthPucker"} & set(map(meaning, names)))


def curves(face: ndarray, names: Sequence[str]) -> dict[int, ndarray]:
    """The (frames,) weights of the shapes that (frames, 52) weights drive, by their places among a mesh's names.

    Rigs often have several sets of shapes that do the same. Each part of the face is moved by only the finest.
    """
    meanings = [meaning(name) for name in names]
    present = {name for name in meanings if name}
    driven = {name: face[:, SHAPE[name]] for name in present & SHAPE.keys()}
    if "jawOpen" in present and "mouthClose" not in present:
        driven["jawOpen"] = mouth_opening(face)
    if not has_lips(names) and "aa" in present:
        visemes = [name for name in VISEMES if name in present]
        driven = {name: curve for name, curve in driven.items() if not name.startswith("jaw") and name != "mouthClose"}
        driven |= dict(zip(visemes, as_visemes(face, visemes).T, strict=True))
    elif "jawOpen" not in present:
        driven["mouthOpen"] = mouth_opening(face)
    if "eyeBlinkLeft" not in present:
        left, right = face[:, columns("eyeBlink")].T
        both = np.minimum(left, right) if "blinkLeft" in present else (left + right) / 2
        both = both * ("blink" in present)
        driven |= {"blink": both, "blinkLeft": left - both, "blinkRight": right - both}
    if "eyeLookUpLeft" not in present:
        driven |= {
            "lookUp": _mean(face, "eyeLookUp"),
            "lookDown": _mean(face, "eyeLookDown"),
            "lookLeft": _mean(face, "eyeLookOutLeft", "eyeLookInRight"),
            "lookRight": _mean(face, "eyeLookInLeft", "eyeLookOutRight"),
        }
    if "browInnerUp" not in present:
        driven |= {name: _MOOD_SCALE * curve.clip(0, 1) for name, curve in _moods(face).items()}
    return {place: driven[name] for place, name in enumerate(meanings) if name in driven}


def _mean(face: ndarray, *stems: str) -> ndarray:
    return face[:, columns(*stems)].mean(1)


def _moods(face: ndarray) -> dict[str, ndarray]:
    """Read from the upper face, and so that the brows of a stressed word are no mood."""
    inner_brows = _mean(face, "browInnerUp")
    return {
        "happy": 2 * _mean(face, "cheekSquint") - _mean(face, "noseSneer"),
        "angry": _mean(face, "browDown") - inner_brows / 4,
        "sad": inner_brows - _mean(face, "browOuterUp"),
        "surprised": 1.5 * _mean(face, "eyeWide") - 0.2,
    }
