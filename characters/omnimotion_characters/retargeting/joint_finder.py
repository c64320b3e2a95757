"""Find our joints in another skeleton.

Names give only the landmarks that every family agrees on: hands, feet, head, fingers. The joints between them are told
from the hierarchy and the bones' lengths, because ``LeftShoulder`` is a collar in one family and an arm in another.
"""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting import shape_finder
from omnimotion_characters.retargeting.animation import Skeleton
from omnimotion_characters.retargeting.hints import nearest
from omnimotion_characters.retargeting.loose_limbs import reconnected
from omnimotion_characters.retargeting.shape_finder import Shape
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import FINGERS, SIDES

_SIDE_WORDS = {"left": "left", "l": "left", "lft": "left", "right": "right", "r": "right", "rgt": "right"}
_JOINED_SIDE = re.compile(r"(left|right|l|r)(?=hand|wrist|foot|ankle|toe|thumb|eye|elbow|knee|radius|tibia)")
_HELPER = re.compile(
    r"\b(ik|pole|target|ctrl|socket|prop|weapon|twist|roll|steps|nub|end|control|ctl|mch|org|fk|effector|dummy|attach)\b"
    r"|hair"
)
_PATTERNS = {  # A role that is not here is looked for by its own name.
    "wrist": "hand|wrist",
    "elbow": "elbow|fore ?arm|lo(w|wer)? ?arm|radius",
    "ankle": "foot|ankle",
    "knee": "knee|lo(w|wer)? ?leg|calf|shin|tibia",
    "foot": "toe|ball|foot",
    "jaw": r"jaw\b",
    "eye_smplhf": r"eye( smplhf)?$",
    "middle": r"mid(dle)?\b",
    "ring": r"\bring(?! pinky)",
    "pinky": "pinky|pinkie|little",
}
_NEEDED = ("pelvis", "head", "hip", "knee", "ankle", "shoulder", "elbow", "wrist")
_TRUNK = ("spine1", "spine2", "spine3", "neck")
_MUCH_NEARER = 0.4
_LIMBS = {"wrist": ("shoulder", "elbow", 1.1), "ankle": ("hip", "knee", 1.0)}
"""By its end: a limb's upper and middle joints, and the usual ratio of their bones."""


_CJK_WORDS = {
    **{"左": "left", "右": "right", "頭": "head", "头": "head", "首": "neck", "颈": "neck", "顎": "jaw", "あご": "jaw"},
    **{"目": "eye", "眼": "eye", "両目": "eyes", "上半身": "spine", "下半身": "pelvis", "髪": "hair", "头发": "hair"},
    **{"肩": "collar", "腕": "arm", "ひじ": "elbow", "肘": "elbow", "手首": "wrist", "手腕": "wrist", "手": "hand"},
    **{"足": "leg", "ひざ": "knee", "膝": "knee", "足首": "ankle", "脚踝": "ankle", "つま先": "toe", "爪先": "toe"},
    **{"足先": "toe", "親指": "thumb", "拇指": "thumb", "人指": "index", "人差指": "index", "食指": "index"},
    **{
        "中指": "middle",
        "薬指": "ring",
        "无名指": "ring",
        "小指": "pinky",
        "捩": "twist",
        "先": "end",
        "ダミー": "dummy",
    },
}
"""As MikuMikuDance's models have them. Its 足 is the thigh, and its 腕 the upper arm."""
_CJK_WORD = re.compile("|".join(sorted(_CJK_WORDS, key=len, reverse=True)))


@lru_cache(maxsize=4096)
def parse_name(name: str) -> tuple[str | None, str]:
    """A joint's side, and the other words of its name."""
    name = _CJK_WORD.sub(lambda word: f" {_CJK_WORDS[word[0]]} ", unicodedata.normalize("NFKC", name))
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name.rpartition(":")[2])]
    words = [part for word in words for part in (_JOINED_SIDE.split(word, 1) if _JOINED_SIDE.match(word) else [word])]
    side = next((_SIDE_WORDS[word] for word in words if word in _SIDE_WORDS), None)
    return side, " ".join(word for word in words if word and word not in _SIDE_WORDS)


def _named(skeleton: Skeleton, role: str, among: list[int], side: str | None = None) -> list[int]:
    parsed = ((joint, *parse_name(skeleton.names[joint])) for joint in among)
    return [
        joint
        for joint, named_side, words in parsed
        if side in (None, named_side)
        and re.search(_PATTERNS.get(role, role), words)
        and not _HELPER.search(words)
        and skeleton.names[joint][:2] != "__"
    ]


def _fork(first: list[int], second: list[int]) -> int:
    """How many joints two ancestries share."""
    return len(set(first) & set(second))


def central_named(skeleton: Skeleton, pattern: str) -> list[int]:
    """The joints on neither side whose names' words match a pattern."""
    named = _named(skeleton, pattern, list(range(len(skeleton.names))))
    return [joint for joint in named if not parse_name(skeleton.names[joint])[0]]


def given_joints(skeleton: Skeleton, mapped: Mapping[str, str | None]) -> dict[str, int]:
    """What the file itself and a mapping file say, by our names."""
    for name, theirs in mapped.items():
        if theirs is not None and theirs not in skeleton.names:
            raise OmniMotionError(
                f'the mapping gives "{theirs}" for {name}, but there is no such joint{nearest(theirs, skeleton.names)}'
            )
    return skeleton.roles | {name: skeleton.names.index(theirs) for name, theirs in mapped.items() if theirs}


def find_joints(
    skeleton: Skeleton, positions: ndarray, mapped: Mapping[str, str | None], skinned: ndarray | None = None
) -> dict[str, int]:
    """Map our joints' names to the skeleton's joints. Optional ones that it lacks are left out.

    Args:
        positions: (frames, joints, 3), a few frames of its motion.
        mapped: What a mapping file says, which overrules everything else.
        skinned: (joints,) bool, for a character.
    """
    given = given_joints(skeleton, mapped)
    skeleton = reconnected(skeleton, positions, central_named(skeleton, "hip|pelvis|spine|body|torso"))
    shape = Shape(skeleton, positions)
    found = _landmarks(shape, given)
    lines = {name: skeleton.ancestry(joint) for name, joint in found.items()}

    for end, (upper, middle, ratio) in _LIMBS.items():
        shared = _fork(lines[f"left_{end}"], lines[f"right_{end}"])
        for side in SIDES:
            chain = lines[f"{side}_{end}"][shared:]
            named = (
                [given[f"{side}_{middle}"]] if f"{side}_{middle}" in given else _named(skeleton, middle, chain[1:-1])
            )
            limb = shape.limb(chain, ratio, to_end=True, middle=next(iter(named), None))
            if limb is None:
                raise OmniMotionError(
                    f'not a humanoid skeleton: found no {middle} above "{skeleton.names[found[f"{side}_{end}"]]}"'
                )
            found[f"{side}_{upper}"], found[f"{side}_{middle}"] = limb[:2]
            if end == "wrist" and chain[0] != limb[0]:
                found[f"{side}_collar"] = chain[0]

    legs = lines["left_ankle"][: _fork(lines["left_ankle"], lines["right_ankle"])]
    if not legs or not _fork(legs, lines["head"]):
        raise OmniMotionError("not a humanoid skeleton: its legs and its head do not hang from one root")
    # 3ds Max hangs the thighs from the first spine joint.
    on_spine = len(legs) > 1 and _named(skeleton, "spine", legs[-1:]) and _named(skeleton, "pelvis", legs[-2:-1])
    legs = legs[:-1] if on_spine or _is_unnamed_biped(shape, found, legs) else legs
    found["pelvis"] = legs[-1]
    found |= _spine(skeleton, lines, _fork(lines["head"], legs))
    if "neck" not in found and "spine2" in found and _is_above_shoulders(shape, found, found["spine3"]):
        # 3ds Max hangs the collars from the neck.
        neck = found["spine3"]
        found = {name: joint for name, joint in found.items() if name not in _TRUNK} | {"neck": neck}
        found |= _back(lines["head"][_fork(lines["head"], legs) : lines["head"].index(neck)])
    # A bone that is given as one joint must not stay on as another, as the back's would when given one place higher.
    found = {name: joint for name, joint in found.items() if name not in _TRUNK or joint not in given.values()}

    in_head = skeleton.below(found["head"])
    optional = {"jaw": [joint for joint in central_named(skeleton, "jaw") if joint in in_head]}
    for side in SIDES:
        optional[f"{side}_eye_smplhf"] = _named(skeleton, "eye_smplhf", in_head, side)
        optional[f"{side}_foot"] = _named(skeleton, "foot", skeleton.below(found[f"{side}_ankle"]))
        wrist = found[f"{side}_wrist"]
        fingers = _fingers(shape, wrist, side)
        if not fingers and skinned is not None:
            fingers = shape_finder.skinned_fingers(shape, wrist, side, skinned)
        found |= fingers or shape_finder.fingers(shape, wrist, side)
    found |= {name: candidates[0] for name, candidates in optional.items() if candidates} | given
    if needed := [name for name, theirs in mapped.items() if theirs is None and name.endswith(_NEEDED)]:
        raise OmniMotionError(f"the mapping leaves out {needed[0]}, which every humanoid must have")
    return {name: joint for name, joint in found.items() if mapped.get(name, name) is not None}


def named_landmarks(skeleton: Skeleton) -> dict[str, int]:
    """Those of the head, wrists and ankles that have their usual names."""
    # A rig's controls may be named for feet and hands, but they do not hang at the end of a limb.
    deep = [joint for joint in range(len(skeleton.names)) if len(skeleton.ancestry(joint)) > 2]
    named = {f"{side}_{end}": _named(skeleton, end, deep, side) for side in SIDES for end in _LIMBS}
    named["head"] = _named(skeleton, "head", deep)
    return {name: candidates[0] for name, candidates in named.items() if candidates}


def _landmarks(shape: Shape, given: dict[str, int]) -> dict[str, int]:
    """The head, wrists and ankles: as given, else by name, else by shape."""
    wanted = [*(f"{side}_{end}" for side in SIDES for end in _LIMBS), "head"]
    found = named_landmarks(shape.skeleton) | {name: given[name] for name in wanted if name in given}
    missing = [name for name in wanted if name not in found]
    return shape_finder.landmarks(shape, missing) | found if missing else found


def _from_middle(shape: Shape, joint: int, pair: list[int]) -> float:
    return float(np.median(quat.length(shape.positions[:, joint] - shape.positions[:, pair].mean(1))))


def _is_unnamed_biped(shape: Shape, found: dict[str, int], legs: list[int]) -> bool:
    """Whether the legs fork well up the back, from a joint whose parent is between the hips."""
    if len(legs) < 3 or _named(shape.skeleton, "hip|pelvis|root", legs[-1:]) or not shape.skeleton.names[legs[-2]]:
        return False
    hips = [found[f"{side}_hip"] for side in SIDES]
    return _from_middle(shape, legs[-2], hips) < _MUCH_NEARER * _from_middle(shape, legs[-1], hips)


def _is_above_shoulders(shape: Shape, found: dict[str, int], joint: int) -> bool:
    shoulders = [found[f"{side}_shoulder"] for side in SIDES]
    is_named = _named(shape.skeleton, "spine|chest|torso|body", [joint])
    return not is_named and shape.distance(joint, found["head"]) < _from_middle(shape, found["head"], shoulders)


def _spine(skeleton: Skeleton, lines: dict[str, list[int]], first: int) -> dict[str, int]:
    to_head = lines["head"]
    chest = _fork(lines["left_wrist"], to_head)
    necks = _named(skeleton, "neck", to_head[first:-1]) or to_head[chest:-1]
    found = {"neck": necks[0]} if necks else {}
    back = to_head[first : min(chest, to_head.index(necks[0]) if necks else len(to_head) - 1)]
    return found | _back(back)


def _back(back: list[int]) -> dict[str, int]:
    """Our three joints among however many there are from above the pelvis to the arms."""
    found = {"spine3": back[-1]} if back else {}
    if len(back) > 1:
        found["spine1" if len(back) > 2 else "spine2"] = back[0]
    if len(back) > 2:
        found["spine2"] = back[len(back) // 2]
    return found


def _fingers(shape: Shape, wrist: int, side: str) -> dict[str, int]:
    skeleton = shape.skeleton
    in_hand = skeleton.below(wrist)
    found: dict[str, int] = {}
    # Numbered fingers start from the thumb: at 0 in 3ds Max, at 1 in MakeHuman.
    first = 1 if any("finger 5" in parse_name(skeleton.names[joint])[1] for joint in in_hand) else 0
    for number, finger in enumerate(FINGERS, first):
        named = _named(skeleton, finger, in_hand) or _named(skeleton, f"finger {number}", in_hand)
        if not named:
            continue
        chain = [joint for joint in named if named[0] in skeleton.ancestry(joint)]
        if finger != "thumb":
            chain = shape_finder.without_metacarpal(shape, wrist, chain)
        if len(chain) > 1:
            found |= {f"{side}_{finger}{number}": joint for number, joint in enumerate(chain[:3], 1)}
    return found
