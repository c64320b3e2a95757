"""Events of the arms: which hand does what."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.captions.body import FORWARD, OUTWARDS, SIDEWAYS, UP, Body, Event, Posture, bursts, fact, swings
from omnimotion_motion.skeleton import SIDES, both
from omnimotion_motion.timing import FPS

_HANGING = -0.25
"""A wrist this far below its shoulder is not raised."""


def gestures(body: Body) -> Iterator[Event]:
    """Gestures made standing, seated or walking. Where two overlap, the more particular one stands."""
    taken = np.zeros(body.frames, bool)
    for finder in (_circles, _claps, _waves, _throws, _punches, _shapes):
        found = [(event, stance) for event in finder(body) if (stance := _stance(body, event))]
        found = [(event, stance) for event, stance in found if taken[event.start : event.end].mean() < 0.3]
        for event, stance in found:
            taken[event.start : event.end] = True
            yield event if stance == "standing" else replace(event, fact=f"{event.fact} while={stance}")


def _stance(body: Body, event: Event) -> str | None:
    span = slice(event.start, event.end)
    athletic = event.action in ("punch", "throw")
    if body.holds(Posture.SEATED)[span].mean() > 0.9:
        return "seated"
    if body.holds(Posture.STANDING)[span].mean() < (0.4 if athletic else 0.85) or body.soles[span].min(1).max() > 0.05:
        return None
    if body.velocity[span, FORWARD].min() > 0.3:
        return "walking"
    return "standing" if body.foot_speeds[span].mean() < (0.7 if athletic else 0.15) else None


def _lead_in(body: Body, side: int | slice, frame: int) -> int:
    """The frame, shortly before this one, at which the arm last hung down."""
    first = max(frame - 50, 0)
    hanging = np.flatnonzero(body.arms[first:frame, side, UP].reshape(frame - first, -1).max(1, initial=-1) < -0.36)
    return first + int(hanging[-1]) - 12 if len(hanging) else frame - 8


def _paired(body: Body, action: str, active: ndarray, at_least: int) -> Iterator[Event]:
    """Events from a (frames, 2) mask: of both arms, or of one while the other rests."""
    for start, end in signals.runs(active[:, 0] | active[:, 1], at_least, bridge=4):
        shares = active[start:end].mean(0)
        side = int(shares.argmax())
        if shares.min() > 0.5:
            yield body.event(fact(action, side="both"), _lead_in(body, slice(2), max(start, 1)), end + 15)
        elif np.median(body.arms[start:end, 1 - side, UP]) < _HANGING:
            yield body.event(fact(action, side=SIDES[side]), _lead_in(body, side, max(start, 1)), end + 15)


def _waves(body: Body) -> Iterator[Event]:
    forearms = body.wrists - body.elbows
    waving = np.zeros((body.frames, 2), bool)
    for side in range(2):
        up = (body.arms[:, side, UP] > -0.12) & (forearms[:, side, UP] > 0.08)
        clear = quat.length(body.wrists[:, side] - body.head) > 0.24
        for start, end in signals.runs(up, 20):
            tips = (body.fingertips - body.shoulders)[:, side]
            for burst in bursts(swings(tips[start:end, SIDEWAYS], 0.06), gap=20):
                span = slice(start + burst[0], start + burst[-1] + 1)
                spread = np.abs(np.diff(tips[span], axis=0)).sum(0)
                across = spread[SIDEWAYS] > 0.9 * spread.max()
                waving[span, side] = len(burst) >= 3 and across and clear[span].mean() > 0.7
    return _paired(body, "wave", waving, 12)


def _claps(body: Body) -> Iterator[Event]:
    gap = quat.length(body.wrists[:, 0] - body.wrists[:, 1])
    ahead = (body.arms[..., FORWARD].min(1) > 0.1) & (body.arms[..., UP].min(1) > -0.35)
    level = np.abs(np.subtract(*body.wrists[..., UP].T)) < 0.12
    meetings = [f for f in swings(gap, 0.03) if gap[f] < 0.17 and gap[f] <= gap[f - 1] and ahead[f] and level[f]]
    for burst in bursts(meetings, gap=20):
        if len(burst) >= 4:
            yield body.event("clap", _lead_in(body, slice(2), burst[0]), burst[-1] + 12)


def _punches(body: Body) -> Iterator[Event]:
    extension = quat.length(body.arms)
    hits: list[list[int]] = [[], []]
    for side in range(2):
        for frame in swings(extension[:, side], 0.13):
            arm = body.arms[frame, side]
            before = slice(max(frame - 9, 0), frame + 1)
            aimed = arm[FORWARD] > 0.15 and -0.2 < arm[UP] < 0.25 and extension[frame, side] > 0.41
            snaps = extension[before, side].min() < extension[frame, side] - 0.13
            alone = (
                quat.length(body.wrists[frame, 0] - body.wrists[frame, 1]) > 0.25 and extension[frame, 1 - side] < 0.42
            )
            if aimed and snaps and alone and body.hand_speeds[before, side].max() > 1.4:
                hits[side].append(frame)
    for burst in bursts(sorted(hits[0] + hits[1]), gap=40):
        sides = [side for side in range(2) if set(burst) & set(hits[side])]
        yield body.event(
            fact("punch", side="both" if len(sides) == 2 else SIDES[sides[0]]), burst[0] - 25, burst[-1] + 20
        )


def _throws(body: Body) -> Iterator[Event]:
    speeds = quat.length(signals.steps(body.world[:, both("wrist")])) * FPS
    for side in range(2):
        arm = body.arms[:, side]
        releases = []
        for start, end in signals.runs((speeds[:, side] > 2.3) & (speeds[:, side] > 1.3 * speeds[:, 1 - side]), 4, 2):
            wind_up = arm[max(start - 10, 0) : (start + end) // 2]
            follow = arm[(start + end) // 2 : end + 18]
            cocked = ((wind_up[:, UP] > 0.05) & (wind_up[:, FORWARD] < 0.1)).any()
            if cocked and follow[:, FORWARD].max() > 0.33 and follow[:, UP].min() < -0.15:
                releases.append(start)
        for burst in bursts(releases, gap=40):
            yield body.event(fact("throw", side=SIDES[side]), burst[0] - 40, burst[-1] + 35)


def _circles(body: Body) -> Iterator[Event]:
    """Arms that go all the way round, seen from the side."""
    circling = np.zeros((body.frames, 2), bool)
    for side in range(2):
        arm = body.arms[:, side]
        angle = np.unwrap(np.arctan2(arm[:, UP], arm[:, FORWARD]))
        wide = (np.hypot(arm[:, UP], arm[:, FORWARD]) > 0.1) & (quat.length(arm) > 0.4)
        for sign in (1, -1):
            for start, end in signals.runs(wide & (sign * signals.steps(angle) > 0.02), 20, bridge=3):
                circling[start:end, side] |= abs(angle[end - 1] - angle[start]) > 3 * np.pi
    return _paired(body, "arm-circles", circling, 20)


def _shapes(body: Body) -> Iterator[Event]:
    """Places that the hands are brought to."""
    arms = body.arms
    straight = quat.length(body.arms) > 0.42
    level = np.abs(arms[..., UP]) < 0.18
    across = body.wrists[..., SIDEWAYS] * OUTWARDS
    both_hands = {
        "cross-arms": (across.sum(1) < -0.08) & (np.abs(arms[..., UP] + 0.2).max(1) < 0.15),
        "hands-on-hips": (
            (np.abs(body.wrists[..., UP] - body.pelvis[:, None] - 0.1) < 0.1)
            & (np.abs(body.wrists[..., FORWARD]) < 0.12)
            & (body.elbows[..., SIDEWAYS] * OUTWARDS > across + 0.08)
        ).all(1),
    }
    for action, mask in both_hands.items():
        for start, end in signals.runs(mask, 20):
            yield body.event(action, _lead_in(body, slice(2), max(start, 1)), end)
    places = {
        "raise-arm": (arms[..., UP] > 0.3, 8),
        "arm-out": (straight & level & (arms[..., SIDEWAYS] * OUTWARDS > 0.4), 18),
        "reach": (straight & level & (arms[..., FORWARD] > 0.38), 14),
        "touch-head": ((quat.length(body.wrists - body.head[:, None]) < 0.23) & (arms[..., UP] > 0.05), 14),
    }
    for action, (mask, at_least) in places.items():
        # A hand that was up all along has not been brought anywhere.
        yield from (
            event
            for event in _paired(body, action, mask, at_least)
            if (arms[event.start : event.start + 14, :, UP].max(1) < _HANGING).any()
        )
