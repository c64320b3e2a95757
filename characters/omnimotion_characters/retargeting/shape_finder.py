"""Find a humanoid's limbs from the shape of its hierarchy, when its names say nothing."""

from collections import Counter
from itertools import combinations

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.animation import Skeleton
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import FINGERS, SIDES

_LONGEST_LIMB = 16
"""Joints, counting collars, twist bones and a finger."""
_STRAIGHT_COSINE = 0.985
_BENT_JOINT_COST, _STRAIGHT_JOINT_COST = 0.5, 0.15
_TWIN_LOG_LENGTHS, _TWIN_JOINT_COUNTS = 0.12, 0.3
"""How unlike the two limbs of a pair may be."""
_LONGEST_BRANCHES, _LONGEST_PAIRS = 12, 6
_METACARPAL_RATIO = 1.2
_LEAST_FACING = 0.02
"""How far toes and knees must point forward, as a share of a thigh, to tell the left from the right."""


class Shape:
    """A skeleton with (frames, joints, 3) positions, a few frames of which are enough."""

    def __init__(self, skeleton: Skeleton, positions: ndarray) -> None:
        self.skeleton = skeleton
        self.positions = positions
        parents = np.array(skeleton.parents)
        self.lengths = np.median(quat.length(positions - positions[:, parents]), 0) * (parents >= 0)
        self.reach = self.lengths.copy()
        """The longest way from each joint's parent, through it, to a tip."""
        for joint in sorted(range(len(parents)), key=lambda joint: -len(skeleton.ancestry(joint))):
            self.reach[joint] += max((self.reach[child] for child in skeleton.children[joint]), default=0)

    def distance(self, first: int, second: int) -> float:
        return float(np.median(quat.length(self.positions[:, first] - self.positions[:, second]))) + 1e-9

    def path(self, joint: int) -> list[int]:
        """From a joint down its longest branch."""
        path = [joint]
        while children := self.skeleton.children[path[-1]]:
            path.append(max(children, key=lambda child: self.reach[child]))
        return path

    def limb(
        self, chain: list[int], ratio: float, *, to_end: bool, middle: int | None = None
    ) -> tuple[int, ...] | None:
        """Choose a limb's upper, middle and end joints from a chain that may hold collars and twist bones too."""
        chain = chain[-_LONGEST_LIMB:] if to_end else chain[:_LONGEST_LIMB]
        places = [place for place in combinations(range(len(chain)), 3) if not to_end or place[2] == len(chain) - 1]
        kinks = [0, *(self._kink(*chain[place - 1 : place + 2]) for place in range(1, len(chain) - 1)), 0]

        def oddness(place: tuple[int, ...]) -> tuple[float, int, int]:
            upper, lower = (self.distance(chain[place[n]], chain[place[n + 1]]) for n in (0, 1))
            skipped = sum(kinks[n] for n in range(place[0] + 1, place[2]) if n != place[1])
            # Of two joints in one place, the lower one carries the limb's own rotation.
            return round(abs(np.log(upper / lower / ratio)) - np.log(upper + lower) + skipped, 3), -place[0], -place[1]

        best = min((place for place in places if middle in (None, chain[place[1]])), key=oddness, default=None)
        return best and tuple(chain[place] for place in best)

    def _kink(self, before: int, joint: int, after: int) -> float:
        """How much it costs to take a joint for a twist bone, which never bends."""
        into, out = (self.positions[:, b] - self.positions[:, a] for a, b in ((before, joint), (joint, after)))
        if min(self.lengths[joint], self.lengths[after]) < 1e-3 * self.reach[before]:
            return 0
        return (
            _BENT_JOINT_COST
            if quat.dot(quat.unit(into), quat.unit(out)).min() < _STRAIGHT_COSINE
            else _STRAIGHT_JOINT_COST
        )


def landmarks(shape: Shape, unnamed: list[str]) -> dict[str, int]:
    """The head, wrists, ankles and toes."""
    skeleton = shape.skeleton
    pairs = [
        (min(shape.reach[list(pair)]), fork, pair)
        for fork, children in enumerate(skeleton.children)
        for pair in combinations(sorted(children, key=lambda child: -shape.reach[child])[:_LONGEST_BRANCHES], 2)
        if _twins(shape, *pair)
    ]
    pairs = sorted(pairs, reverse=True)[:_LONGEST_PAIRS]
    for (_, hips, legs), (_, chest, arms) in ((first, second) for first in pairs for second in pairs):
        trunk = skeleton.ancestry(chest)
        below_chest = hips in trunk[:-1] or (skeleton.parents[hips] in trunk[:-1] and hips not in trunk)
        necks = [joint for joint in skeleton.children[chest] if joint not in arms]
        if below_chest and necks and not set(legs) & set(trunk):
            break
    else:
        raise OmniMotionError(
            f"not a humanoid skeleton: found no {', '.join(unnamed)} by name or shape "
            f"among its {len(skeleton.names)} joints"
        )
    neck = max(necks, key=lambda joint: len(skeleton.below(joint)))
    found = {"head": _head(shape, neck)}
    limbs = [
        [shape.limb(_to_fork(shape, top), ratio, to_end=False) for top in pair]
        for pair, ratio in ((legs, 1), (arms, 1.1))
    ]
    hip, knee, ankle = np.array(limbs[0]).T
    shoulder, _, wrist = np.array(limbs[1]).T
    toes = [[*shape.path(joint)[1:], joint][0] for joint in ankle]

    at = shape.positions
    ahead = quat.unit(quat.cross(at[:, hip[0]] - at[:, hip[1]], at[:, chest] - at[:, hip].mean(1)))[:, None]
    # Toes point forwards, and so do bent knees.
    cues = at[:, toes] - at[:, ankle] + at[:, knee] - (at[:, hip] + at[:, ankle]) / 2
    facing = quat.dot(cues, ahead).mean() / shape.distance(hip[0], knee[0])
    if abs(facing) < _LEAST_FACING:
        raise OmniMotionError(
            "cannot tell the skeleton's left from its right; name its wrists and ankles in a mapping file"
        )
    arms_agree = quat.dot(at[:, hip[0]] - at[:, hip[1]], at[:, shoulder[0]] - at[:, shoulder[1]]).mean() > 0
    for place, side in enumerate(SIDES if facing > 0 else SIDES[::-1]):
        found |= {f"{side}_ankle": ankle[place], f"{side}_wrist": wrist[place if arms_agree else 1 - place]}
        if toes[place] != ankle[place]:
            found[f"{side}_foot"] = toes[place]
    return {name: int(joint) for name, joint in found.items()}


def _twins(shape: Shape, first: int, second: int) -> bool:
    paths = shape.path(first), shape.path(second)
    sizes = [len(shape.skeleton.below(joint)) for joint in (first, second)]
    alike = abs(np.log((shape.reach[first] + 1e-9) / (shape.reach[second] + 1e-9))) < _TWIN_LOG_LENGTHS
    return (
        alike
        and min(len(_to_fork(shape, path[0])) for path in paths) >= 3
        and abs(sizes[0] - sizes[1]) <= _TWIN_JOINT_COUNTS * max(sizes)
    )


def _to_fork(shape: Shape, top: int) -> list[int]:
    """A limb's chain, as far as where fingers or toes part."""
    path = shape.path(top)
    forks = [
        n
        for n, joint in enumerate(path)
        if sum(bool(shape.skeleton.children[child]) for child in shape.skeleton.children[joint]) > 2
    ]
    return path[: forks[0] + 1] if forks else path


def _head(shape: Shape, neck: int) -> int:
    """The joint that a face or hair hangs from, or else the last that is not a bare tip."""
    path = shape.path(neck)
    fork = next((joint for joint in path if len(shape.skeleton.children[joint]) > 1), None)
    return fork if fork is not None else path[-2] if len(path) > 2 else path[-1]


def without_metacarpal(shape: Shape, wrist: int, chain: list[int]) -> list[int]:
    """A finger's fourth joint is a tip, or a metacarpal: a first bone that starts nearer the wrist than it is long."""
    if len(chain) > 3 and shape.distance(wrist, chain[0]) < _METACARPAL_RATIO * shape.distance(*chain[:2]):
        return chain[1:]
    return chain


def skinned_fingers(shape: Shape, wrist: int, side: str, skinned: ndarray) -> dict[str, int]:
    """The fingers of a character's hand, which may be a mitten. The thumb is short, and points aside."""
    skeleton = shape.skeleton
    depth = len(skeleton.ancestry(wrist))
    lines = [skeleton.ancestry(tip)[depth:] for tip in skeleton.below(wrist) if not skeleton.children[tip]]
    lines = [line for line in lines if len(line) > 1]
    uses = Counter(joint for line in lines for joint in line)
    chains = [own for line in lines if len(own := [joint for joint in line if uses[joint] == 1]) > 1]
    if not 2 <= len(chains) <= len(FINGERS) or sum(skinned[chain].any() for chain in chains) < 2:
        return {}
    at = shape.positions[0] - shape.positions[0, wrist]
    furthest = max((at[chain[-1]] for chain in chains), key=quat.length)
    along = quat.unit(furthest)

    def like_a_finger(chain: list[int]) -> float:
        knuckle = at[without_metacarpal(shape, wrist, chain)[0]]
        return float(
            (quat.unit(at[chain[-1]] - at[chain[0]]) + (knuckle + at[chain[-1]]) / quat.length(furthest)) @ along
        )

    thumb = min(chains, key=like_a_finger)
    others = [without_metacarpal(shape, wrist, chain) for chain in chains if chain is not thumb]
    to_thumb = at[thumb[-1]] - np.mean([at[chain[0]] for chain in others], 0)
    across = to_thumb - along * (to_thumb @ along)
    others.sort(key=lambda chain: -at[chain[0]] @ across)
    return {
        f"{side}_{finger}{number}": joint
        for finger, chain in zip(FINGERS, [thumb, *others], strict=False)
        for number, joint in enumerate(chain[:3], 1)
    }


def fingers(shape: Shape, wrist: int, side: str) -> dict[str, int]:
    """The fingers of a hand with four or five. The thumb is the one that is furthest from the rest."""
    children = shape.skeleton.children
    tips = [joint for joint in shape.skeleton.below(wrist) if not children[joint]]
    chains = [
        chain for tip in tips if len(chain := shape.skeleton.ancestry(tip)[len(shape.skeleton.ancestry(wrist)) :]) >= 3
    ]
    if len(chains) not in (4, 5):
        return {}
    usual = min(4, *map(len, chains))
    knuckles = [chain[-usual] for chain in chains]
    thumb = min(range(len(chains)), key=lambda n: shape.distance(wrist, knuckles[n]))
    order = sorted(range(len(chains)), key=lambda n: shape.distance(knuckles[thumb], knuckles[n]))
    return {
        f"{side}_{finger}{number}": joint
        for finger, place in zip(FINGERS, order, strict=False)
        for number, joint in enumerate(chains[place][-usual:][:3], 1)
    }
