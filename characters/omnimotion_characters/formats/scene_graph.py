"""Trees of nodes with translations, rotations and scales, as FBX and glTF have them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import permutations, product

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.inputs import NoMotionError
from omnimotion_characters.formats.surfaces import Surface
from omnimotion_characters.retargeting import people
from omnimotion_characters.retargeting.animation import Animation, Poses, Recording, Skeleton
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_characters.retargeting.rig_tree import summed_below
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError

TRANSLATION, ROTATION, SCALE = slice(0, 3), slice(3, 7), slice(7, 10)
"""The columns of a node's transform."""
_QUARTER_TURNS = np.array(
    [rows * np.array(signs) for rows in permutations(np.eye(3)) for signs in product((1, -1), repeat=3)]
)
"""The 48 matrices that take axes to axes."""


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


def nearest_orthogonal(matrices: ndarray) -> ndarray:
    """(..., 3, 3) without scale or shear. One that mirrors still does."""
    left, _, right = np.linalg.svd(matrices)
    return left @ right


@dataclass(frozen=True)
class FbxNode:
    """How an FBX file composes a node's transform from the three properties that are keyed."""

    model: int | None
    """Which of the file's models it is, in their order there. The reader's own root and helper nodes are none."""
    order: str
    """Of its rotations, as ``euler.angles`` takes it."""
    pre_rotation: ndarray
    post_rotation: ndarray
    """Its whole rotation is the first, then the keyed one, then the inverse of the second, as quaternions."""
    pivot: ndarray
    from_pivot: ndarray
    """Its whole translation is the keyed one, plus ``pivot``, plus ``from_pivot`` under its whole rotation."""


@dataclass(frozen=True, eq=False)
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
    surfaces: Sequence[Surface] = ()
    """At rest in the scene. They are read only for a rig."""
    unread_surfaces: str = ""
    """Why they could not be read, if they could not."""
    fbx_nodes: Sequence[FbxNode] = ()

    def check_present(self) -> None:
        if not self.names:
            raise NoMotionError("it holds no skeleton")

    def skeleton(self) -> Skeleton:
        """At rest in the bind pose, since the nodes' defaults are often just the pose that was showing."""
        self.check_present()
        rest = self.world(self.defaults[None], self.bound)
        return Skeleton(tuple(self.names), tuple(self.parents), rest, self.roles)

    def world(self, transforms: ndarray, fixed: Mapping[int, ndarray]) -> Poses:
        def pose(frames: slice) -> Poses:
            return Poses.of_matrices(world_matrices(transforms[frames], self.parents, fixed))

        return Poses.in_blocks(pose, len(transforms))

    @cached_property
    def bind_to_scene(self) -> ndarray:
        """(4, 4): from the space in which the skin was bound to the scene's.

        The top of the largest branch of bones shows how the two lie. It may have been saved in some pose, so only
        its scale and its quarter turns are believed.
        """
        if not self.bound:
            return np.eye(4)
        branches = summed_below(self.parents, np.isin(range(len(self.parents)), list(self.bound)))
        top = max(sorted(self.bound), key=lambda node: branches[node])
        as_saved = world_matrices(self.defaults[None], self.parents, {})[0, top]
        matrix = as_saved @ np.linalg.pinv(self.bound[top])
        axes = nearest_orthogonal(matrix[:3, :3])
        alike = _QUARTER_TURNS[np.linalg.det(_QUARTER_TURNS) * np.linalg.det(axes) > 0]
        matrix[:3, :3] = alike[(alike * axes).sum((1, 2)).argmax()] @ axes.T @ matrix[:3, :3]
        if np.allclose(matrix[:3, :3], np.eye(3), atol=1e-3):
            return np.eye(4)
        matrix[:3, 3] = as_saved[:3, 3] - matrix[:3, :3] @ self.bound[top][:3, 3]
        return matrix

    @cached_property
    def rest(self) -> ndarray:
        """The bind pose as (nodes, 10) local transforms. Each node keeps its default scale, which we never key."""
        transforms = self.defaults.astype(float)
        world = {-1: np.eye(4)}
        defaults = local_matrices(transforms)
        for node, parent in enumerate(self.parents):
            local = defaults[node]
            if node in self.bound:
                above = self.bind_to_scene @ self.bound[parent] if parent in self.bound else world[parent]
                at_bind = np.linalg.pinv(above) @ self.bind_to_scene @ self.bound[node]
                unmirrored = at_bind[:3, :3] * np.sign(transforms[node, SCALE])
                if np.linalg.det(unmirrored) > 0:
                    transforms[node, TRANSLATION] = at_bind[:3, 3]
                    transforms[node, ROTATION] = quat.from_matrix(nearest_orthogonal(unmirrored))
                    local = local_matrices(transforms[node])
            world[node] = world[parent] @ local
        return transforms

    @cached_property
    def placed(self) -> ndarray:
        """(nodes, 4, 4): at rest, in its scene."""
        return world_matrices(self.rest[None], self.parents, {})[0]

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
