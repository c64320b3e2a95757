"""Checks of daily life, and of handling things."""

import numpy as np

from omnimotion_training.evaluation.checks.terms import (
    Check,
    Verdict,
    at_last,
    between,
    ever,
    for_seconds,
    in_order,
    mostly,
    swings,
    together,
)
from omnimotion_training.evaluation.figure import Figure, Y


def _picks_up(body: Figure) -> Verdict:
    stooped = together(body.hands[..., Y].min(1) < 0.45, body.lean > 30, body.pelvis > 0.3)
    unhurried = body.feet.min(1).max() < 0.1 and body.right.up.max() < 0.25
    return in_order(body.standing, stooped, body.head[:, Y] > 1.35) and unhurried


DAILY: dict[str, Check] = {
    "drink": lambda body: for_seconds(
        0.25,
        body.right.to("mouth") < 0.33,
        body.right.up > 0,
        between(body.right.curl, 45, 145),
        body.right.blade.ahead < -0.3,
        body.left.up < -0.2,
        body.nod < 13,
        body.right.out < 0.17,
    ),
    "phone-call": lambda body: mostly(body.right.to("ear") < 0.13, between(body.right.curl, 45, 140), body.gap > 0.25),
    "texting": lambda body: mostly(
        body.right.out < 0.2,
        body.right.palm.up > -0.2,
        body.right.speed < 0.3,
        between(body.right.up, -0.35, -0.03),
        body.right.ahead > 0.18,
        body.nod > 15,
        ~body.right.fist,
    ),
    "selfie": lambda body: for_seconds(
        1,
        body.right.reach > 0.42,
        between(body.right.up, 0.1, 0.45),
        between(body.right.curl, 50, 110),
        body.right.palm.ahead < 0,
    ),
    "brush-teeth": lambda body: (
        swings(body.right.out, 0.015, body.right.to("mouth") < 0.22, body.right.closed, body.left.up < -0.2) >= 10
    ),
    "hold-torch": lambda body: mostly(
        body.right.curl > 40,
        body.right.up > -0.1,
        body.right.blade.up > 0.3,
        body.right.to("mouth") > 0.3,
        body.left.up < -0.25,
    ),
    "hold-box": lambda body: mostly(
        between(body.gap, 0.25, 0.6),
        *(
            together(arm.ahead > 0.2, between(arm.up, -0.5, -0.15), arm.curl < 90, arm.speed < 0.4, arm.palm.up > -0.3)
            for arm in (body.left, body.right)
        ),
    ),
    "binoculars": lambda body: mostly(
        body.nod < 15, *(together(arm.to("brow") < 0.18, between(arm.curl, 55, 145)) for arm in (body.left, body.right))
    ),
    "knock": lambda body: (
        swings(
            body.right.ahead,
            0.035,
            body.right.fist,
            between(body.right.up, -0.15, 0.35),
            body.right.ahead > 0.22,
            body.left.up < -0.3,
        )
        >= 3
    ),
    "press-button": lambda body: in_order(
        body.right.ahead < 0.3,
        together(
            body.right.index_curl < 35,
            body.left.up < -0.35,
            body.right.speed < 0.4,
            body.right.palm.up < 0.2,
            body.right.out < 0.3,
            body.right.ahead > 0.38,
            between(body.right.up, -0.35, 0.15),
        ),
        body.right.ahead < 0.3,
        within=1.2,
    ),
    "pick-up": _picks_up,
    "reach-high": lambda body: in_order(
        together(body.right.height > 1.75, body.right.curl < 50, body.right.ahead > 0.1),
        together(body.right.height > 1.7, body.right.curl > 60),
        within=1,
    ),
    "throw": lambda body: (
        in_order(
            (body.right.up > 0) & (body.right.ahead < 0.2) & (body.left.up < 0.3),
            (body.right.ahead > 0.3) & (body.right.speed > 2.7) & ~body.right.closed & (body.gap > 0.4),
            body.right.up < -0.2,
            within=0.5,
        )
        and at_last(body.pelvis > 0.7)
        and not ever(body.inverted)
        and np.ptp(body.pelvis) < 0.3
    ),
}

TOOLS: dict[str, Check] = {
    "hammer-nail": lambda body: (
        swings(body.right.height, 0.1, body.right.fist, body.left.ahead > 0.15, body.left.speed < 0.5) >= 5
    ),
    "saw-wood": lambda body: (
        swings(body.right.ahead, 0.12, body.right.fist, body.right.up < -0.15, body.left.speed < 0.8) >= 5
        and body.stays_put(0.4)
    ),
    "chop-wood": lambda body: in_order(
        together(body.right.fist, body.left.fist, body.right.up > 0.15),
        together(body.right.fist, body.gap < 0.35, body.right.height < 0.95),
        within=3,
    ),
    "dig": lambda body: (
        mostly(body.right.closed, body.left.closed, between(body.gap, 0.2, 0.75), body.lean > 10)
        and swings(body.left.height, 0.15) >= 2
        and ever(body.hands[..., Y].min(1) < 0.8)
        and body.stays_put()
    ),
    "pull-rope": lambda body: (
        swings(body.right.ahead, 0.12, body.right.up < 0.1) >= 3
        and mostly(body.left.closed | body.right.closed, body.left.out < 0.2, body.right.out < 0.25)
        and body.stays_put(1.5)
    ),
    "play-guitar": lambda body: (
        swings(
            body.right.up,
            0.03,
            body.left.out > 0.25,
            body.left.up > body.right.up,
            body.left.reach < 0.47,
            body.right.out < 0.15,
            body.right.up < -0.15,
        )
        >= 6
    ),
    "play-violin": lambda body: (
        mostly(
            body.left.up > -0.1,
            body.left.reach > 0.3,
            body.left.out > 0.15,
            body.right.up > -0.3,
            body.left.speed < 0.4,
        )
        and swings(body.gap, 0.05) + swings(body.right.out, 0.08) >= 3
    ),
    "play-flute": lambda body: mostly(body.left.out < 0.05, body.left.up > 0, body.right.out > 0.15, body.right.up > 0),
}
