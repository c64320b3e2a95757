"""A character's measurements: its joints, the places on its skin that a partner touches, and its bulk."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from omnimotion_characters.body.mesh import face_normals
from omnimotion_characters.formats.rigs import Rig
from omnimotion_characters.puppet import Puppet
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT, JOINT_COUNT, PARTS, REST, both, joints

Pose = tuple[ndarray, ndarray]
"""World rotations (frames, 55, 4) from our rest pose, and positions (frames, 55, 3) in the stage's metres."""

_TRUNK = joints("pelvis", "spine1", "spine2", "spine3") + both("collar")
_HEAD = joints("neck", "head") + PARTS["face"]
_BULK_POINTS = 3000
_PALM_SHARE = 0.75
"""Of the way from the wrist to the knuckles."""
_KNUCKLE_SHARE = 0.55
"""Of the way from the wrist to the fingertips, for a hand that has no joints there."""
_ARM_METRES = 0.1
_FLESH_METRES = 0.08
"""From the start of a ray to the skin, on a usual body."""
HANGING = quat.identity(JOINT_COUNT)
HANGING[both("shoulder")] = quat.about(quat.Z, np.radians([-80, 80]))
"""World rotations from our rest pose to one whose upper arms hang."""


class _Ray(NamedTuple):
    """From inside the body out to a place on its skin."""

    joint: str
    """The one that carries it."""
    height: float
    """From 0 at the hips to 1 at the shoulders."""
    outwards: float
    """From 0 in the middle to 1 at a shoulder."""
    direction: tuple[float, float, float]
    """For the left side."""


_BEHIND, _AHEAD, _ASIDE = (0, 0, -1), (0, 0, 1), (1, 0, 0)
_BLADE = _Ray("spine3", 0.85, 0.3, _BEHIND)
_RIBS = _Ray("spine2", 0.55, 0.3, (0.45, 0, -1))
_SMALL_OF_BACK = _Ray("spine1", 0.3, 0.3, _BEHIND)
_COLLARBONE = _Ray("collar", 0.94, 0.7, _AHEAD)
_BELLY = _Ray("spine1", 0.35, 0.5, _AHEAD)
_FLANK = _Ray("spine2", 0.55, 0, _ASIDE)
_WAIST = _Ray("spine1", 0.32, 0, _ASIDE)
_UPPER_ARM = _Ray("shoulder", 1, 1, (0, 1, 0))
"""Our rest pose has the arms out, so their outer sides are on top."""
PLACES = {
    "nape": (_Ray("spine3", 0.93, 0.55, (0, 0.6, -1)),),
    "upper_back": (_BLADE, _RIBS, _SMALL_OF_BACK),
    "back": (_RIBS, _BLADE, _SMALL_OF_BACK),
    "small_of_back": (_SMALL_OF_BACK, _RIBS),
    "ribs": (_Ray("spine2", 0.6, 0, (0.8, 0, -0.6)), _Ray("spine3", 0.8, 0, (0.6, 0, -0.8)), _WAIST),
    "upper_side": (_Ray("spine3", 0.7, 0, (1, 0, -0.3)), _FLANK, _WAIST),
    "hip": (_Ray("spine1", 0.25, 0, (1, 0, 0.5)),),
    "waist": (_WAIST, _FLANK),
    "shoulder": (_Ray("collar", 0.95, 0.9, (0.2, 1, 0.15)), _UPPER_ARM, _WAIST),
    "chest": (_COLLARBONE, _BELLY),
    "belly": (_Ray("spine1", 0.35, 0.1, _AHEAD),),
    "jaw": (_Ray("head", 0, 0, (0.35, -0.25, 1)),),
}
"""Each part's own place, and then those that stand in for it when it is too high or too low for the partner."""
BESIDE = {"nape": "shoulder", "upper_back": "upper_side", "back": "waist", "small_of_back": "hip", "ribs": "waist"}
"""Where a hand goes that cannot get round to a part."""


class Spot(NamedTuple):
    joint: int
    offset: ndarray
    normal: ndarray
    """From that joint, and out of the skin, in our rest pose."""

    def on(self, pose: Pose) -> tuple[ndarray, ndarray]:
        """Its (frames, 3) places and normals."""
        rotations, positions = pose[0][:, self.joint], pose[1][:, self.joint]
        return positions + quat.rotate(rotations, self.offset), quat.rotate(rotations, self.normal)


class Physique:
    """In the stage's metres, in which a rig has its own size."""

    def __init__(self, rig: Rig | None) -> None:
        self.rig = rig
        self.size = rig.size if rig else 1.0
        self._spots: dict[str, list[Spot]] = {}

    @cached_property
    def _standing(self) -> Motion:
        return Motion.of(quat.identity(1, JOINT_COUNT), REST[:1])

    @cached_property
    def _own_axes(self) -> ndarray:
        assert self.rig
        rotations = self.rig.humanoid.pose(self._standing, "none").rotations[0]
        return quat.multiply(quat.inverse(self.rig.humanoid.to_scene), rotations)

    def pose(self, motion: Motion) -> Pose:
        """As its file will show a motion that is at our own size."""
        if self.rig is None:
            return motion.world_pose()
        humanoid = self.rig.humanoid
        poses = humanoid.pose(motion)
        to_ours = quat.inverse(humanoid.to_scene)
        rotations = quat.multiply(quat.multiply(to_ours, poses.rotations), quat.inverse(self._own_axes))
        return rotations, quat.rotate(to_ours, poses.positions) * (self.size / humanoid.scale)

    @cached_property
    def rest(self) -> ndarray:
        """(55, 3), standing in our rest pose."""
        return self.pose(self._standing)[1][0]

    @cached_property
    def shoulder_height(self) -> float:
        return float(self.rest[both("shoulder"), 1].mean())

    def arm_bones(self, side: str) -> ndarray:
        """The lengths of the upper arm and the forearm."""
        return quat.length(np.diff(self.rest[joints(f"{side}_shoulder", f"{side}_elbow", f"{side}_wrist")], axis=0))

    @cached_property
    def arm_length(self) -> float:
        return float(self.arm_bones("right").sum())

    @cached_property
    def _skin(self) -> tuple[ndarray, ndarray]:
        """Its (triangles, 3, 3) corners in our rest pose, and the joint that carries each triangle."""
        puppet = Puppet(self.rig)
        turns, shifts = puppet.moves(self._standing)
        matrices = (puppet.weights @ quat.to_matrix(turns[0]).reshape(-1, 9)).reshape(-1, 3, 3)
        vertices = np.einsum("vij,vj->vi", matrices, puppet.vertices) + puppet.weights @ shifts[0]
        owners = puppet.weights[puppet.triangles].sum(1).argmax(1)
        return vertices[puppet.triangles] * self.size, owners

    def _depth(self, start: ndarray, direction: ndarray, owners: list[int]) -> float | None:
        """How far a ray goes before it last leaves the skin of some joints."""
        corners = self._skin[0][np.isin(self._skin[1], owners)] - start
        sides = quat.cross(corners, np.roll(corners, -1, 1)) @ direction
        crossed = corners[(sides >= 0).all(1) | (sides <= 0).all(1)]
        normals = face_normals(crossed)
        slopes = normals @ direction
        depths = quat.dot(normals, crossed[:, 0])[slopes != 0] / slopes[slopes != 0]
        return float(depths.max()) if (depths > 0).any() else None

    def spots(self, part: str) -> list[Spot]:
        """Those of a part such as ``left_shoulder``, in the order of ``PLACES``."""
        side, _, name = part.partition("_")
        if part not in self._spots:
            self._spots[part] = [self._spot(ray, side) for ray in PLACES[name]]
        return self._spots[part]

    @property
    def chest_depth(self) -> float:
        """How far its chest is in front of its pelvis."""
        spot = self.spots("left_chest")[0]
        return float(self.rest[spot.joint, 2] + spot.offset[2] - self.rest[0, 2])

    def height_of(self, spot: Spot) -> float:
        """When it stands."""
        return float(self.rest[spot.joint, 1] + quat.rotate(HANGING[spot.joint], spot.offset)[1])

    def _spot(self, ray: _Ray, side: str) -> Spot:
        joint = JOINT.get(ray.joint) or JOINT[f"{side}_{ray.joint}"]
        hips, shoulders = (self.rest[both(name)].mean(0) for name in ("hip", "shoulder"))
        start = (
            hips + ray.height * (shoulders - hips) + ray.outwards * (self.rest[JOINT[f"{side}_shoulder"]] - shoulders)
        )
        start = self.rest[joint] if joint in _HEAD else start
        if ray is _UPPER_ARM:
            start = (self.rest[joint] + self.rest[JOINT[f"{side}_elbow"]]) / 2
        direction = quat.unit(np.array(ray.direction) * [1 if side == "left" else -1, 1, 1])
        owners = _HEAD if joint in _HEAD else _TRUNK + both("shoulder") * (ray.joint in ("collar", "shoulder"))
        if (depth := self._depth(start, direction, owners)) is not None:
            return Spot(joint, start + depth * direction - self.rest[joint], direction)
        # A body of loose parts may have a gap just there.
        skin = self._skin[0][np.isin(self._skin[1], owners)].reshape(-1, 3)
        if not len(skin):
            return Spot(joint, MANNEQUIN._spot(ray, side).offset * self.size, direction)
        expected = start + _FLESH_METRES * self.size * direction
        return Spot(joint, skin[quat.length(skin - expected).argmin()] - self.rest[joint], direction)

    def hand_spot(self, side: str, part: str) -> ndarray:
        """From the wrist to the middle of the ``palm``, or to the ``knuckles`` of a fist."""
        wrist = JOINT[f"{side}_wrist"]
        owners = [wrist, *PARTS[f"{side}_hand"]]
        along = quat.X * (1 if side == "left" else -1)
        skin = self._skin[0][np.isin(self._skin[1], owners)].reshape(-1, 3) - self.rest[wrist]
        if not len(skin):
            return MANNEQUIN.hand_spot(side, part) * self.size
        knuckle = self.rest[JOINT[f"{side}_middle1"]] - self.rest[wrist]
        has_fingers = bool(knuckle.any())
        tip = skin[(skin @ along).argmax()]
        if not has_fingers:
            knuckle = skin.mean(0) + (_KNUCKLE_SHARE * tip - skin.mean(0)) @ along * along
        thickness = self._depth(self.rest[wrist] + _PALM_SHARE * knuckle, -quat.Y, owners[:1]) or 0.0
        if part == "knuckles":
            return knuckle + thickness * (0.6 * along - quat.Y) if has_fingers else tip
        return _PALM_SHARE * knuckle - thickness * quat.Y

    @cached_property
    def _bulk(self) -> tuple[ndarray, ndarray]:
        """Points that lie evenly on the trunk and the head, from the joints that carry them, and those joints."""
        corners, owners = self._skin
        areas = quat.length(face_normals(corners)).astype(float) * np.isin(owners, _TRUNK + _HEAD)
        if not areas.any():
            return MANNEQUIN._bulk[0] * self.size, MANNEQUIN._bulk[1]
        random = np.random.default_rng(0)
        chosen = random.choice(len(corners), _BULK_POINTS, p=areas / areas.sum())
        points = np.einsum("pc,pci->pi", random.dirichlet(np.ones(3), _BULK_POINTS), corners[chosen])
        carriers = np.where(np.isin(owners[chosen], PARTS["face"]), JOINT["head"], owners[chosen])
        return (points - self.rest[carriers]).astype(np.float32), carriers

    def bulk(self, pose: Pose) -> ndarray:
        """(frames, points, 3) on its trunk and its head."""
        points, carriers = self._bulk
        parts = [
            points[carriers == joint] @ quat.to_matrix(pose[0][:, joint]).mT + pose[1][:, joint, None]
            for joint in np.unique(carriers)
        ]
        return np.concatenate(parts, 1)

    @cached_property
    def thickness(self) -> float:
        """No skin of its trunk or its head is further than this from the pelvis, the chest or the head's joint."""
        points, carriers = self._bulk
        places = points + self.rest[carriers]
        return float(quat.length(places[:, None] - self.rest[joints("pelvis", "spine3", "head")]).min(1).max())

    @cached_property
    def radius(self) -> float:
        """Half its width across the shoulders, with its arms down."""
        arms = _ARM_METRES * self.size
        return float(np.abs(self.rest[both("shoulder"), 0]).mean()) + arms


MANNEQUIN = Physique(None)
