"""Checks of ways to stand and wait."""

import numpy as np

from omnimotion_training.evaluation.checks.terms import Check, Verdict, between, mostly
from omnimotion_training.evaluation.figure import Figure, Y


def _stands_at_ease(body: Figure) -> Verdict:
    arms_down = (body.left.hanging & body.right.hanging).all()
    feet_still = body.stays_put(0.2) and body.feet.max() < 0.06 and body.stance.max() < 0.42
    return body.standing.all() and feet_still and arms_down and np.ptp(body.nod) < 20


IDLES: dict[str, Check] = {
    "idle": _stands_at_ease,
    "look-around": lambda body: (
        np.ptp(body.look) > 50
        and np.ptp(body.glance) > 50
        and np.ptp(body.turned) < 110
        and body.right.up.max() < -0.1
        and body.left.up.max() < -0.1
    ),
    "arms-folded": lambda body: mostly(
        body.right.out < -0.04, body.left.out < -0.04, between(body.right.up, -0.35, -0.03), body.right.speed < 0.5
    ),
    "hands-on-hips": lambda body: mostly(
        *(between(arm.out, 0.1, 0.28) & (arm.reach < 0.41) & (arm.to_hip < 0.26) for arm in (body.left, body.right))
    ),
    "hands-behind-back": lambda body: mostly(body.gap < 0.2, body.right.ahead < -0.04, body.right.up < -0.25),
    "idle-exhausted": lambda body: (
        body.stays_put(0.5)
        and mostly(
            between(body.lean, 15, 85),
            body.pelvis > 0.72,
            body.hands[..., Y].max(1) < 1.05,
            body.nod > 10,
            body.right.up < -0.3,
        )
    ),
}
