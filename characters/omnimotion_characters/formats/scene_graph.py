"""Trees of nodes with translations, rotations and scales, as FBX and glTF have them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.inputs import NoMotionError
from omnimotion_characters.retargeting import people
from omnimotion_characters.retargeting.animation import Animation, Poses, Recording, Skeleton
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError

TRANSLATION, ROTATION, SCALE = slice(0, 3), slice(3, 7), slice(7, 10)
"""The columns of a node's transform."""


def local_matrices(transforms: ndarray) -> ndarray:
    """(..., 10) to (..., 4, 4)."""
    if not (np.abs(transforms) < 1e12).all():
        raise OmniMotionError("it holds transforms that are not usable numbers")
    matrices = np.zeros((*transforms.shape[:-1], 4, 4))
    matrices[..., :3, :3] = quat.to_matrix(quat.unit(transforms[..., ROTATION])) * transforms[..., None, SCALE]
    matrices[..., :3, 3] = transforms[..., TRANSLATION]
    matrices[..., 3, 3] = 1
    return matrices


def world_matrices(transforms: ndarray, parents: Sequence[int], fixed: Mapping[int, ndarray]) -> ndarray:
    """(frames, nodes, 10) to (frames, nodes, 4, 4). The ``fixed`` nodes are where it says, whatever is above them."""
    matrices = local_matrices(transforms)
    for node, parent in enumerate(parents):
        if node in fixed:
            matrices[:, node] = fixed[node]
        elif parent >= 0:
            matrices[:, node] = matrices[:, parent] @ matrices[:, node]
    return matrices


def decomposed(matrix: ndarray) -> list[float]:
    scale = quat.length(matrix[:3, :3].T) * [1, 1, np.sign(np.linalg.det(matrix))]
    return [*matrix[:3, 3], *Poses.of_matrices(matrix[None, None]).rotations[0, 0], *scale]


@dataclass(frozen=True)
class Graph:
    names: Sequence[str]
    parents: Sequence[int]
    """Each comes before its children."""
    defaults: ndarray
    """(nodes, 10)."""
    bound: Mapping[int, ndarray]
    """The (4, 4) world transforms in which a skin was bound to some of the nodes."""
    up: ndarray | None
    metres: float | None
    """The length of its unit, if the format says."""
    roles: dict[str, int] = field(default_factory=dict)
    groups: Collection[int] = ()
    """The nodes that are not bones."""

    def skeleton(self) -> Skeleton:
        """At rest in the bind pose, since the nodes' defaults are often just the pose that was showing."""
        if not self.names:
            raise NoMotionError("it holds no skeleton")
        rest = self.world(self.defaults[None], self.bound)
        return Skeleton(tuple(self.names), tuple(self.parents), rest, self.roles)

    def world(self, transforms: ndarray, fixed: Mapping[int, ndarray]) -> Poses:
        return Poses.of_matrices(world_matrices(transforms, self.parents, fixed))

    def rest_transforms(self) -> ndarray:
        """The bind pose as (nodes, 10) local transforms, under the defaults of whatever is above the skin's joints."""
        transforms = self.defaults.copy()
        for node, parent in enumerate(self.parents):
            if node in self.bound and parent in self.bound:
                transforms[node] = decomposed(np.linalg.pinv(self.bound[parent]) @ self.bound[node])
        return transforms

    def recordings(self, takes: Iterable[tuple[str, float, ndarray]], hints: Hints) -> list[Recording]:
        """Retarget takes, each a name, a frame rate and (frames, nodes, 10) transforms."""
        skeleton = self.skeleton()
        made = people.recordings(
            ((name, Animation(skeleton, self.world(transforms, {}), fps, self.up)) for name, fps, transforms in takes),
            hints,
        )
        if not made:
            raise NoMotionError("it has no frames: it holds no animation of a skeleton")
        return made
