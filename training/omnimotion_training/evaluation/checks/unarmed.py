"""Checks of fighting with bare hands and feet."""

import numpy as np
from numpy import ndarray

from omnimotion_motion.timing import FPS
from omnimotion_training.evaluation.arm import Arm
from omnimotion_training.evaluation.checks.terms import (
    Check,
    Verdict,
    at_last,
    between,
    ever,
    for_seconds,
    in_order,
    mirrored,
    mostly,
    rate,
    swings,
)
from omnimotion_training.evaluation.figure import LEFT, RIGHT, Figure, X, Y, Z, peaks


def _guarding(arm: Arm) -> ndarray:
    return arm.fist & between(arm.up, -0.2, 0.3) & between(arm.ahead, 0.08, 0.48) & (arm.reach < 0.38)


def _punching(arm: Arm) -> ndarray:
    return arm.fist & (arm.reach > 0.44) & between(arm.up, -0.2, 0.3) & (arm.ahead > 0.1) & (arm.fingers.up > -0.3)


def _punches_right(body: Figure) -> Verdict:
    drawn_back = (body.right.reach < 0.34) & (body.right.up < 0.25)
    landing = _punching(body.right) & (body.left.reach < 0.4) & body.left.closed & (body.gap > 0.25)
    return in_order(drawn_back, landing, body.right.reach < 0.4, within=0.7)


def _kicks_right(body: Figure) -> Verdict:
    heights = body.ankles[..., Y]
    snap = np.linalg.norm(rate(body.ankles[:, RIGHT]), axis=1).max()
    reach = np.linalg.norm(body.ankles[:, RIGHT, ::2], axis=1)
    extended = ever(heights[:, RIGHT] > 0.3, reach > 0.5, body.feet[:, LEFT] < 0.15, body.pelvis > 0.7)
    few = 1 <= peaks(heights[:, RIGHT], 0.25) <= 4 and body.speed.mean() < 1
    return heights.max(0).argmax() == RIGHT and few and snap > 2.2 and extended


def _foot_high(body: Figure) -> ndarray:
    return (body.ankles[:, RIGHT, Y] > 0.6) & (body.knee_bends[:, RIGHT] < 60) & (body.pelvis > 0.7)


UNARMED: dict[str, Check] = {
    "fight-idle": lambda body: (
        mostly(_guarding(body.left), _guarding(body.right))
        and body.left.reach[FPS:].max() < 0.42
        and body.right.speed[FPS:].max() < 1.5
        and body.feet.max() < 0.2
    ),
    "punch-right": _punches_right,
    "punch-left": mirrored(_punches_right),
    "uppercut": lambda body: in_order(
        body.right.fist & (body.right.up < -0.1),
        body.right.fist
        & (body.right.up > 0.22)
        & (body.right.fingers.up > 0.6)
        & body.left.fist
        & (body.left.up < 0.2),
        within=0.4,
    ),
    "shadow-box": lambda body: (
        mostly(body.left.fist, body.right.fist, body.left.up > -0.25, body.right.up > -0.25)
        and swings(body.left.reach, 0.12) + swings(body.right.reach, 0.12) >= 4
    ),
    "block-punch": lambda body: for_seconds(
        0.2, *(arm.fist & (arm.up > 0.12) & (arm.to("brow") < 0.27) for arm in (body.left, body.right))
    ),
    "karate-chop": lambda body: in_order(
        body.right.open & (body.right.up > 0.25),
        body.right.open
        & (body.right.speed > 2.5)
        & (body.right.up < 0.15)
        & (body.right.ahead > 0.3)
        & ~body.left.open,
        within=0.4,
    ),
    "kick-right": _kicks_right,
    "kick-left": mirrored(_kicks_right),
    "front-kick": lambda body: _kicks_right(body) and ever(_foot_high(body), body.ankles[:, RIGHT, Z] > 0.55),
    "side-kick": lambda body: _kicks_right(body) and ever(_foot_high(body), body.ankles[:, RIGHT, X] < -0.45),
    "spinning-kick": lambda body: ever(_foot_high(body)) and np.ptp(body.turned) > 200 and not ever(body.inverted),
    "knee-strike": lambda body: (
        ever(
            body.knees[:, RIGHT, Y] > body.pelvis - 0.12,
            body.knee_bends[:, RIGHT] > 80,
            body.feet[:, LEFT] < 0.1,
            body.pelvis > 0.8,
        )
        and not ever(_foot_high(body))
        and peaks(body.knees[..., Y].max(1), 0.2) <= 3
        and at_last(body.pelvis > 0.7)
    ),
}
