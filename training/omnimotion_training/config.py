"""A training recipe, read from a TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    BaseModel,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from omnimotion_denoiser.config import NetworkConfig, SamplingConfig
from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_engine.conditions import CONDITIONS, Section
from omnimotion_engine.lengths import CLIP_FRAMES
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError, first_problem
from omnimotion_motion.feature_sets import LAYOUTS, FeatureSet
from omnimotion_motion.features import COLUMNS
from omnimotion_motion.settings import Settings

_FOLDER = Path(__file__).with_name("configs")
_Share = Annotated[float, Field(ge=0, le=1)]


class DataConfig(Section):
    lengths: dict[int, PositiveFloat] = Field(min_length=1)
    frames_per_batch: int = Field(ge=2 * CLIP_FRAMES)
    catalogue_share: _Share = 0.6
    measured_share: _Share
    history_share: _Share
    mirrored_share: _Share = 0.5
    reference_share: _Share = 0
    control_share: _Share = 0
    music_share: _Share = 0
    speech_share: _Share = 0
    wordings_per_example: NonNegativeFloat
    text_tokens: PositiveInt
    emphasis: dict[str, PositiveFloat]

    @model_validator(mode="after")
    def _check(self) -> "DataConfig":
        if self.music_share + self.speech_share > 1:
            raise ValueError("music_share and speech_share add up to more than 1")
        if unknown := set(self.emphasis) - set(COLUMNS):
            raise ValueError(f"emphasis names {min(unknown)!r}; the blocks are {', '.join(COLUMNS)}")
        return self

    def draw_length(self, random: np.random.Generator) -> int:
        shares = np.array(list(self.lengths.values()))
        return int(random.choice(list(self.lengths), p=shares / shares.sum()))

    def share_of(self, condition: str) -> float:
        """How many of a batch's clips have a condition."""
        return getattr(self, f"{condition}_share", CONDITIONS[condition].training_share)


class LossConfig(Section):
    level_mean: float
    level_spread: PositiveFloat
    text_dropout: _Share
    text_noise: NonNegativeFloat
    history_noise: NonNegativeFloat
    velocity: NonNegativeFloat
    acceleration: NonNegativeFloat
    uncaptured: _Share
    spoken_jaw: PositiveFloat = 1
    steered_travel: PositiveFloat = 1
    head: PositiveFloat = 1
    fingers: PositiveFloat = 1
    quiet: _Share = 0
    own_history_share: _Share = 0
    joints: NonNegativeFloat = 0
    floor: NonNegativeFloat = 0
    feet: NonNegativeFloat = 0
    goals: NonNegativeFloat = 0
    prefix_rows: PositiveInt | None = None
    plain: bool = False

    @property
    def sees_the_body(self) -> bool:
        return any((self.joints, self.floor, self.feet, self.goals))


class ScheduleConfig(Section):
    steps: PositiveInt
    warm_up_steps: PositiveInt
    decay_share: Annotated[float, Field(gt=0, le=1)]
    matrix_rate: PositiveFloat
    other_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    average: Annotated[float, Field(ge=0, lt=1)]
    optimiser: Literal["muon", "adamw"] = "muon"
    cosine_steps: NonNegativeInt = 0
    cosine_floor: _Share = 0.1


class Stage(Section):
    adds: list[str]
    steps: PositiveInt
    frames_per_batch: int | None = Field(default=None, ge=2 * CLIP_FRAMES)

    @model_validator(mode="after")
    def _check(self) -> "Stage":
        if unknown := set(self.adds) - set(CONDITIONS):
            raise ValueError(f"adds names {min(unknown)!r}; the conditions are {', '.join(CONDITIONS)}")
        return self


class RehearsalConfig(Section):
    share: Annotated[float, Field(ge=0, le=0.9)] = 0
    clips: PositiveInt = 1
    texts: list[str] = []


class FinishConfig(Section):
    share: _Share = 0
    measured_share: _Share = 0
    cropped_weight: Annotated[float, Field(gt=0, le=1)] = 1
    weight_power: Annotated[float, Field(ge=0, le=10)] = 1
    """The catalogue's actions are drawn by this power of their weights."""
    favoured: tuple[str, ...] = ()
    favoured_weight: PositiveFloat = 1
    """These actions have at least this weight."""

    def weight_of(self, name: str, usual: float) -> float:
        return (max(usual, self.favoured_weight) if name in self.favoured else usual) ** self.weight_power


class RunConfig(Section):
    """What may change when a run is resumed."""

    save_every: PositiveInt
    validate_every: PositiveInt
    validation_batches: PositiveInt
    compile: bool
    workers: NonNegativeInt | None = None
    preview_texts: list[str]


class TrainConfig(Section):
    seed: NonNegativeInt
    text_encoder: str
    network: NetworkConfig
    sampling: SamplingConfig
    data: DataConfig
    loss: LossConfig
    schedule: ScheduleConfig
    curriculum: list[Stage] = Field([Stage(adds=["text"], steps=1)], min_length=1)
    finish: FinishConfig = FinishConfig()
    rehearsal: RehearsalConfig = RehearsalConfig()
    run: RunConfig

    @model_validator(mode="after")
    def _check_lengths(self) -> "TrainConfig":
        step = self.network.history_frames
        longest = self.network.longest_frames
        for frames in self.data.lengths:
            if frames % step or not step < frames <= longest:
                raise ValueError(f"data.lengths must be multiples of {step} from {2 * step} to {longest}, not {frames}")
        if self.data.frames_per_batch < 2 * self.network.clip_frames:
            raise ValueError(f"data.frames_per_batch must hold two clips of {self.network.clip_frames} frames")
        if self.loss.sees_the_body and self.network.features != "compact":
            raise ValueError("loss.joints, floor, feet and goals need compact features")
        return self


class _Network(BaseModel, extra="allow"):
    features: FeatureSet | Literal["published"] = "compact"
    parts: dict[str, int]
    conditions: dict[str, Any]


class _Shape(BaseModel):
    """What is settled before the whole is checked."""

    network: _Network


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(files.read_text(path, 2**20))
    except tomllib.TOMLDecodeError as error:
        raise OmniMotionError(f"{path}: {error}") from error


def _settings_of(model: Checkpoint) -> dict[str, Any]:
    """An older record lacks the network's newer settings, which must then be their defaults and not a recipe's."""
    network = NetworkConfig.model_validate(model.config["network"]).model_dump()
    return {"text_encoder": model.text_encoder, **model.config, "network": network}


def load(
    name: str | None, steps: int | None = None, start: Checkpoint | None = None, usual: str = "fine-tune"
) -> TrainConfig:
    """A built-in recipe, or a file that gives only the settings in which it differs from its ``base``.

    The default is ``starter``, or when there is a model to ``start`` from, the ``usual`` one with that model's network.
    """
    built_in = {path.stem: path for path in _FOLDER.glob("*.toml")}
    if name and name not in built_in and not Path(name).exists():
        raise OmniMotionError(f'config: "{name}" is neither a file nor one of {", ".join(sorted(built_in))}')
    own = _read(Path(name)) if name and name not in built_in else {}
    base = own.pop("base", name if name in built_in else usual if start else "starter")
    if not isinstance(base, str) or base not in built_in:
        raise OmniMotionError(f"{name}: base must be one of {', '.join(sorted(built_in))}")
    recipe = _read(built_in[base])
    settings = _read(built_in["starter"])
    inherited = _settings_of(start) if start else {}
    for changes in (recipe, inherited, own, {} if steps is None else {"schedule": {"steps": steps}}):
        for key, value in changes.items():
            both_tables = isinstance(value, dict) and isinstance(settings.get(key), dict)
            settings[key] = settings[key] | value if both_tables else value
    try:
        network = _Shape.model_validate(settings).network
        if start:
            # A model keeps its conditions, and a whole recipe brings its own to one that lacks them.
            offered = recipe.get("network", {}).get("conditions", {})
            network.conditions = offered | start.config["network"]["conditions"] | network.conditions
        if network.features == "published":
            network.features = "published-127" if Settings().smplx else "published-55"
            part_columns = LAYOUTS[network.features].part_columns
            most = {part: columns.stop - columns.start for part, columns in part_columns.items()}
            network.parts = {part: min(size, most.get(part, size)) for part, size in network.parts.items()}
        config = TrainConfig.model_validate(settings | {"network": network.model_dump()})
    except ValidationError as error:
        raise OmniMotionError(f"{name or 'config'}: {first_problem(error)}") from error
    if config.rehearsal.share and not start:
        raise OmniMotionError(f"{name}: it rehearses what a model knows, so it needs --from")
    return config


def for_text_width(config: TrainConfig, width: int) -> TrainConfig:
    """The text encoder decides its condition's width."""
    conditions = config.network.conditions
    conditions = conditions | {"text": conditions["text"].model_copy(update={"width": width})}
    return config.model_copy(update={"network": config.network.model_copy(update={"conditions": conditions})})
