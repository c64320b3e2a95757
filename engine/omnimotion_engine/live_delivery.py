"""Give a steered motion's frames their rate and their face, a stretch ahead of need.

A player asks for a frame or two at a time, and twenty cost hardly more than one. What was finished ahead is thrown
away if the motion goes otherwise, so the frames are the same as if each had been finished when it was due.
"""

from copy import copy

import numpy as np

from omnimotion_engine import faces
from omnimotion_engine.acting import Actor, Script
from omnimotion_engine.constraints import Constraints
from omnimotion_engine.finishing import Delivery
from omnimotion_engine.plan import Plan, Segment
from omnimotion_motion.motion import Motion, joined

_AHEAD_FRAMES = 24
_ENDLESS_FRAMES = 2**62


class LiveDelivery:
    def __init__(self, seed: int, fps: float) -> None:
        self.delivered_frames = 0
        self._added_frames = 0
        # These two stay at the start of the stretch, and copies of them run ahead.
        self._delivery = Delivery(Plan((Segment("", _ENDLESS_FRAMES),), seed, fps=fps))
        self._actor = Actor()
        self._script: Script | None = None
        self._stretch: Motion | None = None
        self._used_frames = 0
        self._finished: Motion | None = None
        self._finished_from = 0

    def add(self, piece: Motion, planned: Motion | None, script: Script) -> Motion | None:
        """The frames that are now final, if any. ``planned`` will follow the piece, unless something changes."""
        if script != self._script or not self._was_expected(piece):
            self._finish(joined([piece, planned[:_AHEAD_FRAMES]]) if planned else piece, script)
        self._used_frames += piece.frames
        self._added_frames += piece.frames
        first = self.delivered_frames
        self.delivered_frames = max(self._delivery.final_frames(self._added_frames), first)
        if self._finished is None or self.delivered_frames == first:
            return None
        return self._finished[first - self._finished_from : self.delivered_frames - self._finished_from]

    def _was_expected(self, piece: Motion) -> bool:
        if self._stretch is None:
            return False
        frames = slice(self._used_frames, self._used_frames + piece.frames)
        same_poses = np.array_equal(self._stretch.local_rotations[frames], piece.local_rotations)
        return same_poses and np.array_equal(self._stretch.root_position[frames], piece.root_position)

    def _finish(self, stretch: Motion, script: Script) -> None:
        if self._stretch and (given := self._delivery.add(self._stretch[: self._used_frames], Constraints())):
            self._actor.skip(given)
        self._script = script
        self._stretch = stretch
        self._used_frames = 0
        resampled = copy(self._delivery).add(stretch, Constraints())
        self._finished = resampled and faces.act(copy(self._actor), resampled, script, Constraints())
        self._finished_from = self.delivered_frames
