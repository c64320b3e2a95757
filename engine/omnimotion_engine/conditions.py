"""The table of conditions: what a model can be given, beside noise. The services and training all follow it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy import ndarray
from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from omnimotion_motion import audio, features


@dataclass(frozen=True)
class ConditionKind:
    """A row of the table: what is true of a condition in every model."""

    service: Literal["text-encoder", "audio-encoder", "motion-encoder"] | None
    """Where its encoder runs. The history has no encoder."""
    per_frame: bool
    """Its rows are the clip's frames, in order."""
    input_columns: int | None = None
    """Its encoder takes (frames, so many) numbers. Those of text and control take words and ``Goals`` instead."""
    whole_piece: bool = False
    """It is encoded all at once and then cut into clips, where a frame past its end has a row of NaN."""
    request_fields: str = ""
    """The fields of a request that ask for it, if they are not named after it."""
    from_clip: Callable[[ndarray], ndarray] | None = None
    """Measures its encoder's input from a training clip's features, for a condition that needs no other data."""
    training_share: float = 0.5
    """The share of training clips that have it, unless the recipe has a setting for that."""


CONDITIONS = {
    "text": ConditionKind("text-encoder", per_frame=False),
    "history": ConditionKind(None, per_frame=True, input_columns=features.WIDTH),
    "reference": ConditionKind("motion-encoder", per_frame=False, input_columns=features.WIDTH),
    "control": ConditionKind("motion-encoder", per_frame=True, request_fields="path, targets, keep, edit and loop"),
    "music": ConditionKind("audio-encoder", per_frame=True, input_columns=audio.MUSIC_SAMPLES, whole_piece=True),
    "speech": ConditionKind("audio-encoder", per_frame=True, input_columns=audio.SPEECH_SAMPLES),
}


def is_audio(condition: str) -> bool:
    return CONDITIONS[condition].service == "audio-encoder"


class Section(BaseModel):
    """A table of settings, which refuses a key that it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ConditionConfig(Section):
    """How one model takes a condition. Its encoder and its denoiser both follow this."""

    width: int = Field(gt=0, le=8192)
    """Of its encoder's features."""
    aligned: bool = False
    """It has a row for each frame, which is added to that frame's token. Otherwise it joins the prefix."""
    frames_per_row: PositiveInt = 1
    """Of a reference. Above 1, its encoder also has an activation, so that a mean of rows tells how lively it is."""
    encoder: Literal["filters", "residual"] = "filters"
    """Of speech."""
    drives_jaw: bool = False
    """Each row is also added, through a linear layer, to the jaw that is predicted for its frame."""


def padded(clips: Sequence[ndarray | None], width: int, length: int | None = None) -> tuple[ndarray, ndarray]:
    """Pad each clip's (rows, width) features, or cut them, to one length.

    Returns:
        The (clips, length, width) features, and (clips, length) bool for the rows that are given. A row of NaN is not.
    """
    length = length or max((len(rows) for rows in clips if rows is not None), default=1)
    values = np.zeros((len(clips), length, width), np.float32)
    given = np.zeros((len(clips), length), bool)
    for clip, rows in enumerate(clips):
        if rows is not None:
            known = ~np.isnan(rows[:length, 0])
            given[clip, : len(rows)] = known
            values[clip, : len(rows)] = rows[:length]
            values[clip, : len(rows)][~known] = 0
    return values, given
