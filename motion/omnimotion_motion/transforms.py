"""Move, mirror, resample and smooth a motion."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from omnimotion_motion import kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.face.shapes import MIRRORED
from omnimotion_motion.motion import Motion, joined
from omnimotion_motion.skeleton import LIMB_BONES, MIRROR, OFFSETS
from omnimotion_motion.things import Scene

GROUND = np.array([1, 0, 1], np.float32)
"""Multiply by this to drop a vector's height."""
_HEADING_SIGMA_SECONDS = 0.1


def headings(motion: Motion) -> ndarray:
    """Which way the pelvis faces: (frames,) radians from +Z towards +X, smooth and unwrapped.

    This is the pelvis's twist about the vertical, which holds through crawls, cartwheels and flips, where its forward
    axis points at the floor or turns over.
    """
    y = motion.local_rotations[:, 0, 1]
    w = motion.local_rotations[:, 0, 3]
    facing = signals.smooth(np.stack([2 * w * y, w * w - y * y], -1), _HEADING_SIGMA_SECONDS * motion.fps)
    return np.unwrap(np.arctan2(facing[:, 0], facing[:, 1]))


@dataclass(frozen=True)
class Placement:
    """A turn about the vertical, then a shift."""

    radians: float
    shift: ndarray

    def apply(self, motion: Motion) -> Motion:
        rotations = motion.local_rotations.copy()
        rotations[:, 0] = quat.multiply(quat.about(quat.Y, self.radians), rotations[:, 0])
        root = self.points(motion.root_position)
        return replace(
            motion,
            local_rotations=rotations,
            root_position=root,
            aims=None,
            lap=None,
            gazes=(),
            holds=(),
            scene=Scene(),
        )

    def points(self, points: ndarray) -> ndarray:
        """Move (..., 3) points. A height that is not a number leaves the rest of its point alone."""
        cosine = np.cos(self.radians)
        sine = np.sin(self.radians)
        (x, y, z) = np.moveaxis(points, -1, 0)
        return (np.stack([cosine * x + sine * z, y, cosine * z - sine * x], -1) + self.shift).astype(np.float32)

    def after(self, first: Placement) -> Placement:
        return Placement(self.radians + first.radians, self.points(first.shift))

    def inverse(self) -> Placement:
        return Placement(-self.radians, -quat.rotate(quat.about(quat.Y, -self.radians), self.shift))


ORIGIN = Placement(0.0, np.zeros(3, np.float32))


def placement_at(motion: Motion, frame: int) -> Placement:
    """What takes a body at the origin, facing +Z, to where a motion is in a frame."""
    return Placement(float(headings(motion)[frame]), motion.root_position[frame] * GROUND)


def to_origin(motion: Motion) -> tuple[Motion, Placement]:
    """Start a motion above the origin, facing +Z. Also returns the placement that puts it back."""
    back = placement_at(motion, 0)
    return back.inverse().apply(motion), back


def in_place(motion: Motion) -> Motion:
    """Take the travel out of a motion, and leave the pelvis its sway."""
    track = signals.smooth(motion.root_position * GROUND, 0.3 * motion.fps)
    return replace(motion, root_position=motion.root_position - track + track[0])


def mirror(motion: Motion) -> Motion:
    """Swap left and right, across the plane x = 0."""
    flip = np.array([-1, 1, 1], np.float32)
    world = kinematics.to_world(motion.local_rotations)[:, MIRROR] * np.array([1, -1, -1, 1], np.float32)
    # The skeleton is not symmetric, so mirrored rotations alone would point the limbs up to 9 degrees astray.
    starts = list(LIMB_BONES)
    ends = list(LIMB_BONES.values())
    world[:, starts] = quat.multiply(world[:, starts], quat.between(OFFSETS[ends], OFFSETS[MIRROR][ends] * flip))
    mirrored = motion.posed(kinematics.to_local(world), motion.root_position * flip)
    return replace(
        mirrored,
        contacts=motion.contacts[:, [2, 3, 0, 1]],
        captured=motion.captured[MIRROR],
        face=motion.face[:, MIRRORED],
        gazes=(),
        holds=(),
        scene=Scene(),
    )


def resample(motion: Motion, fps: float) -> Motion:
    """Change the frame rate and keep the duration, by cubic interpolation."""
    if abs(fps - motion.fps) < 1e-3:
        return replace(motion, fps=fps)
    times = np.arange(max(1, round(motion.seconds * fps))) * motion.fps / fps
    resampled = at_frames(motion, times)
    return replace(resampled, fps=fps, audio=motion.audio, aims=motion.aims, gazes=motion.gazes, holds=motion.holds)


def between_its_ends(motion: Motion, fps: float) -> Motion:
    """At another frame rate, with the same first and last poses."""
    count = max(round((motion.frames - 1) * fps / motion.fps), 1) + 1
    return replace(at_frames(motion, np.linspace(0, motion.frames - 1, count)), fps=fps)


def at_frames(motion: Motion, times: ndarray) -> Motion:
    """The poses at fractional frame numbers."""
    before = np.floor(times).astype(int)
    t = (times - before).astype(np.float32)
    weights = (((2 - t) * t - 1) * t, (3 * t - 5) * t * t + 2, ((4 - 3 * t) * t + 1) * t, (t - 1) * t * t)

    def catmull_rom(values: ndarray) -> ndarray:
        padded = np.pad(values, [(1, 3)] + [(0, 0)] * (values.ndim - 1), mode="reflect", reflect_type="odd")
        return np.sum([np.einsum("f,f...->f...", w / 2, padded[before + k]) for k, w in enumerate(weights)], 0)

    nearest = motion[np.minimum(np.rint(times).astype(int), motion.frames - 1)]
    resampled = nearest.posed(catmull_rom(quat.continuous(motion.local_rotations)), catmull_rom(motion.root_position))
    # A cubic would overshoot, and part lips and lids that are shut.
    earlier, later = (motion.face[np.minimum(frames, motion.frames - 1)] for frames in (before, before + 1))
    face = earlier + t[:, None] * (later - earlier)
    return replace(resampled, expressions=catmull_rom(motion.expressions), face=face)


def smooth(motion: Motion, sigma_seconds: float) -> Motion:
    """Filter out jitter with a Gaussian, then put back what it took from the slower, real movement."""

    def twice(values: ndarray) -> ndarray:
        once = signals.smooth(values, sigma_seconds * motion.fps)
        return once + signals.smooth(values - once, sigma_seconds * motion.fps)

    return motion.posed(twice(quat.continuous(motion.local_rotations)), twice(motion.root_position))


def cross_faded(ending: Motion, following: Motion) -> Motion:
    """``following``, with its first frames fading in from ``ending``, which shows the same moments."""
    shares = signals.fade_in(ending.frames)
    opening = following[: ending.frames]
    rotations = quat.slerp(ending.local_rotations, opening.local_rotations, shares)
    root = ending.root_position + shares * (opening.root_position - ending.root_position)
    return joined([opening.posed(rotations, root), following[ending.frames :]])
