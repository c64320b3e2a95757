"""The move in which a prop is picked up or put down, and the goals that a timeline's handlings give the hands."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from numpy import ndarray

from omnimotion_engine.scenes import moves, paces
from omnimotion_engine.scenes.moves import Draft, Move
from omnimotion_engine.scenes.spots import Post
from omnimotion_motion import aims, grips
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.gazes import Gaze
from omnimotion_motion.overlays import Overlay
from omnimotion_motion.props import Spot
from omnimotion_motion.seating import Seat
from omnimotion_motion.things import Thing
from omnimotion_motion.timing import FPS

_STOOPING_BELOW = 0.45
_STRETCHING_ABOVE = 1.5
_REACH_FRAMES = 60
_STOOP_FRAMES = 84
"""The hand is on the prop in the middle of each."""
_TURNING_FRAMES = 15
_GLANCE_SECONDS = 0.4
_PROMPTS = {
    ("low", True): ("pick something up from the floor", "pick up a box"),
    ("low", False): ("place an item on the ground", "set a box down"),
    ("middle", True): ("pick something up from a table",) * 2,
    ("middle", False): ("put something on a table",) * 2,
    ("high", True): ("reach for a high shelf",) * 2,
    ("high", False): ("reach for a high shelf",) * 2,
}
"""By the spot's height and whether the prop is taken: for one hand, and for two."""


@dataclass(eq=False)
class Handling:
    """One picking up or putting down."""

    prop: Thing
    """As it stands there."""
    sides: tuple[str, ...]
    post: Post
    entry: int
    takes: bool
    frames: tuple[int, int] = (0, 0)
    """The first and the end of its move, once that is laid."""

    @property
    def second(self) -> float:
        return sum(self.frames) // 2 / FPS

    @property
    def facing(self) -> float:
        """The way from the body to the prop, in the prop's own frame."""
        return self.post.heading + float(self.post.bearing(self.prop.position)) - self.prop.heading

    @property
    def spot(self) -> Spot:
        return Spot(self.prop.position, self.prop.heading)


@dataclass(frozen=True, eq=False)
class Reach(Move):
    handling: Handling
    seat: Seat | None
    knows_heading: bool
    on_steps: bool

    @classmethod
    def of(cls, handling: Handling, seat: Seat | None, *, knows_heading: bool, on_steps: bool) -> "Reach":
        height = handling.prop.position[1] - handling.post.place[1]
        level = "low" if height < _STOOPING_BELOW else "high" if height > _STRETCHING_ABOVE else "middle"
        text = _PROMPTS[level, handling.takes][len(handling.sides) - 1]
        text += " with the left hand" * (handling.sides == ("left",))
        frames = _STOOP_FRAMES if level == "low" else _REACH_FRAMES
        return cls(paces.while_seated(text) if seat else text, frames, handling, seat, knows_heading, on_steps)

    def lay(self, draft: Draft, frames: int) -> None:
        self.handling.frames = (draft.frame, draft.frame + frames)
        if self.seat:
            moves.Sit(self.text, frames, self.seat).lay(draft, frames)
            return
        # In every frame, or the model would take the hand's goal for the way that the body is to go.
        post = self.handling.post
        headings = np.where(self.knows_heading | (np.arange(frames) >= _TURNING_FRAMES), post.heading, np.nan)
        draft.aim(np.arange(frames), post.place * [1, np.nan, 1], headings)
        stay = moves.StayOnSteps(self.text, frames, post.place) if self.on_steps else Move(self.text, frames)
        stay.lay(draft, frames)


def goals_of(handlings: Sequence[Handling], frames: int, size: float) -> tuple[ndarray, Overlay]:
    """The aims for the hands, and the holds, with a glance at each spot. The handlings take and leave by turns."""
    found = [np.zeros(0, aims.AIM)]
    holds = []
    for taking, leaving in zip_longest(handlings[::2], handlings[1::2]):
        prop = taking.prop
        hold = grips.hold(
            prop.name,
            prop.size,
            taking.sides,
            taking.second,
            leaving.second if leaving else math.inf,
            facing=taking.facing,
            taken=taking.spot,
            left=leaving.spot if leaving else None,
            ground=min(handling.post.place[1] for handling in (taking, leaving) if handling),
        )
        if (width := float(quat.length(hold.grips[0].palm - hold.grips[-1].palm))) > grips.WIDEST_IN_TWO_HANDS:
            raise OmniMotionError(
                f"timeline[{taking.entry}].with: {prop.name!r} is {width * size:.2f} m across, and this body's hands "
                f"span {grips.WIDEST_IN_TWO_HANDS * size:.2f} m"
            )
        holds.append(hold)
        found.append(grips.aims_of(hold, frames, "timeline", (taking.entry, (leaving or taking).entry)))
    glances = [Gaze(each.second - _GLANCE_SECONDS, each.second, each.prop.centre) for each in handlings]
    return aims.merged(*found), Overlay(gazes=tuple(glances), holds=tuple(holds))
