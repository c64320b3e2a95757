"""Motions built from formulas, so that what they show is known."""

import numpy as np

from omnimotion import Motion
from omnimotion_motion import feet, kinematics
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, JOINT_COUNT, RELAXED, REST, both
from omnimotion_motion.timing import FPS

_SIGNS = {"left": 1, "right": -1}


def _eased(values):
    return np.sin(np.clip(values, 0, 1) * np.pi / 2) ** 2


def _arms_down(frames):
    rotations = np.tile(RELAXED, (frames, 1, 1))
    for side, sign in _SIGNS.items():
        rotations[:, JOINT[f"{side}_shoulder"]] = quat.about(quat.Z, -sign * 1.25)
    return rotations


def _on_feet(rotations, root, ankles):
    """Bend the legs to reach the ankles, with flat feet."""
    world = kinematics.to_world(rotations)
    chain = [both("hip"), both("knee"), both("ankle")]
    positions = kinematics.positions(world, root)
    turns = kinematics.reach(np.stack([positions[:, pair] for pair in chain]), ankles, quat.X)
    for pair, turn in zip(chain, turns, strict=False):
        world[:, pair] = quat.multiply(turn, world[:, pair])
    return feet.with_contacts(Motion.of(kinematics.to_local(world), root))


def stand(frames=90, rotations=None, lift=0.0):
    """``lift`` (frames,) lowers the pelvis where it is negative, and raises the whole body where it is positive."""
    lift = np.broadcast_to(lift, frames)[:, None] * quat.Y
    rotations = _arms_down(frames) if rotations is None else rotations
    return _on_feet(rotations, REST[0] - 0.02 * quat.Y + lift, REST[both("ankle")] + np.maximum(lift, 0)[:, None])


def walk(speed=1.0, frames=120, direction=quat.Z):
    cycles = np.arange(frames)[:, None] / FPS + [0.3, 0.8]
    swing = np.clip((cycles % 1 - 0.6) / 0.4, 0, 1)
    along = speed * (np.floor(cycles) + _eased(swing) - [0.3, 0.8] + 0.3)
    ankles = REST[both("ankle")] + along[..., None] * direction + 0.09 * np.sin(np.pi * swing)[..., None] ** 2 * quat.Y
    root = REST[0] - 0.09 * quat.Y + speed * np.arange(frames)[:, None] / FPS * direction
    return _on_feet(_arms_down(frames), root, ankles)


def jump(height=0.25, travel=(0, 0, 0)):
    flight = 2 * (2 * height / 9.81) ** 0.5
    time = np.arange(90) / FPS - 1.2
    dips = sum(np.sin(np.pi * np.clip(start / 0.35, 0, 1)) for start in (time + 0.35, time - flight))
    motion = stand(lift=np.maximum(4.905 * time * (flight - time), 0) - 0.2 * dips)
    moved = motion.root_position + np.clip(time / flight, 0, 1)[:, None] * np.array(travel)
    return feet.with_contacts(motion.posed(motion.local_rotations, moved))


def wave(side="right", hertz=2.0):
    time, sign, rotations = np.arange(120) / FPS, _SIGNS[side], _arms_down(120)
    up = _eased((time - 0.4) / 0.5) * _eased((3.6 - time) / 0.5)
    rotations[:, JOINT[f"{side}_shoulder"]] = quat.about(quat.Z, sign * (1.4 * up - 1.25))
    rotations[:, JOINT[f"{side}_elbow"]] = quat.about(
        quat.Z, sign * up * (1.3 + 0.4 * np.sin(2 * np.pi * hertz * time))
    )
    return stand(120, rotations)


def kick(side="right"):
    motion = stand()
    rotations = motion.local_rotations.copy()
    swing = np.sin(np.pi * np.clip((np.arange(90) / FPS - 1) / 0.7, 0, 1)) ** 2
    hip = JOINT[f"{side}_hip"]
    rotations[:, hip] = quat.multiply(quat.about(quat.X, -1.4 * swing), rotations[:, hip])
    return feet.with_contacts(motion.posed(rotations, motion.root_position))


def tumbling(seed=0, frames=40):
    """Every joint turns smoothly and at random, and the root goes right round."""
    random = np.random.default_rng(seed)
    time = np.arange(frames)[:, None, None] / FPS
    start, rate = random.normal(0, 0.4, (2, JOINT_COUNT, 3))
    rate[0] *= 10
    root = REST[0] + random.normal(0, 1, 3) * time[:, 0]
    return Motion.of(quat.from_axis_angle(start + rate * time), root)


def apart(first, second):
    """The furthest that any joint of one motion is from the other's, in metres."""
    return np.abs(first.joint_positions() - second.joint_positions()).max()


def lively(frames=60):
    """A walk with bending elbows, on which the left arm alone is raised, so that every limb and side can be told."""
    motion, time = walk(frames=frames), np.arange(frames) / FPS
    rotations = motion.local_rotations.copy()
    for side, sign in _SIGNS.items():
        rotations[:, JOINT[f"{side}_elbow"]] = quat.about(quat.Y, -sign * (0.9 + 0.5 * np.sin(5 * time)))
    rotations[:, JOINT["left_shoulder"]] = quat.about(quat.Z, 0.4 * np.sin(3 * time))
    return motion.posed(rotations, motion.root_position)
