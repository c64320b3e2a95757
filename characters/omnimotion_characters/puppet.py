"""A body as a viewer needs it: a skinned mesh, and where a motion takes its bones."""

import numpy as np
from numpy import ndarray

from omnimotion_characters.body import mesh
from omnimotion_characters.formats import surfaces
from omnimotion_characters.formats.portraits import shown_surfaces
from omnimotion_characters.formats.rigs import Rig
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT_COUNT, REST


class Puppet:
    """The built-in body, or a rig at our size and in our axes. A rig with no skin that we can read shows its bones.

    Attributes:
        vertices: (vertices, 3).
        triangles: (triangles, 3).
        weights: (vertices, 55), the share that each of our joints has in each vertex.
    """

    def __init__(self, rig: Rig | None = None) -> None:
        self._rig = rig
        if rig and (skin := surfaces.merged(shown_surfaces(rig), len(rig.graph.names))):
            self.vertices = skin.vertices / rig.humanoid.scale
            self.triangles = skin.triangles
            joints, shares = np.maximum(rig.following.drivers, 0)[skin.nodes], skin.weights
        else:
            body = mesh.load("full")
            self.vertices = body.positions
            self.triangles = body.triangles
            joints, shares = body.joints, body.weights
        self.weights = np.zeros((len(self.vertices), JOINT_COUNT), np.float32)
        np.add.at(self.weights, (np.arange(len(joints))[:, None], joints), shares)
        self.weights /= np.maximum(self.weights.sum(1, keepdims=True), 1e-9)

    def moves(self, motion: Motion) -> tuple[ndarray, ndarray]:
        """How each joint carries its vertices: turns (frames, 55, 4) about the origin, then shifts (frames, 55, 3)."""
        if self._rig is None:
            turns, places = motion.world_pose()
            return turns, places - quat.rotate(turns, REST)
        humanoid = self._rig.humanoid
        poses = humanoid.pose(motion)
        rest = self._rig.joints_at_rest
        to_ours = quat.inverse(humanoid.to_scene)
        turns = quat.multiply(to_ours, quat.multiply(poses.rotations, quat.inverse(rest.rotations)))
        shifts = quat.rotate(to_ours, poses.positions) - quat.rotate(turns, rest.positions)
        return turns, shifts / humanoid.scale
