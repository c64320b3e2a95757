"""Events of the legs: jumps, hops, kicks and balancing."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.captions.body import (
    FORWARD,
    OUTWARDS,
    SIDEWAYS,
    UP,
    Body,
    Event,
    Posture,
    bursts,
    fact,
    swings,
    way_of,
)
from omnimotion_motion.skeleton import SIDES
from omnimotion_motion.timing import FPS

_IN_FLIGHT_METRES = 0.035
_FALLING_ACCELERATION = -4.5
"""About half of gravity: a pelvis that slows less than this is being held up."""
_LOW_JUMP_METRES = 0.08
_HIGH_JUMP_METRES = 0.22
_RUN_UP_SPEED = 1.6
_HIGH_KICK_METRES = 1.05


def jumps(body: Body) -> Iterator[Event]:
    """Jumps and hops. Like ones in quick succession are one event."""
    jacks = list(_jumping_jacks(body))
    yield from jacks
    flights = [
        (stated, start, end)
        for start, end in signals.runs(body.soles.min(1) > _IN_FLIGHT_METRES, 4)
        if not any(jack.start <= start < jack.end for jack in jacks) and (stated := _jump(body, start, end))
    ]
    for stated, alike in groupby(flights, key=lambda flight: flight[0]):
        landings = {start: end for _, start, end in alike}
        for burst in bursts(list(landings), gap=40):
            if len(burst) == 1 and stated.startswith("hop"):
                continue  # One hop alone is more often part of a kick or a stumble.
            repeated = f"{stated} times=many" if len(burst) > 2 else f"{stated} times={len(burst)}"
            yield body.event(repeated, burst[0], landings[burst[-1]], margin=8 if len(burst) > 2 else 30)


def _jump(body: Body, start: int, end: int) -> str | None:
    if start < 3 or end > body.frames - 3 or end - start > FPS or body.lean[start:end].max() > 60:
        return None
    arc = body.pelvis[start - 1 : end + 1]
    if np.diff(arc, 2).mean() * FPS**2 > _FALLING_ACCELERATION or body.soles[start:end].min(1).max() < 0.06:
        return None
    before = body.soles[start - 3 : start].min(0)
    after = body.soles[end : end + 3].min(0)
    height = arc.max() - (arc[0] + arc[-1]) / 2
    one_footed = before.max() > 0.09 and after.max() > 0.09
    if one_footed and before.argmin() == after.argmin():
        return fact("hop", side=SIDES[int(before.argmin())]) if height > 0.03 else None
    if one_footed and height < 0.14:
        return None
    if abs(body.turn(start - 4, end + 4)) > 120:
        return fact("jump", way="spin")
    travel = body.travel(start - 3, end + 3)
    if body.speed[max(start - 15, 0)] > _RUN_UP_SPEED:
        return fact("jump", way="running")
    if quat.length(travel) > 0.3:
        return fact("jump", way=way_of(travel))
    return fact(
        "jump", way="up", height="high" if height > _HIGH_JUMP_METRES else "low" if height < _LOW_JUMP_METRES else None
    )


def _jumping_jacks(body: Body) -> Iterator[Event]:
    spread = np.subtract(*body.ankles[..., SIDEWAYS].T)
    hands = body.arms[..., UP].min(1)
    for burst in bursts(swings(spread, 0.15), gap=25):
        if len(burst) >= 2 and body.speed[burst].mean() < 0.3:
            span = slice(burst[0], burst[-1] + 1)
            if np.ptp(hands[span]) > 0.6 and np.corrcoef(spread[span], hands[span])[0, 1] > 0.6:
                yield body.event("jumping-jacks", burst[0], burst[-1], margin=15)


def kicks(body: Body) -> Iterator[Event]:
    """Kicks, lifted knees, and standing on one leg."""
    legs = body.ankles - body.hips
    for side, name in enumerate(SIDES):
        lifted = body.soles[:, side] > body.soles[:, 1 - side] + 0.12
        for start, end in signals.runs(lifted, 6, bridge=2):
            span = slice(start, end)
            if body.soles[span, 1 - side].min() > 0.05 or body.lean[span].max() > 75 or body.pelvis[span].min() < 0.7:
                continue
            out = quat.length(legs[span, side] * [1, 0, 1])
            peak = start + int(np.argmax(out + legs[span, side, UP]))
            leg = legs[peak, side]
            height = body.ankles[peak, side, UP]
            snap = quat.length(signals.steps(legs[start : peak + 1, side])).max() * FPS
            still = body.speed[span].mean()
            strikes = (height > 0.45 and snap > 2.6) or (height > 0.3 and snap > 3.8 and leg[FORWARD] > 0.45)
            if strikes and quat.length(leg) > 0.68 and end - start < 1.6 * FPS and still < 1.7 and leg[FORWARD] > -0.3:
                way = "side" if leg[SIDEWAYS] * OUTWARDS[side] > abs(leg[FORWARD]) else "front"
                stated = fact("kick", side=name, way=way, height="high" if height > _HIGH_KICK_METRES else None)
                yield body.event(stated, start, end, margin=25)
            elif end - start > 1.7 * FPS and still < 0.2 and body.soles[span, 1 - side].max() < 0.04:
                yield body.event(fact("balance", side=SIDES[1 - side]), start, end, margin=15)
            elif body.knees[span, side, UP].max() > 0.78 and still < 0.2 and body.holds(Posture.STANDING)[span].all():
                yield body.event(fact("lift-knee", side=name), start, end, margin=15)


def treading(body: Body) -> Iterator[Event]:
    """Walking or running without getting anywhere."""
    for burst in bursts(swings(np.subtract(*body.soles.T), 0.14), gap=24):
        span = slice(burst[0], burst[-1] + 1)
        if len(burst) >= 5 and body.speed[span].mean() < 0.2 and body.holds(Posture.STANDING)[span].mean() > 0.95:
            under = np.abs(body.ankles[span, :, SIDEWAYS]).max() < 0.27 and np.ptp(body.heading[span]) < 60
            if under:
                yield body.event(
                    fact("tread", gait="run" if np.diff(burst).mean() < 13 else "walk"), span.start, span.stop
                )
