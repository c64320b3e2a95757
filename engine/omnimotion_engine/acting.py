"""Give a motion its living face, piece by piece, just as it would be given all at once."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy import ndarray
from numpy.lib.stride_tricks import sliding_window_view

from omnimotion_motion import quaternions as quat
from omnimotion_motion.audio import Cue
from omnimotion_motion.face import bones, eyes, moods
from omnimotion_motion.face.lips import Lips
from omnimotion_motion.face.moods import MoodSpan
from omnimotion_motion.face.shapes import ROUNDING, SHAPE, SHAPE_COUNT, columns, pose
from omnimotion_motion.face.speaking import Speaking, speaking
from omnimotion_motion.motion import Motion
from omnimotion_motion.settings import Settings
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.skeleton import JOINT, PARENTS

_HEAD = JOINT["head"]
_RAISED_BROWS = pose(browInnerUp=0.35, browOuterUp=0.45, eyeWide=0.12)
_CORNERS = columns("mouthSmile", "mouthFrown", "mouthDimple")
_LIDS = columns("eyeBlink")
_AGAINST_A_BLINK = columns("eyeWide", "eyeSquint")
_VELOCITY_SECONDS = 0.13
"""The head's speed is a mean over this much of the past. The future is not made yet."""
_NODS_LOST = 0.25
_GLANCES_LOST = 0.8
"""To a held gaze. What is left of each keeps it alive, and within 3 degrees."""
_JAW_NOISE = (0.2, 0.3)
"""A body model's jaw is never quite still. It shows only where it opens further than this."""


@dataclass(frozen=True)
class Script:
    """What a face has to do, on the motion's clock."""

    seed: int
    speech: Sequence[Cue] = ()
    moods: Sequence[MoodSpan] = ()
    prompted_moods: Sequence[MoodSpan] = ()


@lru_cache(1)
def _lips_file(setting: str | None) -> Path | None:
    """Reading the settings takes as long as making a clip's lips, so it is done again only if this one changes."""
    return Settings().lips


class Actor:
    def __init__(self, loops: bool = False) -> None:
        """A motion that ``loops`` must come in one piece."""
        self._loops = loops
        self._lips = cache(lambda: Lips.load(_lips_file(os.environ.get("OMNIMOTION_LIPS"))))
        self._frames_done = 0
        self._last_head: ndarray | None = None
        self._last_steps = np.zeros((0, 2))

    def times_of(self, piece: Motion) -> ndarray:
        """The second of each frame, if this is the next piece."""
        return (self._frames_done + np.arange(piece.frames)) / piece.fps

    def skip(self, piece: Motion) -> None:
        """Move on past the next piece, whose face a copy has made."""
        self._frames_done += piece.frames
        self._head_velocity(piece)

    def act(
        self, piece: Motion, script: Script, free_head: ndarray, free_face: ndarray, fixation: ndarray | float = 0
    ) -> Motion:
        """The next piece, with its face.

        Args:
            free_head: For each frame, from 0 to 1: how far the head may nod.
            free_face: Likewise, how far the face is ours to make. At 0 the piece keeps its own.
            fixation: Likewise, how far its eyes are held on something, from which they then hardly stray.
        """
        seconds = self.times_of(piece)
        self._frames_done += piece.frames
        period = piece.seconds if self._loops else None
        speech = self._speaking(script, seconds)
        nods = speech.nods * free_head * (1 - _NODS_LOST * fixation)
        face = speech.mouth + self._feeling(script, seconds, speech, period)
        own_jaw = bones.jaw_opening(piece.local_rotations)
        face[:, SHAPE["jawOpen"]] += own_jaw * smoothstep(own_jaw, *_JAW_NOISE) * (1 - speech.heard)

        blinks = eyes.blinks(script.seed, seconds, period)[:, None]
        face[:, _LIDS] += blinks * (1 - face[:, _LIDS])
        face[:, _AGAINST_A_BLINK] *= 1 - blinks
        fixation = np.reshape(fixation, (-1, 1))
        gaze = eyes.glances(script.seed, seconds, period) * (1 - _GLANCES_LOST * fixation)
        gaze += eyes.lead(self._head_velocity(piece)) * (1 - fixation)
        gaze[:, 0] -= nods  # The eyes stay on the listener.
        bones.set_gaze(face, bones.gaze(piece.local_rotations) + gaze[:, None])

        acted = piece.with_face(piece.face + free_face[:, None] * (face - piece.face))
        rotations = acted.local_rotations
        # A model that makes FLAME's expressions has made its jaw to go with them.
        untouched = (free_face == 0) | piece.expressions.any(1)
        rotations[untouched, bones.JAW] = piece.local_rotations[untouched, bones.JAW]
        rotations[free_face == 0] = piece.local_rotations[free_face == 0]
        rotations[:, _HEAD] = quat.multiply(rotations[:, _HEAD], quat.about(quat.X, nods))
        return acted

    def _speaking(self, script: Script, seconds: ndarray) -> Speaking:
        if script.speech:
            return speaking(self._lips(), script.speech, script.seed, seconds)
        return Speaking(np.zeros((len(seconds), SHAPE_COUNT)), *np.zeros((3, len(seconds))))

    def _feeling(self, script: Script, seconds: ndarray, speech: Speaking, period: float | None) -> ndarray:
        face = moods.expression(script.moods, script.prompted_moods, seconds)
        if period:
            # The mood in which a lap ends fades into the one with which the next begins.
            last = moods.expression(script.moods, script.prompted_moods, seconds[-1:])
            face += MoodSpan("neutral", 0, 0).presence(seconds)[:, None] * (last - face)
        # The corners of the mouth give way to an "oo", and to lips that must meet.
        rounded = smoothstep(speech.mouth[:, ROUNDING].sum(1), 0.1, 0.7)
        sealed = smoothstep(speech.mouth[:, SHAPE["mouthClose"]], 0, 0.08)
        face[:, _CORNERS] *= 1 - np.maximum(0.8 * rounded, 0.5 * sealed)[:, None]
        # Lowered brows mark a stress by sinking further.
        frowning = smoothstep(face[:, SHAPE["browDownLeft"]], 0.2, 0.4)[:, None]
        return face + speech.brows[:, None] * (frowning * pose(browDown=0.2) + (1 - frowning) * _RAISED_BROWS)

    def _head_velocity(self, piece: Motion) -> ndarray:
        """(frames, 2) radians a second about the head's own axes: down, and to the left."""
        head = piece.local_rotations[:, _HEAD]
        joint = _HEAD
        while (joint := PARENTS[joint]) >= 0:
            head = quat.multiply(piece.local_rotations[:, joint], head)
        before = np.concatenate([head[:1] if self._last_head is None else self._last_head, head[:-1]])
        steps = quat.to_axis_angle(quat.multiply(quat.inverse(before), head))[:, :2]
        width = max(round(_VELOCITY_SECONDS * piece.fps), 1)
        if self._loops:
            steps[0] = steps[-1]
            self._last_steps = steps
        recent = np.concatenate([np.zeros((width, 2)), self._last_steps, steps])[1 - width - len(steps) :]
        self._last_head = head[-1:]
        self._last_steps = recent[-width:]
        return sliding_window_view(recent, width, axis=0).mean(2) * piece.fps
