"""Make an action that starts and ends in one pose, and takes as long as it needs."""

import math
from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_engine.constraints import Constraints, Kept
from omnimotion_engine.gaits import Perform
from omnimotion_engine.plan import Plan, Segment
from omnimotion_engine.playback import Rest
from omnimotion_motion import laps, signals, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.aims import along
from omnimotion_motion.feet import ANKLES
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT_COUNT
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND, ORIGIN, Placement

IDLING = Plan((Segment("stand still", 2 * FPS),), seed=0, with_face=False)
"""Its seed is fixed, so that all the clips of one model share their idle pose."""
_SKETCH_FRAMES = 120
_HELD_FRAMES = 2
"""The pose is held for so long at each end, so that the body is still there."""
_WIND_UP_FRAMES = 4
_SETTLING_FRAMES = 12
"""The model has so long to get from the pose into the action, and back."""
_FRAMES_A_METRE_OF_STEP = 25
"""And longer, if its feet must step back into their places."""
_SPOT_GOAL_FRAMES = 39
_BEGUN = 0.15
_UNDER_WAY = 0.6
_OVER = 0.35
"""Shares of the furthest that an action gets from its pose."""
_LOOK_AHEAD_FRAMES = 4
"""A body that passes through its pose at speed is as far from rest as it will get in so many frames."""
_STRAY_METRES = 0.3
_STRAY_RADIANS = 0.7
"""An action that gets no further, or turns no more, is made to come back."""
_QUICKEST_TURN_FRAMES = 26
_FRAMES_A_RADIAN = 7
_TURN_GOAL_FRAMES = 6
"""A turn has a goal for its heading so often, which tells the model which way round to go."""


def typical_pose(idling: Motion) -> Motion:
    """A pose to rest in: of a motion's later frames, one with its feet down that is most like the others."""
    later = idling[idling.frames // 3 :]
    positions = _own_positions(later)
    oddness = quat.length(positions - np.median(positions, 0)).mean(1)
    lifted_feet = (~later.contacts.reshape(-1, 2, 2).any(2)).sum(1)
    return transforms.to_origin(later[int(np.argmin(oddness + lifted_feet)) :][:1])[0]


def rested(plan: Plan, rest: Rest, perform: Perform) -> Motion:
    pose = rest.pose
    assert pose, "the pipeline gives the idle pose"
    bare = replace(plan, rest=None, loop=False, in_place=False, fps=FPS)
    if rest.turn is not None:
        frames = plan.frames if rest.timed else _QUICKEST_TURN_FRAMES + round(abs(rest.turn) * _FRAMES_A_RADIAN)
        motion = perform(_turning(bare, pose, rest.turn, frames + plan.loop))
    elif rest.timed:
        whole = _lasting(bare, plan.frames + plan.loop)
        end = plan.start if rest.on_the_spot else _end_of(perform(between(whole, pose, None)), bare)
        motion = perform(between(whole, pose, end))
    else:
        motion = _as_long_as_needed(bare, pose, perform, on_the_spot=rest.on_the_spot)
    return _delivered(motion, plan)


def _as_long_as_needed(plan: Plan, pose: Motion, perform: Perform, *, on_the_spot: bool) -> Motion:
    """The action is cut from a longer sketch. The model then makes the ways into it and out of it."""
    sketching = _lasting(plan, _SKETCH_FRAMES)
    if on_the_spot:
        at = np.arange(_SPOT_GOAL_FRAMES, _SKETCH_FRAMES, _SPOT_GOAL_FRAMES)
        sketching = replace(sketching, constraints=Constraints(along(at, plan.start.shift, np.nan)))
    sketch = perform(between(sketching, pose, None))
    action = sketch[action_in(sketch, pose)]
    end = plan.start if on_the_spot else _end_of(action, plan)
    ways = action[-1:].joint_positions()[0, ANKLES] - end.apply(pose).joint_positions()[0, ANKLES]
    settling = _SETTLING_FRAMES + round(float(quat.length(ways).sum()) * _FRAMES_A_METRE_OF_STEP)
    whole = _lasting(plan, 2 * _HELD_FRAMES + _WIND_UP_FRAMES + action.frames + settling)
    return perform(between(whole, pose, end, action))


def _lasting(plan: Plan, frames: int) -> Plan:
    last = plan.timeline[-1]
    return replace(plan, timeline=(*plan.timeline[:-1], replace(last, frames=last.frames + frames - plan.frames)))


def between(plan: Plan, pose: Motion, end: Placement | None, action: Motion | None = None) -> Plan:
    """With the pose kept at its start and, if that has a place, at its end. An action is kept between them."""
    joints = list(range(JOINT_COUNT))
    kept = [Kept(0, _HELD_FRAMES, pose, 0, joints, "start")]
    if action:
        kept.append(Kept(_HELD_FRAMES + _WIND_UP_FRAMES, action.frames, action, 0, joints, "action"))
    if end:
        kept.append(Kept(plan.frames - _HELD_FRAMES, _HELD_FRAMES, pose, 0, joints, "end"))
    anchors: dict[object, Placement] = {"start": plan.start, "action": ORIGIN, "end": end or ORIGIN}
    return replace(plan, constraints=replace(plan.constraints, kept=tuple(kept), anchors=anchors))


def _turning(plan: Plan, pose: Motion, radians: float, frames: int) -> Plan:
    plan = _lasting(plan, frames)
    if not plan.constraints:
        at = np.arange(_TURN_GOAL_FRAMES, frames - _TURN_GOAL_FRAMES, _TURN_GOAL_FRAMES)
        headings = plan.start.radians + radians * signals.fade_in(frames)[at, 0]
        plan = replace(plan, constraints=Constraints(along(at, plan.start.shift, headings)))
        place = plan.start.shift
    else:
        places = plan.constraints.aims[plan.constraints.aims["joint"] == 0]["position"]
        place = np.nan_to_num(places[-1]) * GROUND if len(places) else plan.start.shift
    return between(plan, pose, Placement(plan.start.radians + radians, place))


def _end_of(action: Motion, plan: Plan) -> Placement:
    """Where an action is to come to rest."""
    away = plan.start.inverse().after(transforms.placement_at(action, -1))
    turn = math.remainder(away.radians, math.tau)
    comes_back = quat.length(away.shift) < _STRAY_METRES and not plan.constraints
    return plan.start.after(Placement(turn * (abs(turn) > _STRAY_RADIANS), away.shift * (not comes_back)))


def _own_positions(motion: Motion) -> ndarray:
    """The body's joints, less its place and its heading."""
    positions = motion.world_pose(BODY_JOINT_COUNT)[1]
    unturn = quat.about(quat.Y, -transforms.headings(motion))
    return quat.rotate(unturn[:, None], positions - positions[:, :1] * GROUND)


def action_in(sketch: Motion, pose: Motion) -> slice:
    """The frames from where a sketch leaves its pose until it is first nearly back, or else as near as it gets."""
    distances = quat.length(_own_positions(sketch) - _own_positions(pose)).mean(1)
    speeds = quat.length(signals.steps(sketch.world_pose(BODY_JOINT_COUNT)[1])).mean(1)
    unrest = distances + _LOOK_AHEAD_FRAMES * signals.smooth(speeds, 2)
    under_way = int(np.argmax(unrest >= _UNDER_WAY * unrest.max()))
    first = max(np.flatnonzero(unrest[:under_way] < _BEGUN * unrest.max()), default=_HELD_FRAMES)
    peak = int(unrest.argmax())
    calm = peak + np.flatnonzero(unrest[peak:] <= max(_OVER * unrest.max(), 1.2 * unrest[peak:].min()))
    return slice(first, max(int(calm[0]), first) + 1)


def _delivered(motion: Motion, plan: Plan) -> Motion:
    misses = motion.misses if plan.constraints else ()
    if plan.in_place:
        motion = transforms.in_place(motion)
    motion = transforms.between_its_ends(motion, plan.fps)
    if plan.loop:
        motion = laps.marked(motion[:-1], laps.between(motion, motion[-1:]))
    return replace(motion, misses=misses)
