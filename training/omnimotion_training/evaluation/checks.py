"""Whether a motion's geometry shows an action. Each check asks for the movement, so a held pose fails."""

from collections.abc import Callable
from functools import partial

import numpy as np

from omnimotion_motion.timing import FPS
from omnimotion_training.evaluation.figure import LEFT, RIGHT, Figure, X, Y, Z, gain, peaks

Verdict = bool | np.bool_


def _travels(figure: Figure, axis: int, sign: int, slowest: float = 0.25, fastest: float = 1.9) -> Verdict:
    along = sign * figure.velocity[:, axis].sum() / FPS
    directly = along > max(0.8, 0.7 * figure.speed.sum() / FPS)
    stepping = figure.footsteps(axis) >= 3 and figure.pelvis.mean() > 0.75
    return directly and stepping and slowest <= figure.pace() <= fastest


def _runs(figure: Figure, slowest: float, fastest: float = 9) -> Verdict:
    quick_feet = figure.footsteps() / max((figure.speed > 1).sum() / FPS, 1) > 2
    return _travels(figure, Z, 1, slowest, fastest) and quick_feet


def _circles(figure: Figure, slowest: float = 0.3) -> Verdict:
    size = np.ptp(figure.track[:, ::2], axis=0).min()
    return np.abs(figure.turned).max() > 220 and size > 0.5 and figure.speed.mean() > slowest


def _veers(figure: Figure, sign: int) -> Verdict:
    return (
        40 < sign * figure.turned[-1] < 200
        and figure.speed.sum() / FPS > 1.5
        and (sign * figure.track[:, X]).max() > 0.4
    )


def _sneaks(figure: Figure) -> Verdict:
    return figure.head[:, Y].mean() < 1.4 and figure.speed.sum() / FPS > 1 and figure.footsteps() >= 3


def _crawls(figure: Figure) -> Verdict:
    low = (figure.head[1:, Y] < 0.9) & (figure.hands[1:, :, Y].min(1) < 0.25)
    return figure.speed[low].sum() / FPS > 0.5


def _turns(figure: Figure, sign: int) -> Verdict:
    return 50 < sign * figure.turned[-1] < 200 and figure.stays_put(1.2)


def _turns_around(figure: Figure) -> Verdict:
    return 135 < abs(figure.turned[-1]) < 230


def _spins(figure: Figure) -> Verdict:
    return np.ptp(figure.turned) > 300 and figure.stays_put(1.5)


def _airborne(figure: Figure) -> np.ndarray:
    return (figure.feet.min(1) > 0.06) & (figure.pelvis > 0.96)


def _jumps(figure: Figure) -> Verdict:
    return _airborne(figure).sum() >= 3 and gain(figure.pelvis) > 0.15 and gain(-figure.pelvis) > 0.15


def _jumps_along(figure: Figure, sign: int) -> Verdict:
    return _jumps(figure) and sign * figure.velocity[_airborne(figure)[1:], Z].mean() > 0.35


def _hops(figure: Figure) -> Verdict:
    one_legged = (figure.feet > 0.05).mean(0).max() > 0.5
    return one_legged and peaks(figure.feet.min(1), 0.03) >= 2 and peaks(figure.pelvis, 0.06) >= 2


def _jumping_jacks(figure: Figure) -> Verdict:
    overhead = (figure.hands[..., Y].min(1) > figure.head[:, Y] - 0.1).any()
    return overhead and peaks(figure.hands[..., Y].min(1), 0.4) >= 2 and figure.footsteps(X) >= 3


def _sits(figure: Figure) -> Verdict:
    seated = figure.pelvis[-10:].max() < 0.72 and figure.lean[-1] < 50 and figure.ankles[-1, :, Z].mean() > 0.15
    return figure.starts_standing() and seated


def _gets_up(figure: Figure, below: float) -> Verdict:
    return figure.pelvis[:5].max() < below and figure.standing[-5:].all()


def _squats(figure: Figure) -> Verdict:
    lowest = int(figure.pelvis.argmin())
    down_and_up = figure.standing[: lowest + 1].any() or figure.standing[lowest:].any()
    return down_and_up and peaks(-figure.pelvis, 0.22) >= 1 and figure.lean[lowest] < 60 and figure.stays_put()


def _crouches(figure: Figure) -> Verdict:
    return figure.starts_standing() and 0.2 < figure.pelvis.min() < 0.65 and figure.stays_put(1)


def _kneels(figure: Figure) -> Verdict:
    return figure.starts_standing() and ((figure.knees[..., Y].min(1) < 0.15) & (figure.head[:, Y] > 0.7)).sum() > 10


def _lies_down(figure: Figure) -> Verdict:
    return figure.pelvis[0] > 0.75 and figure.pelvis[-1] < 0.32 and figure.head[-1, Y] < 0.55


def _picks_up(figure: Figure) -> Verdict:
    hand = figure.hands[..., Y].min(1)
    lowest = int(hand.argmin())
    return hand[lowest] < 0.45 and figure.standing[:lowest].any() and figure.head[lowest:, Y].max() > 1.35


def _bows(figure: Figure) -> Verdict:
    deepest = int(figure.lean.argmax())
    forwards = figure.head[deepest, Z] > 0.2 and figure.pelvis[deepest] > 0.72
    return figure.starts_standing() and forwards and peaks(figure.lean, 25) >= 1 and figure.stays_put()


def _either(check: Callable[[Figure, int], Verdict]) -> Callable[[Figure], Verdict]:
    return lambda figure: check(figure, LEFT) or check(figure, RIGHT)


def _kicks(figure: Figure, side: int) -> Verdict:
    heights = figure.ankles[..., Y]
    snap = np.linalg.norm(np.diff(figure.ankles[:, side], axis=0), axis=1).max() * FPS
    reach = np.linalg.norm(figure.ankles[:, side, ::2], axis=1)[heights[:, side] > 0.3].max(initial=0)
    return heights.max(0).argmax() == side and peaks(heights[:, side], 0.25) >= 1 and snap > 2.2 and reach > 0.5


def _punches(figure: Figure, side: int) -> Verdict:
    level = np.abs(figure.arms[..., Y]) < 0.25
    out = np.linalg.norm(figure.arms[..., ::2], axis=-1)
    thrusts = ((out[5:] - out[:-5]) * (level & (out > 0.38) & (figure.arms[..., Z] > 0.1))[5:]).max(0)
    return thrusts[side] > 0.12 and thrusts.argmax() == side


def _waves(figure: Figure, side: int) -> Verdict:
    raised = figure.arms[..., Y] > -0.12
    fingers = (figure.pair("middle3") - figure.pair("shoulder"))[raised[:, side], side, X]
    return raised.sum(0)[side] >= max(15, raised.sum(0)[1 - side]) and peaks(fingers, 0.05) + peaks(-fingers, 0.05) >= 3


def _raises(figure: Figure, side: int) -> Verdict:
    tops = figure.arms[..., Y].max(0)
    return tops[side] > 0.2 and gain(figure.arms[:, side, Y]) > 0.35 and tops[1 - side] < tops[side] - 0.25


def _raises_both(figure: Figure) -> Verdict:
    lower = figure.arms[..., Y].min(1)
    return lower.max() > 0.2 and gain(lower) > 0.35


def _spreads_arms(figure: Figure) -> Verdict:
    span = np.subtract(*figure.hands[..., X].T)
    return span.max() > 1.15 and gain(span) > 0.35


def _claps(figure: Figure) -> Verdict:
    gap = np.linalg.norm(np.subtract(*figure.pair("middle1").swapaxes(0, 1)), axis=1)
    return peaks(-gap[gap < 0.5], 0.04) >= 3 and gap.min() < 0.14


def _throws(figure: Figure, side: int) -> Verdict:
    arm = figure.arms[:, side]
    cocked = np.flatnonzero((arm[:, Y] > 0) & (arm[:, Z] < 0.2))
    release = arm[cocked[0] :] if len(cocked) else arm[:1]
    return release[:, Z].max() > 0.3 and np.linalg.norm(np.diff(release, axis=0), axis=1).max(initial=0) * FPS > 2


def _balances(figure: Figure) -> Verdict:
    lifted = (figure.feet.max(1) > 0.1) & (figure.feet.min(1) < 0.04)
    return lifted.sum() > FPS and figure.stays_put()


def _cartwheels(figure: Figure) -> Verdict:
    inverted = (figure.ankles[..., Y].max(1) > 1.2) & (figure.head[:, Y] < figure.pelvis)
    return inverted.any() and figure.standing[int(inverted.argmax()) :].any()


def _dances(figure: Figure) -> Verdict:
    limbs = np.concatenate([figure.hands, figure.ankles], 1)
    lively = np.linalg.norm(np.diff(limbs, axis=0), axis=-1).mean() * FPS > 0.35
    return lively and np.linalg.norm(figure.track[-1]) < 2.5 and peaks(figure.pelvis, 0.015) >= 3


def _stands(figure: Figure) -> Verdict:
    return figure.standing.all() and figure.stays_put(0.2) and figure.feet.max() < 0.06


CHECKS: dict[str, Callable[[Figure], Verdict]] = {
    "walk-forward": partial(_travels, axis=Z, sign=1),
    "walk-backward": partial(_travels, axis=Z, sign=-1),
    "walk-slowly": partial(_travels, axis=Z, sign=1, slowest=0.15, fastest=0.85),
    "walk-quickly": partial(_travels, axis=Z, sign=1, slowest=1.25, fastest=2.4),
    "sidestep-left": partial(_travels, axis=X, sign=1, slowest=0.15),
    "sidestep-right": partial(_travels, axis=X, sign=-1, slowest=0.15),
    "walk-in-a-circle": _circles,
    "veer-left": partial(_veers, sign=1),
    "veer-right": partial(_veers, sign=-1),
    "jog": partial(_runs, slowest=1.4, fastest=3.2),
    "run": partial(_runs, slowest=2.0),
    "sprint": partial(_runs, slowest=3.2),
    "sneak": _sneaks,
    "crawl": _crawls,
    "turn-left": partial(_turns, sign=1),
    "turn-right": partial(_turns, sign=-1),
    "turn-around": _turns_around,
    "spin": _spins,
    "jump": _jumps,
    "jump-forward": partial(_jumps_along, sign=1),
    "jump-backward": partial(_jumps_along, sign=-1),
    "hop": _hops,
    "jumping-jacks": _jumping_jacks,
    "sit-down": _sits,
    "stand-up": partial(_gets_up, below=0.74),
    "get-off-the-floor": partial(_gets_up, below=0.4),
    "squat": _squats,
    "crouch": _crouches,
    "kneel": _kneels,
    "lie-down": _lies_down,
    "pick-up": _picks_up,
    "bow": _bows,
    "kick-left": partial(_kicks, side=LEFT),
    "kick-right": partial(_kicks, side=RIGHT),
    "punch-left": partial(_punches, side=LEFT),
    "punch-right": partial(_punches, side=RIGHT),
    "wave": _either(_waves),
    "wave-left": partial(_waves, side=LEFT),
    "wave-right": partial(_waves, side=RIGHT),
    "raise-left-hand": partial(_raises, side=LEFT),
    "raise-right-hand": partial(_raises, side=RIGHT),
    "raise-both-arms": _raises_both,
    "spread-arms": _spreads_arms,
    "clap": _claps,
    "throw": _either(_throws),
    "balance": _balances,
    "cartwheel": _cartwheels,
    "dance": _dances,
    "stand-still": _stands,
}
