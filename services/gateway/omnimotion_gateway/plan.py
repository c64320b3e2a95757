"""What to make, and the clips that it takes."""

from dataclasses import dataclass

from omnimotion_core.clips import CLIP_FRAMES, HISTORY_FRAMES
from omnimotion_core.motion.motion import FPS


@dataclass(frozen=True)
class Segment:
    text: str
    frames: int


@dataclass(frozen=True)
class Plan:
    timeline: tuple[Segment, ...]
    seed: int
    raw: bool = False
    in_place: bool = False
    fps: float = FPS

    def clips(self) -> list[Segment]:
        """The timeline in pieces that each fit a clip, after the history that all but the first begin with."""
        pieces: list[Segment] = []
        for segment in self.timeline:
            remaining = segment.frames
            while remaining:
                room = CLIP_FRAMES - HISTORY_FRAMES * bool(pieces)
                pieces.append(Segment(segment.text, min(room, remaining)))
                remaining -= pieces[-1].frames
        return pieces
