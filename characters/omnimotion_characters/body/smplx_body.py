"""The true SMPL-X body, from the user's own model file."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy import ndarray

from omnimotion_characters.body.mesh import Mesh
from omnimotion_characters.retargeting.animation import leg_length
from omnimotion_motion import kinematics
from omnimotion_motion import quaternions as quat
from omnimotion_motion.landmarks import model_file, refusing_wrong_file, skinned
from omnimotion_motion.motion import Motion
from omnimotion_motion.settings import Settings
from omnimotion_motion.skeleton import EXPRESSION_COUNT, JOINT_COUNT, REST, offsets
from omnimotion_motion.transforms import GROUND

_BETAS = 300


@dataclass(frozen=True)
class _Model:
    template: ndarray
    """(vertices, 3)."""
    shapes: ndarray
    """(vertices, 3, betas and expressions)."""
    correctives: ndarray
    """(vertices, 3, 9 for each joint but the pelvis)."""
    joint_regressor: ndarray
    skinning: ndarray
    """(vertices, joints)."""
    triangles: ndarray


@cache
def _model(place: Path, gender: str) -> _Model:
    """The ``smplx`` package's own loader would unpickle whatever the file holds."""
    with refusing_wrong_file(place), np.load(model_file(place, gender), allow_pickle=False) as stored:
        return _Model(
            template=stored["v_template"].astype(np.float32),
            shapes=stored["shapedirs"].reshape(-1, 3, _BETAS + EXPRESSION_COUNT).astype(np.float32),
            correctives=stored["posedirs"].reshape(-1, 3, 9 * (JOINT_COUNT - 1)).astype(np.float32),
            joint_regressor=stored["J_regressor"].astype(np.float32),
            skinning=stored["weights"].astype(np.float32),
            triangles=stored["f"].astype(np.uint16),
        )


class ShapedBody:
    """With a motion's shape, standing on the floor with its pelvis over the origin."""

    def __init__(self, place: Path, motion: Motion) -> None:
        self._model = _model(place, motion.gender)
        self._betas = np.pad(motion.betas, (0, _BETAS))[:_BETAS]
        vertices, joints = self._skinned(quat.identity(JOINT_COUNT), np.zeros(EXPRESSION_COUNT))
        origin = np.array([joints[0, 0], vertices[:, 1].min(), joints[0, 2]])
        self.joints = joints - origin
        weights = self._model.skinning
        strongest = np.argsort(-weights, 1)[:, :4]
        shares = np.take_along_axis(weights, strongest, 1).cumsum(1)
        as_bytes = np.diff(np.rint(255 * shares / shares[:, -1:]), prepend=0).astype(np.uint8)
        self.mesh = Mesh(
            vertices - origin, self._model.triangles, (strongest * (as_bytes > 0)).astype(np.uint8), as_bytes
        )
        self.expressions = self._model.shapes[..., _BETAS:].transpose(2, 0, 1)
        """(100, vertices, 3)."""

    def _skinned(self, local_rotations: ndarray, expression: ndarray) -> tuple[ndarray, ndarray]:
        """The vertices and the joints, by linear blend skinning."""
        model = self._model
        shape = np.concatenate([self._betas, expression]).astype(np.float32)
        shaped = model.template + np.tensordot(model.shapes, shape, 1)
        rest_joints = model.joint_regressor @ shaped
        bends = (quat.to_matrix(local_rotations[1:]) - np.eye(3)).ravel().astype(np.float32)
        corrected = shaped + np.tensordot(model.correctives, bends, 1)
        world_rotations = kinematics.to_world(local_rotations[None])
        joints = kinematics.positions(world_rotations, rest_joints[:1], offsets(rest_joints))
        return skinned(corrected[None], model.skinning, rest_joints, world_rotations, joints)[0], joints[0]

    def fitted(self, motion: Motion) -> Motion:
        """A motion of the neutral body, with its strides and its height scaled to these legs."""
        size = leg_length(self.joints) / leg_length(REST)
        lift = (self.joints[0, 1] - size * REST[0, 1]) * quat.Y
        start = motion.root_position[0] * GROUND
        return replace(motion, root_position=(start + (motion.root_position - start) * size + lift).astype(np.float32))

    def vertices(self, fitted: Motion, frame: int) -> ndarray:
        """With its face, and the corrections for its pose."""
        vertices, joints = self._skinned(fitted.local_rotations[frame], fitted.expressions[frame])
        return vertices - joints[0] + fitted.root_position[frame]


def body_for(motion: Motion) -> ShapedBody | None:
    """If the user has the model's files."""
    return ShapedBody(place, motion) if (place := Settings().smplx) else None
