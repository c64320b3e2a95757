"""What a data set records about each take."""

from typing import Literal

from pydantic import BaseModel

from omnimotion_engine.lengths import CLIP_FRAMES

MEASURED = "measured"
"""The source of captions that were written from geometry."""
Split = Literal["train", "val", "test"]
LinkKind = Literal["partner", "object", "scene", "audio", "transcript"]


class Origin(BaseModel):
    """A source that takes were added from."""

    path: str
    task: str | None = None
    quality: int | None = None
    """1 corrected markers, 2 markers, 3 inertial, 4 several cameras, 5 one camera."""
    terms: str | None = None


class Caption(BaseModel):
    text: str
    start: float
    end: float
    source: str
    """Who or what wrote it."""
    fact: str | None = None
    """What a measured caption states, from which training draws other wordings."""


class Phase(BaseModel):
    start: float
    end: float
    """Seconds from the start of the clip."""
    text: str


class BodyParts(BaseModel):
    legs: str
    torso: str
    head: str
    left_arm: str
    right_arm: str


class Outline(BaseModel):
    """A caption at three levels."""

    summary: str
    phases: list[Phase]
    body_parts: BodyParts


class Description(Outline):
    """The outline of one clip."""

    start: float
    end: float
    source: str

    def captions(self) -> list[Caption]:
        """Each level as a caption that can stand alone."""
        parts = "; ".join(f"{name.replace('_', ' ')}: {text}" for name, text in self.body_parts)
        whole = [Phase(start=0, end=self.end - self.start, text=text) for text in (self.summary, parts)]
        return [
            Caption(text=phase.text, start=self.start + phase.start, end=self.start + phase.end, source=self.source)
            for phase in whole + self.phases
        ]


class Link(BaseModel):
    kind: LinkKind
    name: str
    """A partner's key, or a path within the source."""
    asset: str | None = None
    """The data set's own copy, from its folder."""


class Flag(BaseModel):
    kind: Literal["pop", "floating", "sliding"]
    start: float
    end: float


class Take(BaseModel):
    key: str
    """Names the take's files in the store."""
    file: str
    part: str = ""
    parts: int = 1
    """Its name among the takes and people of its file, and how many of them there are."""
    origin: str
    frames: int
    split: Split
    captions: list[Caption]
    descriptions: list[Description] = []
    links: list[Link] = []
    from_source: list[list[float]] | None = None
    """The (4, 4) transform from the source's space to the take's, in which its partners, objects and scene belong."""
    flags: list[Flag] = []
    signature: list[int] = []
    duplicate_of: str | None = None

    @property
    def name(self) -> str:
        return f"{self.file}#{self.part}" if self.part else self.file

    def clips(self) -> list[slice]:
        """Clips of 150 frames that cover the take. The last overlaps the one before it rather than run short."""
        last = max(self.frames - CLIP_FRAMES, 0)
        return [slice(start, min(start + CLIP_FRAMES, self.frames)) for start in [*range(0, last, CLIP_FRAMES), last]]
