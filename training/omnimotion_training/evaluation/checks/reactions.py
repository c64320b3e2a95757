"""Checks of hits, falls and deaths."""

import numpy as np

from omnimotion_training.evaluation.checks.terms import (
    Check,
    Verdict,
    at_first,
    at_last,
    between,
    ever,
    for_seconds,
    in_order,
    mostly,
    rate,
)
from omnimotion_training.evaluation.figure import Figure, Y, Z


def _falls(body: Figure) -> Verdict:
    return at_first(body.pelvis > 0.7) and at_last(body.lying) and rate(body.head[:, Y]).min() < -1.5


def _keeps_footing(body: Figure) -> Verdict:
    return body.pelvis.min() > 0.65 and not ever(body.airborne) and at_last(body.standing)


REACTIONS: dict[str, Check] = {
    "hit-front": lambda body: (
        ever(rate(body.head[:, Z]) < -0.7, body.head[:, Z] < -0.02)
        and body.track[:, Z].max() < 0.12
        and body.stays_put(1)
        and np.abs(body.turned).max() < 50
        and _keeps_footing(body)
    ),
    "hit-gut": lambda body: (
        for_seconds(0.2, body.lean > 28, body.right.to_hip < 0.35, body.left.to_hip < 0.35, body.gap < 0.3)
        and rate(body.lean).max() > 100
        and _keeps_footing(body)
    ),
    "knockback": lambda body: (
        body.track[-1, Z] < -0.5
        and body.velocity[:, Z].min() < -0.8
        and body.pelvis.min() > 0.55
        and body.pelvis.max() < 1.05
        and at_last(body.speed < 0.3)
    ),
    "flinch": lambda body: in_order(
        body.right.up < -0.35,
        (body.right.to("brow") < 0.3)
        & (body.left.to("brow") < 0.35)
        & (body.right.curl < 60)
        & (body.right.ahead > 0.12),
        within=0.35,
    ),
    "choking": lambda body: mostly(
        *(between(arm.up, 0, 0.2) & (arm.to("mouth") < 0.19) & ~arm.closed for arm in (body.left, body.right))
    ),
    "death-backward": lambda body: _falls(body) and at_last(body.chest_up > 0.5),
    "death-forward": lambda body: _falls(body) and at_last(body.chest_up < -0.5),
    "death-kneel": lambda body: (
        at_last(body.lying)
        and for_seconds(0.3, body.knees[..., Y].max(1) < 0.2, body.head[:, Y] > 0.75)
        and at_first(body.standing)
    ),
}
