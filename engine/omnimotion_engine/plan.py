"""What to make, and the clips that it takes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy import ndarray

from omnimotion_engine.blocking import Blocking
from omnimotion_engine.checkpoints import Checkpoint, not_trained_for
from omnimotion_engine.constraints import Constraints
from omnimotion_engine.editing import EditedSpan
from omnimotion_engine.lengths import ClipLengths
from omnimotion_engine.playback import Gait, Rest
from omnimotion_motion.aims import merged
from omnimotion_motion.audio import Cue
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.face.moods import MoodSpan
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import PARTS
from omnimotion_motion.things import Scene
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import ORIGIN, Placement

MAX_WHOLE_FRAMES = 108_000
"""An hour at 30 fps. Held whole and written to a file, a frame takes up to 10 KB."""
WAITING = "a person stands still"
"""The prompt for a body that has no music to dance to and nothing to say."""
_NOTICE_FRAMES = 30
"""A body needs about this long to get ready for a goal."""
_PART_JOINTS = {"hands": {*PARTS["left_hand"], *PARTS["right_hand"]}, "jaw": {*PARTS["face"]}}


@dataclass(frozen=True)
class Segment:
    text: str
    """Empty if other conditions say what the body does."""
    frames: int


@dataclass(frozen=True)
class Piece:
    """One clip's share of a motion."""

    text: str
    start: int
    end: int
    made_end: int
    """The clip runs on to here, and what is past ``end`` is thrown away."""
    continues: bool
    """The clip before it had the same prompt."""


@dataclass(frozen=True)
class Plan:
    timeline: tuple[Segment, ...]
    seed: int
    raw: bool = False
    in_place: bool = False
    fps: float = FPS
    loop: bool = False
    gait: Gait | None = None
    rest: Rest | None = None
    reference: ndarray | None = None
    """A clip's features."""
    music: tuple[Cue, ...] = ()
    speech: tuple[Cue, ...] = ()
    moods: tuple[MoodSpan, ...] = ()
    with_face: bool = True
    """Steering gives the face itself, as it outlasts each plan."""
    with_overlay: bool = True
    """A stage lays the overlay on itself, once it knows where the other characters are."""
    frame_inputs: Mapping[str, ndarray] = field(default_factory=dict, compare=False)
    """For any further condition of the table, its encoder's (frames, columns) input over the whole motion."""
    constraints: Constraints = field(default_factory=Constraints, compare=False)
    start: Placement = field(default=ORIGIN, compare=False)
    scene: Scene = field(default_factory=Scene, compare=False)
    """At our size."""
    blocking: Blocking = field(default_factory=Blocking, compare=False)
    entry_ends: tuple[int, ...] = field(default=(), compare=False)
    """The frame at which each entry of the request's timeline ends. An entry may have become several segments."""
    edited: Motion | None = None
    """A motion whose length and body the result has."""
    edited_span: EditedSpan | None = None
    surrounding_style: ndarray | None = field(default=None, compare=False)
    """The features of the frames beside that span, which stand in for a reference if the model takes one."""
    carries_on: bool = False
    """The frames that it starts from were made for its first prompt."""
    home: Placement | None = field(default=None, compare=False)
    """Where a dance began that was already going on in those frames."""

    @property
    def frames(self) -> int:
        return sum(segment.frames for segment in self.timeline)

    @cached_property
    def directed_constraints(self) -> Constraints:
        """The request's own, and the goals of its blocking."""
        if not self.blocking:
            return self.constraints
        return replace(self.constraints, aims=merged(self.blocking.aims, self.constraints.aims))

    @property
    def repeats(self) -> bool:
        return self.loop or bool(self.gait and self.gait.cycle)

    @property
    def delivered_frames(self) -> int:
        """At its own frame rate."""
        return max(round((self.edited.seconds if self.edited else self.frames / FPS) * self.fps), 1)

    @property
    def prompts(self) -> list[str]:
        return [segment.text for segment in self.timeline if segment.text]

    def segments_between(self, first: int, end: int) -> list[Segment]:
        """The timeline, cut to these frames."""
        segments = []
        start = 0
        for segment in self.timeline:
            if (frames := min(start + segment.frames, end) - max(start, first)) > 0:
                segments.append(Segment(segment.text, frames))
            start += segment.frames
        return segments

    def check_fits_in_memory(self) -> None:
        if self.delivered_frames > MAX_WHOLE_FRAMES:
            raise OmniMotionError(
                f"{self.delivered_frames:,} frames is over the limit of {MAX_WHOLE_FRAMES:,} for one motion; "
                "lower its fps or its seconds, or stream it"
            )

    def check(self, model: Checkpoint) -> None:
        """Refuse a condition or a body part that a model was not trained for."""
        aims = self.constraints.aims
        kept = [span for span in self.constraints.kept if span.frame >= 0]
        asked = {
            "reference": self.reference is not None,
            "control": len(aims) or kept or self.blocking or self.loop or self.gait or self.rest,
            "music": self.music,
            "speech": self.speech,
        }
        joints = {*aims["joint"].tolist(), *(joint for span in kept if 0 not in span.joints for joint in span.joints)}
        for condition in [*filter(asked.get, asked), *self.frame_inputs]:
            model.require(condition)
        for part, part_joints in _PART_JOINTS.items():
            if part_joints & joints and part not in model.parts:
                raise not_trained_for(part)

    def pieces(self, lengths: ClipLengths) -> Iterator[Piece]:
        """The timeline in pieces that each fit a clip, after the history that it begins with."""
        start = 0
        text = None
        onsets = self.directed_constraints.onsets
        follows_on = any(span.frame < 0 for span in self.constraints.kept)
        for segment in self.timeline:
            last = start + segment.frames
            while start < last:
                furthest = start + lengths.longest_frames - lengths.history_frames * bool(start or follows_on)
                end = last if last <= furthest else start + lengths.clip_frames
                # A clip must see a goal that comes just after it.
                soon = onsets[slice(*np.searchsorted(onsets, [end, end + _NOTICE_FRAMES]))]
                if len(soon) and soon[-1] >= furthest:
                    end = furthest - _NOTICE_FRAMES
                    soon = onsets[slice(*np.searchsorted(onsets, [end, furthest]))]
                # What is left over from a long prompt is the start of a whole clip, not the action again in a hurry.
                made_end = furthest if text == segment.text else max([end, *(soon + 1).tolist()])
                yield Piece(segment.text, start, end, made_end, text == segment.text)
                start = end
                text = segment.text
