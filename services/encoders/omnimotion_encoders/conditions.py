"""Each condition's encoder: fixed preparation in NumPy, and then any layers that are trained with the denoiser."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from omnimotion_encoders import control
from omnimotion_engine.conditions import ConditionConfig
from omnimotion_motion.feature_sets import FeatureSpace
from omnimotion_motion.goals import Goals

if TYPE_CHECKING:
    from torch import nn


class ConditionEncoder:
    """This one passes its input on unchanged."""

    def __init__(self, config: ConditionConfig, space: FeatureSpace, clip_frames: int) -> None:
        self.config = config
        self.space = space
        self.clip_frames = clip_frames

    def prepare(self, value: Any) -> ndarray:
        """The (frames, columns) that its layers take, from the input that the table of conditions describes."""
        return value

    def layers(self) -> "nn.Module | None":
        """New layers, from (clips, frames, columns) to (clips, rows, width). Only this method may need torch."""
        return None


class ReferenceEncoder(ConditionEncoder):
    def prepare(self, value: ndarray) -> ndarray:
        """Up to a clip of a motion's features, in whole rows. Where it stands and faces is no part of its style."""
        frames_per_row = self.config.frames_per_row
        rows = max(min(len(value), self.clip_frames) // frames_per_row, 1)
        frames = np.arange(rows * frames_per_row).clip(max=len(value) - 1)
        return self.space.standardised(value[frames]) * ~self.space.placing

    def layers(self) -> "nn.Module":
        from omnimotion_encoders.motion import PartEncoder

        return PartEncoder(self.space.joints_or_translation, self.config.width, self.config.frames_per_row)


class ControlEncoder(ConditionEncoder):
    def prepare(self, value: Goals) -> ndarray:
        return control.rows(value, self.space.standardised_poses(value.features), self.space.joints)

    def layers(self) -> "nn.Module":
        from omnimotion_encoders.motion import PartEncoder

        return PartEncoder(control.column_joints(self.space.joints_or_translation), self.config.width)


class MusicEncoder(ConditionEncoder):
    def prepare(self, value: ndarray) -> ndarray:
        # SciPy's signal processing takes long to import, and most requests have no music.
        from omnimotion_encoders import music

        return music.encode(value, self.config.width)


class SpeechEncoder(ConditionEncoder):
    def layers(self) -> "nn.Module":
        from omnimotion_encoders.speech import FilterEncoder, ResidualEncoder

        return (FilterEncoder if self.config.encoder == "filters" else ResidualEncoder)(self.config.width)


ENCODERS: dict[str, type[ConditionEncoder]] = {
    "reference": ReferenceEncoder,
    "control": ControlEncoder,
    "music": MusicEncoder,
    "speech": SpeechEncoder,
}


def encoders_for(
    conditions: Mapping[str, ConditionConfig], space: FeatureSpace, clip_frames: int
) -> dict[str, ConditionEncoder]:
    """The encoders of those among a model's conditions that have one here."""
    return {name: kind(conditions[name], space, clip_frames) for name, kind in ENCODERS.items() if name in conditions}
