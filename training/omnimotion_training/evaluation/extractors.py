"""Two small transformers that put a text and the motion it describes near each other."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy import ndarray
from pydantic import Field, ValidationError
from torch import Tensor, nn
from torch.nn import functional

from omnimotion_backend.stores import weights
from omnimotion_denoiser.blocks import Block, rotary
from omnimotion_denoiser.conditions import Condition
from omnimotion_engine import checkpoints
from omnimotion_engine.conditions import Section
from omnimotion_motion.errors import first_problem
from omnimotion_motion.features import COLUMNS, PART_COLUMNS, encode
from omnimotion_motion.motion import Motion
from omnimotion_training.data.text_cache import TextCache
from omnimotion_training.objective import standardised

SHIPPED = Path(__file__).with_name("shipped_extractors")
BODY_COLUMNS = PART_COLUMNS["body"].stop
_INPUT_COLUMNS = slice(COLUMNS["heading"].start, COLUMNS["rotations"].stop)
_FRAMES_PER_TOKEN = 5
_BATCH = 64


class ExtractorConfig(Section):
    text_width: int = Field(gt=0, le=8192)
    width: int = Field(default=192, gt=0, le=2048, multiple_of=16)
    text_layers: int = Field(default=1, ge=0, le=16)
    motion_layers: int = Field(default=3, ge=0, le=16)
    outputs: int = Field(default=64, gt=0, le=2048)


class _Tower(nn.Module):
    def __init__(self, inputs: int, layers: int, config: ExtractorConfig) -> None:
        super().__init__()
        self.input_projection = nn.Linear(inputs, config.width)
        self.blocks = nn.ModuleList(Block(config.width, 4, 2 * config.width) for _ in range(layers))
        self.output_projection = nn.Sequential(nn.LayerNorm(config.width), nn.Linear(config.width, config.outputs))

    def forward(self, rows: Condition) -> Tensor:
        hidden = self.input_projection(rows.features)
        unmodulated = hidden.new_tensor([0, 1, 1, 0, 1, 1]).view(1, 6, 1)
        times = torch.arange(hidden.shape[1], device=hidden.device) * float(_FRAMES_PER_TOKEN)
        rotations = rotary(times, hidden.shape[-1] // 4).to(hidden.dtype)
        mask = torch.where(rows.given, 0, -torch.inf)[:, None, None].to(hidden.dtype)
        for block in self.blocks:
            hidden = block(hidden, unmodulated, rotations, None, mask)
        return functional.normalize(self.output_projection(Condition(hidden, rows.given).mean()).float(), dim=-1)


class Towers(nn.Module):
    def __init__(self, config: ExtractorConfig) -> None:
        super().__init__()
        self.text = _Tower(config.text_width, config.text_layers, config)
        self.motion = _Tower(
            _FRAMES_PER_TOKEN * (_INPUT_COLUMNS.stop - _INPUT_COLUMNS.start), config.motion_layers, config
        )

    def motions(self, frames: Condition) -> Tensor:
        tokens = frames.features[..., _INPUT_COLUMNS].reshape(
            len(frames.given), -1, self.motion.input_projection.in_features
        )
        return self.motion(Condition(tokens, frames.given[:, _FRAMES_PER_TOKEN - 1 :: _FRAMES_PER_TOKEN]))


class Extractors:
    """Trained towers. Both give unit vectors."""

    def __init__(self, folder: Path = SHIPPED) -> None:
        self.checkpoint, stored = checkpoints.load(folder, "extractors")
        try:
            self._config = ExtractorConfig.model_validate(self.checkpoint.config)
        except ValidationError as error:
            raise checkpoints.damaged(folder, f"config.{first_problem(error)}") from error
        self._towers = Towers(self._config).requires_grad_(False)
        weights.restore(self._towers, stored, folder)
        self._texts = TextCache(self.checkpoint.text_encoder)

    @torch.no_grad()
    def texts(self, texts: Sequence[str]) -> ndarray:
        batches = (self._texts.encode(texts[first : first + _BATCH]) for first in range(0, len(texts), _BATCH))
        return np.concatenate([self._towers.text(Condition.stack(rows, self._config.text_width)) for rows in batches])

    def motions(self, motions: Sequence[Motion]) -> ndarray:
        return self.clips([encode(motion) for motion in motions])

    @torch.no_grad()
    def clips(self, clips: Sequence[ndarray]) -> ndarray:
        """Embed (frames, columns) features."""
        embedded = [torch.empty(0, self._config.outputs)]
        for first in range(0, len(clips), _BATCH):
            rows = [clip[:, :BODY_COLUMNS] for clip in clips[first : first + _BATCH]]
            frames = Condition.stack(rows, BODY_COLUMNS, max(map(len, rows)) // _FRAMES_PER_TOKEN * _FRAMES_PER_TOKEN)
            values = standardised(frames.features, self.checkpoint.statistics)
            embedded.append(self._towers.motions(Condition(values, frames.given)))
        return np.concatenate(embedded)
