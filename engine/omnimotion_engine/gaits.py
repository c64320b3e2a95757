"""Travel at a given speed and in a given direction: as a whole motion, as a loop, or as one stride."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from omnimotion_engine.constraints import Constraints
from omnimotion_engine.plan import Plan, Segment
from omnimotion_engine.playback import Gait
from omnimotion_engine.requests import shown
from omnimotion_motion import feet, laps, signals, strides, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.aims import along
from omnimotion_motion.cleanup import plant_feet
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion
from omnimotion_motion.own_body import with_arms_outside
from omnimotion_motion.skeleton import BODY_JOINT_COUNT
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import ORIGIN

Perform = Callable[[Plan], Motion]

TRAVELLING = 0.2
"""Metres a second. A slower motion is not a gait."""
_SKETCH_FRAMES = 120
_SETTING_OFF_FRAMES = 15
"""A sketch may begin from standing, so its first frames say nothing of its pace."""
_COMPASS_RADIANS = math.pi / 4
"""A direction that a prompt chooses is rounded to one of a game's eight."""
_SMOOTHING_SECONDS = 0.04
_SWAY_FRAMES = 8
_STRAIGHT_RADIANS = 1.2
"""A loop that turns by more goes round a curve."""
_COURSE_GOAL_FRAMES = 30
"""About a stride, so that the goals do not hold the pelvis from swaying."""
_ATTEMPTS = 8
"""A sketch may hold no whole stride. Further ones are drawn from the same seed."""
_STRIDES_COMPARED = 4
_GOOD_FIT = 0.25
"""The first stride with a smaller misfit is taken, or else the best of so many."""
_MOST_TIMINGS = 3
_UNSEEN_LIMP = 0.012
_WORST_LIMP = 0.5
"""As shares of a stride."""
_LIMP_WEIGHT = 4
"""A limp of a sixteenth of a stride is then too much for a good fit."""
_ON_FLOOR_METRES = 0.02
_SHORTEST_STEP_FRAMES = 4
_MOST_HURRY = 1.6
"""Strides are played at most so many times faster or slower than they were made, to fill a loop."""


def _sketch(plan: Plan, frames: int, velocity: ndarray | None = None) -> Plan:
    """The plan's first prompt from the origin, with the model's own frames, on a straight course if one is given."""
    timeline = (Segment(plan.timeline[0].text, frames),)
    bare = replace(plan, timeline=timeline, gait=None, loop=False, in_place=False, fps=FPS, start=ORIGIN, raw=True)
    return bare if velocity is None else on_course(bare, velocity)


def _gait_in(sketch: Motion) -> Motion:
    """Its planted feet, and not its goals, then say how far each stride goes."""
    return with_arms_outside(plant_feet(transforms.smooth(sketch, _SMOOTHING_SECONDS)))[_SETTING_OFF_FRAMES:]


def _own_steps(motion: Motion) -> ndarray:
    """Its velocity in each frame, as the body faces, less the sway of a stride."""
    steps = np.diff(motion.root_position, axis=0) * transforms.GROUND
    return signals.smooth(quat.rotate(quat.about(quat.Y, -transforms.headings(motion)[:-1]), steps), _SWAY_FRAMES) * FPS


def _natural_velocity(steps: ndarray) -> ndarray:
    """That of the faster half of a sketch, which may also stand and wait."""
    speeds = quat.length(steps)
    velocity = steps[speeds >= np.median(speeds)].mean(0)
    return _velocity(float(quat.length(velocity)), _compass_direction(velocity))


def _velocity(speed: float, direction: float) -> ndarray:
    return speed * np.array([math.sin(direction), 0, math.cos(direction)])


def _compass_direction(velocity: ndarray) -> float:
    if quat.length(velocity) < TRAVELLING:
        return 0.0
    return round(math.atan2(velocity[0], velocity[2]) / _COMPASS_RADIANS) * _COMPASS_RADIANS


def velocity_of(plan: Plan, gait: Gait, perform: Perform, scale: float) -> ndarray:
    """On our body, as it faces, where the rig is ``scale`` times as fast. The prompt settles what is left open."""
    if gait.speed is not None and gait.direction is not None:
        return _velocity(gait.speed / scale, gait.direction)
    natural = _natural_velocity(_own_steps(_gait_in(perform(_sketch(plan, _SKETCH_FRAMES)))))
    speed = float(quat.length(natural)) if gait.speed is None else gait.speed / scale
    if gait.speed is None and speed < TRAVELLING:
        field = "cycle" if gait.cycle else "direction"
        raise OmniMotionError(f"{field}: this prompt stays on the spot; give a speed, or describe a way of travelling")
    return _velocity(speed, _compass_direction(natural) if gait.direction is None else gait.direction)


def on_course(plan: Plan, velocity: ndarray, every: int = 1) -> Plan:
    """With a goal for the pelvis in every so many frames, and in the last."""
    frames = np.union1d(np.arange(0, plan.frames, every), plan.frames - 1)
    places = plan.start.points(frames[:, None] / FPS * velocity)
    return replace(plan, gait=None, constraints=Constraints(along(frames, places, plan.start.radians)))


def cycle(plan: Plan, gait: Gait, perform: Perform) -> Motion:
    """One stride, which begins on the left foot."""
    # As in nature, a body with legs a quarter as long takes strides twice as quick, and so goes half as fast.
    velocity = velocity_of(plan, gait, perform, math.sqrt(gait.size))
    attempts = []
    for attempt in range(_ATTEMPTS if velocity.any() else 0):
        sketch = _sketch(replace(plan, seed=(plan.seed + attempt * 2**32) % 2**64), _SKETCH_FRAMES, velocity)
        if stride := _stride_in(_gait_in(perform(sketch)), velocity / math.sqrt(gait.size), gait.size, raw=plan.raw):
            attempts.append(stride)
            if stride.misfit < _GOOD_FIT or len(attempts) == _STRIDES_COMPARED:
                break
    if not attempts:
        prompt = shown(plan.timeline[0].text)
        raise OmniMotionError(f"cycle: {prompt} takes no whole stride; give a higher speed, or make it a loop")
    best = min(attempts, key=lambda stride: stride.misfit)
    return _delivered(best.loop, plan)


@dataclass(frozen=True)
class _Stride:
    loop: Motion
    misfit: float
    """The share of its way that the legs made up, and of its time with a foot dragged or not down, and its limp."""


def _stride_in(motion: Motion, velocity: ndarray, size: float, *, raw: bool) -> _Stride | None:
    """Its best, timed for a velocity."""
    if (run := strides.best_run(motion, strides.strides_of(motion), 1)) is None:
        return None
    own_frames = (run[0, 2] - run[0, 0]) * math.sqrt(size)
    metres = quat.length(strides.cut(motion, run, 2).root_position[-1] * transforms.GROUND)
    # Half way between keeping the model's timing and keeping its length of stride. Each step has whole frames.
    frames = math.sqrt(own_frames * metres / quat.length(velocity) * FPS)
    frames = 2 * max(round(frames / 2), _SHORTEST_STEP_FRAMES)
    cut = strides.cut(motion, run, frames)
    shift = velocity * frames / FPS
    loop = strides.looped(cut, shift, 1, raw=raw)
    made_up = float(quat.length(cut.root_position[-1] * transforms.GROUND - shift) / quat.length(shift))
    if raw:
        return _Stride(loop, made_up)
    loop, limp = _evened(loop, shift)
    return _Stride(loop, made_up + _faulty_footing(loop) + _LIMP_WEIGHT * limp)


def _evened(loop: Motion, shift: ndarray) -> tuple[Motion, float]:
    """Planting moves the landings a little, so a planted stride is timed again. Also gives the limp that is left."""
    timings: list[tuple[Motion, float]] = []
    stride = _landings(loop)
    while len(stride) and len(timings) < _MOST_TIMINGS:
        loop = strides.looped(strides.cut(_with_neighbours(loop), stride, loop.frames), shift, 1)
        if len(stride := _landings(loop)):
            timings.append((loop, strides.limp(stride)))
            if strides.limp(stride) < _UNSEEN_LIMP:
                break
    return min(timings, key=lambda timing: timing[1], default=(loop, _WORST_LIMP))


def _with_neighbours(loop: Motion) -> Motion:
    return laps.extended(loop, laps.lap_of(loop), loop.frames)


def _landings(loop: Motion) -> ndarray:
    """(1, 3): a whole stride's among a loop's neighbours. It has no rows if the feet do not take turns."""
    return strides.strides_of(_with_neighbours(loop))[-1:]


def _faulty_footing(loop: Motion) -> float:
    """0 if each foot is down at the start of its half of a stride, and one is at rest whenever any is on the floor."""
    down = loop.contacts[:, ::2] | loop.contacts[:, 1::2]
    on_floor = feet.sole_heights(*loop.world_pose(BODY_JOINT_COUNT)).min((1, 2)) < _ON_FLOOR_METRES
    dragged = on_floor & ~down.any(1)
    return float(2 * dragged.mean() + (not down[0, 0]) + (not down[loop.frames // 2, 1]) / 4)


def _straight_velocity(plan: Plan, perform: Perform) -> ndarray | None:
    """That of its prompt, if that is a gait and does not go round a curve."""
    motion = _gait_in(perform(_sketch(plan, _SKETCH_FRAMES)))
    steps = _own_steps(motion)
    headings = transforms.headings(motion)[: plan.frames]
    curves = abs(headings[-1] - headings[0]) > _STRAIGHT_RADIANS
    if curves or len(strides.strides_of(motion)) < 2 or quat.length(np.median(steps, 0)) < TRAVELLING:
        return None
    return _natural_velocity(steps)


def in_whole_strides(plan: Plan, perform: Perform, velocity: ndarray | None) -> Motion | None:
    """A loop of the plan's length with evenly timed steps, if it is a gait that goes straight."""
    if len(plan.timeline) > 1 or plan.constraints or plan.music or plan.speech:
        return None
    course = _straight_velocity(plan, perform) if velocity is None else velocity
    if course is None or not course.any():
        return None
    motion = _gait_in(perform(_sketch(plan, max(plan.frames + 3 * FPS, _SKETCH_FRAMES), course)))
    if not len(found := strides.strides_of(motion)):
        return None
    count = max(round(plan.frames / np.median(found[:, 2] - found[:, 0])), 1)
    # If the sketch stumbles, a shorter run of it is played several times.
    for repeats in (divisor for divisor in range(1, count + 1) if count % divisor == 0):
        if (run := strides.best_run(motion, found, count // repeats)) is not None:
            break
    else:
        return None
    hurry = (run[-1, 2] - run[0, 0]) * repeats / plan.frames
    if not 1 / _MOST_HURRY < hurry < _MOST_HURRY:
        return None
    cut = strides.cut(motion, run, round(plan.frames / repeats))
    if velocity is None:
        shift = quat.unit(course) * quat.length(cut.root_position[-1] * transforms.GROUND)
    else:
        shift = velocity * plan.frames / repeats / FPS
    once = strides.looped(cut, shift, len(run), raw=plan.raw)
    whole = laps.extended(once, laps.lap_of(once), once.frames * (repeats - 1))[-once.frames * repeats :]
    whole = laps.marked(whole, transforms.Placement(0.0, shift * repeats))
    return _delivered(laps.stretched(whole, plan.frames, FPS), plan)


def travelled(plan: Plan, velocity: ndarray, frames_of: Callable[[Plan], Iterator[Motion]]) -> Iterator[Motion]:
    """The plan's frames, on a straight and even course. Between its goals the pelvis is free to sway."""
    course = on_course(plan, velocity, _COURSE_GOAL_FRAMES)
    return (replace(piece, misses=()) for piece in frames_of(course))


def _delivered(loop: Motion, plan: Plan) -> Motion:
    loop = laps.at_rate(laps.in_place(loop) if plan.in_place else loop, plan.fps)
    lap = plan.start.after(laps.lap_of(loop)).after(plan.start.inverse())
    return replace(laps.marked(plan.start.apply(loop), lap), seed=plan.seed, misses=())
