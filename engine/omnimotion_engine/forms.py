"""Choose how a plan is made: as a cycle, a loop, an action from rest, an edit, or straight through."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from omnimotion_engine import gaits, looping, resting
from omnimotion_engine.plan import Plan
from omnimotion_motion.motion import Motion, joined


def made(plan: Plan, frames_of: Callable[[Plan], Iterator[Motion]], history_frames: int) -> Iterator[Motion]:
    """``frames_of`` runs the clip loop on any version of the plan."""

    def perform(version: Plan) -> Motion:
        return joined(list(frames_of(version)))

    gait = plan.gait
    if gait and gait.cycle:
        yield gaits.cycle(plan, gait, perform)
        return
    velocity = gaits.velocity_of(plan, gait, perform, gait.size) if gait else None
    if plan.rest:
        yield resting.rested(plan, plan.rest, perform)
    elif plan.loop and (loop := gaits.in_whole_strides(plan, perform, velocity)):
        yield loop
    elif plan.loop:
        yield looping.looped(replace(plan, gait=None), perform, history_frames, velocity)
    elif velocity is not None:
        yield from gaits.travelled(plan, velocity, frames_of)
    elif plan.edited_span:
        yield from plan.edited_span.finished(frames_of(plan), plan.fps, raw=plan.raw, in_place=plan.in_place)
    else:
        yield from frames_of(plan)
