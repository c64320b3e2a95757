"""The true SMPL-X body, from the user's own model file, through the ``smplx`` package."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_characters.body.mesh import Mesh
from omnimotion_characters.retargeting.animation import leg_length
from omnimotion_motion import quaternions as quat
from omnimotion_motion.landmarks import model_file, refusing_wrong_file
from omnimotion_motion.motion import Motion
from omnimotion_motion.settings import Settings
from omnimotion_motion.skeleton import EXPRESSION_COUNT, JOINT_COUNT, PARENTS, REST
from omnimotion_motion.transforms import GROUND

_BETAS = 300


@cache
def _model(place: Path, gender: str) -> dict[str, Any]:
    """The arrays that ``smplx.lbs`` takes. The package's own loader would unpickle whatever the file holds."""
    import torch

    with refusing_wrong_file(place), np.load(model_file(place, gender), allow_pickle=False) as stored:
        arrays = {
            "v_template": stored["v_template"],
            "shapedirs": stored["shapedirs"].reshape(-1, 3, _BETAS + EXPRESSION_COUNT),
            "posedirs": stored["posedirs"].reshape(-1, 9 * (JOINT_COUNT - 1)).T,
            "J_regressor": stored["J_regressor"],
            "lbs_weights": stored["weights"],
        }
        tensors = {name: torch.tensor(array, dtype=torch.float32) for name, array in arrays.items()}
        return tensors | {"parents": torch.tensor(PARENTS), "triangles": stored["f"].astype(np.uint16)}


class ShapedBody:
    """With a motion's shape, standing on the floor with its pelvis over the origin."""

    def __init__(self, place: Path, motion: Motion) -> None:
        self._model = dict(_model(place, motion.gender))
        triangles, self._betas = self._model.pop("triangles"), np.pad(motion.betas, (0, _BETAS))[:_BETAS]
        vertices, joints = self._skinned(quat.identity(JOINT_COUNT), np.zeros(EXPRESSION_COUNT))
        origin = np.array([joints[0, 0], vertices[:, 1].min(), joints[0, 2]])
        self.joints = joints - origin
        weights = self._model["lbs_weights"].numpy()
        strongest = np.argsort(-weights, 1)[:, :4]
        shares = np.take_along_axis(weights, strongest, 1).cumsum(1)
        as_bytes = np.diff(np.rint(255 * shares / shares[:, -1:]), prepend=0).astype(np.uint8)
        self.mesh = Mesh(vertices - origin, triangles, (strongest * (as_bytes > 0)).astype(np.uint8), as_bytes)
        self.expressions = self._model["shapedirs"][..., _BETAS:].permute(2, 0, 1).numpy()
        """(100, vertices, 3)."""

    def _skinned(self, local_rotations: ndarray, expression: ndarray) -> tuple[ndarray, ndarray]:
        import torch
        from smplx.lbs import lbs

        shape, pose = np.concatenate([self._betas, expression]), quat.to_matrix(local_rotations)
        given = (torch.tensor(it[None], dtype=torch.float32) for it in (shape, pose))
        vertices, joints = lbs(*given, **self._model, pose2rot=False)
        return vertices[0].numpy(), joints[0].numpy()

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
