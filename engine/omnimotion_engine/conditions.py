"""How a model takes each of its conditions. Its encoders and its denoiser both follow this."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ConditionConfig(Section):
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
