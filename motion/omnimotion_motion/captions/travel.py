"""Events of getting about: walks, runs, steps and turns."""

from collections.abc import Iterator

import numpy as np

from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.captions.body import FORWARD, SIDEWAYS, UP, Body, Event, Posture, fact, side_of, way_of
from omnimotion_motion.timing import FPS

_LONGEST = 5 * FPS
_MOST_STEPS_COUNTED = 6
# Metres a second. The paces are where people start to use each word.
_TRAVELLING_SPEED = 0.22
_SLOW_WALK_SPEED = 0.65
_NORMAL_WALK_SPEED = 0.85
_FAST_WALK_SPEED = 1.33
_FASTEST_WALK_SPEED = 2.1
_SLOW_RUN_SPEED = 2.3
_FAST_RUN_SPEED = 3.3
# Degrees by which the heading changes along a path.
_STRAIGHT_DEGREES = 25
_CURVE_DEGREES = 45
_WINDING_DEGREES = 50
_DOUBLING_BACK_DEGREES = 140
_CIRCLE_DEGREES = 230
# Degrees turned on the spot, with room around a quarter, a half and a whole turn.
_LEAST_TURN_DEGREES = 60
_TURN_AROUND_DEGREES = 130
_MOST_TURN_AROUND_DEGREES = 220
_SPIN_DEGREES = 280


def gaits(body: Body) -> Iterator[Event]:
    """Stretches of travel in one direction, cut into pieces of a clip's length at most."""
    forward = body.velocity[:, FORWARD]
    sideways = body.velocity[:, SIDEWAYS]
    ways = {"forward": forward, "backward": -forward, "left": sideways, "right": -sideways}
    on_level = signals.smooth(body.soles.min(1), 4) < 0.12
    for way, along in ways.items():
        moving = (along > _TRAVELLING_SPEED) & (along > 0.75 * body.speed) & on_level & ~body.holds(Posture.UPSIDE_DOWN)
        for first, last in signals.runs(moving, min(36, max(body.frames * 2 // 3, 15)), bridge=12):
            pieces = max(1, round((last - first) / _LONGEST * 2) - 1)
            for start in np.linspace(first, max(first, last - _LONGEST), pieces).astype(int):
                end = min(start + _LONGEST, last)
                if stated := _gait(body, start, end, way):
                    yield body.event(stated, start, end)
            if way == "forward" and last - first > 25 and body.speed[first:last].mean() > 0.6:
                yield from _stops(body, first, last)


def crawls(body: Body) -> Iterator[Event]:
    low = body.holds(Posture.ALL_FOURS) | body.holds(Posture.LYING)
    for start, end in signals.runs(low & (body.velocity[:, FORWARD] > 0.1), 40, bridge=15):
        if quat.length(body.travel(start, end)) > 0.5:
            yield body.event("crawl", start, end)


def _gait(body: Body, start: int, end: int, way: str) -> str | None:
    span = slice(start, end)
    speed = float(np.mean(body.speed[span]))
    turn = body.turn(start, end)
    if body.holds(Posture.ALL_FOURS)[span].mean() > 0.3:
        return None
    lifts = body.foot_speeds[span]
    if body.footfalls(start, end) < 2 or np.abs(np.subtract(*lifts.T)).mean() < 0.7 * lifts.mean():
        return None
    if speed * (end - start) / FPS < 0.7 or body.pelvis[span].mean() < 0.45:
        return None
    curve = _curve(body, start, end) if way == "forward" else None
    if curve == "winding" or (way != "forward" and abs(turn) > 70):
        return None
    if _runs(body, span):
        pace = "slow" if speed < _SLOW_RUN_SPEED else "fast" if speed > _FAST_RUN_SPEED else "normal"
        return fact("run", way=way, pace=pace if way == "forward" else None, curve=curve)
    if (body.soles[span].min(1) > 0.05).mean() > 0.06:
        return None
    pace = _walking_pace(speed)
    return fact("walk", way=way, pace=pace if way == "forward" else None, curve=curve, manner=_manner(body, span))


def _walking_pace(speed: float) -> str:
    if speed < _SLOW_WALK_SPEED:
        return "slow"
    if speed > _FAST_WALK_SPEED:
        return "fast"
    return "normal" if speed > _NORMAL_WALK_SPEED else "easy"


def _runs(body: Body, span: slice) -> bool:
    """A runner's pelvis is lowest over the planted foot, where a walker's is highest."""
    speed = body.speed[span].mean()
    if speed > _FASTEST_WALK_SPEED:
        return True
    bounce = body.pelvis[span] - signals.smooth(body.pelvis[span], 6)
    stance = np.abs(np.subtract(*body.ankles[span, :, FORWARD].T))
    quick = body.footfalls(span.start, span.stop) * FPS / (span.stop - span.start) > 2.2
    return bool(speed > 1.0 and quick and np.mean(bounce * (stance - stance.mean())) > 0)


def _curve(body: Body, start: int, end: int) -> str | None:
    heading = signals.smooth(body.heading[start:end], 8)
    turn = heading[-1] - heading[0]
    wander = np.abs(np.diff(heading)).sum()
    if np.ptp(heading) < _STRAIGHT_DEGREES:
        return "straight"
    if abs(turn) < 0.7 * wander:
        return "winding" if np.ptp(heading) > _WINDING_DEGREES else None
    middle = np.abs(np.diff(heading[np.linspace(0, len(heading) - 1, 5).astype(int)]))
    if abs(turn) > _CIRCLE_DEGREES and middle.min() > 0.08 * abs(turn):
        return f"circle-{side_of(turn)}"
    if abs(turn) > _DOUBLING_BACK_DEGREES:
        return "back"
    return side_of(turn) if abs(turn) > _CURVE_DEGREES else None


def _manner(body: Body, span: slice) -> str | None:
    if body.pelvis[span].mean() < 0.79:
        return "crouched"
    if body.lean[span].mean() > 28:
        return "stooped"
    if np.percentile(body.knees[span, :, UP], 95, axis=0).min() > 0.7:
        return "marching"
    if body.arms[span, :, UP].mean(0).min() > -0.2:
        return "arms-ahead" if body.arms[span, :, FORWARD].mean() > 0.3 else "arms-up"
    return None if body.arms_hang(span) else "hands-busy"


def _stops(body: Body, first: int, last: int) -> Iterator[Event]:
    gait = "run" if body.speed[first:last].max() > _FASTEST_WALK_SPEED else "walk"
    if last + 12 <= body.frames and body.speed[last : last + 25].max() < 0.25 and body.holds(Posture.STANDING)[last]:
        yield body.event(fact("stop", gait=gait), max(first, last - 100), last + 25)


def steps(body: Body) -> Iterator[Event]:
    """A few steps from standing to standing."""
    for start, end in signals.runs(body.foot_speeds.max(1) > 0.4, 8, bridge=14):
        margin = slice(max(start - 8, 0), end + 8)
        if start < 3 or end > body.frames - 3 or not body.holds(Posture.STANDING)[margin].all():
            continue
        travel = body.travel(start - 5, end + 5)
        count = body.footfalls(start, end)
        path = quat.length(np.diff(body.track[start:end], axis=0)).sum()
        plain = body.arms_hang(margin) and abs(body.turn(start, end)) < 35 and body.soles[margin].min(1).max() < 0.04
        if plain and quat.length(travel) > max(0.25, 0.8 * path) and count <= _MOST_STEPS_COUNTED + 1:
            # The last footfall only brings the feet together, and a step sideways takes both feet.
            way = way_of(travel)
            count = (count + 1) // 2 if way in ("left", "right") else count - 1
            yield body.event(fact("step", way=way, count=max(count, 1)), start, end, margin=20)


def turns(body: Body) -> Iterator[Event]:
    """Turns on the spot."""
    rate = signals.smooth(signals.steps(body.heading) * FPS, 4)
    for sign in (1, -1):
        for start, end in signals.runs(sign * rate > 25, 10, bridge=6):
            turn = abs(body.turn(start - 4, end + 4))
            around = slice(max(start - 15, 0), end + 15)
            if turn < _LEAST_TURN_DEGREES or body.holds(Posture.STANDING)[around].mean() < 0.85:
                continue
            if body.speed[around].mean() > (0.55 if turn > _SPIN_DEGREES else 0.36):
                continue
            if turn > _SPIN_DEGREES:
                yield body.event(fact("spin", side=side_of(sign)), start, end, margin=15)
            elif (
                turn < _MOST_TURN_AROUND_DEGREES
                and body.arms_hang(around)
                and np.maximum(-sign * rate[around], 0).sum() / FPS < 25
            ):
                action = "turn" if turn < _TURN_AROUND_DEGREES else "turn-around"
                yield body.event(fact(action, side=side_of(sign)), start, end, margin=20)
