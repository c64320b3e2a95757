"""Judge a rig by what its own skin does in a trial pose, and refuse what would be left behind or torn.

Nothing here knows which joint any bone was made to follow. It sees only where the vertices go.
"""

from collections.abc import Collection, Sequence

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.skin import Skin, nearest_on_segments
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT, JOINT_COUNT, LIMB_BONES, NAMES, REST, both

# Lengths are in metres on a body of our size.
_TRAVEL = 20.0
_LEFT_BEHIND = 0.02 * _TRAVEL + 2.0
"""A bend of the trial pose moves no vertex this far from where the hips alone would carry it."""
_LEG_RADIUS, _ARM_RADIUS = 0.08, 0.12
"""Skin this near a limb's axis is its own. A robe is further from the legs, and need not follow them."""
_LEAST_FOLLOWING = 0.15
"""Of the skin round a limb. The trunk, hair or a cape may be the rest."""
_ASTRAY = 0.4
"""As a share of how far a vertex would be from its place if its limb had not bent."""
_WORST_DISTORTION = 1.35
_EDIT = "omnimotion inspect writes a mapping file to edit"


def trial_motion(metres: float = _TRAVEL) -> Motion:
    """One frame, away from the origin, with every limb bent well away from a T-pose and from an A-pose."""
    rotations = quat.identity(1, JOINT_COUNT)
    outwards = np.array([1, -1])
    rotations[0, both("shoulder")] = quat.about(quat.Y, -0.9 * outwards)
    rotations[0, both("elbow")] = quat.about(quat.Y, -0.9 * outwards)
    rotations[0, both("hip")] = quat.about(quat.X, -0.8)
    rotations[0, both("knee")] = quat.about(quat.X, 1.4)
    return Motion.of(rotations, REST[:1] + metres * quat.Z)


def check(
    skin: Skin,
    moves: ndarray,
    found: dict[int, int],
    positions: ndarray,
    names: Sequence[str],
    metre: float,
    staying: Collection[int],
) -> None:
    """
    Args:
        moves: (nodes, 4, 4), how each node goes from rest to the trial pose when its keys are played.
        found: Our joints, each with its node.
        positions: (nodes, 3), at rest.
        staying: The nodes that the user says are not the character's.
    """
    posed = skin.posed(moves)

    def as_carried_by(joint: int, points: ndarray) -> ndarray:
        return points @ moves[found[joint], :3, :3].T + moves[found[joint], :3, 3]

    def culprit(nodes: ndarray, weights: ndarray) -> str:
        return names[np.bincount(nodes.ravel(), weights.ravel()).argmax()][:60]

    for node in (found[joint] for joint in (*LIMB_BONES, JOINT["head"])):
        stretches = np.linalg.svd(moves[node, :3, :3], compute_uv=False)
        if not stretches[0] < _WORST_DISTORTION * stretches[2]:
            raise OmniMotionError(
                f'its bone "{names[node][:60]}" would shear as it turns, since a node above it is scaled unevenly; '
                "apply the scale before exporting"
            )

    behind = quat.length(posed - as_carried_by(JOINT["pelvis"], skin.vertices)) > _LEFT_BEHIND * metre
    behind &= (skin.areas > 0) & ~np.isin(skin.nodes[:, 0], list(staying))
    if behind.any():
        still = quat.length(moves[:, :3, 3]) < _LEFT_BEHIND * metre
        bone = culprit(skin.nodes[behind], skin.weights[behind] * (still[skin.nodes[behind]] + 1e-3))
        raise OmniMotionError(
            f'the skin of its bone "{bone}" would be left behind, since that bone is on no part of the body; '
            f'say under "follow" which joint carries it, or null to let it stay ({_EDIT})'
        )

    # Coarse limbs have vertices only at their ends, so each triangle is judged by its middle.
    corners = skin.triangles.T
    middles = skin.vertices[corners].mean(0)
    posed_middles = posed[corners].mean(0)
    areas = skin.areas[corners].sum(0)
    starts, ends = ([found[joint] for joint in joints] for joints in (LIMB_BONES, LIMB_BONES.values()))
    for joint, start, end in zip(LIMB_BONES, starts, ends, strict=True):
        gaps, shares = nearest_on_segments(middles, positions[[start]], positions[[end]])
        radius = _ARM_RADIUS if joint in both("shoulder") + both("elbow") else _LEG_RADIUS
        around = np.flatnonzero((gaps[:, 0] < radius * metre) & (np.abs(shares[:, 0] - 0.55) < 0.3))
        wanted = as_carried_by(joint, middles[around])
        unbent = as_carried_by(JOINT["pelvis"], middles[around])
        follows = quat.length(posed_middles[around] - wanted) < _ASTRAY * quat.length(unbent - wanted)
        if len(around) and areas[around[follows]].sum() < _LEAST_FOLLOWING * areas[around].sum():
            vertices = corners[:, around[~follows]].ravel()
            bone = culprit(skin.nodes[vertices], skin.weights[vertices])
            raise OmniMotionError(
                f'its skin would be torn: the part round "{names[start][:60]}", taken for {NAMES[joint]}, '
                f'is carried by "{bone}", which does not move with it ({_EDIT})'
            )
