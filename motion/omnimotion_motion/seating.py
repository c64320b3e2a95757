"""Clean-up on a seat: a body's own skin rests on it, stays put, and passes through none of it."""

import numpy as np
from numpy import ndarray

from omnimotion_motion import cleanup, kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.feet import ANKLES, BALLS
from omnimotion_motion.ground import ground_under
from omnimotion_motion.leaning import Backrest, lean_to_rise
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, PARTS, both, offsets
from omnimotion_motion.things import Scene, Thing

_HIPS = both("hip")
_KNEES = both("knee")
_SPINE = JOINT["spine1"]
_LEGS = np.array([_HIPS, _KNEES, ANKLES, BALLS])
_MOST_VERTICES = 2500
_HIPS_ABOVE_SEAT = (0.04, 0.085, 0.2)
"""Metres: the least, the usual and the most. Skin that hangs further down is a skirt, and holds nothing up."""
_PRESS = 0.002
"""So many metres of skin sink in, so that no light shows under it."""
_HIGHEST_PERCH = 0.62
"""Metres. From a higher seat the feet do not reach the floor."""
_DANGLING_THIGH_RADIANS = 0.15
_DANGLING_FOOT_RADIANS = 0.3
_THIGH_SLOPES = np.radians([5, 15, 35])
_HIPS_BEHIND_EDGE = (0.2, 0.12, 0.03)
"""The more that its thighs slope down, the nearer to the edge a body sits."""
_BEHIND_HIPS = 0.14
_PELVIS_TILT = -0.1
_SPINE_SHARE = 0.4
"""The pelvis is held still, so the spine takes its lean. Its lowest joint passes so much of that on."""
_FEET_OUTSIDE_HIPS = 0.07
_FEET_ROOM = np.array([0.06, 0, 0.07])
"""How far from their usual places feet may stand, which hardly changes the slope of the thighs."""
_FEET_ROOM_SHARES = (1, 0.7, 0.15)
"""At each of those slopes. A body that perches rests on its thighs, which must then stay as they are."""
_ANKLES_BEFORE_EDGE = 0.12
_PELVIS_BEFORE_ANKLES = 0.05
_STANDING_ROOM = 0.27
_RAISED_FOOT = (0.1, 0.2)
"""Metres. Over this range a foot goes from planted to free, as when the legs are crossed."""
_SHUFFLE_METRES = 0.04
_TOLERATED_DEPTH = 0.008
_EASING_FRAMES = 4
_SETTLING_METRES = (0.01, 0.2)
_NEAR_METRES = 0.45
_FITTINGS = 6
_PUSHES = 4
_NEARLY_SEATED = 0.85


class Sitter:
    """A body of any proportions whose legs are as long as ours, with the skin of its seat and legs.

    Args:
        rest: (55, 3), its joints in our rest pose.
        vertices: (vertices, influences, 3), each from the joint that carries it.
        joints: (vertices, influences), the strongest first.
        weights: Likewise.
    """

    def __init__(self, rest: ndarray, vertices: ndarray, joints: ndarray, weights: ndarray) -> None:
        self.rest = rest
        own = np.flatnonzero(np.isin(joints[:, 0], PARTS["legs"]) & (joints < BODY_JOINT_COUNT).all(1))
        own = own[:: len(own) // _MOST_VERTICES + 1]
        self.on_shins = np.isin(joints[own, 0], _LEGS[1:])
        """(vertices,) bool."""
        at_rest = vertices[own, 0] + rest[joints[own, 0]]
        self.sides = (at_rest[:, 0] < rest[0, 0]).astype(int)
        soles = at_rest[at_rest[:, 1] < rest[ANKLES, 1].mean(), 2]
        self.heel_metres = float(rest[ANKLES, 2].mean() - soles.min(initial=rest[ANKLES, 2].mean()))
        self.toe_metres = float(soles.max(initial=rest[BALLS, 2].mean()) - rest[BALLS, 2].mean())
        """How far a foot's skin reaches behind its ankle, and before its ball."""
        weighted = np.zeros((len(own), BODY_JOINT_COUNT, 4), np.float32)
        terms = np.concatenate([vertices[own], np.ones((*joints[own].shape, 1))], -1) * weights[own, :, None]
        np.add.at(weighted, (np.arange(len(own))[:, None], joints[own]), terms)
        self._weighted = weighted.reshape(len(own), BODY_JOINT_COUNT * 4)

    def joint_positions(self, rotations: ndarray, root: ndarray) -> ndarray:
        return kinematics.positions(rotations, root, offsets(self.rest))

    def skin(self, rotations: ndarray, root: ndarray) -> ndarray:
        """(frames, vertices, 3), by linear blend skinning."""
        body = rotations[:, :BODY_JOINT_COUNT]
        matrices = np.concatenate([quat.to_matrix(body), self.joint_positions(body, root)[..., None]], -1)
        return self._weighted @ matrices.swapaxes(2, 3).reshape(len(body), -1, 3).astype(np.float32)


class Seat:
    """A seat, and the pose in which one body rests on it. Both are in the seat's own frame."""

    def __init__(self, thing: Thing, things: Scene, sitter: Sitter) -> None:
        self.thing = thing
        self.top = thing.tops[0]
        self._sitter = sitter
        self.front = self.top.z[1]
        before = thing.to_world(np.array([np.mean(self.top.x), 1e-3, self.front + _ANKLES_BEFORE_EDGE]))
        self.level = ground_under((other for other in things if other is not thing), before)
        """The height of the ground in front of it, in the world."""
        self._floor = self.level - thing.position[1]
        self.height = self.top.height - self._floor
        self.is_high = self.height > _HIGHEST_PERCH
        least, hips_above, most = _HIPS_ABOVE_SEAT
        behind = float(np.interp(self._thigh_slope(hips_above), _THIGH_SLOPES, _HIPS_BEHIND_EDGE))
        self._backrest = Backrest(thing, things)
        rear = max(self.top.z[0], float(self._backrest.front_at(np.array(self.top.height + hips_above))))
        behind = min(behind, max(self.front - rear - _BEHIND_HIPS, _HIPS_BEHIND_EDGE[-1]))
        for _ in range(_FITTINGS):
            self.rotations, self.root, self.ankles = self._pose(hips_above, behind)
            skin = sitter.skin(self.rotations[None], self.root[None])[0]
            heights = skin[self._is_over(skin) & ~sitter.on_shins, 1]
            sunk = self.top.height - _PRESS - heights.min() if len(heights) else 0
            hips_above = float(np.clip(hips_above + sunk, least, most))
        self._feet_room = _FEET_ROOM * np.interp(self._thigh_slope(hips_above), _THIGH_SLOPES, _FEET_ROOM_SHARES)
        standing = max(self.ankles[0, 2] + _PELVIS_BEFORE_ANKLES, self.front + _STANDING_ROOM)
        self.before = thing.to_world(np.array([np.mean(self.top.x), self._floor, standing]))
        """Where a body stands to sit down, on the ground and in the world."""

    def _lengths(self) -> ndarray:
        """Of a thigh and of a shin."""
        return quat.length(offsets(self._sitter.rest)[_LEGS[1:3]]).mean(1)

    def _thigh_slope(self, hips_above: float) -> float:
        if self.is_high:
            return _DANGLING_THIGH_RADIANS
        thigh, shin = self._lengths()
        knee_height = shin + self._sitter.rest[ANKLES, 1].mean()
        return float(np.arcsin(np.clip((self.height + hips_above - knee_height) / thigh, -0.9, 0.9)))

    def _pose(self, hips_above: float, behind: float) -> tuple[ndarray, ndarray, ndarray]:
        """Its world rotations (55, 4), its root, and its ankles (2, 3), with upright shins."""
        rest = self._sitter.rest
        thigh, shin = self._lengths()
        slope = self._thigh_slope(hips_above)
        rotations = quat.identity(1, len(rest))
        rotations[:, 0] = quat.about(quat.X, _PELVIS_TILT)
        rotations[:, _HIPS] = quat.about(quat.X, slope - np.pi / 2)
        rotations[:, ANKLES + BALLS] = quat.about(quat.X, _DANGLING_FOOT_RADIANS * self.is_high)
        hips = np.array([np.mean(self.top.x), self.top.height + hips_above, self.front - behind])
        root = hips - quat.rotate(rotations[0, 0], offsets(rest)[_HIPS].mean(0))
        ankles = hips + np.array([0, -thigh * np.sin(slope) - shin, thigh * np.cos(slope)])
        ankles = ankles + np.outer([1, -1], quat.X) * (np.ptp(rest[_HIPS, 0]) / 2 + _FEET_OUTSIDE_HIPS)
        ankles[:, 2] = np.maximum(ankles[:, 2], self.front + _ANKLES_BEFORE_EDGE)
        if not self.is_high:
            ankles[:, 1] = self._floor + rest[ANKLES, 1]
        cleanup.place_ankles(rotations, self._sitter.joint_positions(rotations, root[None]), ankles[None])
        return rotations[0], root, ankles

    def _is_over(self, points: ndarray) -> ndarray:
        (x, z) = points[..., 0], points[..., 2]
        return (self.top.x[0] < x) & (x < self.top.x[1]) & (self.top.z[0] < z) & (z < self.front)

    def shares(self, root: ndarray) -> ndarray:
        """For each frame of a (frames, 3) pelvis in the world, from 0 to 1: how far it has sat down."""
        return 1 - smoothstep(quat.length(self.thing.to_own(root) - self.root), *_SETTLING_METRES)

    def is_near(self, root: ndarray) -> ndarray:
        """(frames,) bool: whether a pelvis is on the seat or just before it."""
        return quat.length((self.thing.to_own(root) - self.root)[:, ::2]) < _NEAR_METRES

    def fitted(
        self, rotations: ndarray, root: ndarray, shares: ndarray, rising: int | None = None
    ) -> tuple[ndarray, ndarray]:
        """Some frames' world rotations and root, sat down by (frames,) shares.

        Args:
            rising: If the body stands in the last of them, the one in which it begins to get up.
        """
        turn = quat.about(quat.Y, self.thing.heading)
        own = quat.multiply(quat.inverse(turn), rotations)
        own_root = self.thing.to_own(root)
        ankles = self._sitter.joint_positions(own[:, :BODY_JOINT_COUNT], own_root)[:, ANKLES]
        own_root += shares[:, None] * (self.root - own_root)
        own[:, 0] = quat.slerp(own[:, 0], self.rotations[0], shares)
        own[:, _SPINE] = quat.slerp(own[:, _SPINE], self.rotations[0], _SPINE_SHARE * shares)

        free = smoothstep(signals.smooth(ankles[..., 1] - self.ankles[:, 1], _EASING_FRAMES / 2), *_RAISED_FOOT)
        if free.any():
            tried, _ = self._with_feet(own, own_root, ankles, shares, free)
            depths = np.minimum(*self._depths(tried, own_root))
            cutting = np.stack([depths[:, self._sitter.sides == side].max(1, initial=0) for side in range(2)], 1)
            free *= 1 - signals.envelope((cutting > _TOLERATED_DEPTH) * 1.0, 2 * _EASING_FRAMES)
        own, ankles = self._with_feet(own, own_root, ankles, shares, free)
        if rising is not None and not self.is_high:
            own_root = lean_to_rise(own, own_root, self._sitter.rest, rising, self.height)
        self._backrest.keep_off(own, own_root, self._sitter.rest)
        freedom = 1 - smoothstep(shares, _NEARLY_SEATED, 1)
        for _ in range(_PUSHES if freedom.any() else 0):
            own_root, ankles = self._pushed_out(own, own_root, ankles, freedom)
            self._place_ankles(own, own_root, ankles)
        return quat.multiply(turn, own).astype(np.float32), self.thing.to_world(own_root).astype(np.float32)

    def _with_feet(
        self, rotations: ndarray, root: ndarray, ankles: ndarray, shares: ndarray, free: ndarray
    ) -> tuple[ndarray, ndarray]:
        """The feet stay where they stood as the body sat down, or as near to there as suits the seat."""
        landing = int(shares.argmax())
        room = self._feet_room * (1 - free[landing, :, None])
        spots = self.ankles + np.clip(ankles[landing] - self.ankles, -room, room)
        spots[:, 2] = np.maximum(spots[:, 2], self.front + _ANKLES_BEFORE_EDGE)
        held = shares[:, None] * (1 - free)
        shuffles = np.minimum(quat.length((spots - ankles[landing])[:, ::2]) / 2, _SHUFFLE_METRES)
        ankles = ankles + held[..., None] * (spots - ankles) + (np.sin(np.pi * held) * shuffles)[..., None] * quat.Y
        rotations = rotations.copy()
        rotations[:, _LEGS] = quat.slerp(rotations[:, _LEGS], self.rotations[_LEGS], held[:, None])
        self._place_ankles(rotations, root, ankles)
        return rotations, ankles

    def _place_ankles(self, rotations: ndarray, root: ndarray, ankles: ndarray) -> None:
        cleanup.place_ankles(rotations, self._sitter.joint_positions(rotations[:, :BODY_JOINT_COUNT], root), ankles)

    def _depths(self, rotations: ndarray, root: ndarray) -> tuple[ndarray, ndarray]:
        """(frames, vertices) each: how far the skin that is in the seat is under its top, and behind its front."""
        skin = self._sitter.skin(rotations, root)
        inside = self._is_over(skin) & (skin[..., 1] < self.top.height)
        return (self.top.height - skin[..., 1]) * inside, (self.front - skin[..., 2]) * inside

    def _pushed_out(
        self, rotations: ndarray, root: ndarray, ankles: ndarray, freedom: ndarray
    ) -> tuple[ndarray, ndarray]:
        """On its way down or up, the body goes round the seat's edge, and its heels keep out from under it."""
        under, behind = self._depths(rotations, root)
        on_shins = self._sitter.on_shins
        upwards = (under < behind) & ~on_shins
        pushes = np.zeros((len(root), 3, 3))
        pushes[:, 0, 1] = (under * upwards).max(1, initial=0) - _PRESS
        pushes[:, 0, 2] = (behind * ~upwards * ~on_shins).max(1, initial=0)
        for side in range(2):
            pushes[:, 1 + side, 2] = behind[:, on_shins & (self._sitter.sides == side)].max(1, initial=0)
        pushes = signals.envelope(pushes.clip(0), _EASING_FRAMES) * freedom[:, None, None]
        return root + pushes[:, 0], ankles + pushes[:, 1:]
