"""Clean-up on steps: each foot comes down on its tread, and clears the edges on its way to the next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy import ndarray

from omnimotion_motion import cleanup, kinematics, signals, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.feet import ANKLES, BALLS
from omnimotion_motion.motion import Motion
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.skeleton import OFFSETS, REST, both
from omnimotion_motion.transforms import GROUND

_HIPS = both("hip")
_LONGEST_LEG = 0.988 * quat.length(REST[_HIPS] - REST[ANKLES])
"""Any straighter, and a knee would pop."""
_HEEL_RISE_FRAMES = 7
_HEEL_RISE_RADIANS = 0.45
_TOES_FIRST_RADIANS = 0.3
_HEEL_FALL_FRAMES = 5
"""On the way down, the ball lands first and the heel follows."""
_ARC_METRES = 0.04
_CLIMBING_METRES = 0.05
_FULL_STEP_METRES = 0.3
"""A shorter step lifts the heel less."""
_HEEL_DOWN_RADIANS = 0.05
_DROP_FRAMES = 3
_SMOOTHING_SECONDS = 0.08


@dataclass(frozen=True, eq=False)
class Footfall:
    """A foot's stay on one spot."""

    side: int
    """0 for the left and 1 for the right."""
    lands: int
    lifts: int
    """The frames at which the ball comes down and leaves."""
    ankle: ndarray
    """(3,), where the ankle is while the foot lies flat."""
    heading: float

    @property
    def turn(self) -> ndarray:
        return quat.about(quat.Y, self.heading)

    @property
    def ball(self) -> ndarray:
        return self.ankle + quat.rotate(self.turn, OFFSETS[BALLS[self.side]])

    def under(self, pose: Motion) -> "Footfall":
        """On the same level, with its ball and its heading where a motion's last frame has them."""
        rotations, positions = pose[-1:].world_pose()
        toes = quat.rotate(rotations[0, ANKLES[self.side]], quat.Z)
        turned = replace(self, heading=float(np.arctan2(toes[0], toes[2])))
        return replace(turned, ankle=self.ankle + (positions[0, BALLS[self.side]] - turned.ball) * GROUND)


def on_footfalls(motion: Motion, first: int, footfalls: Sequence[Footfall], standing: float | None) -> Motion:
    """A clip from frame ``first`` on, with its legs bent to them. Each foot's are in order, and outlast the clip.

    ``standing`` is the height of the pelvis before the first step, if that is known.
    """
    # Goals that are far from what a model made leave its trunk trembling.
    motion = transforms.smooth(motion, _SMOOTHING_SECONDS)
    rotations, positions = motion.world_pose()
    ankles = positions[:, ANKLES].copy()
    contacts = motion.contacts.copy().reshape(-1, 2, 2)
    clock = np.arange(first, first + motion.frames)
    for side in range(2):
        falls = [footfall for footfall in footfalls if footfall.side == side]
        balls, turns = _track(falls, clock)
        rotations[:, [ANKLES[side], BALLS[side]]] = turns
        ankles[:, side] = balls - quat.rotate(turns[:, 0], OFFSETS[BALLS[side]])
        down = np.any([(footfall.lands <= clock) & (clock <= footfall.lifts) for footfall in falls], 0)
        is_flat = quat.rotate(turns[:, 0], quat.Y)[:, 1] > np.cos(_HEEL_DOWN_RADIANS)
        contacts[:, side] = np.stack([down & is_flat, down], 1)
    legs = positions[:, _HIPS] - ankles
    highest = np.sqrt(np.maximum(_LONGEST_LEG**2 - quat.length(legs[..., ::2]) ** 2, 0))
    # The body stands as tall as its lower leg lets it, since a model that knows no stairs would crouch up them.
    ceiling = -signals.envelope(-(positions[:, 0, 1] - (legs[..., 1] - highest).max(1)), _DROP_FRAMES)
    falls_begin = footfalls[0].lifts
    setting_off = 1 - smoothstep(clock, falls_begin - _HEEL_RISE_FRAMES, falls_begin + _HEEL_RISE_FRAMES)
    ceiling -= setting_off * (0 if standing is None else max(ceiling[0] - standing, 0))
    positions[..., 1] += (ceiling - positions[:, 0, 1])[:, None]
    cleanup.place_ankles(rotations, positions, ankles)
    return replace(motion.posed(kinematics.to_local(rotations), positions[:, 0]), contacts=contacts.reshape(-1, 4))


def _track(falls: Sequence[Footfall], clock: ndarray) -> tuple[ndarray, ndarray]:
    """One foot's ball (frames, 3), and the world rotations of its ankle and its toes (frames, 2, 4)."""
    balls = np.tile(falls[0].ball, (len(clock), 1))
    flat = np.tile(falls[0].turn, (len(clock), 1))
    pitches = np.zeros(len(clock))
    toe_pitches = np.zeros(len(clock))
    for left, reached in pairwise(falls):
        (start, end) = left.ball, reached.ball
        frames = clock > left.lifts
        share = ((clock[frames] - left.lifts) / (reached.lands - left.lifts)).clip(max=1)
        balls[frames] = _swing(start, end, share)
        flat[frames] = quat.slerp(left.turn, reached.turn, smoothstep(share))

        stride = min(float(quat.length(end - start)) / _FULL_STEP_METRES, 1)
        landing = _TOES_FIRST_RADIANS * (end[1] < start[1] - _CLIMBING_METRES)
        times = [left.lifts - _HEEL_RISE_FRAMES, left.lifts + 1, reached.lands - 1, reached.lands + _HEEL_FALL_FRAMES]
        pitch = np.interp(clock, times, [0, _HEEL_RISE_RADIANS * stride, landing, 0])
        pitches += pitch
        toe_pitches[frames] += pitch[frames] * np.sin(np.pi * share) / 2
    bends = quat.about(quat.X, signals.smooth(np.stack([pitches, toe_pitches], 1), 1))
    return balls, quat.multiply(flat[:, None], bends)


def _swing(start: ndarray, end: ndarray, share: ndarray) -> ndarray:
    """A foot rises before it goes forward, and goes forward before it sinks, so that it clears the edges between."""
    rise = end[1] - start[1]
    if rise > _CLIMBING_METRES:
        forwards, upwards = smoothstep(share, 0.22, 1), smoothstep(share, 0, 0.6)
    elif rise < -_CLIMBING_METRES:
        forwards, upwards = smoothstep(share, 0, 0.85), smoothstep(share, 0.27, 1)
    else:
        forwards = upwards = smoothstep(share)
    places = start + forwards[:, None] * (end - start)
    places[:, 1] = start[1] + upwards * rise + _ARC_METRES * np.sin(np.pi * share)
    return places
