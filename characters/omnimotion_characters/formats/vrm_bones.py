"""VRM's names for a humanoid's bones."""

from collections.abc import Collection
from typing import Any

from omnimotion_motion.skeleton import SIDES

_LIMBS = {"UpperLeg": "hip", "LowerLeg": "knee", "Foot": "ankle", "Toes": "foot", "Shoulder": "collar"}
_LIMBS |= {"UpperArm": "shoulder", "LowerArm": "elbow", "Hand": "wrist", "Eye": "eye_smplhf"}
_FINGERS = {"Index": "index", "Middle": "middle", "Ring": "ring", "Little": "pinky", "Thumb": "thumb"}
_PHALANGES = ("Proximal", "Intermediate", "Distal")
_VRM_1_THUMB = ("Metacarpal", "Proximal", "Distal")
_BACK = ("spine", "chest", "upperChest")
_OUR_BACK = ("spine1", "spine2", "spine3")


def _our_names(thumb: tuple[str, ...]) -> dict[str, str]:
    """By VRM's names, for all but the back."""
    paired = dict(_LIMBS)
    for theirs, ours in _FINGERS.items():
        bones = thumb if ours == "thumb" else _PHALANGES
        paired |= {theirs + bone: f"{ours}{number}" for number, bone in enumerate(bones, 1)}
    sided = {side + theirs: f"{side}_{ours}" for side in SIDES for theirs, ours in paired.items()}
    return sided | {"hips": "pelvis", "neck": "neck", "head": "head", "jaw": "jaw"}


def roles(extensions: dict[str, Any]) -> dict[str, int]:
    """The nodes that a VRM or a VRM Animation says are a humanoid's bones, by our names."""
    humanoids = [extension["humanoid"] for extension in extensions.values() if "humanoid" in extension]
    bones = humanoids[0]["humanBones"] if humanoids else {}
    is_vrm_0 = isinstance(bones, list)
    listed = {bone["bone"]: bone for bone in bones} if is_vrm_0 else bones
    nodes = {name: bone["node"] for name, bone in listed.items() if bone["node"] >= 0}
    # However few bones the back has, its top one carries the arms, as our third does.
    back = [name for name in _BACK if name in nodes]
    names = _our_names(_PHALANGES if is_vrm_0 else _VRM_1_THUMB) | dict(zip(back[::-1], _OUR_BACK[::-1], strict=False))
    return {names[name]: node for name, node in nodes.items() if name in names}


def names_for(present: Collection[str]) -> dict[str, str]:
    """VRM 1.0's name for each of these joints of ours."""
    names = {ours: theirs for theirs, ours in _our_names(_VRM_1_THUMB).items() if ours in present}
    return names | dict(zip([name for name in _OUR_BACK if name in present], _BACK, strict=False))
