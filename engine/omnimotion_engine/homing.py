"""Keep a dancer with no goals near the place where the dance began, and mostly facing the way that it did then.

A model sees only the last few frames, so left alone it wanders. A clip that begins astray is shown a way home as its
control, and gets there with the dance's own steps. It is held to that way only if it would otherwise go too far.
"""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy import ndarray

from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_engine.clips import ClipRequest, Encoding
from omnimotion_engine.plan import WAITING
from omnimotion_engine.scenes import paces
from omnimotion_motion import quaternions as quat
from omnimotion_motion.goals import Goals
from omnimotion_motion.motion import Motion
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND, Placement

_DANCE_FAMILY = "dance"
_DANCES = re.compile(
    r"danc|\b(ballet|pirouett|salsa|samba|tango|waltz|hip.?hop|b.?(boy|girl)|krump|disco\b|boogie|groov|choreo)",
    re.IGNORECASE,
)
"""These are dances to any model. One that lists its actions knows others."""
_NAMES_OF_STEPS = re.compile(r"\b(shuffl\w+|running man|go.go|along (to|with)|night away|forwards? and back)", re.I)
_GOING_SOMEWHERE = re.compile(
    r"\b(across|along|away|off|forwards?|backwards?|sideways|towards?|travel\w*|moon ?walk\w*|conga"
    r"|to (the|his|her|their) (left|right|side)|(a?round|down|through) the)\b",
    re.IGNORECASE,
)
_TURNING = re.compile(r"\b(spin|spun|turn|twirl|whirl|pirouett|circl|fac(es?|ing) )", re.IGNORECASE)
_REMEMBERED_PROMPTS = 8
_ASTRAY_METRES = 0.6
_ASTRAY_RADIANS = math.radians(35)
_FURTHEST_METRES = 1.6
_LEEWAY_METRES = 0.15
"""A clip that goes further from home than the first is made again, unless it began within the second of that."""
_RETURN_SPEED = 0.5 / FPS
"""Metres a frame: less than half a walk's."""
_RETURN_FRAMES = 45
"""Time enough to turn about."""


class Home:
    """Where a dance began. It is kept through a silence, and forgotten at any other action."""

    def __init__(
        self, model: Checkpoint, encode_text: Callable[[str], ndarray | None], place: Placement | None
    ) -> None:
        self.place = place
        self._model = model
        self._encode_text = encode_text
        self._dance_in = lru_cache(_REMEMBERED_PROMPTS)(self._words_of_dance)

    def _words_of_dance(self, prompt: str) -> str:
        """The prompt and the plainest wording of its dance, or nothing if it is none. No prompt means a dance."""
        if not prompt:
            return _DANCE_FAMILY
        if self._model.vocabulary and (text := self._encode_text(prompt)) is not None:
            [(action, _)] = self._model.vocabulary.nearest(text, 1)
            if action.family == _DANCE_FAMILY:
                return f"{prompt}, {action.prompts[0]}"
        return prompt if _DANCES.search(prompt) else ""

    def holds(self, prompt: str) -> bool:
        """It is a dance that names no gait and no way to go, and the model can be shown a way."""
        words = _NAMES_OF_STEPS.sub("steps", self._dance_in(prompt))
        goes = paces.travels(words) or _GOING_SOMEWHERE.search(words)
        return bool(words) and not goes and "control" in self._model.conditions

    def note(self, prompt: str | None, here: Callable[[], Placement]) -> None:
        """The body goes on with this prompt, or with none that leaves it free to dance."""
        if prompt is not None and self.holds(prompt):
            self.place = self.place or here()
        elif prompt != WAITING:
            self.place = None

    def danced(
        self,
        request: ClipRequest,
        goals: Goals | None,
        prompt: str,
        start: Placement,
        kept: int,
        encoders: Encoding,
        make: Callable[[ClipRequest], Motion],
    ) -> Motion:
        """A clip whose own frame is at ``start``, and of which the first ``kept`` frames count.

        Args:
            goals: What its control already shows, such as the shapes of the hands.
            make: Samples a clip, and gives it cleaned up and in world space.
        """
        assert self.place
        home = start.inverse().after(self.place)
        front = math.nan if _TURNING.search(self._dance_in(prompt)) else math.remainder(home.radians, math.tau)
        furthest = max(_FURTHEST_METRES, quat.length(home.shift * GROUND) + _LEEWAY_METRES)
        tried = []
        for attempt in _attempts(request, goals, home.shift * GROUND, front, kept, encoders):
            clip = make(attempt)
            metres = quat.length((clip.root_position[:kept] - self.place.shift) * GROUND).max()
            tried.append((metres, clip))
            if metres <= furthest:
                break
        return min(tried, key=lambda attempt: attempt[0])[1]


def _attempts(
    request: ClipRequest, goals: Goals | None, home: ndarray, front: float, kept: int, encoders: Encoding
) -> Iterator[ClipRequest]:
    """Each is firmer than the one before."""
    if not (quat.length(home) > _ASTRAY_METRES or abs(front) > _ASTRAY_RADIANS):
        yield request
    history_frames = 0 if request.history is None else len(request.history)
    homeward = _homeward(request.frames, history_frames, home, front, kept)
    if goals:
        homeward.features[history_frames : goals.frames] = goals.features[history_frames:]
    conditions = {**request.conditions, "control": encoders.encode("control", homeward)}
    # Unguided, a small model gives too little heed to so few goals.
    led = replace(request, conditions=conditions, guided=(*request.guided, "control"))
    yield led
    yield replace(led, goals=homeward)


def _homeward(frames: int, history_frames: int, home: ndarray, front: float, kept: int) -> Goals:
    """A few points of a path, as the model was taught them."""
    goals = Goals.free(frames)
    soonest = history_frames + _RETURN_FRAMES
    points = np.maximum([soonest, (soonest + kept) // 2, kept - 1], soonest)
    points = points[points < frames]
    shares = np.minimum(_RETURN_SPEED * points / max(float(quat.length(home)), 1e-6), 1)
    goals.positions[points, 0, ::2] = shares[:, None] * home[::2]
    goals.headings[points] = front
    return goals
