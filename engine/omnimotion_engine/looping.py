"""Make a motion whose last frame leads into its first: it is made to end with the frames that it begins with."""

import math
from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_engine.constraints import Kept
from omnimotion_engine.gaits import Perform, on_course
from omnimotion_engine.plan import Plan
from omnimotion_motion import laps, signals, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT_COUNT
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND, ORIGIN, Placement, placement_at

_TRAVELLING = 0.3
"""Metres a second. A slower motion is not a gait."""
_SPEED_SMOOTHING_FRAMES = 5
_NEARLY_ALONG = 0.9
"""The cosine of about 25 degrees."""
_STRAY_METRES = 0.5
_STRAY_RADIANS = 1.2
"""A motion that gets no further, or turns no more, is made to come back."""


def looped(plan: Plan, perform: Perform, overlap: int, velocity: ndarray | None = None) -> Motion:
    """A first attempt gives the ``overlap`` frames that the loop is then made to begin and end with.

    A ``velocity``, as the body faces, says how far a lap goes.
    """
    once = replace(plan, loop=False, in_place=False, fps=FPS)
    sketch = perform(once if velocity is None else on_course(once, velocity))
    speeds = signals.smooth(quat.length(signals.steps(sketch.root_position * GROUND)) * FPS, _SPEED_SMOOTHING_FRAMES)
    # A gait is joined in its stride. Any other action begins at its beginning.
    middle = max(sketch.frames // 2 - overlap, 0)
    steady = len(plan.timeline) == 1 and not plan.constraints and np.median(speeds[middle:]) > _TRAVELLING
    first = middle if steady and speeds[middle] > _TRAVELLING else 0
    opening = sketch[first : first + overlap]
    if first:
        opening = plan.start.after(placement_at(sketch, first).inverse()).apply(opening)
    asked = plan.constraints.aims
    faces_freely = bool(np.isnan(asked["heading"][asked["frame"] > 0]).all())
    lap = _lap(sketch[first:], plan.frames, plan.start, asked.size > 0, plan.in_place and faces_freely)
    if velocity is not None:
        lap = plan.start.after(Placement(0.0, velocity * plan.frames / FPS)).after(plan.start.inverse())
    ends = [Kept(at, overlap, opening, 0, list(range(JOINT_COUNT)), at) for at in (0, plan.frames)]
    constraints = replace(plan.constraints, kept=tuple(ends), anchors={0: ORIGIN, plan.frames: lap})
    timeline = (*plan.timeline[:-1], replace(plan.timeline[-1], frames=plan.timeline[-1].frames + overlap))
    motion = perform(replace(once, timeline=timeline, constraints=constraints))[: plan.frames]

    # Filters must see the laps before and after. The rate is met with a whole number of frames to a lap.
    three = laps.extended(motion, lap, plan.frames)
    if plan.in_place:
        three = transforms.in_place(three)
        three = Placement(0, (motion.root_position[0] - three.root_position[plan.frames]) * GROUND).apply(three)
    count = plan.delivered_frames
    result = transforms.at_frames(three, plan.frames + np.arange(count) * plan.frames / count)
    lap = laps.between(three[plan.frames :], three[2 * plan.frames :])
    return replace(laps.marked(result, lap), fps=plan.fps, misses=motion.misses)


def _lap(sketch: Motion, frames: int, start: Placement, bound: bool, in_place: bool) -> Placement:
    """What takes a lap's first frames to the next lap's, if it goes on for so many frames as a sketch does.

    One that is ``bound`` by goals ends where the sketch does. One that plays ``in_place`` cannot add up turns.
    """
    if bound:
        (beginning, ending) = placement_at(sketch, 0), placement_at(sketch, -1)
        if in_place and abs(math.remainder(ending.radians - beginning.radians, math.tau)) < _STRAY_RADIANS:
            ending = replace(ending, radians=beginning.radians)
        return ending.after(beginning.inverse())
    steps = signals.steps(transforms.to_origin(sketch)[0].root_position * GROUND)
    rounds = frames / sketch.frames
    turn = float(np.diff(transforms.headings(sketch)[[0, -1]])[0]) * rounds
    whole_turns = 2 * np.pi * round(turn / 2 / np.pi)
    returns = in_place or abs(turn - whole_turns) < _STRAY_RADIANS
    if returns and not whole_turns:
        turn = 0.0
        shift = steps.sum(0) * rounds
    else:
        turn = whole_turns if returns else turn
        # Its steps, each as the body faces, laid along an even turn.
        headings = transforms.headings(sketch)
        mean_step = quat.rotate(quat.about(quat.Y, headings[0] - headings), steps).mean(0)
        shift = quat.rotate(quat.about(quat.Y, np.arange(frames) * turn / frames), mean_step).sum(0)
    if quat.length(shift) < _STRAY_METRES:
        shift = shift * 0
    elif not turn:
        # A game's cycle goes straight along one of the body's own axes, if it nearly does.
        along = shift * (np.abs(shift) == np.abs(shift).max())
        shift = along if quat.length(along) > _NEARLY_ALONG * quat.length(shift) else shift
    return start.after(Placement(turn, shift)).after(start.inverse())
