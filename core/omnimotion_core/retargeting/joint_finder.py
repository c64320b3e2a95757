"""Find our joints in another skeleton.

Names give only the landmarks that every family agrees on: hands, feet, head, fingers. The joints between them are told
from the hierarchy and the bones' lengths, because ``LeftShoulder`` is a collar in one family and an arm in another.
"""

import re
from functools import lru_cache
from itertools import combinations

import numpy as np

from omnimotion_core.errors import OmniMotionError
from omnimotion_core.motion import quaternions as quat
from omnimotion_core.motion.skeleton import FINGERS, SIDES
from omnimotion_core.retargeting.animation import Skeleton

_SIDE_WORDS = {"left": "left", "l": "left", "lft": "left", "right": "right", "r": "right", "rgt": "right"}
_JOINED_SIDE = re.compile(r"(left|right|l|r)(?=hand|wrist|foot|ankle|toe|thumb|eye|elbow|knee|radius|tibia)")
_HELPER = re.compile(r"\b(ik|pole|target|ctrl|socket|prop|weapon|twist|roll|steps|nub)\b")
_PATTERNS = {
    "wrist": "hand|wrist",
    "elbow": "elbow|fore ?arm|lo(w|wer)? ?arm|radius",
    "ankle": "foot|ankle",
    "knee": "knee|lo(w|wer)? ?leg|calf|shin|tibia",
    "foot": "toe|ball|foot",
    "head": "head",
    "neck": "neck",
    "jaw": r"jaw\b",
    "eye_smplhf": r"eye( smplhf)?$",
    "thumb": "thumb|finger 0",
    "index": "index|finger 1",
    "middle": r"mid(dle)?\b|finger 2",
    "ring": r"\bring|finger 3",
    "pinky": "pinky|pinkie|little|finger 4",
}
_LIMBS = {"wrist": ("shoulder", "elbow", 1.1), "ankle": ("hip", "knee", 1.0)}
"""By its end: a limb's upper and middle joints, and the usual ratio of their bones."""


@lru_cache(maxsize=4096)
def _parse(name: str) -> tuple[str | None, str]:
    """A joint's side, and the other words of its name."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name.rpartition(":")[2])]
    words = [part for word in words for part in (_JOINED_SIDE.split(word, 1) if _JOINED_SIDE.match(word) else [word])]
    side = next((_SIDE_WORDS[word] for word in words if word in _SIDE_WORDS), None)
    return side, " ".join(word for word in words if word and word not in _SIDE_WORDS)


def _named(skeleton: Skeleton, role: str, among: list[int], side: str | None = None) -> list[int]:
    parsed = ((joint, *_parse(skeleton.names[joint])) for joint in among)
    return [
        joint
        for joint, its_side, words in parsed
        if side in (None, its_side) and re.search(_PATTERNS[role], words) and not _HELPER.search(words)
    ]


def _below(skeleton: Skeleton, top: int) -> list[int]:
    inside = {top}
    for joint, parent in enumerate(skeleton.parents):
        if parent in inside:
            inside.add(joint)
    return sorted(inside - {top})


def _fork(first: list[int], second: list[int]) -> int:
    """How many joints two ancestries share."""
    return len(set(first) & set(second))


def find_joints(skeleton: Skeleton) -> dict[str, int]:
    """Map our joints' names to the skeleton's joints. Optional ones that it lacks are left out."""
    everything = list(range(len(skeleton.names)))
    landmarks = {f"{side}_{end}": _named(skeleton, end, everything, side) for side in SIDES for end in _LIMBS}
    landmarks["head"] = _named(skeleton, "head", everything)
    if missing := [name for name, candidates in landmarks.items() if not candidates]:
        raise OmniMotionError(f"not a humanoid skeleton: found no {', '.join(missing)}")
    found = {name: candidates[0] for name, candidates in landmarks.items()}
    lines = {name: skeleton.ancestry(joint) for name, joint in found.items()}

    for end, (upper, middle, ratio) in _LIMBS.items():
        shared = _fork(lines[f"left_{end}"], lines[f"right_{end}"])
        for side in SIDES:
            chain = lines[f"{side}_{end}"][shared:]
            found[f"{side}_{upper}"], found[f"{side}_{middle}"] = _split_limb(skeleton, chain, middle, ratio)
            if end == "wrist" and chain[0] != found[f"{side}_{upper}"]:
                found[f"{side}_collar"] = chain[0]

    hips = _fork(lines["left_ankle"], lines["right_ankle"])
    found["pelvis"] = lines["left_ankle"][hips - 1]
    found |= _spine(skeleton, lines, _fork(lines["head"], lines["left_ankle"][:hips]))

    in_head = _below(skeleton, found["head"])
    optional = {"jaw": _named(skeleton, "jaw", in_head)}
    for side in SIDES:
        optional[f"{side}_eye_smplhf"] = _named(skeleton, "eye_smplhf", in_head, side)
        optional[f"{side}_foot"] = _named(skeleton, "foot", _below(skeleton, found[f"{side}_ankle"]))
        found |= _fingers(skeleton, found[f"{side}_wrist"], side)
    return found | {name: candidates[0] for name, candidates in optional.items() if candidates}


def _split_limb(skeleton: Skeleton, chain: list[int], middle_role: str, ratio: float) -> tuple[int, int]:
    """Choose a limb's upper and middle joints from a chain that may hold collars and twist bones too."""
    rest, end = skeleton.rest_positions, chain[-1]
    named = _named(skeleton, middle_role, chain[1:-1])[:1]
    pairs = [pair for pair in combinations(chain[:-1], 2) if not named or pair[1] == named[0]]
    if not pairs:
        raise OmniMotionError(f'not a humanoid skeleton: found no {middle_role} above "{skeleton.names[end]}"')

    def oddness(pair: tuple[int, int]) -> tuple[float, int]:
        upper, lower = quat.length(np.diff(rest[[*pair, end]], axis=0)) + 1e-9
        # Of two joints in one place, the lower one carries the limb's own rotation.
        return round(abs(np.log(upper / lower / ratio)) - 0.5 * np.log(upper + lower), 3), -pair[0]

    return min(pairs, key=oddness)


def _spine(skeleton: Skeleton, lines: dict[str, list[int]], first: int) -> dict[str, int]:
    to_head = lines["head"]
    chest = _fork(lines["left_wrist"], to_head)
    necks = _named(skeleton, "neck", to_head[first:-1]) or to_head[chest:-1]
    found = {"neck": necks[0]} if necks else {}
    back = to_head[first : min(chest, to_head.index(necks[0]) if necks else -1 % len(to_head))]
    if back:
        found["spine3"] = back[-1]
    if len(back) > 1:
        found["spine1" if len(back) > 2 else "spine2"] = back[0]
    if len(back) > 2:
        found["spine2"] = back[len(back) // 2]
    return found


def _fingers(skeleton: Skeleton, wrist: int, side: str) -> dict[str, int]:
    in_hand = _below(skeleton, wrist)
    found = {}
    for finger in FINGERS:
        named = _named(skeleton, finger, in_hand)
        if not named:
            continue
        chain = [joint for joint in named if named[0] in skeleton.ancestry(joint)]
        if finger != "thumb" and len(chain) > 3:
            # A fourth joint is a tip, or a metacarpal: a first bone that starts nearer the wrist than it is long.
            from_wrist, bone = quat.length(np.diff(skeleton.rest_positions[[wrist, *chain[:2]]], axis=0))
            chain = chain[1:] if from_wrist < bone * 1.2 else chain
        if len(chain) > 1:
            found |= {f"{side}_{finger}{number}": joint for number, joint in enumerate(chain[:3], 1)}
    return found
