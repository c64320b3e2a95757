"""The shape of a network, and how it is sampled."""

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, model_validator

from omnimotion_core.clips import CLIP_FRAMES, HISTORY_FRAMES
from omnimotion_core.motion.features import PART_COLUMNS


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ConditionConfig(Section):
    width: int = Field(gt=0, le=8192)
    """Of its encoder's features."""
    aligned: bool = False
    """It has a row for each frame, which is added to that frame's token. Otherwise it joins the prefix."""


class NetworkConfig(Section):
    layers: int = Field(gt=0, le=64)
    width: int = Field(gt=0, le=4096)
    heads: PositiveInt
    feed_forward: int = Field(gt=0, le=16384)
    frames_per_token: PositiveInt
    cached_prefix: bool = True
    """The prefix sees neither the motion nor the noise level, so its keys and values are computed once a clip."""
    parts: dict[str, PositiveInt]
    """The body parts that it moves, each with the number of principal components that describe a token of it."""
    conditions: dict[str, ConditionConfig]

    @model_validator(mode="after")
    def _check(self) -> "NetworkConfig":
        if self.width % (4 * self.heads):
            raise ValueError(f"width {self.width} must be a multiple of 4 times the {self.heads} heads")
        if CLIP_FRAMES % self.frames_per_token or HISTORY_FRAMES % self.frames_per_token:
            raise ValueError(f"frames_per_token must divide {HISTORY_FRAMES}")
        if not self.parts or list(self.parts) != list(PART_COLUMNS)[: len(self.parts)]:
            raise ValueError(f"parts must be the first so many of {', '.join(PART_COLUMNS)}, in that order")
        for part, components in self.parts.items():
            if components > (most := self.part_columns(part) * self.frames_per_token):
                raise ValueError(f"a token of {part} has at most {most} components, not {components}")
        if "text" not in self.conditions or "history" not in self.conditions:
            raise ValueError("conditions must include text and history")
        return self

    @staticmethod
    def part_columns(part: str) -> int:
        return PART_COLUMNS[part].stop - PART_COLUMNS[part].start

    @property
    def columns(self) -> int:
        return sum(map(self.part_columns, self.parts))


class SamplingConfig(Section):
    steps: int = Field(gt=0, le=1000)
    guidance: float = Field(ge=0)
    first_level: float
    last_level: float
    """A level is the log of the ratio of signal to noise, in amplitude."""
    guided_until: float
    """Above this level the text has little left to decide, and a step takes one pass instead of two."""


class DenoiserConfig(Section):
    network: NetworkConfig
    sampling: SamplingConfig
