"""Checks of signs made with the hands and the head."""

import numpy as np
from numpy import ndarray

from omnimotion_training.evaluation.checks.terms import (
    Check,
    Verdict,
    between,
    for_seconds,
    in_order,
    mirrored,
    rate,
    swings,
    together,
)
from omnimotion_training.evaluation.figure import LEFT, RIGHT, Figure, Y, gain

_SHOWN_SECONDS = 0.25
"""A sign that is held for less cannot be read."""


def _shows(*conditions: ndarray) -> bool:
    return for_seconds(_SHOWN_SECONDS, *conditions)


def _waves_right(body: Figure) -> Verdict:
    raised = together(
        body.right.up > -0.05, body.right.curl < 75, body.right.speed < 3, body.left.up < body.right.up - 0.2
    )
    sweep = body.right.out + 0.1 * body.right.fingers.out
    return for_seconds(0.5, raised) and swings(sweep, 0.05, raised) >= 3


def _raises_right(body: Figure) -> Verdict:
    tops = body.arms[..., Y].max(0)
    held_up = for_seconds(0.5, body.arms[:, RIGHT, Y] > 0.2, body.right.speed < 1.5)
    return held_up and gain(body.arms[:, RIGHT, Y]) > 0.35 and tops[LEFT] < tops[RIGHT] - 0.25


def _pointing(body: Figure) -> ndarray:
    return body.right.shows("index") & (body.gap > 0.2)


def _arms_quiet(body: Figure) -> Verdict:
    return max(body.left.up.max(), body.right.up.max()) < -0.1


def _most_turning(degrees: ndarray) -> float:
    return float(np.abs(rate(degrees)).max())


def _only_the_head(body: Figure) -> Verdict:
    return _arms_quiet(body) and np.ptp(body.lean) < 20 and body.lean.mean() < 50 and np.ptp(body.turned) < 60


GESTURES: dict[str, Check] = {
    "wave": _waves_right,
    "wave-right": _waves_right,
    "wave-left": mirrored(_waves_right),
    "raise-right-hand": _raises_right,
    "raise-left-hand": mirrored(_raises_right),
    "thumbs-up": lambda body: _shows(body.right.fist, body.right.thumb_out, body.right.blade.up > 0.6),
    "thumbs-down": lambda body: _shows(body.right.fist, body.right.thumb_out, body.right.blade.up < -0.4),
    "point": lambda body: _shows(_pointing(body), body.right.reach > 0.4, body.right.fingers.ahead > 0.6),
    "point-up": lambda body: _shows(_pointing(body), body.right.up > 0.3, body.right.fingers.up > 0.6),
    "peace-sign": lambda body: _shows(body.right.shows("index", "middle"), body.right.fingers.up > 0.5),
    "ok-sign": lambda body: _shows(body.right.index_curl > 70, body.right.curl < 45, body.right.up > -0.25),
    "rock-on": lambda body: _shows(body.right.shows("index", "pinky"), body.right.up > -0.15),
    "shush": lambda body: _shows(_pointing(body), body.right.to("mouth") < 0.14, body.right.fingers.up > 0.5),
    "stop-gesture": lambda body: for_seconds(
        0.4,
        body.right.open,
        body.right.palm.ahead > 0.6,
        body.right.fingers.up > 0.6,
        body.right.ahead > 0.33,
        body.right.speed < 0.3,
    ),
    "beckon": lambda body: (
        swings(
            body.right.index_curl - 100 * body.right.ahead,
            22,
            body.right.up > -0.35,
            body.right.palm.ahead < 0.2,
            body.right.palm.up > -0.4,
            body.right.ahead > 0.15,
            ~body.right.fist,
            body.left.up < -0.3,
        )
        >= 2
    ),
    "shake-fist": lambda body: (
        swings(body.right.ahead + body.right.up, 0.02, body.right.fist, body.right.up > 0, body.left.up < -0.25) >= 3
    ),
    "salute": lambda body: for_seconds(
        0.35,
        body.right.open,
        body.right.to("brow") < 0.17,
        body.right.elbow_up > -0.2,
        body.right.out > 0.03,
        body.left.up < -0.2,
    ),
    "check-watch": lambda body: for_seconds(
        0.4,
        between(body.left.up, -0.3, 0.05),
        body.left.fingers.out < -0.5,
        body.left.palm.up < -0.2,
        body.nod > 12,
        body.left.ahead > 0.2,
        body.lean < 22,
        body.left.speed < 0.4,
        body.left.curl > 40,
        body.right.out > -0.05,
    ),
}

HEAD: dict[str, Check] = {
    "nod": lambda body: (
        swings(body.nod, 7) >= 1
        and _most_turning(body.nod) > 60
        and not for_seconds(1.5, body.nod > body.nod.max() - 5)
        and body.left.speed.max() < 1.2
        and np.ptp(body.nod) > 1.3 * np.ptp(body.look)
        and _only_the_head(body)
    ),
    "shake-head": lambda body: (
        swings(body.glance, 12) >= 3
        and _most_turning(body.glance) > 70
        and np.ptp(body.look) > 1.5 * np.ptp(body.nod)
        and _only_the_head(body)
    ),
    "tilt-head": lambda body: for_seconds(0.4, body.head_tilt > 13) and np.ptp(body.look) < 40 and _only_the_head(body),
    "look-up": lambda body: for_seconds(0.5, body.nod < -25) and _only_the_head(body),
    "look-down": lambda body: (
        for_seconds(0.5, body.nod > 30, body.right.speed < 1)
        and gain(body.nod) > 25
        and body.lean.max() < 20
        and _only_the_head(body)
    ),
    "look-left": lambda body: for_seconds(0.5, body.look > 35) and body.look.min() > -25 and _only_the_head(body),
    "look-back": lambda body: in_order(abs(body.look) < 30, body.look > 80) and _arms_quiet(body),
}
