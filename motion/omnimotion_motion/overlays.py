"""What is laid on a motion's finished frames: its hands' shapes, its props and its gaze."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from omnimotion_motion import carrying, kinematics, looking, props
from omnimotion_motion.gazes import TURNING_SECONDS, Gaze
from omnimotion_motion.hands import PALMS, HeldShape
from omnimotion_motion.motion import Miss, Motion
from omnimotion_motion.props import Hold, Pose
from omnimotion_motion.skeleton import PARTS, REST, offsets

_MOVED_BY_THE_CHEST = [
    *PARTS["torso"],
    *PARTS["left_arm"],
    *PARTS["right_arm"],
    *PARTS["left_hand"],
    *PARTS["right_hand"],
]

Freedom = Callable[[list[int]], ndarray]
"""For each frame, from 0 to 1: how far some joints may be moved."""


@dataclass(frozen=True, eq=False)
class Overlay:
    """On a motion's own clock, and at our size."""

    gazes: tuple[Gaze, ...] = ()
    shapes: tuple[HeldShape, ...] = ()
    holds: tuple[Hold, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.gazes or self.shapes or self.holds)

    def __add__(self, later: "Overlay") -> "Overlay":
        """Where both have a gaze, or a shape for one hand, the later's wins."""
        return Overlay(self.gazes + later.gazes, self.shapes + later.shapes, self.holds + later.holds)

    def repeating(self, period: float) -> "Overlay":
        """With the laps before and after, so that a loop eases in and out across its ends."""
        laps = (-period, 0, period)
        gazes = [replace(gaze, end=min(gaze.end, period)).delayed(lap) for lap in laps for gaze in self.gazes]
        shapes = [replace(shape, end=min(shape.end, period)).delayed(lap) for lap in laps for shape in self.shapes]
        return Overlay(tuple(gazes), tuple(shapes), self.holds)

    def all_shapes(self, seconds: ndarray) -> list[HeldShape]:
        """Those that matter at these times. A hand that holds a prop has the prop's."""
        shapes = [*self.shapes, *(shape for hold in _near(self.holds, seconds) for shape in carrying.shapes(hold))]
        return [shape for shape in shapes if shape.is_near(seconds, shape.easing_seconds)]

    def noted_on(self, motion: Motion, first_second: float, *, raw: bool) -> Motion:
        """A piece that begins at this second, with the gazes and the holds that a rig and a prop's track need."""
        gazes = () if raw else tuple(gaze.delayed(-first_second) for gaze in self.gazes)
        return replace(motion, gazes=gazes, holds=tuple(hold.delayed(-first_second) for hold in self.holds))

    def laid_on(self, motion: Motion, first_second: float, freedom: Freedom, *, raw: bool = False) -> Motion:
        """A piece that begins at this second. If it is ``raw``, only its fingers change."""
        seconds = first_second + np.arange(motion.frames) / motion.fps
        rotations = motion.local_rotations.copy()
        for shape in self.all_shapes(seconds):
            shape.apply(rotations, seconds, freedom(PARTS[f"{shape.side}_hand"]))
        motion = self.noted_on(replace(motion, local_rotations=rotations), first_second, raw=raw)
        seconds -= first_second
        if not raw and (holds := _near(motion.holds, seconds)):
            body = motion.world_pose()
            for hold in holds:
                frames, part = _part(body, hold, seconds)
                carrying.carry(hold, part, seconds[frames], motion.scene)
            for hold in holds:
                frames, part = _part(body, hold, seconds)
                carrying.close(hold, part, seconds[frames], REST, PALMS)
            motion = motion.posed(kinematics.to_local(body[0]), motion.root_position)
        if gazes := [gaze for gaze in motion.gazes if gaze.is_near(seconds, TURNING_SECONDS)]:
            gazes = _following_props(gazes, motion.holds, motion.world_pose(), motion.fps, PALMS)
            free_chest = freedom(_MOVED_BY_THE_CHEST)
            for hold in motion.holds:
                free_chest = np.minimum(free_chest, 1 - hold.shares(seconds, *[carrying.MARGIN_SECONDS] * 2))
            motion = looking.turned(motion, seconds, gazes, free_chest, freedom([*PARTS["head"], *PARTS["face"]]))
            missed = [replace(miss, time=miss.time + first_second) for miss in looking.misses(motion, seconds, gazes)]
            motion = replace(motion, misses=(*motion.misses, *missed))
        return motion


def refitted(motion: Motion, rotations: ndarray, root: ndarray, rest: ndarray, palms: ndarray) -> ndarray:
    """The world rotations of a body of other proportions that does a motion, with its props and its gaze met again."""
    seconds = np.arange(motion.frames) / motion.fps
    body = rotations.copy(), kinematics.positions(rotations, root, offsets(rest))
    for hold in _near(motion.holds, seconds):
        frames, part = _part(body, hold, seconds)
        carrying.close(hold, part, seconds[frames], rest, palms)
    if gazes := [gaze for gaze in motion.gazes if gaze.is_near(seconds, TURNING_SECONDS)]:
        ours = _following_props(gazes, motion.holds, motion.world_pose(), motion.fps, PALMS)
        looking.refit(body, rest, _following_props(gazes, motion.holds, body, motion.fps, palms), motion, ours)
    return body[0]


def misses_without_eyes(motion: Motion) -> tuple[Miss, ...]:
    """The gazes that a body fails to hold if its eyes cannot move. Its head sees each point as our own does."""
    if not any(gaze.goal for gaze in motion.gazes):
        return ()
    gazes = _following_props(list(motion.gazes), motion.holds, motion.world_pose(), motion.fps, PALMS)
    return looking.misses(motion, np.arange(motion.frames) / motion.fps, gazes, with_eyes=False)


def _near(holds: Sequence[Hold], seconds: ndarray) -> list[Hold]:
    return [hold for hold in holds if hold.is_near(seconds, carrying.MARGIN_SECONDS)]


def _part(body: Pose, hold: Hold, seconds: ndarray) -> tuple[slice, Pose]:
    """The frames that a hold may change, and a view of the body in them."""
    margin = carrying.MARGIN_SECONDS
    frames = slice(*np.searchsorted(seconds, [hold.start - margin, hold.end + margin]))
    return frames, (body[0][frames], body[1][frames])


def _following_props(gazes: list[Gaze], holds: Sequence[Hold], body: Pose, fps: float, palms: ndarray) -> list[Gaze]:
    if not any(gaze.prop for gaze in gazes):
        return gazes
    tracks = props.tracks(holds, body, fps, palms)
    return [
        replace(gaze, points=tracks[gaze.prop].centres, points_start=0, fps=fps) if gaze.prop in tracks else gaze
        for gaze in gazes
    ]
