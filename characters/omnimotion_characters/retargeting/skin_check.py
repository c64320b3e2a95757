"""Judge a rig by what its own skin does in a trial pose, and refuse what would be left behind or torn.

Nothing here knows which joint any bone was made to follow. It sees only where the vertices go.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.skin import Skin, nearest_on_segments, transformed
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT, JOINT_COUNT, LIMB_BONES, NAMES, PARENTS, REST, both

# Lengths are in metres on a body of our size.
_TRAVEL = 20.0
_LEFT_BEHIND = 4.0
"""A bend of the trial pose moves no vertex this far from where the hips alone would carry it."""
_LEG_RADIUS, _ARM_RADIUS = 0.08, 0.12
"""Skin this near a limb's axis is its own. A robe is further from the legs, and need not follow them."""
_THICKEST_LIMB = 0.35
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


@dataclass(frozen=True)
class Trial:
    moves: ndarray
    """(nodes, 4, 4): how each node goes from rest to the trial pose when its keys are played."""
    positions: ndarray
    """(nodes, 3), at rest."""
    found: dict[int, int]
    """Our joints, each with its node."""

    def carried_by(self, joint: int, points: ndarray) -> ndarray:
        return transformed(self.moves[self.found[joint]], points)


def check(skin: Skin, trial: Trial, names: Sequence[str], metre: float, staying: Collection[int]) -> None:
    """``staying`` holds the nodes whose skin the user says need not follow."""
    excused = np.isin(skin.nodes[:, 0], list(staying))
    _check_shear(trial, names)
    _check_travel(skin, trial, names, metre, excused)
    _check_limbs(skin, trial, names, metre, excused)


def _check_shear(trial: Trial, names: Sequence[str]) -> None:
    for node in (trial.found[joint] for joint in (*LIMB_BONES, JOINT["head"])):
        stretches = np.linalg.svd(trial.moves[node, :3, :3], compute_uv=False)
        if not stretches[0] < _WORST_DISTORTION * stretches[2]:
            raise OmniMotionError(
                f'its bone "{names[node][:60]}" would shear as it turns, since a node above it is scaled unevenly; '
                "apply the scale before exporting"
            )


def _check_travel(skin: Skin, trial: Trial, names: Sequence[str], metre: float, excused: ndarray) -> None:
    strays = quat.length(skin.posed(trial.moves) - trial.carried_by(JOINT["pelvis"], skin.vertices))
    behind = (strays > _LEFT_BEHIND * metre) & (skin.areas > 0) & ~excused
    if behind.any():
        stillness = 1 / (1 + quat.length(trial.moves[:, :3, 3]) / metre)
        bone = _culprit(names, skin.nodes[behind], skin.weights[behind] * stillness[skin.nodes[behind]])
        raise OmniMotionError(
            f'the skin of its bone "{bone}" would be left behind, since that bone is on no part of the body; '
            f'say under "follow" which joint carries it, or null to let it stay ({_EDIT})'
        )


def _check_limbs(skin: Skin, trial: Trial, names: Sequence[str], metre: float, excused: ndarray) -> None:
    # Coarse limbs have vertices only at their ends, so each triangle is judged by its middle.
    corners = skin.triangles.T
    middles = skin.vertices[corners].mean(0)
    posed_middles = skin.posed(trial.moves)[corners].mean(0)
    areas = (skin.areas * ~excused)[corners].sum(0)
    for joint, end in LIMB_BONES.items():
        start = trial.found[joint]
        gaps, shares = nearest_on_segments(middles, trial.positions[[start]], trial.positions[[trial.found[end]]])
        beside = np.flatnonzero((gaps[:, 0] < _THICKEST_LIMB * metre) & (shares[:, 0] > 0.25) & (shares[:, 0] < 0.85))
        own = gaps[beside, 0] < (_ARM_RADIUS if joint in both("shoulder") + both("elbow") else _LEG_RADIUS) * metre
        unbent = trial.carried_by(JOINT["pelvis"], middles[beside])
        follows = np.zeros(len(beside), bool)
        # A blocky character's whole limb may be skinned to its upper bone, which is stiff but not torn.
        for carrier in {joint, PARENTS[joint]} & LIMB_BONES.keys():
            wanted = trial.carried_by(carrier, middles[beside])
            follows |= quat.length(posed_middles[beside] - wanted) < _ASTRAY * quat.length(unbent - wanted)
        if areas[beside[follows]].sum() < _LEAST_FOLLOWING * areas[beside[own]].sum():
            vertices = corners[:, beside[own & ~follows]].ravel()
            bone = _culprit(names, skin.nodes[vertices], skin.weights[vertices])
            raise OmniMotionError(
                f'its skin would be torn: the part round "{names[start][:60]}", taken for {NAMES[joint]}, '
                f'is carried by "{bone}", which does not move with it ({_EDIT})'
            )


def _culprit(names: Sequence[str], nodes: ndarray, weights: ndarray) -> str:
    return names[int(np.bincount(nodes.ravel(), weights.ravel()).argmax())][:60]
