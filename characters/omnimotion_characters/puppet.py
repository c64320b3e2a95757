"""A body as a viewer needs it: a skinned mesh, and where a motion takes its bones."""

import numpy as np
from numpy import ndarray

from omnimotion_characters.body import mesh
from omnimotion_characters.formats import gltf_skins
from omnimotion_characters.formats.rigs import Rig
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT_COUNT, PARENTS, REST, nearest_among

_CORNERS = np.array([[0, 0, 0], [1, 0.2, 0], [0, 0.2, -1], [-1, 0.2, 0], [0, 0.2, 1], [0, 1, 0]], np.float32)
_FACES = np.array([face for a, b in ((1, 2), (2, 3), (3, 4), (4, 1)) for face in ([0, b, a], [5, a, b])])
_WIDEST_METRES = 0.035


class Puppet:
    """The built-in body, or a rig at our size and in our axes. A rig with no skin that we can read shows its bones.

    Attributes:
        vertices: (vertices, 3).
        triangles: (triangles, 3).
        weights: (vertices, 55), the share that each of our joints has in each vertex.
    """

    def __init__(self, rig: Rig | None = None) -> None:
        self._rig = rig
        if rig is None:
            body = mesh.load("full")
            self.vertices, self.triangles, joints, shares = body.positions, body.triangles, body.joints, body.weights
        elif skin := gltf_skins.read(rig.file, rig.placed):
            vertices, self.triangles, nodes, shares = skin
            self.vertices, joints = vertices / rig.humanoid.scale, rig.drivers[nodes]
        else:
            self.vertices, self.triangles, joints, shares = _bones(rig)
        self.weights = np.zeros((len(self.vertices), JOINT_COUNT), np.float32)
        np.add.at(self.weights, (np.arange(len(joints))[:, None], joints), shares)
        self.weights /= np.maximum(self.weights.sum(1, keepdims=True), 1e-9)

    def moves(self, motion: Motion) -> tuple[ndarray, ndarray]:
        """How each joint carries its vertices: turns (frames, 55, 4) about the origin, then shifts (frames, 55, 3)."""
        if self._rig is None:
            turns, places = motion.world_pose()
            return turns, places - quat.rotate(turns, REST)
        humanoid = self._rig.humanoid
        poses, rest, back = humanoid.pose(motion), self._rig.joints_at_rest, quat.inverse(humanoid.to_scene)
        turns = quat.multiply(back, quat.multiply(poses.rotations, quat.inverse(rest.rotations)))
        shifts = quat.rotate(back, poses.positions) - quat.rotate(turns, rest.positions)
        return turns, shifts / humanoid.scale


def _bones(rig: Rig) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """An octahedron from each joint to each next one."""
    found, places = set(rig.humanoid.found), rig.joints_at_rest.positions[0] / rig.humanoid.scale
    ends = sorted(found - {0})
    starts = np.array([nearest_among(PARENTS[end], found) for end in ends])
    lengths = quat.length(along := places[ends] - places[starts])
    widths = np.minimum(0.2 * lengths, _WIDEST_METRES)
    corners = _CORNERS * np.stack([widths, lengths, widths], 1)[:, None]
    vertices = places[starts, None] + quat.rotate(quat.between(quat.Y, along)[:, None], corners)
    triangles = _FACES + len(_CORNERS) * np.arange(len(ends))[:, None, None]
    joints = starts.repeat(len(_CORNERS))[:, None]
    return vertices.reshape(-1, 3), triangles.reshape(-1, 3), joints, np.ones(joints.shape)
