"""Lay the catalogue's gestures over a body, in time with a voice. construct_talk.py uses it."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.signal import find_peaks

from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals, transforms
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, SIDES, both
from omnimotion_motion.timing import FPS
from omnimotion_training.actions import warping

VOICED_LOUDNESS = 0.02
LONGEST_BREATH_FRAMES = 22
"""The hands stay up through a pause that is no longer."""
SHORTEST_PHRASE_FRAMES = 15
CLOSEST_BEATS_FRAMES = 8
SLOWEST, USUAL, FASTEST = 0.55, 0.9, 1.4
"""The rates at which gestures are played to meet a stress."""
RISE_FRAMES, SINK_FRAMES = 14, 20
ANTICIPATION_FRAMES = 8
"""The hands set off before the voice does."""
HANGING_METRES, RAISED_METRES = -0.03, 0.06
"""A wrist's height above the pelvis. An arm that hangs is left to the body, which may swing it or rest it on a lap."""
NOD_RADIANS = 1.2
"""For each unit of stress."""
BEAT_RADIANS, BEAT_FRAMES = 0.3, 3.5
"""How far and how quickly a forearm rises and falls about a strong stress."""
HEAD_ACCENTS = ("nod", "shake-head", "tilt-head")


@dataclass(frozen=True)
class Manner:
    share: float
    """Of all speakers."""
    gesturing: float
    """The share of phrases in which the hands move."""
    one_handed: float
    """The share of those in which one hand stays at rest."""
    seconds_an_accent: float
    accents: tuple[str, ...]
    """Short actions that mark a strong stress."""


MANNERS = {
    "talk": Manner(0.34, 0.88, 0.25, 9, ("nod", "shake-head", "tilt-head", "shrug", "hand-on-heart", "point-self")),
    "explain": Manner(0.26, 0.95, 0.2, 8, ("nod", "count-fingers", "point", "point-side", "shrug", "calm-down")),
    "present": Manner(0.08, 0.95, 0.1, 10, ("nod", "count-fingers", "point-side", "point")),
    "tell-story": Manner(0.12, 1, 0.1, 6, ("shrug", "point-up", "point-side", "point-self", "shake-head", "nod")),
    "give-speech": Manner(0.1, 0.95, 0.2, 7, ("hand-on-heart", "point", "count-fingers", "calm-down", "nod")),
    "argue": Manner(0.1, 1, 0.15, 6, ("shake-head", "finger-wag", "point", "point-self", "point-down", "shrug")),
}
"""By the sustained action that gives a speaker's usual gestures."""


def stresses(levels):
    """How much louder each frame is than the words around it."""
    return np.maximum(signals.smooth(levels, 2.5) - 0.6 * signals.smooth(levels, 12), 0)


def wrists(motion):
    """(frames, 2, 3), from the pelvis."""
    positions = motion.world_pose(BODY_JOINT_COUNT)[1]
    return positions[:, both("wrist")] - positions[:, :1]


def strokes(motion):
    """The frames at which the hands move fastest."""
    speed = signals.smooth(quat.length(signals.steps(wrists(motion))).max(1), 1.5)
    return find_peaks(speed, height=0.6 * speed.mean(), distance=CLOSEST_BEATS_FRAMES)[0]


def arrival(motion, by_head):
    """The frame at which a short action first comes near its furthest pose."""
    if by_head:
        head = motion.world_pose(BODY_JOINT_COUNT)[0][:, JOINT["head"]]
        distance = quat.length(quat.to_axis_angle(quat.multiply(head, quat.inverse(head[:1]))))
    else:
        places = wrists(motion)
        distance = quat.length(places - places[0]).max(1)
    return int(np.argmax(distance >= 0.75 * distance.max()))


def meeting(beats, stroke_frames, first, frames):
    """Which frame of some gestures to show in each of a phrase's, so that their strokes fall on its beats."""
    knots = [(0, first)]
    for beat in beats[beats > 0]:
        last_beat, last_stroke = knots[-1]
        rates = (stroke_frames - last_stroke) / (beat - last_beat)
        fitting = np.flatnonzero((rates > SLOWEST) & (rates < FASTEST))
        if fitting.size:
            knots.append((beat, stroke_frames[fitting[np.abs(rates[fitting] - USUAL).argmin()]]))
    last_beat, last_stroke = knots[-1]
    knots.append((frames, last_stroke + USUAL * (frames - last_beat)))
    return PchipInterpolator(*np.transpose(knots))(np.arange(frames))


def with_beats(gestures, beats, strengths):
    """Forearms that lift before each beat, and come down through it."""
    offsets = (np.arange(gestures.frames)[:, None] - beats) / BEAT_FRAMES
    dips = BEAT_RADIANS * (offsets * np.exp(-(offsets**2) / 2)) @ strengths
    for elbow in both("elbow"):
        gestures = warping.turned_along(gestures, [elbow], dips[:, None] * quat.X)
    return gestures


def envelope(frames, start, end):
    clock = np.arange(frames)
    return smoothstep(np.minimum((clock - start) / RISE_FRAMES, (end - clock) / SINK_FRAMES))


def overlaid(body, gestures, shares, sides):
    """The body with the gestures' head, and with their arms on these sides for as long as those are raised."""
    heights = wrists(gestures)[..., 1]
    raised = signals.smooth(smoothstep((heights - HANGING_METRES) / (RAISED_METRES - HANGING_METRES)), 4).clip(0, 1)
    for side in sides:
        body = warping.layered(body, gestures, f"{side}_arm", shares * raised[:, SIDES.index(side)])
    return warping.layered(body, gestures, "head", shares)


class Speaker:
    """One person's way of gesturing. ``accents`` are those of the manner that may be used."""

    def __init__(self, performer, action, accents, random):
        self._performer = performer
        self._action = action
        self._manner = MANNERS[action]
        self._accents = accents
        self._random = random

    def gesturing(self, body, levels):
        stress = stresses(levels)
        beats = find_peaks(stress, height=stress.mean(), distance=CLOSEST_BEATS_FRAMES)[0]
        for start, end in signals.runs(levels > VOICED_LOUDNESS, SHORTEST_PHRASE_FRAMES, LONGEST_BREATH_FRAMES):
            own_beats = beats[(beats >= start) & (beats < end)]
            first = max(start - ANTICIPATION_FRAMES, 0)
            last = min(end + SINK_FRAMES, body.frames)
            body = self._with_phrase(body, first, last, own_beats, stress[own_beats] / stress.max())
            body = self._with_accents(body, first, last, own_beats[np.argsort(-stress[own_beats])])
        rotations = body.local_rotations.copy()
        nods = quat.about(quat.X, NOD_RADIANS * signals.smooth(stress, 2))
        rotations[:, JOINT["head"]] = quat.multiply(rotations[:, JOINT["head"]], nods)
        return body.posed(rotations, body.root_position)

    def _either_handed(self, motion):
        return transforms.mirror(motion) if self._random.random() < 0.35 else motion

    def _with_phrase(self, body, start, end, beats, strengths):
        # Keyed gestures always begin alike, so a phrase joins them some way in.
        skipped = int(self._random.integers(7 * FPS))
        made = self._performer.perform(self._action, skipped + round(FASTEST * (end - start)) + 2)
        gestures = self._either_handed(made.motion[made.start :])
        times = meeting(beats - start, strokes(gestures), skipped, end - start)
        timed = transforms.at_frames(gestures, np.pad(times, (start, body.frames - end), "edge"))
        timed = with_beats(timed, beats, strengths)
        sides = SIDES
        if self._random.random() > self._manner.gesturing:
            sides = ()
        elif self._random.random() < self._manner.one_handed:
            busier = quat.length(signals.steps(wrists(timed))).sum(0).argmax()
            sides = (SIDES[busier],)
        return overlaid(body, timed, envelope(body.frames, start, end), sides)

    def _with_accents(self, body, start, end, strongest_beats):
        wanted = self._random.poisson((end - start) / FPS / self._manner.seconds_an_accent) if self._accents else 0
        free = np.zeros(body.frames, bool)
        free[start:end] = True
        for name in self._random.choice(self._accents, wanted):
            made = self._performer.perform(name, FPS)
            accent = self._either_handed(made.motion[made.start : made.end + 1])
            by_head = name in HEAD_ACCENTS
            firsts = strongest_beats - arrival(accent, by_head)
            fitting = [first for first in firsts if free[max(first, 0) : first + accent.frames].sum() == accent.frames]
            if not fitting:
                continue
            first, last = fitting[0], fitting[0] + accent.frames
            free[first:last] = False
            timed = accent[(np.arange(body.frames) - first).clip(0, accent.frames - 1)]
            body = overlaid(body, timed, envelope(body.frames, first, last), () if by_head else SIDES)
        return body
