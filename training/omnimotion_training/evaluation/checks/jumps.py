"""Checks of jumps, flips and dodges."""

import numpy as np

from omnimotion_training.evaluation.checks.terms import Check, Verdict, at_first, at_last, ever, in_order, mostly
from omnimotion_training.evaluation.figure import Figure, X, Y, Z, gain, peaks


def _jumps(body: Figure) -> Verdict:
    return body.airborne.sum() >= 3 and gain(body.pelvis) > 0.15 and gain(-body.pelvis) > 0.15


def _jumps_along(body: Figure, axis: int, sign: int) -> Verdict:
    return _jumps(body) and sign * body.velocity[body.airborne[1:], axis].mean() > 0.35 and _keeps_upright(body)


def _keeps_upright(body: Figure) -> Verdict:
    return not body.inverted.any() and not body.lying.any()


def _hops(body: Figure) -> Verdict:
    one_legged = (body.feet > 0.05).mean(0).max() > 0.75
    return one_legged and peaks(body.feet.min(1), 0.03) >= 2 and peaks(body.pelvis, 0.06) >= 2


def _flips(body: Figure) -> Verdict:
    return ever(body.inverted, body.hands[..., Y].min(1) > 0.25) and at_last(body.pelvis > 0.5)


JUMPS: dict[str, Check] = {
    "jump": lambda body: _jumps(body) and body.stays_put(1) and _keeps_upright(body),
    "jump-forward": lambda body: _jumps_along(body, Z, 1) and peaks(body.pelvis, 0.15) <= 3 and body.speed.mean() < 1.5,
    "jump-backward": lambda body: _jumps_along(body, Z, -1),
    "jump-left": lambda body: _jumps_along(body, X, 1),
    "jump-spin": lambda body: _jumps(body) and np.ptp(body.turned) > 270 and _keeps_upright(body),
    "jump-tuck": lambda body: (
        ever(body.airborne, body.knees[..., Y].min(1) > body.pelvis - 0.15) and _keeps_upright(body)
    ),
    "hop-one-leg": _hops,
    "backflip": lambda body: _flips(body) and body.somersault < -250,
    "front-flip": lambda body: _flips(body) and body.somersault > 250,
    "dive-roll": lambda body: body.somersault > 180 and ever(body.head[:, Y] < 0.35) and body.track[-1, Z] > 0.8,
    "duck": lambda body: (
        in_order(body.standing, body.head[:, Y] < 1.2, body.standing, within=1.2)
        and body.stays_put(0.5)
        and body.pelvis.min() < 0.78
        and not ever(body.airborne)
    ),
    "dodge-left": lambda body: (
        0.3 < body.track[:, X].max() < 2.5
        and body.velocity[:, X].max() > 0.8
        and np.abs(body.turned).max() < 70
        and at_first(body.pelvis > 0.7)
        and at_last(body.pelvis > 0.7)
    ),
    "hang": lambda body: mostly(body.right.up > 0.3, body.left.up > 0.3, body.feet.min(1) > 0.05),
}
