"""Trees of nodes with translations, rotations and scales, as FBX and glTF have them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy import ndarray

from omnimotion_core.errors import OmniMotionError
from omnimotion_core.formats.inputs import NoMotionError
from omnimotion_core.motion import quaternions as quat
from omnimotion_core.retargeting.animation import Animation, Poses, Recording, Skeleton
from omnimotion_core.retargeting.hints import Hints
from omnimotion_core.retargeting.retarget import retarget

TRANSLATION, ROTATION, SCALE = slice(0, 3), slice(3, 7), slice(7, 10)
"""The columns of a node's transform."""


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
    roles: dict[str, int] = field(default_factory=dict)

    def skeleton(self) -> Skeleton:
        """At rest in the bind pose, since the nodes' defaults are often just the pose that was showing."""
        rest = self._world(self.defaults[None], self.bound)
        return Skeleton(tuple(self.names), tuple(self.parents), rest, self.roles)

    def _world(self, transforms: ndarray, fixed: Mapping[int, ndarray]) -> Poses:
        if not (np.abs(transforms) < 1e12).all():
            raise OmniMotionError("it holds transforms that are not usable numbers")
        matrices = np.zeros((*transforms.shape[:2], 4, 4))
        matrices[..., :3, :3] = quat.to_matrix(quat.unit(transforms[..., ROTATION])) * transforms[..., None, SCALE]
        matrices[..., :3, 3], matrices[..., 3, 3] = transforms[..., TRANSLATION], 1
        for node, parent in enumerate(self.parents):
            if node in fixed:
                matrices[:, node] = fixed[node]
            elif parent >= 0:
                matrices[:, node] = matrices[:, parent] @ matrices[:, node]
        return Poses.of_matrices(matrices)

    def recordings(self, takes: Iterable[tuple[str, float, ndarray]], hints: Hints) -> list[Recording]:
        """Retarget takes, each a name, a frame rate and (frames, nodes, 10) transforms."""
        skeleton = self.skeleton()
        made = [
            replace(retarget(Animation(skeleton, self._world(transforms, {}), fps, self.up), hints), take=name)
            for name, fps, transforms in takes
        ]
        if not made:
            raise NoMotionError("it has no frames: it holds no animation of a skeleton")
        return made
