"""Outline a clip from its geometry alone."""

import numpy as np

from omnimotion_backend.stores.takes import BodyParts, Outline, Phase
from omnimotion_motion import quaternions as quat
from omnimotion_motion.captions.body import FORWARD, OUTWARDS, SIDEWAYS, UP, Body, Posture, side_of, swings, way_of
from omnimotion_motion.captions.measure import THEN, measure
from omnimotion_motion.captions.wording import describe
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT, SIDES
from omnimotion_motion.timing import FPS

_SUBJECT = "a person "
_SHORTEST_GAP = FPS
_MOST_IN_SUMMARY = 4
_POSTURES = {
    Posture.CROUCHING: "crouches",
    Posture.SEATED: "sits",
    Posture.ON_FLOOR: "sits on the floor",
    Posture.KNEELING: "kneels",
    Posture.ALL_FOURS: "is on all fours",
    Posture.LYING: "lies on the floor",
    Posture.UPSIDE_DOWN: "is upside down",
}


def outline(clip: Motion) -> Outline:
    body = Body(clip)
    spans = (
        [(event.start, event.end, describe(event.fact)) for event in measure(clip) if THEN not in event.fact]
        if clip.captured[0]
        else []
    )
    reached = 0
    for start, end, _ in [*sorted(spans), (clip.frames, clip.frames, "")]:
        if start - reached >= min(_SHORTEST_GAP, clip.frames):
            spans.append((reached, start, _SUBJECT + _in_general(body, reached, start)))
        reached = max(reached, end)
    longest = sorted(sorted(spans, key=lambda span: span[0] - span[1])[:_MOST_IN_SUMMARY])
    return Outline(
        summary=_SUBJECT + ", then ".join(dict.fromkeys(text.removeprefix(_SUBJECT) for _, _, text in longest)),
        phases=[
            Phase(start=round(start / FPS, 2), end=round(end / FPS, 2), text=text) for start, end, text in sorted(spans)
        ],
        body_parts=BodyParts(
            legs=_legs(body), torso=_torso(body), head=_head(body), left_arm=_arm(body, 0), right_arm=_arm(body, 1)
        ),
    )


def _in_general(body: Body, start: int, end: int) -> str:
    """What can be said of frames in which no particular action was found."""
    span = slice(start, end)
    travel = body.travel(start, end)
    if quat.length(travel) > 0.6:
        return f"moves {_way(travel)}"
    held = next((words for posture, words in _POSTURES.items() if body.holds(posture)[span].mean() > 0.6), None)
    if held is None and body.foot_speeds[span].mean() > 0.25:
        return "moves about on the spot"
    return (held or "stands") + (" and moves the arms" if body.hand_speeds[span].mean() > 0.2 else "")


def _way(travel: np.ndarray) -> str:
    return f"to the {way}" if (way := way_of(travel)) in SIDES else way


def _said(*claims: tuple[object, str], otherwise: str) -> str:
    return " and ".join(text for holds, text in claims if holds) or otherwise


def _legs(body: Body) -> str:
    steps = body.footfalls(0, body.frames)
    travel = body.travel(0, body.frames)
    heights = (body.soles - body.soles.min(1, keepdims=True)).max(0)
    going = f", going {quat.length(travel):.1f} m {_way(travel)}" if quat.length(travel) > 0.5 else ""
    return _said(
        (steps, f"the feet move {'once' if steps == 1 else f'{steps} times'}{going}"),
        ((body.soles.min(1) > 0.06).sum() > 2 and np.ptp(body.pelvis) > 0.1, "both leave the floor"),
        *((height > 0.4, f"the {side} foot rises {height:.1f} m") for side, height in zip(SIDES, heights, strict=True)),
        ((body.pelvis - body.soles.min(1)).min() < 0.65 and body.lean.min() < 60, "the knees bend deeply"),
        otherwise="stay where they are",
    )


def _torso(body: Body) -> str:
    turn = body.turn(0, body.frames)
    furthest = int(body.lean.argmax())
    return _said(
        (body.lean.min() > 65, "stays level"),
        (
            body.lean.min() <= 65 and body.lean.max() > 30,
            f"leans {_way(body.spine[furthest])} by {round(body.lean.max() / 5) * 5} degrees",
        ),
        (abs(turn) > 40, f"turns {round(abs(turn) / 10) * 10} degrees to the {side_of(turn)}"),
        otherwise="stays upright",
    )


def _head(body: Body) -> str:
    chest, head = body.rotations[:, JOINT["spine3"]], body.rotations[:, JOINT["head"]]
    gaze = quat.rotate(quat.multiply(quat.inverse(chest), head), quat.Z)
    looks = {"left": gaze[:, SIDEWAYS], "right": -gaze[:, SIDEWAYS], "up": gaze[:, UP], "down": -gaze[:, UP]}
    return _said(
        *((amount.max() > 0.55, f"looks {way}") for way, amount in looks.items()),
        otherwise="faces the way the chest does",
    )


def _arm(body: Body, side: int) -> str:
    arm = body.arms[:, side]
    speed = body.hand_speeds[:, side].mean()
    overhead = (body.wrists[:, side, UP] > body.head[:, UP] + 0.1).any()
    raised = _said(
        (arm[:, UP].max() > 0.1 and body.lean.max() < 60, "goes above the head" if overhead else "is raised"),
        (arm[:, FORWARD].max() > 0.42, "reaches forward"),
        ((arm[:, SIDEWAYS] * OUTWARDS[side]).max() > 0.42, "goes out to the side"),
        otherwise="",
    )
    if raised:
        return raised
    if len(swings(arm[:, FORWARD], 0.12)) > 2:
        return "swings back and forth"
    if arm[:, UP].max() < -0.36:
        return "hangs at the side"
    return "is bent and moves" if speed > 0.15 else "is held bent"
