"""Lay keyed poses over a captured body, with the weight shift, lag and follow-through that keys alone lack."""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_motion import hands, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, PARTS, SIDES, both
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND
from omnimotion_training.actions import legs, warping
from omnimotion_training.actions.arms import Arm
from omnimotion_training.actions.keys import Score

_LEAD_SECONDS = {"pelvis": 1.5 / FPS, "spine": 1 / FPS, "head": 0.0}
"""A real movement starts in the hips, and travels up and out."""
_SIZE_SPREAD = 0.1
_POSE_SCATTER = 0.4
"""How far each pose's hands are scattered, as a share of the scatter of the whole take."""
_TWIST_A_METRE, _LEAN_A_METRE, _ARCH_A_METRE = 0.32, 0.07, 0.045
"""Radians by which the chest turns with a hand that reaches, and leans away from hands that rise."""
_RECOIL = 0.0012
"""Radians by which the chest rocks against each metre a second squared of the hands."""
_HEAD_STEADINESS = 0.85
"""The share of the chest's turn that the head takes back."""
_HAND_SIGMA_FRAMES = 2.5
_THRUST_SIGMA_FRAMES = 1.5
_BALANCE_SIGMA_FRAMES = 2
"""The trunk is heavy, so it answers to smoothed movements."""
_BALANCE = 0.6
"""The share by which the hips move against the rest of the body's weight."""
_MASSES = {"spine2": 0.2, "neck": 0.15, "head": 0.1, "left_elbow": 0.05, "right_elbow": 0.05}
_WRISTS = both("wrist")


def keyed(body: Motion, score: Score, first_frame: int, random: np.random.Generator) -> Motion:
    """``body`` starts at the origin facing +Z, and the score starts at one of its frames."""
    clock = (np.arange(body.frames) - first_frame) / FPS
    # Hands that move together must not be scattered apart, and a pose that is held must not wander far.
    scatter = random.normal(0, 1, 3) + random.normal(0, _POSE_SCATTER, (len(score.poses), 3))
    trunk = _with_trunk(body, score, clock, random)
    sketch = _with_arms(trunk, score, clock, scatter)
    trunk = _balanced(_following_arms(trunk, sketch), body)
    posed = _with_arms(legs.keyed(trunk, body, score, clock), score, clock, scatter)
    return _with_fingers(posed, score, clock)


def _with_trunk(body: Motion, score: Score, clock: ndarray, random: np.random.Generator) -> Motion:
    facing = quat.about(quat.Y, warping.course(body)[0])
    rotations = body.local_rotations.copy()

    def turns(part: str, size: float, joints: int) -> ndarray:
        keyed_degrees = [getattr(pose, part) for pose in score.poses]
        degrees = score.curve(keyed_degrees, clock + _LEAD_SECONDS[part], springy=part != "pelvis")
        bend, turn, lean = np.radians(degrees * size / joints).T
        return quat.multiply(
            quat.about(quat.Y, turn), quat.multiply(quat.about(quat.X, bend), quat.about(-quat.Z, lean))
        )

    in_world = quat.multiply(facing, quat.multiply(turns("pelvis", 1, 1), quat.inverse(facing)))
    rotations[:, 0] = quat.multiply(in_world, rotations[:, 0])
    size = np.exp(random.normal(0, _SIZE_SPREAD))
    for part, chain in (("spine", PARTS["torso"]), ("head", PARTS["head"])):
        rotations[:, chain] = quat.multiply(turns(part, size, len(chain))[:, None], rotations[:, chain])
    shift = score.curve([pose.hips for pose in score.poses], clock + _LEAD_SECONDS["pelvis"]) / 100
    return body.posed(rotations, body.root_position + quat.rotate(facing, shift))


def _with_arms(body: Motion, score: Score, clock: ndarray, scatter: ndarray) -> Motion:
    # The right first, since the left may hold what it holds.
    for side in (1, 0):
        body = Arm(body, side).keyed(score, clock, scatter)
    return body


def _following_arms(trunk: Motion, sketch: Motion) -> Motion:
    """The chest goes along with what the hands do, and the head stays on its aim."""
    world, before = trunk.world_pose(BODY_JOINT_COUNT)
    chest = world[:, JOINT["spine3"]]
    moved = sketch.world_pose(BODY_JOINT_COUNT)[1][:, _WRISTS] - before[:, _WRISTS]
    moved = quat.rotate(quat.inverse(chest)[:, None], moved)
    left, right = signals.smooth(moved, _HAND_SIGMA_FRAMES).swapaxes(0, 1)
    thrust = signals.smooth(np.gradient(np.gradient(moved.sum(1), axis=0), axis=0), _THRUST_SIGMA_FRAMES) * FPS**2
    bend = -_ARCH_A_METRE * (left + right)[:, 1] + _RECOIL * (thrust[:, 1] - thrust[:, 2])
    twist = _TWIST_A_METRE * (right - left)[:, 2]
    lean = _LEAN_A_METRE * (left - right)[:, 1] + _RECOIL * thrust[:, 0]
    turns = quat.rotate(chest, np.stack([bend, twist, lean], 1))
    followed = warping.turned_along(trunk, [0, *PARTS["torso"]], turns)
    return warping.turned_along(followed, PARTS["head"], -_HEAD_STEADINESS * turns)


def _balanced(posed: Motion, body: Motion) -> Motion:
    """Move the hips back from a bow and away from a lean, as far as the body stands on its feet."""

    def weight(motion: Motion) -> ndarray:
        positions = motion.world_pose(BODY_JOINT_COUNT)[1]
        return np.sum([mass * (positions[:, JOINT[name]] - positions[:, 0]) for name, mass in _MASSES.items()], 0)

    # From none with the pelvis at 0.65 m, to all at 0.8 m.
    standing = np.clip(posed.root_position[:, 1:2] / 0.15 - 4.3, 0, 1)
    shift = _BALANCE * standing * (weight(body) - weight(posed)) * GROUND
    return posed.posed(posed.local_rotations, posed.root_position + signals.smooth(shift, _BALANCE_SIGMA_FRAMES))


def _with_fingers(body: Motion, score: Score, clock: ndarray) -> Motion:
    rotations = body.local_rotations.copy()
    captured = body.captured.copy()
    for number, side in enumerate(SIDES):
        shapes = [(arm.hand if (arm := pose.arms[number]) else None) for pose in score.poses]
        if not any(shapes):
            continue
        joints = PARTS[f"{side}_hand"]
        shares = {shape: score.curve([other == shape for other in shapes], clock) for shape in dict.fromkeys(shapes)}
        poses = {shape: hands.rotations(shape, side) if shape else rotations[:, joints] for shape in shares}
        angles = [share[:, None, None] * quat.to_axis_angle(poses[shape]) for shape, share in shares.items()]
        whole = np.sum(list(shares.values()), 0)
        rotations[:, joints] = quat.from_axis_angle(np.sum(angles, 0) / whole[:, None, None])
        captured[joints] = True
    return replace(body.posed(rotations, body.root_position), captured=captured)
