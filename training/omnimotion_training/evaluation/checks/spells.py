"""Checks of casting spells."""

from numpy import ndarray

from omnimotion_training.evaluation.arm import Arm
from omnimotion_training.evaluation.checks.terms import Check, between, for_seconds, in_order, mostly, together
from omnimotion_training.evaluation.figure import Y


def _thrust_out(arm: Arm) -> ndarray:
    return together(arm.reach > 0.42, between(arm.up, -0.2, 0.3), arm.ahead > 0.25, arm.curl < 80, arm.palm.ahead > 0.3)


SPELLS: dict[str, Check] = {
    "cast-bolt": lambda body: in_order(body.right.reach < 0.34, _thrust_out(body.right) & (body.gap > 0.4), within=0.4),
    "cast-blast": lambda body: in_order(
        (body.gap < 0.35) & (body.right.reach < 0.38), _thrust_out(body.left) & _thrust_out(body.right), within=0.5
    ),
    "cast-beam": lambda body: mostly(_thrust_out(body.right)),
    "summon-spell": lambda body: for_seconds(
        0.3, *(together(arm.up > 0.2, arm.out > 0.25, arm.curl < 80) for arm in (body.left, body.right)), ~body.airborne
    ),
    "ground-spell": lambda body: in_order(
        body.right.up > 0.15, (body.right.height < 0.2) & (body.head[:, Y] > 0.5), body.standing, within=2
    ),
}
