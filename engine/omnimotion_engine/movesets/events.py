"""Find the moments of a clip that a game must know."""

import numpy as np

from omnimotion_engine.movesets.definition import Event
from omnimotion_motion import feet, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, both

_WRISTS = both("wrist")
_STRIKING = [*_WRISTS, *both("ankle")]
_AIRBORNE_METRES = 0.02
_SHORTEST_FLIGHT_FRAMES = 4
_FALLEN_SHARE = 0.9
"""A body has come down once its pelvis has dropped so much of the way."""
_SPENT_SHARE = 0.5
"""A blow lands as its limb slows to so much of its greatest speed."""


def flight_of(motion: Motion) -> tuple[int, int] | None:
    """The first frame of its highest flight, and the first after it."""
    heights = feet.sole_heights(*motion.world_pose(BODY_JOINT_COUNT)).min((1, 2))
    flights = signals.runs(heights > _AIRBORNE_METRES, _SHORTEST_FLIGHT_FRAMES)
    flights = [(first, end) for first, end in flights if first and end < motion.frames]
    return max(flights, key=lambda flight: heights[slice(*flight)].max(), default=None)


def frame_of(event: Event, motion: Motion) -> int | None:
    """``None`` if the clip has no such moment."""
    if event in ("impact", "release"):
        positions = motion.world_pose(BODY_JOINT_COUNT)[1]
        speeds = quat.length(signals.steps(positions[:, _STRIKING if event == "impact" else _WRISTS]))
        fastest, limb = np.unravel_index(speeds.argmax(), speeds.shape)
        spent = speeds[fastest:, limb] < _SPENT_SHARE * speeds.max()
        return int(fastest + (spent.argmax() if event == "impact" else 0))
    drops = motion.root_position[0, 1] - motion.root_position[:, 1]
    if event == "landing" and drops[-1] > motion.root_position[0, 1] / 2:
        return int(np.argmax(drops >= _FALLEN_SHARE * drops[-1]))
    flight = flight_of(motion)
    return flight and flight[event == "landing"]
