"""The course of a rig's root bone, from which engines take a character's travel."""

import math

import numpy as np
from numpy import ndarray

from omnimotion_motion import laps, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.transforms import GROUND, headings

_SMOOTHING_SECONDS = 0.15
_SWAY_METRES = 0.2
_SWAY_RADIANS = 0.4
"""A pelvis that keeps so near to an even line, and to one heading, is going straight."""
_LEAST_TRAVEL_METRES = 0.25
_NO_TURN_RADIANS = 0.002
_FORWARD_RADIANS = 0.15
"""A body that faces so nearly along its line is meant to face exactly along it."""


def root_course(motion: Motion, hips: ndarray, *, whole: bool) -> tuple[ndarray, ndarray]:
    """Its (frames,) headings, and its (frames, 3) places in the space of ``hips``, which follow the pelvis.

    Only a ``whole`` motion, and not a piece of a stream, can be known to go straight.
    """
    facing = headings(motion)
    sigma_frames = _SMOOTHING_SECONDS * motion.fps
    following = signals.smooth(facing, sigma_frames), signals.smooth(hips, sigma_frames)
    if not whole or motion.frames < 3:
        return following
    lap = laps.closing_lap(motion)
    closes = lap is not None and abs(math.remainder(lap.radians, math.tau)) < _NO_TURN_RADIANS
    ground = motion.root_position * GROUND
    line = _even_line(ground, closes=closes)
    travel = line[-1] - line[0]
    travels = quat.length(travel) > _LEAST_TRAVEL_METRES
    heading = float(facing[:-1].mean())
    if quat.length(ground - line).max() > _SWAY_METRES or not (travels or closes):
        return following
    if not travels:
        stays = np.abs(facing[-1] - facing[0]) < math.pi and quat.length(travel) < 1e-3
        return (np.full_like(facing, facing[0]), np.tile(hips[0], (len(hips), 1))) if stays else following
    if np.abs(following[0] - heading).max() > _SWAY_RADIANS:
        return following
    astray = math.remainder(math.atan2(travel[0], travel[2]) - heading, math.tau)
    heading += astray * (abs(astray) < _FORWARD_RADIANS)
    return np.full_like(facing, heading), _even_line(hips, closes=closes)


def _even_line(places: ndarray, *, closes: bool) -> ndarray:
    """The nearest steady travel. That of a motion which ends as it began covers exactly its lap."""
    shares = np.linspace(-0.5, 0.5, len(places))[:, None]
    travel = places[-1] - places[0] if closes else (shares * places).sum(0) / (shares**2).sum()
    return (places - shares * travel).mean(0) + shares * travel
