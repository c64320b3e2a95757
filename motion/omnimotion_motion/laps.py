"""Motions that repeat: the laps before and after one, and the closing frame that a player needs."""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion import transforms
from omnimotion_motion.motion import Motion, joined
from omnimotion_motion.skeleton import BODY_JOINT_COUNT
from omnimotion_motion.transforms import GROUND, Placement

_SAME_RADIANS = 0.01
_SAME_METRES = 0.002
"""Two poses that differ by less are one pose, stored twice."""
_FEWEST_FRAMES = 4


def marked(motion: Motion, lap: Placement) -> Motion:
    """A loop, which ``lap`` takes to its next playing."""
    return replace(motion, lap=(float(lap.radians), float(lap.shift[0]), float(lap.shift[2])))


def lap_of(loop: Motion) -> Placement:
    radians, x, z = loop.lap or (0, 0, 0)
    return Placement(radians, np.array([x, 0, z], np.float32))


def extended(loop: Motion, lap: Placement, margin: int) -> Motion:
    """One lap, with so many frames of the laps before and after it."""
    laps = [loop]
    rounds = -(-margin // loop.frames)
    for _ in range(rounds):
        laps = [lap.inverse().apply(laps[0]), *laps, lap.apply(laps[-1])]
    first = rounds * loop.frames - margin
    return joined(laps)[first : first + loop.frames + 2 * margin]


def stretched(loop: Motion, frames: int, fps: float) -> Motion:
    """A loop as a lap of so many frames."""
    margin = 3
    times = margin + np.arange(frames) * loop.frames / frames
    resampled = transforms.at_frames(extended(loop, lap_of(loop), margin), times)
    return replace(
        resampled, fps=fps, lap=loop.lap, misses=loop.misses, audio=loop.audio, aims=loop.aims, gazes=loop.gazes
    )


def at_rate(loop: Motion, fps: float) -> Motion:
    """A loop at another frame rate, with a whole number of frames to a lap."""
    return loop if fps == loop.fps else stretched(loop, max(round(loop.seconds * fps), 1), fps)


def closed(loop: Motion) -> Motion:
    """With the next lap's first frame at its end. A file's clip ends on its last key, and would be a frame short."""
    return replace(joined([loop, lap_of(loop).apply(loop[:1])]), aims=loop.aims)


def between(first: Motion, second: Motion) -> Placement:
    """What takes the place and heading of one motion's first frame to another's."""
    return transforms.placement_at(second[:1], 0).after(transforms.placement_at(first[:1], 0).inverse())


def _pose_gaps(motion: Motion, lap: Placement) -> tuple[ndarray, ndarray]:
    """The rotation vectors (55, 3) and the shift that take its last frame to the next lap's first."""
    wanted = lap.apply(motion[:1])
    turns = quat.multiply(wanted.local_rotations[0], quat.inverse(motion.local_rotations[-1]))
    return quat.to_axis_angle(turns), wanted.root_position[0] - motion.root_position[-1]


def closing_lap(motion: Motion) -> Placement | None:
    """If a motion ends in the pose that it begins with, what takes the one to the other."""
    if motion.frames < _FEWEST_FRAMES:
        return None
    lap = between(motion, motion[-1:])
    turns, shift = _pose_gaps(motion, lap)
    same = quat.length(turns[:BODY_JOINT_COUNT]).max() < _SAME_RADIANS and quat.length(shift) < _SAME_METRES
    return lap if same else None


def joined_up(motion: Motion, lap: Placement) -> Motion:
    """A loop, from a motion whose last frame is nearly the next lap's first. The gap is shared among all frames."""
    turns, shift = _pose_gaps(motion, lap)
    shares = np.linspace(0, 1, motion.frames, dtype=np.float32)[:, None]
    rotations = quat.multiply(quat.from_axis_angle(shares[..., None] * turns), motion.local_rotations)
    return marked(motion.posed(rotations, motion.root_position + shares * shift)[:-1], lap)


def in_place(loop: Motion) -> Motion:
    """A loop that goes straight, less its even travel. The pelvis keeps all its sway."""
    travel = np.arange(loop.frames, dtype=np.float32)[:, None] / loop.frames * lap_of(loop).shift * GROUND
    return replace(loop, root_position=loop.root_position - travel, lap=(0, 0, 0))
