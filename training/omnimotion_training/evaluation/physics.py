"""How believable motions are as movement: sliding, sinking, jerk, knees, and the size of a gait."""

import re
from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from omnimotion_motion import feet
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, both
from omnimotion_training.evaluation.figure import Figure, Z

FLOOR_HEIGHT = 0.025
_GAITS = {"walk": re.compile(r"\bwalk", re.IGNORECASE), "run": re.compile(r"\b(run|jog|sprint)", re.IGNORECASE)}


def slides(motion: Motion, floor_height: float = FLOOR_HEIGHT) -> ndarray:
    """The stiller foot's speed over the ground, in metres a second, in each step with a sole at floor height."""
    rotations, positions = motion.world_pose(BODY_JOINT_COUNT)
    down = feet.sole_heights(rotations, positions).min((1, 2)) < floor_height
    return quat.length(feet.foot_steps(positions))[:-1].min((1, 2))[down[:-1] & down[1:]] * motion.fps


def jerks(motion: Motion) -> ndarray:
    """The body joints' mean third derivative, in m/s^3. Each is of four frames, and is listed at the first."""
    return quat.length(np.diff(motion.world_pose(BODY_JOINT_COUNT)[1], 3, axis=0)).mean(1) * motion.fps**3


def penetration(motion: Motion) -> float:
    """How far below the floor any sole or joint gets, in metres."""
    rotations, positions = motion.world_pose()
    return -float(min(feet.sole_heights(rotations, positions).min(), positions[..., 1].min(), 0))


def measure(motions: Sequence[Motion], texts: Sequence[str]) -> dict[str, float]:
    """Figures for motions at 30 fps. Gaits are those of the motions that travel, and whose text names one."""
    bodies = [motion.world_pose(BODY_JOINT_COUNT)[1] for motion in motions]
    sliding = np.concatenate([slides(motion) for motion in motions])
    figures = {
        "skate_cm_per_s": 100 * float(sliding.mean()) if len(sliding) else 0.0,
        "deepest_penetration_cm": 100 * max(map(penetration, motions)),
        "jerk_m_per_s3": np.concatenate([jerks(motion) for motion in motions]).mean(),
        "knee_snap_degrees": np.percentile(np.concatenate([_knee_snaps(body) for body in bodies]), 99.9),
    }
    for gait, words in _GAITS.items():
        named = [Figure(motion) for motion, text in zip(motions, texts, strict=True) if words.search(text)]
        if travellers := [figure for figure in named if _travels_forward(figure)]:
            figures[f"{gait}_speed_m_per_s"] = np.mean([figure.pace() for figure in travellers])
            figures[f"{gait}_stride_m"] = np.mean([figure.stride() for figure in travellers])
    return {name: float(value) for name, value in figures.items()}


def _travels_forward(figure: Figure) -> bool:
    forward = figure.velocity[:, Z].mean()
    return bool(forward > max(0.3, 0.8 * figure.speed.mean()) and figure.footsteps() >= 2)


def _knee_snaps(positions: ndarray) -> ndarray:
    """The second differences of the knees' angles, which a pop makes large."""
    hips, knees, ankles = (positions[:, both(name)] for name in ("hip", "knee", "ankle"))
    bends = np.arccos(np.clip(quat.dot(quat.unit(knees - hips), quat.unit(ankles - knees)), -1, 1))
    return np.abs(np.diff(np.degrees(bends), 2, axis=0)).ravel()
