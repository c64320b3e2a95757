"""Checks of sitting, kneeling and lying, and of getting there and back."""

from numpy import ndarray

from omnimotion_motion.timing import FPS
from omnimotion_training.evaluation.checks.terms import (
    Check,
    Verdict,
    at_first,
    at_last,
    between,
    for_seconds,
    mostly,
    rate,
)
from omnimotion_training.evaluation.figure import LEFT, RIGHT, Figure, X, Y, Z


def _crawls(body: Figure) -> Verdict:
    low = (body.head[1:, Y] < 0.9) & (body.hands[1:, :, Y].min(1) < 0.25)
    return low.mean() > 0.5 and body.speed[low].sum() / FPS > 0.5 and not body.inverted.any()


def _kneeling(body: Figure) -> ndarray:
    return (body.knees[..., Y].min(1) < 0.15) & (body.head[:, Y] > 0.7) & (body.ankles[..., Z].min(1) < 0.05)


def _on_the_floor_upright(body: Figure) -> ndarray:
    return (body.pelvis < 0.28) & (body.head[:, Y] > 0.55) & (body.ankles[..., Z].min(1) > 0.05)


FLOOR: dict[str, Check] = {
    "kneel-down": lambda body: body.starts_standing() and at_last(_kneeling(body)),
    "sit-floor": lambda body: mostly(_on_the_floor_upright(body)),
    "sit-cross-legged": lambda body: mostly(
        _on_the_floor_upright(body),
        body.knees[:, LEFT, X] - body.knees[:, RIGHT, X] > 0.2,
        body.knee_bends.min(1) > 100,
    ),
    "lie-down": lambda body: (
        at_first(body.pelvis > 0.75) and at_last(body.lying) and rate(body.head[:, Y]).min() > -2.2
    ),
    "lie-idle": lambda body: (
        mostly(body.lying, body.chest_up > 0.6) and for_seconds(2, body.lying, body.right.speed < 0.2)
    ),
    "get-up-back": lambda body: at_first(body.pelvis < 0.4) and at_last(body.standing),
    "crawl": _crawls,
    "army-crawl": lambda body: mostly(body.pelvis < 0.3, body.chest_up < -0.5) and body.speed.sum() / FPS > 0.5,
}

SITTING: dict[str, Check] = {
    "sit-down": lambda body: body.starts_standing() and at_last(body.seated),
    "stand-up": lambda body: at_first(body.pelvis < 0.74, body.knees[..., Z].min(1) > 0.2) and at_last(body.standing),
    "sit-idle": lambda body: mostly(body.seated),
    "sit-legs-crossed": lambda body: mostly(
        between(body.pelvis, 0.4, 0.8),
        body.knees[..., Z].min(1) > 0.2,
        body.feet[:, RIGHT] > 0.1,
        body.ankles[:, RIGHT, X] > body.ankles[:, LEFT, X] - 0.05,
    ),
    "sit-type": lambda body: mostly(
        body.seated,
        *(
            (arm.palm.up < -0.5) & (arm.ahead > 0.25) & (arm.height > body.pelvis + 0.08)
            for arm in (body.left, body.right)
        ),
    ),
    "drive": lambda body: mostly(body.seated, body.right.fist, body.right.ahead > 0.3, body.right.up > -0.3),
}
