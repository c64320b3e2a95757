"""The shape of a network, and how it is sampled."""

from typing import Annotated, Literal, get_args

from pydantic import Field, PositiveInt, model_validator

from omnimotion_engine.conditions import CONDITIONS, ConditionConfig, Section
from omnimotion_engine.lengths import ClipLengths
from omnimotion_motion.feature_sets import LAYOUTS, FeatureSet
from omnimotion_motion.features import PART_COLUMNS

Question = Literal["action", "over", "limb"]


class NetworkConfig(Section, ClipLengths):
    layers: int = Field(gt=0, le=64)
    width: int = Field(gt=0, le=4096)
    heads: PositiveInt
    feed_forward: int = Field(gt=0, le=16384)
    frames_per_token: PositiveInt
    cached_prefix: bool = True
    """The prefix sees neither the motion nor the noise level, so its keys and values are computed once a clip."""
    plain: bool = False
    """Chooses ``PublishedNetwork``."""
    features: FeatureSet = "compact"
    parts: dict[str, PositiveInt]
    """The body parts that it moves, each with the number of principal components that describe a token of it."""
    conditions: dict[str, ConditionConfig]
    classes: dict[Question, Annotated[int, Field(gt=0, le=16384)]] = {}
    """The most that an ``ActionClassifier`` tells apart: actions, actions that they are laid over, and limbs."""
    detectors: Annotated[int, Field(gt=0, le=16384)] | None = None
    """How many that classifier has. The default is ``width``."""
    summary_width: Annotated[int, Field(gt=0, le=16384)] | None = None
    """Of the hidden layer that sums up a text or a reference. The default is twice ``width``."""

    @model_validator(mode="after")
    def _check(self) -> "NetworkConfig":
        if self.width % (4 * self.heads):
            raise ValueError(f"width {self.width} must be a multiple of 4 times the {self.heads} heads")
        if self.history_frames % self.frames_per_token:
            raise ValueError(f"frames_per_token must divide {self.history_frames}, the frames of a history")
        if self.clip_frames % self.history_frames:
            raise ValueError(f"history_frames must divide {self.clip_frames}, the frames of a clip")
        if self.classes and (missing := {*get_args(Question)} - self.classes.keys()):
            raise ValueError(f"classes lacks {min(missing)}")
        if unknown := self.conditions.keys() - CONDITIONS.keys():
            raise ValueError(f"there is no condition {min(unknown)!r}; there are {', '.join(CONDITIONS)}")
        if not self.parts or list(self.parts) != list(PART_COLUMNS)[: len(self.parts)]:
            raise ValueError(f"parts must be the first so many of {', '.join(PART_COLUMNS)}, in that order")
        for part, components in self.parts.items():
            if components > (most := self.part_width(part) * self.frames_per_token):
                raise ValueError(f"a token of {part} has at most {most} components, not {components}")
        if "text" not in self.conditions or "history" not in self.conditions:
            raise ValueError("conditions must include text and history")
        if (history_width := self.conditions["history"].width) > self.columns:
            raise ValueError(f"conditions.history.width is {history_width}, but the parts have {self.columns} columns")
        if self.plain and self.frames_per_token > 1:
            raise ValueError("a plain network has one frame to a token")
        for name, condition in self.conditions.items():
            if condition.aligned and not CONDITIONS[name].per_frame:
                raise ValueError(f"{name} has no row for each frame, so it cannot be aligned")
            if condition.drives_jaw and not (condition.aligned and self.features == "compact"):
                raise ValueError(f"{name} can drive the jaw only if it is aligned, in compact features")
            if condition.frames_per_row > 1 and (name != "reference" or self.clip_frames % condition.frames_per_row):
                raise ValueError(f"frames_per_row is for the reference, and must divide {self.clip_frames}")
        return self

    def part_columns(self, part: str) -> slice:
        return LAYOUTS[self.features].part_columns[part]

    def part_width(self, part: str) -> int:
        return self.part_columns(part).stop - self.part_columns(part).start

    @property
    def columns(self) -> int:
        return sum(map(self.part_width, self.parts))

    @property
    def compact_columns(self) -> int:
        """How many of the compact features describe its parts."""
        return PART_COLUMNS[list(self.parts)[-1]].stop


class SamplingConfig(Section):
    steps: int = Field(gt=0, le=1000)
    guidance: float = Field(ge=0)
    first_level: float
    last_level: float
    """A level is the log of the ratio of signal to noise, in amplitude."""
    guided_until: float
    """Above this level the text has little left to decide, and a step takes one pass instead of two."""
    reference_guidance: float = Field(2, ge=0)
    """In place of ``guidance``, for a clip with a user's reference, whose style would otherwise be overdone."""
    anchored_heading: bool = False
    """The predicted heading decides where the body faces in the long run, rather than the sum of its turn rates."""
    anchored_track: bool = False
    """In a clip with goals, the predicted track decides where the body goes in the long run."""
    history_from: float = -2
    """Below this level only the first frames of a clip with a new prompt see its history."""
    steered_from: float = -1.0
    """Above this level, a prediction that misses its goals is corrected before the next step."""
    steering_steps: int = Field(3, ge=0, le=100)
    steering_gain: float = 1.2
    """A clip with goals takes so many more steps at the last level, each with this share of the correction."""
    distilled: bool = False
    """The network has learned these very steps, with their guidance. Only a user's reference is still guided, since
    the network cannot tell it from the last clip, which is given in the same way."""


class DenoiserConfig(Section):
    network: NetworkConfig
    sampling: SamplingConfig
