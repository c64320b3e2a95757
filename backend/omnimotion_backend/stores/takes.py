"""What a data set records about each take."""

import re
from collections.abc import Container
from itertools import count
from typing import Literal

from pydantic import BaseModel

from omnimotion_engine.lengths import CLIP_FRAMES

MEASURED = "measured"
"""The source of captions that were written from geometry."""
NAME_SOURCES = ("take name", "file name")
"""The sources of captions that are the words of a name."""
Split = Literal["train", "val", "test"]
LinkKind = Literal["partner", "object", "scene", "audio", "transcript"]


class Origin(BaseModel):
    """A source that takes were added from."""

    path: str
    task: str | None = None
    quality: int | None = None
    """1 corrected markers, 2 markers, 3 inertial, 4 several cameras, 5 one camera."""
    terms: str | None = None
    first_path: str | None = None
    """Where it was first added from, if it has since moved."""

    @property
    def identity(self) -> str:
        """What it is known by in every copy of the data set."""
        return self.first_path or self.path

    def with_terms(self, terms: str | None) -> "Origin":
        """Terms are only ever added to, because takes that came under the earlier ones may remain."""
        clauses = (clause for text in (self.terms, terms) if text for clause in text.split("; "))
        return self.model_copy(update={"terms": "; ".join(dict.fromkeys(clauses)) or None})

    def assets(self) -> set[str]:
        """The copies of licence files that its terms point to."""
        return set(re.findall(r"see (assets/[0-9a-f]{20}[^,]*), a copy of", self.terms or ""))


def origin_title(name: str) -> str:
    """A source's name, without the number that tells it from others of that name."""
    return re.sub(r"( \(\d+\))+$", "", name)


def free_origin_name(name: str, taken: Container[str]) -> str:
    numbered = (f"{origin_title(name)} ({number})" for number in count(2))
    return name if name not in taken else next(other for other in numbered if other not in taken)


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
    place: str = ""
    """Its file's path within the source, with each archive as a folder. Takes added by version 0.2 have none."""
    part: str = ""
    parts: int = 1
    """Its name among the takes and people of its file, and how many of them there are."""
    origin: str
    frames: int
    split: Split
    split_by_default: bool = False
    """Its source named no split for it."""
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

    @property
    def file_key(self) -> str:
        """What the keys of all the takes of one file start with."""
        return self.key.partition("-")[0]

    def given_captions(self) -> list[Caption]:
        """Those that were not measured."""
        return [caption for caption in self.captions if not caption.fact]

    def assets(self) -> set[str]:
        return {link.asset for link in self.links if link.asset}

    def clips(self) -> list[slice]:
        """Clips of 150 frames that cover the take. The last overlaps the one before it rather than run short."""
        last = max(self.frames - CLIP_FRAMES, 0)
        return [slice(start, min(start + CLIP_FRAMES, self.frames)) for start in [*range(0, last, CLIP_FRAMES), last]]
