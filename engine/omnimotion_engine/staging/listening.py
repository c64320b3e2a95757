"""Listeners look at whoever speaks, a speaker looks at a listener, and they turn round if they must."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.audio import Cue
from omnimotion_motion.gazes import Gaze
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND

_EARSHOT_METRES = 12
_NEAREST_METRES = 0.8
"""A nearer face is looked at as if it were so far off, or a tall partner would hang its head."""
_PAUSE_FRAMES = round(1.5 * FPS)
"""A gaze is held through a shorter silence."""
_LINGERING_FRAMES = round(0.5 * FPS)
_STILL_METRES_A_SECOND = 0.3
_WIDEST_RADIANS = math.radians(70)
"""One who stands turns its body to anyone further round than this."""
_TURNING_FRAMES = round(1.3 * FPS)


@dataclass(frozen=True)
class Regard:
    """One character looks at another."""

    who: int
    at: int
    first: int
    end: int


def regards(speech: Sequence[Sequence[Cue]], places: ndarray) -> list[Regard]:
    """From each character's lines and its (frames, 3) places. Of two at once, the later in the list wins."""
    frames = places.shape[1]
    lines = []
    for speaker, cues in enumerate(speech):
        speaking = np.zeros(frames, bool)
        for cue in cues:
            speaking[round(cue.at * FPS) :][: len(cue.sound.speech)] = True
        lines += [(first, end, speaker) for first, end in signals.runs(speaking, bridge=_LINGERING_FRAMES)]
    lines.sort()
    found = []
    last_speaker = -1
    for number, (first, end, speaker) in enumerate(lines):
        following = lines[number + 1][0] if number + 1 < len(lines) else math.inf
        end = min(int(following) if 0 <= following - end < _PAUSE_FRAMES else end + _LINGERING_FRAMES, frames)
        distances = quat.length(places[:, first] - places[speaker, first])
        listeners = [other for other in np.argsort(distances).tolist() if distances[other] < _EARSHOT_METRES]
        listeners.remove(speaker)
        is_silent = [
            not any(who == other and began <= first < ended for began, ended, who in lines) for other in listeners
        ]
        found += [
            Regard(other, speaker, first, end) for other, silent in zip(listeners, is_silent, strict=True) if silent
        ]
        if listeners:
            found.append(Regard(speaker, last_speaker if last_speaker in listeners else listeners[0], first, end))
        last_speaker = speaker
    return found


def gaze(regard: Regard, eyes: Sequence[ndarray], size: float) -> Gaze:
    """For a body of this size, from everyone's (frames, 3) eyes in metres."""
    frames = slice(max(regard.first - FPS, 0), regard.end + FPS)
    points = eyes[regard.at][frames]
    way = (points - eyes[regard.who][frames]) * GROUND
    points = points + quat.unit(way) * (_NEAREST_METRES - quat.length(way)).clip(0)[:, None]
    return Gaze(regard.first / FPS, regard.end / FPS, points / size, frames.start / FPS)


def turns(regarding: Sequence[Regard], places: ndarray, headings: ndarray, bound: ndarray) -> ndarray:
    """(characters, frames) radians by which those who stand free must turn, to face whom they look at.

    Args:
        places: (characters, frames, 3).
        headings: (characters, frames).
        bound: Likewise: when one cannot turn.
    """
    characters, frames = headings.shape
    added = np.zeros((characters, frames))
    clock = np.arange(frames)
    for regard in regarding:
        course = signals.smooth(places[regard.who, :, ::2], FPS / 2)
        is_free = (quat.length(signals.steps(course)) * FPS < _STILL_METRES_A_SECOND) & ~bound[regard.who]
        for first, end in signals.runs(is_free):
            begins = max(first, regard.first - _TURNING_FRAMES // 2)
            returns = end - _TURNING_FRAMES if end < frames else frames
            if begins + _TURNING_FRAMES > min(returns, regard.end):
                continue
            turned = begins + _TURNING_FRAMES - 1
            way = places[regard.at, turned] - places[regard.who, turned]
            facing = headings[regard.who, turned] + added[regard.who, turned]
            if abs(bearing := math.remainder(math.atan2(way[0], way[2]) - facing, math.tau)) > _WIDEST_RADIANS:
                back = signals.smoothstep(clock, returns, returns + _TURNING_FRAMES)
                added[regard.who] += bearing * signals.smoothstep(clock, begins, turned) * (1 - back)
    return added
