"""Put a route on the clock: turn to it, speed up, slow for its bends, stop, and turn to face."""

import math

import numpy as np
from numpy import ndarray

from omnimotion_engine.scenes.paces import SHUFFLE_METRES, Pace
from omnimotion_engine.stick import Course
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.timing import FPS

_SECONDS_TO_FULL_SPEED = 0.7
_MOST_ACCELERATION = 4.0
_SIDEWAYS_ACCELERATION = 2.5
"""Metres a second squared, along the route and round a bend."""
_SHORTEST_TURN_SECONDS = 0.5
_HALF_TURN_SECONDS = 1.5
_SLIGHT_RADIANS = math.radians(50)
"""A smaller turn is made wholly under way. Half of a larger one is made on the spot."""
_HEADING_SIGMA_POINTS = 2
_SETTLING_SECONDS = 0.35
_FINE_SPACING = 0.02


def lasting(course: Course, frames: int) -> Course:
    """The same, faster or slower."""
    own = np.arange(len(course.places))
    clock = np.linspace(0, own[-1], frames)
    return Course(_at(clock, own, course.places), np.interp(clock, own, course.headings))


def course_along(points: ndarray, pace: Pace, first_heading: float | None, last_heading: float | None) -> Course:
    """From rest to rest along a route's (points, 3). With no heading, it faces as the route goes at that end."""
    steps = signals.steps(points)
    along = np.pad(np.cumsum(quat.length(steps[:-1])), (1, 0))
    if along[-1] < SHUFFLE_METRES:
        faced = next((heading for heading in (first_heading, last_heading) if heading is not None), 0.0)
        ways = np.full(len(points), faced)
    else:
        ways = signals.smooth(np.unwrap(np.arctan2(steps[:, 0], steps[:, 2])), _HEADING_SIGMA_POINTS) - pace.direction
    first_turn = 0 if first_heading is None else math.remainder(ways[0] - first_heading, math.tau)
    last_turn = 0 if last_heading is None else math.remainder(last_heading - ways[-1], math.tau)

    stops, times = _timed(along, ways, pace.speed)
    times += _on_the_spot_seconds(first_turn)
    end = max(times[-1] + _on_the_spot_seconds(last_turn), _turn_seconds(first_turn), _turn_seconds(last_turn))
    clock = np.arange(round((end + _SETTLING_SECONDS) * FPS)) / FPS
    gone = np.interp(clock, times, stops)
    headings = np.interp(gone, along, ways)
    headings -= first_turn * (1 - smoothstep(clock, 0, _turn_seconds(first_turn)))
    headings += last_turn * smoothstep(clock, end - _turn_seconds(last_turn), end)
    return Course(_at(gone, along, points), headings)


def _at(times: ndarray, known: ndarray, places: ndarray) -> ndarray:
    return np.stack([np.interp(times, known, axis) for axis in places.T], 1)


def _turn_seconds(radians: float) -> float:
    return float(np.interp(abs(radians), [0, math.pi], [_SHORTEST_TURN_SECONDS, _HALF_TURN_SECONDS]))


def _on_the_spot_seconds(radians: float) -> float:
    return _turn_seconds(radians) / 2 * (abs(radians) > _SLIGHT_RADIANS)


def _timed(along: ndarray, ways: ndarray, speed: float) -> tuple[ndarray, ndarray]:
    """Distances along a route, and the second at which each is passed."""
    if along[-1] < _FINE_SPACING:
        return np.array([0, along[-1]]), np.array([0, _SETTLING_SECONDS])
    stops = np.linspace(0, along[-1], math.ceil(along[-1] / _FINE_SPACING) + 2)
    curvatures = np.abs(np.gradient(np.interp(stops, along, ways), stops))
    squares = np.minimum(speed**2, _SIDEWAYS_ACCELERATION / np.maximum(curvatures, 1e-6))
    squares[[0, -1]] = 0
    # Under an even acceleration, the square of the speed grows in step with the distance.
    gains = 2 * min(speed / _SECONDS_TO_FULL_SPEED, _MOST_ACCELERATION) * stops
    speeding_up = np.minimum.accumulate(squares - gains) + gains
    slowing_down = np.minimum.accumulate((squares + gains)[::-1])[::-1] - gains
    speeds = np.sqrt(np.minimum(speeding_up, slowing_down).clip(0))
    return stops, np.pad(np.cumsum(2 * np.diff(stops) / (speeds[1:] + speeds[:-1])), (1, 0))
