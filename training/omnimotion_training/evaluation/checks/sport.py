"""Checks of exercise, sport and dance."""

import numpy as np
from numpy import ndarray

from omnimotion_motion.timing import FPS
from omnimotion_training.evaluation.checks.terms import (
    Check,
    Verdict,
    between,
    for_seconds,
    in_order,
    mostly,
    swings,
    together,
)
from omnimotion_training.evaluation.figure import LEFT, RIGHT, Figure, X, Y, Z, peaks


def _jumping_jacks(body: Figure) -> Verdict:
    overhead = (body.hands[..., Y].min(1) > body.head[:, Y] - 0.1).any()
    return overhead and peaks(body.hands[..., Y].min(1), 0.4) >= 2 and body.footsteps(X) >= 3


def _squats(body: Figure) -> Verdict:
    lowest = int(body.pelvis.argmin())
    down_and_up = body.standing[: lowest + 1].any() or body.standing[lowest:].any()
    level = body.feet[lowest].max() < 0.1 and np.ptp(body.knees[lowest, :, Y]) < 0.12
    return down_and_up and level and peaks(-body.pelvis, 0.22) >= 1 and body.lean[lowest] < 60 and body.stays_put()


def _planking(body: Figure) -> ndarray:
    straight = (body.knee_bends.max(1) < 45) & (body.lean > 55)
    return together(straight, body.chest_up < -0.6, between(body.pelvis, 0.12, 0.6), body.hands[..., Y].max(1) < 0.2)


def _dances(body: Figure) -> Verdict:
    limbs = np.concatenate([body.hands, body.ankles], 1)
    lively = np.linalg.norm(np.diff(limbs, axis=0), axis=-1).mean(1) * FPS > 0.22
    on_the_spot = np.linalg.norm(body.track[-1]) < 2.5 and body.speed.mean() < 0.75 and body.velocity[:, Z].mean() < 0.4
    keeps_going = lively.mean() > 0.5 and peaks(body.pelvis, 0.01) >= 3
    works_a_tool = mostly(between(body.right.curl, 110, 145))
    return keeps_going and on_the_spot and not works_a_tool and not mostly(body.lying)


SPORT: dict[str, Check] = {
    "jumping-jacks": _jumping_jacks,
    "squats": _squats,
    "balance-one-leg": lambda body: (
        for_seconds(2, body.feet[:, LEFT] > 0.1, body.feet[:, RIGHT] < 0.04, body.pelvis > 0.8) and body.stays_put()
    ),
    "cartwheel": lambda body: in_order(body.inverted & (body.hands[..., Y].min(1) < 0.2), body.standing),
    "handstand": lambda body: for_seconds(1.5, body.inverted, body.hands[..., Y].max(1) < 0.2),
    "push-ups": lambda body: swings(body.head[:, Y], 0.12, _planking(body)) >= 2 and body.stays_put(1.2),
    "plank": lambda body: for_seconds(2.5, _planking(body), abs(np.gradient(body.head[:, Y])) * FPS < 0.08),
    "sit-ups": lambda body: swings(body.lean, 20, body.pelvis < 0.25, body.knees[..., Z].min(1) > 0.1) >= 2,
    "lunges": lambda body: for_seconds(
        0.2,
        body.stance > 0.55,
        between(body.knees[..., Y].min(1), 0.05, 0.3),
        body.knees[..., Y].max(1) > 0.38,
        body.lean < 25,
    ),
    "biceps-curls": lambda body: (
        swings(body.right.up, 0.25, body.right.fist, body.right.elbow_up < -0.17, body.right.palm.out > -0.7) >= 1
        and body.stays_put(0.3)
    ),
    "golf-swing": lambda body: in_order(
        together(body.gap < 0.2, body.right.fist, body.right.height > 1.3),
        together(body.gap < 0.2, body.right.height < 1, body.lean > 15),
        together(body.gap < 0.25, body.right.height > 1.3),
        within=0.8,
    ),
    "basketball-dribble": lambda body: (
        swings(
            body.right.height,
            0.08,
            body.right.palm.up < -0.4,
            body.right.curl < 60,
            body.right.up < -0.1,
            body.right.ahead > 0.1,
        )
        >= 6
        and body.pelvis.min() > 0.65
        and np.ptp(body.left.up[FPS:]) < np.ptp(body.right.up[FPS:])
    ),
}

DANCE: dict[str, Check] = {
    "dance": _dances,
    "headbang": lambda body: swings(body.nod, 25) >= 8,
}
