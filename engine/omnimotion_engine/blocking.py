"""Where a scene has a body walk, sit and climb, and the clean-up that holds each clip to that."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy import ndarray

from omnimotion_motion import aims, feet, kinematics, treading
from omnimotion_motion import quaternions as quat
from omnimotion_motion.aims import AIM
from omnimotion_motion.motion import Miss, Motion
from omnimotion_motion.seating import Seat
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.timing import FPS
from omnimotion_motion.treading import Footfall

_SETTLING_FRAMES = 15
_HOISTING_FRAMES = 22
"""A body comes to rest on a seat, or leaves it, over the first. It needs the second if its feet leave the floor."""
_OFF_COURSE_METRES = 0.15
"""A route leaves this much room, and a body that strays further may touch something."""


@dataclass(frozen=True, eq=False)
class Sitting:
    seat: Seat
    first: int
    sat: int
    rises: int
    end: int
    """The frames at which it begins to sit down, is seated, begins to stand up, and stands."""

    def shares(self, frames: ndarray) -> ndarray:
        """From 0 to 1: how far it rests on the seat."""
        easing = _HOISTING_FRAMES if self.seat.is_high else _SETTLING_FRAMES
        settling = smoothstep(frames, self.sat - easing, self.sat)
        return settling * (1 - smoothstep(frames, self.rises, min(self.rises + easing, self.end + 1) - 1))


@dataclass(frozen=True, eq=False)
class Flight:
    """A way up or down some steps. Its first two footfalls give way to wherever the feet really stand."""

    first: int
    end: int
    footfalls: tuple[Footfall, ...]


@dataclass(frozen=True, eq=False)
class Blocking:
    """On the motion's frames, and at our size."""

    aims: ndarray = field(default_factory=lambda: np.zeros(0, AIM))
    """For the pelvis and the ankles, in order of time. Each has the number of its entry of the timeline."""
    levels: tuple[tuple[int, float], ...] = ((0, 0.0),)
    """The height of the ground from each of some frames on."""
    sittings: tuple[Sitting, ...] = ()
    flights: tuple[Flight, ...] = ()

    def __bool__(self) -> bool:
        return bool(len(self.aims))

    def level(self, first: int, end: int) -> float:
        """The lowest ground in some frames, which a model takes for its floor."""
        before = [height for frame, height in self.levels if frame <= max(first, 0)]
        return min(before[-1:] + [height for frame, height in self.levels if first < frame < end])

    def pelvis_at(self, frame: int) -> tuple[ndarray, float] | None:
        """Its (3,) place and its heading, between the first goal and the last. Its height is known only on a seat."""
        own = self.aims[self.aims["joint"] == 0]
        faced = own[~np.isnan(own["heading"])]
        if not len(faced) or not own["frame"][0] <= frame <= own["frame"][-1]:
            return None
        place = np.array([np.interp(frame, own["frame"], axis) for axis in own["position"].T])
        return place, float(np.interp(frame, faced["frame"], np.unwrap(faced["heading"])))

    def fitted(self, clip: Motion, first: int, own_first: int, before: Motion | None) -> Motion:
        """A clip in world space from frame ``first`` on, on its steps and seats. ``before`` ends at ``own_first``."""
        for flight in self.flights:
            if flight.first <= own_first < flight.end:
                falls = list(flight.footfalls)
                standing = None
                if before and own_first == flight.first:
                    standing = float(before.root_position[-1, 1])
                    falls[:2] = [footfall.under(before) for footfall in falls[:2]]
                return treading.on_footfalls(clip, first, falls, standing)
        for sitting in self.sittings:
            if sitting.first <= own_first < sitting.end:
                return _seated(clip, sitting, first, own_first, self.level(own_first, own_first))
        return clip

    def misses(self, motion: Motion, first: int) -> tuple[Miss, ...]:
        """The worst place, if any, at which a stretch from frame ``first`` on is well off its course."""
        own = aims.between(self.aims, first, first + motion.frames)
        own = own[own["joint"] == 0]
        metres = quat.length((own["position"] - motion.root_position[own["frame"] - first])[:, ::2])
        if metres.max(initial=0) < _OFF_COURSE_METRES:
            return ()
        worst = own[metres.argmax()]
        return (Miss(aims.field_of(worst), "pelvis", int(worst["frame"]) / FPS, float(metres.max()), 0),)


def _seated(clip: Motion, sitting: Sitting, first: int, own_first: int, level: float) -> Motion:
    frames = np.arange(first, first + clip.frames)
    rising = own_first - first if own_first <= sitting.rises < frames[-1] else None
    rotations, root = sitting.seat.fitted(
        kinematics.to_world(clip.local_rotations), clip.root_position, sitting.shares(frames), rising
    )
    on_its_floor = feet.with_contacts(clip.posed(kinematics.to_local(rotations), root - level * quat.Y))
    return replace(on_its_floor, root_position=root)
