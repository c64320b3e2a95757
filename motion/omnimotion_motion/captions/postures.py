"""Events of the whole body's shape: sitting down, squatting, bowing, lying, tumbling."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.captions.body import FORWARD, SIDEWAYS, UP, Body, Event, Posture, fact, side_of, swings
from omnimotion_motion.skeleton import SIDES
from omnimotion_motion.timing import FPS

_HELD = {
    Posture.CROUCHING: "crouch",
    Posture.SEATED: "chair",
    Posture.ON_FLOOR: "floor",
    Posture.KNEELING: "knees",
    Posture.LYING: "lying",
}
_GOING_DOWN = {
    Posture.CROUCHING: "crouch",
    Posture.SEATED: "sit-down",
    Posture.ON_FLOOR: "sit-on-floor",
    Posture.KNEELING: "kneel",
    Posture.LYING: "lie-down",
}
_BRIEFLY_HELD = (Posture.SEATED, Posture.ON_FLOOR, Posture.LYING)


def changes(body: Body) -> Iterator[Event]:
    """Going down from standing, staying there, and getting up again."""
    standing = signals.runs(body.holds(Posture.STANDING) & (body.pelvis > 0.8), 3)
    resting = {posture: body.holds(posture) & (body.speed < 0.25) for posture in _HELD}
    resting[Posture.CROUCHING] &= (quat.length(body.ankles[:, 0] - body.ankles[:, 1]) < 0.6) & (body.pelvis < 0.62)
    for (before_start, down), (up, after_end) in pairwise([(0, 0), *standing, (body.frames, body.frames)]):
        # The lowest posture that is held names the whole descent.
        for posture in reversed(_HELD):
            spans = signals.runs(resting[posture][down:up], 8 if posture in _BRIEFLY_HELD else 24, bridge=8)
            if spans:
                break
        else:
            continue
        first = down + spans[0][0]
        last = down + spans[-1][1]
        if body.holds(Posture.UPSIDE_DOWN)[down:up].any():
            continue
        # Nobody can recline in mid-air: such a take is a faulty capture, or rests on furniture.
        if ((body.spine[down:up, FORWARD] < -0.6) & (body.pelvis[down:up] > 0.36)).sum() > 10:
            continue
        if posture is Posture.CROUCHING and _hand_at_floor(body, down, up):
            continue
        if down > before_start and first - down < 5 * FPS:
            falls = posture is Posture.LYING and np.diff(body.pelvis[down - 1 : first + 1]).min() * FPS < -1.5
            end = min(first + 45, down + spans[0][1])
            yield body.event("fall" if falls else _GOING_DOWN[posture], max(before_start, down - 30), end)
        if after_end > up and up - last < 5 * FPS:
            start = max(last - 35, down + spans[-1][0])
            yield body.event(fact("get-up", start=_HELD[posture]), start, min(after_end, up + 30))
        for start, end in spans:
            if end - start > 3 * FPS and body.speed[down + start : down + end].mean() < 0.1:
                yield body.event(fact("stay", on=_HELD[posture]), down + start, down + end)


def _hand_at_floor(body: Body, start: int, end: int) -> bool:
    return bool((body.wrists[start:end, :, UP].min(1) < 0.3).any() and body.lean[start:end].max() > 45)


def bends(body: Body) -> Iterator[Event]:
    """Dips from standing and back, on the spot: squats, bows and reaches to the floor."""
    low = (body.head[:, UP] < 1.4) & (body.soles.min(1) < 0.05)
    for start, end in signals.runs(low, 12, bridge=3):
        span = slice(start, end)
        around = slice(max(start - 15, 0), end + 15)
        if start < 3 or end > body.frames - 3 or end - start > 4.5 * FPS or body.soles[around].min(1).max() > 0.05:
            continue
        if body.speed[span].mean() > 0.4 or body.pelvis[span].min() < 0.27:
            continue
        if body.holds(Posture.SEATED)[span].mean() > 0.3 or abs(body.turn(start, end)) > 60:
            continue
        bottom = start + int(body.head[span, UP].argmin())
        hands = body.wrists[span, :, UP].min(0)
        lean = body.lean[bottom]
        stance = abs(np.subtract(*body.ankles[bottom, :, FORWARD]))
        if hands.min() < 0.42 and lean > 45:
            side = "both" if abs(hands[0] - hands[1]) < 0.1 else SIDES[int(hands.argmin())]
            stated = fact("pick-up", side=side)
        elif body.pelvis[span].min() < 0.74 and stance > 0.55:
            stated = fact("lunge", side=SIDES[int(body.ankles[bottom, :, FORWARD].argmax())])
        elif body.pelvis[span].min() < 0.68 and lean < 55 and stance < 0.3:
            stated = "squat"
        elif lean > 35 and body.pelvis[span].min() > 0.8 and body.spine[bottom, FORWARD] > 0.55:
            composed = body.hand_speeds[around].mean() < 0.5 and body.foot_speeds[around].mean() < 0.1
            stated = "bow" if composed and not swings(body.lean[span], 8)[1:] else "bend"
        elif abs(body.spine[bottom, SIDEWAYS]) > 0.45 and abs(body.spine[bottom, FORWARD]) < 0.35:
            stated = fact("lean", side=side_of(body.spine[bottom, SIDEWAYS]))
        else:
            continue
        yield body.event(stated, start, end, margin=20)


def tumbles(body: Body) -> Iterator[Event]:
    """Going upside down."""
    for start, end in signals.runs(body.lean > 120, 3, bridge=8):
        lead_in = max(start - 6, 0)
        if not body.holds(Posture.UPSIDE_DOWN)[start:end].any() or start < 4:
            continue
        # The axis that the pelvis turns about on the way over, in its own frame.
        pelvis = body.rotations[lead_in : min(end + 4, body.frames), 0]
        axis = quat.to_axis_angle(quat.multiply(quat.inverse(pelvis[:-1]), pelvis[1:])).sum(0)
        height = body.pelvis[start:end].max()
        if end - start > 1.3 * FPS:
            stated = "handstand" if height > 0.85 else None
        elif height < 0.8:
            stated = "roll" if axis[0] > 1.5 else None
        elif abs(axis[2]) > abs(axis[0]) and body.wrists[start:end, :, UP].min() < 0.25:
            stated = "cartwheel"
        else:
            stated = fact("flip", way="forward" if axis[0] > 0 else "backward") if abs(axis[0]) > 1.5 else None
        if stated:
            yield body.event(stated, start, end, margin=40)


def on_the_spot(body: Body) -> Iterator[Event]:
    """Standing still, and push-ups."""
    calm = (body.foot_speeds.max(1) < 0.15) & (body.hand_speeds.max(1) < 0.3) & (body.arms[..., UP].max(1) < -0.36)
    for start, end in signals.runs(calm & body.holds(Posture.STANDING) & (body.lean < 15), 2 * FPS):
        yield body.event("stand", start, end)
    propped = (body.wrists[..., UP].max(1) < 0.2) & (body.ankles[..., FORWARD].max(1) < -0.55) & (body.speed < 0.2)
    for start, end in signals.runs(propped & (body.lean > 55) & (body.pelvis < 0.6), FPS):
        if swings(body.shoulders[start:end, :, UP].mean(1), 0.15):
            yield body.event("push-up", start, end)
