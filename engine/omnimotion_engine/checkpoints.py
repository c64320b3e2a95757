"""Checkpoints: a folder with ``model.json`` and the safetensors file that it names."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import safetensors.numpy
from numpy import ndarray
from pydantic import BaseModel, FiniteFloat, StringConstraints, ValidationError, model_validator
from safetensors import SafetensorError, safe_open

from omnimotion_engine.conditions import CONDITIONS, ConditionConfig
from omnimotion_engine.lengths import ClipLengths
from omnimotion_engine.vocabulary import Vocabulary
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError, first_problem
from omnimotion_motion.feature_sets import LAYOUTS, FeatureSet, FeatureSpace

FORMAT_VERSION = 3
RECORD = "model.json"
GRAPHS = "graphs.zip"
"""Optional: the network as ONNX graphs, with which it runs without torch."""
ENCODER_PREFIX = "encoders."
"""Begins the names of the encoders' weights, which share a checkpoint with the denoiser's."""
_ARRAY_FILE = re.compile(r"(weights|fast)-[0-9a-f]{12}\.safetensors")
_MAX_RECORD_BYTES = 2**24
_MAX_WEIGHT_BYTES = 2**35
_Checksum = Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")]
Kind = Literal["denoiser", "extractors"]
_LAYERS_BEFORE_FORMAT_3 = {
    "attend": "query_key_value",
    "merge": "attention_output",
    "widen": "feed_forward_input",
    "narrow": "feed_forward_output",
    "enter": "input_projection",
    "leave": "output_projection",
    "spread": "deviations",
    "clock": "time_embedding",
    "level": "level_embedding",
    "modulate": "modulation",
    "remember": "prefix_key_value",
    "rows": "projection",
}


class Statistics(BaseModel):
    """A network sees ``(features - mean) / scale``."""

    mean: list[FiniteFloat]
    scale: list[FiniteFloat]

    def space(self, features: FeatureSet) -> FeatureSpace:
        return FeatureSpace(features, np.array(self.mean, np.float32), np.array(self.scale, np.float32))


class FastForm(BaseModel):
    """Changes to a denoiser's weights with which it needs fewer passes. Training goes on from the weights alone."""

    sampling: dict[str, Any]
    training: dict[str, Any]
    sha256: _Checksum = "0" * 64

    @property
    def file(self) -> str:
        return f"fast-{self.sha256[:12]}.safetensors"


def lineage(run: dict[str, Any] | None) -> Iterator[dict[str, Any]]:
    """A training record, and then that of each model that it began from."""
    while run:
        yield run
        run = run.get("started_from")


class Checkpoint(BaseModel):
    format_version: int = FORMAT_VERSION
    kind: Kind
    text_encoder: str
    conditions: list[str] = ["text", "history"]
    """Those that it was trained for. Its config may name more."""
    features: FeatureSet = "compact"
    feature_layout: dict[str, int]
    config: dict[str, Any]
    training: dict[str, Any]
    """How it was made: data sets, steps and validation figures."""
    statistics: Statistics
    vocabulary: Vocabulary | None = None
    """A model with none refuses no prompt."""
    weights_sha256: _Checksum = "0" * 64
    fast_form: FastForm | None = None

    @model_validator(mode="after")
    def _check_columns(self) -> "Checkpoint":
        width = len(self.statistics.mean)
        if list(self.feature_layout.items()) != list(LAYOUTS[self.features].widths(width).items()):
            raise ValueError("its feature layout is not one that this release knows")
        if len(self.statistics.scale) != width or min(self.statistics.scale, default=0) <= 0:
            raise ValueError("its statistics do not give each column a scale above zero")
        ClipLengths.model_validate(self.config.get("network", {}))
        return self

    @property
    def id(self) -> str:
        """Tells it from any other, by its weights and its settings."""
        telling = [self.weights_sha256, self.config]
        if self.fast_form:
            telling += [self.fast_form.sha256, self.fast_form.sampling]
        return hashlib.sha256(json.dumps(telling, sort_keys=True).encode()).hexdigest()[:32]

    @property
    def terms(self) -> dict[str, str]:
        """Of each data set that it, or a model that it began from, learned from."""
        terms: dict[str, str] = {}
        for run in lineage(self.training):
            terms = dict.fromkeys(run.get("datasets", ()), "not recorded") | run.get("terms", {}) | terms
        return terms

    @property
    def takes_hints(self) -> bool:
        """It was taught gazes and hands' shapes, which came with the loss on goals. Any other is upset by them."""
        losses = (run.get("recipe", {}).get("loss", {}) for run in lineage(self.training))
        return "control" in self.conditions and any(loss.get("goals") for loss in losses)

    @property
    def lengths(self) -> ClipLengths:
        return ClipLengths.model_validate(self.config.get("network", {}))

    @property
    def condition_configs(self) -> dict[str, ConditionConfig]:
        return {name: ConditionConfig(**settings) for name, settings in self.config["network"]["conditions"].items()}

    def require(self, condition: str) -> None:
        """Refuse a condition that it was not trained for."""
        if condition not in CONDITIONS:
            raise OmniMotionError(f"there is no condition {condition[:40]!r}; there are {', '.join(CONDITIONS)}")
        if condition not in self.conditions:
            fields = CONDITIONS[condition].request_fields
            raise not_trained_for(f"{condition} ({fields})" if fields else condition)

    @property
    def space(self) -> FeatureSpace:
        return self.statistics.space(self.features)

    @property
    def parts(self) -> list[str]:
        """The body parts that it moves."""
        blocks = LAYOUTS[self.features].blocks
        return list(dict.fromkeys(block.part for block in blocks if block.name in self.feature_layout))

    @property
    def weights_file(self) -> str:
        return f"weights-{self.weights_sha256[:12]}.safetensors"

    @property
    def array_files(self) -> list[str]:
        return [self.weights_file, self.fast_form.file] if self.fast_form else [self.weights_file]


class _Version(BaseModel):
    format_version: int


def save(
    folder: Path, checkpoint: Checkpoint, weights: dict[str, ndarray], changes: dict[str, ndarray] | None = None
) -> None:
    """Weights are named by their content and the record is replaced last, so a kill leaves a whole checkpoint.

    A checkpoint with a fast form needs its ``changes``.
    """
    content = safetensors.numpy.save(weights)
    checkpoint = checkpoint.model_copy(update={"weights_sha256": hashlib.sha256(content).hexdigest()})
    files.make_folder(folder)
    files.write_bytes(folder / checkpoint.weights_file, content)
    if checkpoint.fast_form:
        assert changes is not None
        content = safetensors.numpy.save(changes)
        checkpoint.fast_form = checkpoint.fast_form.model_copy(update={"sha256": hashlib.sha256(content).hexdigest()})
        files.write_bytes(folder / checkpoint.fast_form.file, content)
    files.write_bytes(folder / RECORD, checkpoint.model_dump_json(indent=1).encode() + b"\n")
    for path in list(folder.iterdir()):
        if _ARRAY_FILE.fullmatch(path.name) and path.name not in checkpoint.array_files:
            path.unlink()


def not_trained_for(what: str) -> OmniMotionError:
    return OmniMotionError(f"this model was not trained for {what}; train --from it to add that")


def migrated_name(name: str) -> str:
    """Today's name for a weight of a checkpoint or a training state from before format 3."""
    return re.sub(r"\w+", lambda layer: _LAYERS_BEFORE_FORMAT_3.get(layer[0], layer[0]), name)


def damaged(folder: Path, cause: str) -> OmniMotionError:
    return OmniMotionError(f"the checkpoint in {folder} is damaged: {cause}")


def load_record(folder: Path, kind: Kind) -> Checkpoint:
    if not (folder / RECORD).is_file():
        raise OmniMotionError(f"{folder} is not a checkpoint: it holds no {RECORD}")
    record = files.read_bytes(folder / RECORD, _MAX_RECORD_BYTES).decode("utf-8-sig", errors="replace")
    try:
        if _Version.model_validate_json(record).format_version > FORMAT_VERSION:
            raise OmniMotionError(f"the checkpoint in {folder} was written by a newer OmniMotion; upgrade to open it")
        checkpoint = Checkpoint.model_validate_json(record)
    except ValidationError as error:
        raise damaged(folder, f"{RECORD}: {first_problem(error)}") from error
    if checkpoint.kind != kind:
        names = {"denoiser": "a motion model", "extractors": "evaluation extractors"}
        raise OmniMotionError(f"{folder} holds {names[checkpoint.kind]}, not {names[kind]}")
    return checkpoint


class _Arrays(Mapping[str, ndarray]):
    """A safetensors file. Each array is read when it is asked for, so that they need never all be in memory."""

    def __init__(self, folder: Path, file: str, sha256: str, has_old_names: bool = False) -> None:
        self._folder = folder
        self._file = file
        if not (folder / file).is_file():
            raise damaged(folder, f"{file} is missing")
        if files.sha256_of(folder / file, _MAX_WEIGHT_BYTES) != sha256:
            raise damaged(folder, f"{file} does not match its checksum")
        try:
            self._opened = safe_open(folder / file, "numpy", backend="pread")
        except (SafetensorError, OSError) as error:
            raise damaged(folder, f"{file}: {error}") from error
        stored_names = self._opened.keys()
        self._names = {migrated_name(name) if has_old_names else name: name for name in stored_names}

    def __getitem__(self, name: str) -> ndarray:
        try:
            return self._opened.get_tensor(self._names[name])
        except (SafetensorError, OSError, TypeError) as error:  # NumPy lacks some of the format's types.
            raise damaged(self._folder, f"{self._file}: {error}") from error

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def load(folder: Path, kind: Kind) -> tuple[Checkpoint, Mapping[str, ndarray]]:
    checkpoint = load_record(folder, kind)
    has_old_names = checkpoint.format_version < 3
    return checkpoint, _Arrays(folder, checkpoint.weights_file, checkpoint.weights_sha256, has_old_names)


def load_changes(folder: Path, fast_form: FastForm) -> Mapping[str, ndarray]:
    return _Arrays(folder, fast_form.file, fast_form.sha256)
