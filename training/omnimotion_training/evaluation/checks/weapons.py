"""Checks of blades, shields, guns and bows. Each asks for the grip, since a weapon is not swung with an open hand."""

from numpy import ndarray

from omnimotion_motion.timing import FPS
from omnimotion_training.evaluation.checks.terms import (
    Check,
    at_last,
    between,
    ever,
    for_seconds,
    in_order,
    mostly,
    rate,
    together,
)
from omnimotion_training.evaluation.figure import Figure, Y


def _one_handed(body: Figure) -> ndarray:
    return body.right.fist & (body.gap > 0.25)


def _two_handed(body: Figure) -> ndarray:
    return body.right.fist & body.left.fist & (body.gap < 0.3)


def _on_trigger(body: Figure) -> ndarray:
    return body.right.closed & (body.right.index_curl < 90)


def _aiming_pistol(body: Figure) -> ndarray:
    return together(_on_trigger(body), body.right.reach > 0.36, between(body.right.up, -0.12, 0.3))


def _holding_rifle(body: Figure) -> ndarray:
    return together(_on_trigger(body), between(body.gap, 0.17, 0.5), body.left.reach > body.right.reach + 0.03)


def _aiming_rifle(body: Figure) -> ndarray:
    return together(_holding_rifle(body), body.right.up > -0.12, body.left.up > -0.12)


def _bow_drawn(body: Figure) -> ndarray:
    bow_arm = together(body.left.fist, body.left.reach > 0.44, body.left.up > -0.1)
    return together(bow_arm, body.right.to("mouth") < 0.25, body.gap > 0.45, between(body.right.curl, 60, 120))


MELEE: dict[str, Check] = {
    "sword-idle": lambda body: (
        mostly(
            _one_handed(body),
            between(body.right.up, -0.45, -0.1),
            body.right.ahead > 0.2,
            body.right.blade.up > 0.3,
            body.right.speed < 0.6,
        )
        and body.right.speed[FPS:].max() < 1.5
    ),
    "sword-slash": lambda body: (
        ever(_one_handed(body), body.right.speed > 2.8, body.right.reach > 0.42, body.right.blade.ahead > 0.3)
        and in_order(
            body.right.blade.out > 0.4,
            _one_handed(body) & (body.right.blade.out < 0) & (body.right.up < 0.1),
            within=0.8,
        )
    ),
    "sword-overhead": lambda body: in_order(
        _one_handed(body) & (body.right.up > 0.35),
        _one_handed(body) & (body.right.speed > 2.5),
        _one_handed(body) & (body.right.up < -0.2),
        within=0.6,
    ),
    "sword-thrust": lambda body: (
        in_order(
            body.right.reach < 0.38,
            together(
                _one_handed(body),
                body.right.reach > 0.44,
                between(body.right.up, -0.25, 0.15),
                abs(body.right.blade.up) < 0.7,
                body.gap > 0.5,
            ),
            within=0.6,
        )
        and body.right.up.max() < 0.2
    ),
    "sword-draw": lambda body: (
        in_order(
            (body.right.out < 0) & (body.right.up < -0.2) | (body.right.up > 0.2) & (body.right.ahead < 0.05),
            body.right.fist & (body.right.reach > 0.42) & (body.right.up > -0.15),
            within=1,
        )
        and body.right.curl[0] < 80
        and at_last(_one_handed(body))
    ),
    "greatsword-overhead": lambda body: in_order(
        _two_handed(body) & (body.right.up > 0.25), _two_handed(body) & (body.right.up < -0.15), within=0.8
    ),
    "shield-block": lambda body: for_seconds(
        0.2,
        body.left.fist,
        body.left.up > 0.03,
        body.left.ahead > 0.15,
        body.left.reach < 0.44,
        body.left.speed < 1,
        body.right.fist,
        body.right.up < -0.15,
    ),
    "spear-thrust": lambda body: ever(
        body.left.fist,
        body.right.fist,
        between(body.gap, 0.15, 0.7),
        rate(body.right.ahead) > 0.8,
        body.left.ahead > body.right.ahead + 0.1,
        body.right.up < -0.1,
        body.left.reach > 0.42,
        between(body.left.up, -0.4, 0),
    ),
}

RANGED: dict[str, Check] = {
    "pistol-aim": lambda body: mostly(_aiming_pistol(body)),
    "pistol-fire": lambda body: ever(
        _aiming_pistol(body), rate(body.right.fingers.up) > 1.2, body.right.fingers.up > -0.1
    ),
    "pistol-reload": lambda body: in_order(
        together(_on_trigger(body), body.right.up > -0.2, body.left.up < -0.27, body.gap > 0.3),
        together(_on_trigger(body), body.gap < 0.16),
    ),
    "rifle-idle": lambda body: mostly(_holding_rifle(body), body.right.up < -0.12),
    "rifle-aim": lambda body: mostly(_aiming_rifle(body)),
    "rifle-kneel": lambda body: mostly(_aiming_rifle(body), body.knees[..., Y].min(1) < 0.18),
    "bow-aim": lambda body: mostly(_bow_drawn(body)),
    "bow-shoot": lambda body: in_order(_bow_drawn(body), (body.right.curl < 60) & (body.left.up > -0.1), within=0.5),
    "grenade-throw": lambda body: in_order(
        (body.gap < 0.2) & (body.right.up > -0.35),
        (body.right.up > 0.2) & (body.right.ahead < 0.15) & (body.right.curl > 55),
        (body.right.ahead > 0.3) & (body.right.curl < 45) & (body.right.speed > 1.5),
        within=1.5,
    ),
}
