"""Where each foot comes down on a flight of steps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.feet import ANKLES
from omnimotion_motion.ground import SAME_LEVEL, ground_under
from omnimotion_motion.skeleton import REST
from omnimotion_motion.things import Thing
from omnimotion_motion.treading import Footfall

HIGHEST_RISE = 0.36
SHALLOWEST_TREAD = 0.18
_NARROWEST_TREAD = 0.4
_LONGEST_STEP = 0.6
"""Metres. A deeper tread is crossed in several."""
_RISER_ROOM = 0.165
"""From the middle of a foot to the riser beside it: half a foot, and a little air."""
_BEFORE_STEPS = 0.33
_ANKLE_BEHIND_MIDDLE = 0.065
"""A standing pelvis is over the middle of its feet."""
_HALF_STANCE = 0.1
_HALF_TURNING_STANCE = 0.07
_SWING_SHARE = 0.85
_TURNING_RADIANS = math.radians(50)
"""A body that must turn by more on the steps does so with steps of its own, since it has no room to shuffle."""


@dataclass(frozen=True, eq=False)
class Stance:
    """Where a body would stand with both feet."""

    place: ndarray
    heading: float
    half_width: float = _HALF_STANCE

    def ankle(self, side: int) -> ndarray:
        own = np.array([self.half_width * (1 - 2 * side), REST[ANKLES[side], 1], -_ANKLE_BEHIND_MIDDLE])
        return self.place + quat.rotate(quat.about(quat.Y, self.heading), own)


def check_climbable(steps: Thing, size: float) -> None:
    """``size`` is that of the body, by which the steps have been divided."""
    rise = np.diff([0, *(top.height for top in steps.tops)]).max()
    depth = min(top.z[1] - top.z[0] for top in steps.tops)
    width = min(top.x[1] - top.x[0] for top in steps.tops)
    faults = {
        f"a step {rise * size:.2f} m high, and this body climbs up to {HIGHEST_RISE * size:.2f}": rise > HIGHEST_RISE,
        f"a tread {depth * size:.2f} m deep, and a foot needs {SHALLOWEST_TREAD * size:.2f}": depth < SHALLOWEST_TREAD,
        f"a tread {width * size:.2f} m wide, and two feet need {_NARROWEST_TREAD * size:.2f}": width < _NARROWEST_TREAD,
    }
    for fault in filter(faults.get, faults):
        raise OmniMotionError(f"{steps.name!r} has {fault}")


def places_on(steps: Thing, things: Sequence[Thing]) -> ndarray:
    """(places, 3): where feet come down, from the ground before the steps to their top or the landing beyond it."""
    others = [thing for thing in things if thing is not steps]
    (lowest, highest) = steps.tops[0], steps.tops[-1]
    foot = steps.to_world(np.array([np.mean(lowest.x), 1e-3, lowest.z[0] - _BEFORE_STEPS]))
    foot[1] = ground_under(others, foot)
    own = []
    for top in steps.tops:
        edges = np.linspace(*top.z, math.ceil((top.z[1] - top.z[0]) / _LONGEST_STEP) + 1)
        furthest = math.inf if top is highest else top.z[1] - _RISER_ROOM
        own += [[np.mean(top.x), top.height, min(z, furthest)] for z in (edges[1:] + edges[:-1]) / 2]
    landing = steps.to_world(np.array([np.mean(highest.x), highest.height, highest.z[1] + _BEFORE_STEPS]))
    beyond = np.array([landing[0], ground_under(others, landing), landing[2]])
    has_landing = abs(beyond[1] - landing[1]) < SAME_LEVEL
    return np.array([foot, *steps.to_world(np.array(own)), *[beyond] * int(has_landing)])


def strides(start: Stance, places: ndarray, heading: float) -> list[Stance]:
    """Each step's end, for the left foot and the right in turn. The last brings the feet together."""
    turn = math.remainder(heading - start.heading, math.tau)
    shares = (0.5, 0.5, 1, 1) if abs(turn) > _TURNING_RADIANS else ()
    # The left foot leads, so a half turn is to the left.
    turn += math.tau * (turn < -0.9 * math.pi)
    turning = [Stance(start.place, start.heading + share * turn, _HALF_TURNING_STANCE) for share in shares]
    return [*turning, *(Stance(place, heading) for place in (*places, places[-1]))]


def footfalls(start: Stance, stances: Sequence[Stance], landings: ndarray, end: int) -> list[Footfall]:
    """``landings`` has the frame at which the first step begins, and that at which each ends."""
    lifts = [*np.rint(landings[1:] - _SWING_SHARE * np.diff(landings)).astype(int).tolist(), end, end]
    falls = [Footfall(side, -end, lifts[side], start.ankle(side), start.heading) for side in (0, 1)]
    for number, stance in enumerate(stances):
        side = number % 2
        falls.append(Footfall(side, int(landings[number + 1]), lifts[number + 2], stance.ankle(side), stance.heading))
    return falls
