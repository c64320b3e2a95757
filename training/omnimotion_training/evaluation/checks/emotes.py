"""Checks of shows of feeling, and of each side of what two people do."""

import numpy as np

from omnimotion_training.evaluation.checks.terms import (
    Check,
    Verdict,
    at_first,
    between,
    ever,
    for_seconds,
    in_order,
    mostly,
    rate,
    swings,
    together,
)
from omnimotion_training.evaluation.figure import Figure, Y, Z, gain, peaks


def _bows(body: Figure) -> Verdict:
    deepest = int(body.lean.argmax())
    forwards = body.head[deepest, Z] > 0.2 and body.pelvis[deepest] > 0.8 and body.hands[deepest, :, Y].min() > 0.5
    return body.starts_standing() and forwards and peaks(body.lean, 22) >= 1 and body.stays_put()


def _raises_both_arms(body: Figure) -> Verdict:
    lower = body.arms[..., Y].min(1)
    return for_seconds(0.4, lower > 0.2, body.lean < 30) and gain(lower) > 0.35


EMOTES: dict[str, Check] = {
    "clap": lambda body: (
        swings(body.gap, 0.015, body.gap < 0.3, body.right.curl < 75, body.right.up > -0.4, body.nod < 20) >= 5
        and ever(body.gap < 0.12, rate(body.gap) < -0.15)
    ),
    "cheer": _raises_both_arms,
    "shrug": lambda body: for_seconds(
        0.15,
        *(
            together(arm.palm.up > 0.1, arm.out > 0.3, between(arm.up, -0.55, 0.05), arm.curl < 60)
            for arm in (body.left, body.right)
        ),
    ),
    "facepalm": lambda body: for_seconds(0.5, body.right.to("brow") < 0.11, body.right.curl < 75, body.nod > 8),
    "bow": _bows,
    "flex": lambda body: for_seconds(
        0.4,
        body.right.fist,
        body.right.elbow_up > -0.12,
        body.right.up > 0.08,
        body.right.reach < 0.36,
        body.right.out > 0.22,
        body.right.ahead < 0.25,
    ),
    "think": lambda body: for_seconds(
        1,
        body.right.to("mouth") < 0.15,
        body.right.up < 0.17,
        body.right.out < 0.12,
        body.left.up < -0.1,
        body.right.speed < 0.3,
        body.right.curl > 50,
        body.gap > 0.2,
    ),
    "scratch-head": lambda body: for_seconds(
        0.6,
        body.right.to("crown") < 0.2,
        body.right.ahead < 0.2,
        body.right.to("brow") > body.right.to("crown") - 0.03,
        body.left.up < -0.1,
    ),
    "cry": lambda body: mostly(body.right.to("brow") < 0.2, body.nod > 10),
    "surrender": lambda body: mostly(
        *(together(arm.up > 0.1, arm.curl < 60, arm.palm.ahead > 0.4) for arm in (body.left, body.right))
    ),
    "pray": lambda body: mostly(
        body.gap < 0.13, between(body.right.up, -0.25, 0.2), body.right.fingers.up > 0.5, body.right.speed < 0.3
    ),
    "hand-on-heart": lambda body: for_seconds(
        0.6,
        body.right.out < 0.03,
        between(body.right.up, -0.2, 0.02),
        body.right.ahead < 0.22,
        body.right.curl < 60,
        body.right.palm.ahead < -0.5,
        body.left.up < 0,
    ),
    "dab": lambda body: for_seconds(
        0.2,
        body.left.reach > 0.44,
        body.left.up > 0.1,
        body.left.out > 0.4,
        body.right.out < 0,
        body.right.up > 0,
        body.nod > 10,
    ),
}

SOCIAL: dict[str, Check] = {
    "handshake": lambda body: (
        swings(
            body.right.up,
            0.025,
            between(body.right.up, -0.48, -0.15),
            body.right.ahead > 0.27,
            body.right.out < 0.25,
            body.right.palm.out < -0.6,
            between(body.right.curl, 50, 140),
            body.lean < 30,
            ~body.right.closed,
            body.right.speed < 1.2,
        )
        >= 3
    ),
    "hug": lambda body: in_order(
        together(body.gap > 0.6, body.left.ahead > 0.15, body.right.ahead > 0.15, body.right.up > -0.35),
        together(
            body.gap < 0.35,
            *(
                together(arm.ahead > 0.25, arm.palm.ahead < -0.4, arm.speed < 0.4, ~arm.closed)
                for arm in (body.left, body.right)
            ),
        ),
        within=1.5,
    ),
    "high-five": lambda body: (
        ever(
            body.right.open,
            body.right.up > 0.25,
            body.right.ahead > 0.3,
            body.right.palm.ahead > 0.5,
            body.left.up < -0.2,
        )
        and not for_seconds(1.5, body.right.up > 0.2)
    ),
    "fist-bump": lambda body: (
        for_seconds(
            0.15,
            body.right.fist,
            body.right.ahead > 0.33,
            between(body.right.up, -0.3, 0.05),
            body.left.up < -0.3,
            ~body.left.closed,
            body.right.fingers.ahead > 0.7,
            ~body.right.thumb_out,
        )
        and np.max(body.right.speed) < 3.5
    ),
    "shove": lambda body: (
        in_order(
            (body.left.reach < 0.35) & (body.right.reach < 0.35),
            together(
                *(
                    together(arm.reach > 0.42, arm.palm.ahead > 0.5, arm.curl < 60, between(arm.up, -0.25, 0.2))
                    for arm in (body.left, body.right)
                )
            ),
            within=0.5,
        )
        and at_first(body.pelvis > 0.7)
    ),
}
