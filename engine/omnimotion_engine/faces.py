"""The last step of every motion: its face, from the request's speech, moods and prompts."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_engine.acting import Actor, Script
from omnimotion_engine.constraints import Constraints
from omnimotion_engine.plan import Plan, Segment
from omnimotion_engine.requests import shown
from omnimotion_motion.aims import between
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.face import moods
from omnimotion_motion.face.moods import MoodSpan
from omnimotion_motion.gazes import TURNING_SECONDS
from omnimotion_motion.looking import eye_shares
from omnimotion_motion.motion import Motion
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.skeleton import JOINT, PARTS
from omnimotion_motion.timing import FPS
from omnimotion_proto.v1.request_pb2 import Mood

_HEAD_RELEASE_SECONDS = 0.3
_FACE_RELEASE_SECONDS = 0.12
"""Around a goal or a kept span, nods and the face fade out over this long."""


def asked_moods(entries: Sequence[Mood], last_second: float = math.inf) -> tuple[MoodSpan, ...]:
    """Check a request's moods, for a motion that ends at ``last_second``."""
    spans = []
    for number, entry in enumerate(entries):
        where = f"moods[{number}]"
        mood = moods.called(entry.mood)
        until = entry.until if entry.HasField("until") else math.inf
        strength = entry.strength if entry.HasField("strength") else moods.USUAL_STRENGTH
        if mood is None:
            raise OmniMotionError(f"{where}.mood: no mood {shown(entry.mood)}; there are {', '.join(moods.MOODS)}")
        if not 0 <= entry.time < last_second:
            raise OmniMotionError(f"{where}.time: must be from 0 to the end of the motion, not {entry.time:g}")
        if not until > entry.time:
            raise OmniMotionError(f"{where}.until: must be after its time, {entry.time:g}, not {until:g}")
        if not 0 <= strength <= 1:
            raise OmniMotionError(f"{where}.strength: must be from 0 to 1, not {strength:g}")
        spans.append(MoodSpan(mood, entry.time, until, strength))
    return tuple(spans)


def prompted_moods(timeline: Sequence[Segment], first_frame: int = 0) -> tuple[MoodSpan, ...]:
    """Those that its prompts mention. The last prompt's has no end."""
    spans = []
    for number, segment in enumerate(timeline, 1):
        end = first_frame + segment.frames
        if named := moods.named_in(segment.text):
            spans.append(
                MoodSpan(named[0], first_frame / FPS, end / FPS if number < len(timeline) else math.inf, named[1])
            )
        first_frame = end
    return tuple(spans)


def acted(plan: Plan, pieces: Iterable[Motion]) -> Iterator[Motion]:
    """A plan's frames, with their face."""
    actor = Actor(plan.repeats)
    script = Script(plan.seed, plan.speech, plan.moods, prompted_moods(plan.timeline))
    for piece in pieces:
        yield act(actor, piece, script, plan.constraints)


def act(actor: Actor, piece: Motion, script: Script, constraints: Constraints) -> Motion:
    """The actor's next piece. What the request holds in place, the face leaves alone."""
    seconds = actor.times_of(piece)
    free_head = _freedom(seconds, _aimed(constraints, seconds, [JOINT["head"], *PARTS["face"]]), _HEAD_RELEASE_SECONDS)
    free_face = _freedom(seconds, _aimed(constraints, seconds, PARTS["face"]), _FACE_RELEASE_SECONDS)
    kept_face = np.zeros_like(piece.face)
    for span in constraints.kept:
        # At a higher frame rate, a span's last frame is shown up to the next of the model's frames.
        last_frame = span.frame + (span.frames - 0.01 if span.frames > 1 else 0)
        held = seconds.clip(span.frame / FPS, last_frame / FPS)
        away = np.abs(seconds - held).round(5)
        if JOINT["head"] in span.joints:
            free_head = np.minimum(free_head, smoothstep(away, 0, _HEAD_RELEASE_SECONDS))
        near = away < _FACE_RELEASE_SECONDS
        if JOINT["jaw"] in span.joints and near.any():
            freedom = smoothstep(away, 0, _FACE_RELEASE_SECONDS)
            nearest = near & (freedom <= free_face)
            kept_face[nearest] = span.shown(held).face[nearest]
            free_face = np.minimum(free_face, freedom)
    fixation = np.zeros(len(seconds))
    for gaze in constraints.overlay.gazes:
        if gaze.is_near(seconds, TURNING_SECONDS):
            fixation = np.maximum(fixation, eye_shares(gaze, seconds))
    return actor.act(replace(piece, face=kept_face), script, free_head, free_face, fixation)


def _aimed(constraints: Constraints, seconds: ndarray, joints: list[int]) -> ndarray:
    """The times, from a second before these to a second after, at which one of the joints has a goal."""
    if not len(constraints.aims):
        return np.zeros(0)
    aims = between(constraints.aims, int(seconds[0] * FPS) - FPS, int(seconds[-1] * FPS) + FPS)
    return aims["frame"][np.isin(aims["joint"], joints)] / FPS


def _freedom(seconds: ndarray, goal_seconds: ndarray, release_seconds: float) -> ndarray:
    away = np.abs(seconds[:, None] - goal_seconds).min(1, initial=math.inf)
    return smoothstep(away.round(5), 0, release_seconds)
