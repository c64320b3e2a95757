"""Checks of ways to travel and to turn."""

import numpy as np
from numpy import ndarray

from omnimotion_motion.timing import FPS
from omnimotion_training.evaluation.checks.terms import (
    Check,
    Verdict,
    at_first,
    at_last,
    between,
    for_seconds,
    mirrored,
    mostly,
    swings,
)
from omnimotion_training.evaluation.figure import Figure, X, Y, Z, peaks


def _travels(body: Figure, axis: int, sign: int, slowest: float = 0.25, fastest: float = 1.9) -> Verdict:
    along = sign * body.velocity[:, axis].sum() / FPS
    directly = along > max(0.8, 0.8 * body.speed.sum() / FPS)
    return directly and slowest <= body.pace() <= fastest and max(body.footsteps(axis), body.footsteps()) >= 3


def _walks(body: Figure, axis: int = Z, sign: int = 1, slowest: float = 0.25, fastest: float = 1.9) -> Verdict:
    return _travels(body, axis, sign, slowest, fastest) and body.pelvis.mean() > 0.8 and body.airborne.mean() < 0.05


def _runs(body: Figure, slowest: float, fastest: float = 9, sign: int = 1) -> Verdict:
    quick_feet = body.footsteps() / max((body.speed > 1).sum() / FPS, 1) > 2
    return _travels(body, Z, sign, slowest, fastest) and quick_feet and body.pelvis.mean() > 0.75


def _crouched(body: Figure) -> ndarray:
    return between(body.pelvis, 0.35, 0.82) & between(body.head[:, Y], 0.7, 1.35) & (body.knee_bends.min(1) > 35)


def _circles(body: Figure) -> Verdict:
    size = np.ptp(body.track[:, ::2], axis=0).min()
    return np.abs(body.turned).max() > 150 and size > 0.8 and mostly(body.speed > 0.3) and _turns_steadily(body)


def _turns_steadily(body: Figure) -> Verdict:
    thirds = np.diff(body.turned[np.linspace(0, len(body.turned) - 1, 4).astype(int)])
    return (thirds * np.sign(body.turned[-1]) > 15).all()


def _veers_left(body: Figure) -> Verdict:
    return 40 < body.turned[-1] < 200 and body.speed.sum() / FPS > 1.5 and body.track[:, X].max() > 0.4


def _sidesteps_left(body: Figure) -> Verdict:
    return _walks(body, X, slowest=0.15)


def _turns_left(body: Figure) -> Verdict:
    return 50 < body.turned[-1] < 200 and body.stays_put(1.2) and body.standing.all()


def _steps_in_place(body: Figure) -> Verdict:
    return body.stays_put(0.8) and swings(np.subtract(*body.feet.T), 0.1) >= 6 and mostly(body.standing)


GAITS: dict[str, Check] = {
    "walk": lambda body: _walks(body),
    "walk-backward": lambda body: _walks(body, sign=-1),
    "walk-slow": lambda body: _walks(body, slowest=0.15, fastest=0.9),
    "walk-brisk": lambda body: _walks(body, slowest=1.25, fastest=2.4),
    "walk-left": _sidesteps_left,
    "walk-right": mirrored(_sidesteps_left),
    "walk-circle": lambda body: _circles(body) and body.pace() < 1.9,
    "walk-curve-left": _veers_left,
    "walk-curve-right": mirrored(_veers_left),
    "jog": lambda body: _runs(body, 1.4, 3.2),
    "run": lambda body: _runs(body, 2.0),
    "sprint": lambda body: _runs(body, 3.2),
    "run-backward": lambda body: _runs(body, 1.2, sign=-1),
    "crouch-walk": lambda body: _travels(body, Z, 1) and mostly(_crouched(body)),
    "crouch-idle": lambda body: body.stays_put(0.5) and mostly(_crouched(body), ~body.seated, body.feet.max(1) < 0.08),
    "jog-in-place": lambda body: _steps_in_place(body) and mostly(body.right.reach < 0.45),
    "swim": lambda body: (
        mostly(body.lean > 60, body.chest_up < -0.2) and body.speed.mean() > 0.3 and swings(body.right.ahead, 0.3) >= 2
    ),
}

STYLES: dict[str, Check] = {
    "sneak": lambda body: body.head[:, Y].mean() < 1.45 and _travels(body, Z, 1, 0.15),
    "march": lambda body: _walks(body) and peaks(body.knees[..., Y].max(1) - body.pelvis + 1, 0.12) >= 4,
    "walk-zombie": lambda body: (
        _travels(body, Z, 1, 0.15, 1.2) and mostly(body.right.ahead > 0.3, body.right.reach > 0.38)
    ),
    "walk-sad": lambda body: _walks(body, fastest=1.2) and mostly(body.nod > 25),
    "skip": lambda body: _travels(body, Z, 1, 0.5, 3) and peaks(body.pelvis, 0.1) >= 4 and body.pelvis.max() > 1,
    "push-heavy": lambda body: (
        body.track[-1, Z] > 0.7 and mostly(body.lean > 18, body.right.up > -0.25, body.left.up > -0.25)
    ),
}

TURNS: dict[str, Check] = {
    "turn-left": _turns_left,
    "turn-right": mirrored(_turns_left),
    "turn-around": lambda body: 135 < abs(body.turned[-1]) < 230 and body.stays_put(1.5),
    "spin": lambda body: np.ptp(body.turned) > 300 and body.stays_put(1.5),
    "run-stop": lambda body: (
        for_seconds(0.2, body.velocity[:, Z] > 1.7)
        and at_last(body.speed < 0.3)
        and body.standing[-1]
        and body.feet.min(1).max() < 0.2
    ),
    "step-back": lambda body: (
        -1.3 < body.track[-1, Z] < -0.25
        and abs(body.track[-1, X]) < 0.3
        and body.standing.all()
        and at_last(body.speed < 0.2)
    ),
    "crouch-down": lambda body: (
        at_first(body.standing) and at_last(_crouched(body), body.knees[..., Y].max(1) > 0.25) and body.stays_put(1)
    ),
}
