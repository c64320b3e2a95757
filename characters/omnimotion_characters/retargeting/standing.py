"""Find the head, hands and feet of a character that stands at rest, from where its bones and its skin are.

Hair, skirts, capes and tails are chains of bones as limbs are. Each chain is given a cost for how unlike a leg or an
arm it is, in lengths that are shares of the body's height, and the cheapest is taken.
"""

from itertools import combinations

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.animation import Skeleton
from omnimotion_characters.retargeting.rig_tree import summed_below
from omnimotion_characters.retargeting.skin import Skin
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import SIDES

_CENTRAL = 0.012
_SAME_PLACE = 0.02
_TWINS_APART = 0.06
"""A scanned body's wrists may be this far from each other's mirror images."""
_LONGEST_LIMB = 12
"""Joints, counting collars and twist bones."""
_LEG, _ANKLE_HEIGHT, _HIP_FROM_SPINE, _SHOULDER_FROM_SPINE = 0.47, 0.05, 0.1, 0.14
_ARM_TO_LEG, _UPPER_TO_LOWER_ARM, _HAND_TO_ARM = 0.66, 1.1, 0.35
"""A usual person's proportions. The weights below are low wherever stylised characters depart from them."""
_MIDDLE_OF_HEAD, _HIGHEST_HEAD_JOINT = 0.55, 0.6
"""From the shoulders to the crown. Hair and hats start higher."""
_LEAST_FOOT = 0.004
_DEEPEST_SPINE = 0.06
_LEAST_SPINE, _WHOLE_SPINE = 4, 6
"""Joints from the pelvis to the head: with a chest and a neck, and as ours has them."""


class Stance:
    """A skeleton at rest, in coordinates of (across, up, deep) from the floor under its trunk.

    Args:
        nodes: Each joint's node in the skin.
    """

    def __init__(self, skeleton: Skeleton, nodes: list[int], skin: Skin, up: ndarray) -> None:
        self._skeleton = skeleton
        self._skin = skin
        self._nodes = nodes
        self._skinned = skin.skinned[nodes]
        positions = skeleton.rest.positions[0]
        heights = skin.vertices @ up
        self._height = float(np.ptp(heights)) or 1.0
        across = _across(positions[self._skinned] / self._height, up)
        self._axes = np.stack([across, up, quat.cross(across, up)], 1)
        places = positions @ self._axes
        middle = _middle(places[self._skinned, 0])
        self._central = np.abs(places[:, 0] - middle) < _CENTRAL * self._height
        trunk = self._central & self._skinned
        # The trunk's bones carry far more skin than those of a tail or a plait.
        depth = np.average(places[trunk, 2], weights=skin.node_areas[nodes][trunk] ** 2) if trunk.any() else 0
        self._origin = np.array([middle, heights.min(), depth])
        self._places = (places - self._origin) / self._height
        self._centres = (skin.centres[nodes] @ self._axes - self._origin) / self._height
        self._lines = [skeleton.ancestry(joint) for joint in range(len(nodes))]

    def limb_ends(self) -> dict[str, int]:
        """The wrists, the ankles and any toes; nothing unless both sides agree and the feet show which way it faces."""
        sides = [self._limbs(sign) for sign in (1, -1)]
        if sides[0] is None or sides[1] is None:
            return {}
        ends = [[leg[2], arm[2]] for leg, arm in (sides[0], sides[1])]
        if quat.length(self._places[ends[0]] * [-1, 1, 1] - self._places[ends[1]]).max() > _TWINS_APART:
            return {}
        ahead = sum(self._foot_direction(ankle) for ankle, _ in ends) / 2
        if abs(ahead) < _LEAST_FOOT:
            return {}
        found: dict[str, int] = {}
        for side, (ankle, wrist) in zip(SIDES if ahead > 0 else SIDES[::-1], ends, strict=True):
            found |= {f"{side}_ankle": ankle, f"{side}_wrist": wrist}
            for joint in self._skeleton.below(ankle):
                if (self._places[joint, 2] - self._places[ankle, 2]) * np.sign(ahead) > _SAME_PLACE:
                    found.setdefault(f"{side}_foot", joint)
        return found

    def head(self, wrists: list[int]) -> int | None:
        """The bone above the arms' fork that carries the bulkiest skin."""
        shared = set(self._lines[wrists[0]]) & set(self._lines[wrists[1]])
        arm = [joint for joint in self._lines[wrists[0]] if joint not in shared]
        if not (shared and arm):
            return None
        shoulders = self._places[arm, 1].max()
        heights = self._places[:, 1]
        highest = shoulders + _HIGHEST_HEAD_JOINT * (1 - shoulders)
        possible = self._central & self._skinned & (heights > shoulders - _SAME_PLACE) & (heights < highest)
        possible &= np.abs(self._centres[:, 0]) < _CENTRAL  # A collar bone may start at the spine.
        possible[list(shared)] = False
        possible &= self._centres[:, 1] > heights - _SAME_PLACE  # Hair hangs down from its joint.
        volumes = np.prod([self._skin.spreads(axis)[self._nodes] for axis in self._axes.T], 0)
        # A neck's weights may spread over the shoulders, but their middle stays low.
        volumes *= np.clip((self._centres[:, 1] - shoulders) / max(1 - shoulders, 1e-3), 0.01, _MIDDLE_OF_HEAD) ** 3
        if not possible.any():
            return None
        # Of a bone and its copies, the first is the one that the rest of the skeleton is taken from.
        bulkiest = int(np.where(possible, volumes, -1).argmax())
        return int((possible & (quat.length(self._places - self._places[bulkiest]) < 1e-3)).argmax())

    def pelvis(self, named: list[int]) -> int:
        """The lowest skinned bone on the trunk's axis, with these preferred."""
        aside = np.abs(self._centres[:, 0]) > _CENTRAL
        on_floor = self._places[:, 1] < 2 * _ANKLE_HEIGHT
        off_axis = np.maximum(np.abs(self._places[:, 2]) - _SAME_PLACE, 0)
        costs = self._centres[:, 1] + 6 * off_axis + 2.0 * aside + 2.0 * on_floor
        costs[named] -= 1
        return int(np.where(self._skinned, costs, np.inf).argmin())

    @property
    def sides(self) -> ndarray:
        """(joints,) -1, 0 or 1, by where each one's skin is."""
        return np.sign(self._centres[:, 0]) * (np.abs(self._centres[:, 0]) > 2 * _CENTRAL) * self._skinned

    def spine(self, pelvis: int) -> list[int]:
        """The skinned bones on the trunk's axis, from the pelvis upward."""
        on_axis = self._central & self._skinned & (np.abs(self._centres[:, 0]) < 2 * _CENTRAL)
        on_axis &= np.abs(self._places[:, 2] - self._places[pelvis, 2]) < _DEEPEST_SPINE
        on_axis &= self._centres[:, 1] > self._places[:, 1] - _SAME_PLACE
        chain = [pelvis]
        for joint in np.argsort(self._places[:, 1]).tolist():
            step = self._places[joint] - self._places[chain[-1]]
            if on_axis[joint] and joint != pelvis and step[1] >= 0.7 * abs(step[2]):
                chain.append(joint)
        return chain

    def with_bare_back(self, spine: list[int]) -> list[int]:
        """A short spine, with the bones below its chest that have no skin. Its back still bends at them."""
        if not _LEAST_SPINE <= len(spine) < _WHOLE_SPINE:
            return spine
        heights = self._places[:, 1]
        bare = ~self._skinned & (np.abs(self._places[:, 0]) < _CENTRAL / 4)
        bare &= np.abs(self._places[:, 2] - self._places[spine[0], 2]) < _DEEPEST_SPINE / 2
        bare &= (heights > heights[spine[0]]) & (heights < heights[spine[-3]])
        joints = list(spine)
        for joint in np.flatnonzero(bare).tolist():
            if len(joints) < _WHOLE_SPINE and np.abs(heights[joints] - heights[joint]).min() > _SAME_PLACE:
                joints.append(joint)
        return sorted(joints, key=lambda joint: heights[joint])

    def _foot_direction(self, ankle: int) -> float:
        """How far the foot is in front of its ankle. Its skin may be on copies of its bones."""
        own = [ankle, *self._skeleton.below(ankle)]
        foot = np.flatnonzero(quat.length(self._places[:, None] - self._places[own]).min(1) < _SAME_PLACE / 4)
        areas = self._skin.node_areas[self._nodes][foot]
        middle = np.average(self._centres[foot, 2], weights=areas) if areas.any() else self._places[own, 2].mean()
        return float(middle - self._places[ankle, 2])

    def _limbs(self, sign: int) -> tuple[list[int], list[int]] | None:
        """The three joints of one side's leg, and of its arm."""
        places = self._places
        beside = ~self._central & (places[:, 0] * sign > 0)
        mirrored = places[beside] * [-1, 1, 1]
        beside[beside] = quat.length(mirrored[:, None] - places).min(1) < _TWINS_APART
        triples, ways = [], []
        for end in np.flatnonzero(beside).tolist():
            line = self._lines[end]
            start = max((place for place, joint in enumerate(line) if self._central[joint]), default=0)
            way = np.cumsum([0, *quat.length(np.diff(places[line[start:]], axis=0))])
            chain = [(joint, way[place]) for place, joint in enumerate(line[start:-1]) if beside[joint]]
            for (upper, from_spine), (middle, _) in combinations(chain[:_LONGEST_LIMB], 2):
                triples.append((upper, middle, end))
                ways.append(from_spine)
        if not triples:
            return None
        chains, from_spine = np.array(triples), np.array(ways)
        leg = chains[self._leg_costs(chains, from_spine).round(4).argmin()].tolist()
        costs = self._arm_costs(chains, from_spine, leg)
        return (leg, chains[costs.round(4).argmin()].tolist()) if np.isfinite(costs).any() else None

    def _measures(self, chains: ndarray, ratio: float) -> tuple[ndarray, ndarray]:
        """Each chain's length, and the cost of its being uneven or bent."""
        upper, lower = np.diff(self._places[chains], axis=1).swapaxes(0, 1)
        upper_length, lower_length = quat.length(upper) + 1e-6, quat.length(lower) + 1e-6
        bend = 1 - quat.dot(upper, lower) / (upper_length * lower_length)
        return upper_length + lower_length, np.abs(np.log(upper_length / lower_length / ratio)) + 2 * bend

    def _leg_costs(self, chains: ndarray, from_spine: ndarray) -> ndarray:
        hips, ankles = self._places[chains[:, 0]], self._places[chains[:, 2]]
        lengths, costs = self._measures(chains, 1)
        lean = quat.length(hips - ankles - lengths[:, None] * quat.Y) / lengths
        costs += 1.5 * lean + 1.5 * np.abs(np.log(lengths / _LEG))
        costs += 6 * np.abs(ankles[:, 1] - _ANKLE_HEIGHT) + 6 * np.abs(hips[:, 2]) + 3 * np.abs(hips[:, 0])
        # A socket beside the ankle has no foot on it. The foot's skin may be on a copy of the ankle, though.
        by_skin = quat.length(self._places[:, None] - self._places[self._skinned]).min(1) < _SAME_PLACE / 4
        costs += summed_below(self._skeleton.parents, by_skin)[chains[:, 2]] == 0
        return costs + 8 * np.maximum(from_spine - _HIP_FROM_SPINE, 0)

    def _arm_costs(self, chains: ndarray, from_spine: ndarray, leg: list[int]) -> ndarray:
        shoulders, wrists = self._places[chains[:, 0]], self._places[chains[:, 2]]
        leg_length = self._measures(np.array([leg]), 1)[0][0]
        lengths, costs = self._measures(chains, _UPPER_TO_LOWER_ARM)
        costs += 0.7 * np.abs(np.log(lengths / (_ARM_TO_LEG * leg_length)))
        costs += 6 * np.abs(shoulders[:, 2]) + 2 * np.abs(wrists[:, 2] - shoulders[:, 2])
        costs += 6 * np.maximum(from_spine - _SHOULDER_FROM_SPINE, 0)
        costs -= 0.7 * np.abs(wrists[:, 0] - shoulders[:, 0]) / lengths

        # A hand reaches about twice as far from the wrist as the middle of its skin is.
        parents = self._skeleton.parents
        areas = self._skin.node_areas[self._nodes]
        moments = np.stack([summed_below(parents, areas * column) for column in self._centres.T], 1)
        areas_below = summed_below(parents, areas)
        # The hand's skin may all be on a copy of the wrist.
        together = quat.length(self._places[:, None] - self._places) < _SAME_PLACE / 4
        copies = np.where(together, areas_below, -1).argmax(1)
        bearers = np.where(areas_below > 0, range(len(areas)), copies)[chains[:, 2]]
        hand_areas = areas_below[bearers, None]
        hands = 2 * quat.length(moments[bearers] / np.maximum(hand_areas, 1e-18) - wrists) * (hand_areas[:, 0] > 0)
        costs += 0.6 * np.abs(np.log((hands / lengths + 0.05) / _HAND_TO_ARM))
        finger_counts = np.array([len(children) for children in self._skeleton.children])
        costs -= 0.7 * (finger_counts[chains[:, 2]] >= 3)

        # A neck and a head stand above the shoulders, and nothing much stands above the roots of hair.
        spine_heights = self._places[self._central & self._skinned, 1]
        costs += 1.5 * (shoulders[:, 1] > spine_heights.max(initial=0))
        return np.where(shoulders[:, 1] > self._places[leg[0], 1] + 0.15 * leg_length, costs, np.inf)


def _middle(values: ndarray) -> float:
    """The value about which most of these are paired."""
    lowest, highest = np.percentile(values, [2, 98])
    tried = [0.0, float(np.median(values)), float(lowest + highest) / 2]
    tolerance = 0.01 * (highest - lowest)
    return max(tried, key=lambda middle: (np.abs(values[:, None] + values - 2 * middle).min(1) <= tolerance).sum())


def _across(positions: ndarray, up: ndarray) -> ndarray:
    """The level direction in which most joints have a twin on the other side."""
    level = positions - np.outer(positions @ up, up)
    tried = [*(axis - up * (axis @ up) for axis in np.eye(3)), *np.linalg.eigh(np.cov(level.T))[1].T]

    def twins(direction: ndarray) -> int:
        sideways = positions @ direction - _middle(positions @ direction)
        mirrored = positions - 2 * np.outer(sideways, direction)
        paired = quat.length(mirrored[:, None] - positions).min(1) < _SAME_PLACE / 2
        return int((paired & (np.abs(sideways) > _SAME_PLACE)).sum())

    return max((quat.unit(axis) for axis in tried if quat.length(axis) > 0.5 and abs(axis @ up) < 0.1), key=twins)
