"""How far a clip should get towards a goal that lies beyond its end."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_engine.clip_inputs import ClipInputs
from omnimotion_engine.clips import ClipRequest
from omnimotion_engine.constraints import Constraints
from omnimotion_engine.plan import Plan
from omnimotion_motion import features, feet
from omnimotion_motion import quaternions as quat
from omnimotion_motion.goals import Goals
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND, Placement

_ARMS_LENGTH = 0.35
"""The body stops so many metres short of a limb's target."""
_FASTEST_STEP = 5 / FPS
"""Metres a frame: a fast run."""
_LEAST_PACE = 1e-3
"""Prompts that all stand still share the way evenly."""
_ON_FLOOR_METRES = 0.06
_UPRIGHT_PELVIS_METRES = 0.7
_TOLERATED_DRAG_METRES = 0.3
_TOLERATED_DRAG_SHARE = 0.6
_WALKED_DRAG_SHARE = 0.35
"""Planting hides the second share of a clip's way in its steps. Over the first, it has too few steps to hide it in."""
_FASTEST_WALK = 2 / FPS
_LONGEST_JOINED_PROMPT = 200


def dragged_metres(clip: Motion) -> float:
    """How far an upright body is carried over the ground with no step to take it there."""
    rotations, positions = clip.world_pose(BODY_JOINT_COUNT)
    slides = feet.foot_steps(positions).reshape(clip.frames, -1, 3)
    stillest = slides[np.arange(clip.frames), quat.length(slides).argmin(1)]
    on_feet = feet.sole_heights(rotations, positions).min((1, 2)) < _ON_FLOOR_METRES
    upright = clip.root_position[:, 1] > _UPRIGHT_PELVIS_METRES
    return float(quat.length(stillest[on_feet & upright].sum(0)))


def walked(
    request: ClipRequest, text: str, inputs: ClipInputs, sample: Callable[[ClipRequest], ndarray], kept: int
) -> ndarray:
    """The clip. If its prompt keeps the feet from going where the goals take the body, it is told to walk.

    Only its first ``kept`` frames count. The goals after those are for the next prompt to meet.
    """
    best = sample(request)
    if request.goals is None or not request.goals.placed.any():
        return best
    clip = features.decode(best[:kept])
    way = float(quat.length(clip.root_position * GROUND).max())
    least = dragged_metres(clip)
    if least <= max(_TOLERATED_DRAG_METRES, _TOLERATED_DRAG_SHARE * way) or way > _FASTEST_WALK * clip.frames:
        return best
    both_at_once = [f"{text} while walking"] if 0 < len(text) < _LONGEST_JOINED_PROMPT else []
    for prompt in (*both_at_once, "walk"):
        attempt = sample(replace(request, text=inputs.text(prompt), new_prompt=True))
        if (dragged := dragged_metres(features.decode(attempt[:kept]))) < least:
            best = attempt
            least = dragged
        if least <= _WALKED_DRAG_SHARE * way:
            break
    return best


class Pacing:
    """The way to the next goal is shared among the prompts that come before it, by how fast each travels alone."""

    def __init__(self, plan: Plan, inputs: ClipInputs, sample: Callable[[ClipRequest], ndarray]) -> None:
        self._plan = plan
        self._inputs = inputs
        self._sample = sample
        self._paces: dict[str, float] = {}

    def onward(
        self, constraints: Constraints, goals: Goals, first: int, place: Placement
    ) -> tuple[int, ndarray] | None:
        """The frame and the place that a clip is bound for after its own goals, both in the clip's own frame."""
        end = first + goals.frames
        if (following := constraints.next_place(end)) is None:
            return None
        arrival, destination, of_pelvis = following
        placed_frames = np.flatnonzero(goals.placed.any(1))
        last_placed = int(placed_frames[-1]) if len(placed_frames) else 0
        departure = first + last_placed
        origin = np.nan_to_num(goals.positions[last_placed, goals.placed[last_placed].argmax()]) * GROUND
        way = place.inverse().points(destination) * GROUND - origin
        if not of_pelvis:
            way *= max(1 - _ARMS_LENGTH / (quat.length(way) + 1e-6), 0)
        step = way / (arrival - departure)

        since = min(departure + self._inputs.checkpoint.lengths.history_frames, arrival - 1)
        ahead = self._plan.segments_between(since, arrival)
        if len({segment.text for segment in ahead}) > 1:
            paces = np.array([self._pace(segment.text) for segment in ahead])
            step = step * paces[0] / np.average(paces, weights=[segment.frames for segment in ahead])
            arrival = max(since + ahead[0].frames, end)
        step *= min(_FASTEST_STEP / (quat.length(step) + 1e-9), 1)
        return arrival - first, origin + step * (arrival - departure)

    def _pace(self, text: str) -> float:
        """The square of a prompt's speed, so that one that merely shuffles gets next to none of the way."""
        if text not in self._paces:
            frames = self._inputs.checkpoint.lengths.clip_frames
            alone = self._sample(ClipRequest(frames, (self._plan.seed,), self._inputs.text(text)))
            speed = float(quat.length(alone[:, features.COLUMNS["velocity"]].mean(0)))
            self._paces[text] = speed**2 + _LEAST_PACE
        return self._paces[text]
