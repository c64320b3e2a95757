"""Everything that a killed run needs in order to go on exactly as it would have."""

from pathlib import Path
from typing import Any

import safetensors.torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from torch import Tensor

from omnimotion_engine.checkpoints import Statistics, lineage, migrated_name
from omnimotion_engine.vocabulary import Vocabulary
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError
from omnimotion_training.config import TrainConfig
from omnimotion_training.curriculum import Period

FORMAT_VERSION = 3
FILE = "state.safetensors"


class RunRecord(BaseModel):
    format_version: int = FORMAT_VERSION
    config: TrainConfig
    datasets: dict[str, float]
    fingerprint: str | None
    """Of the takes and captions that it draws from, if that can still be compared."""
    statistics: Statistics
    started_from: dict[str, Any] | None = None
    """The training record of the model that it began with."""
    known: list[str] = []
    """The conditions that that model was trained for."""
    inherited_vocabulary: Vocabulary | None = None
    periods: list[Period] = [Period()]
    validation_losses: dict[int, float] = {}
    keeps_own_recipe: bool = False
    """It began in format 1, under other defaults, so only its own record tells its recipe."""

    @property
    def earlier_steps(self) -> int:
        """Those of all the runs that led to the model that it began with."""
        return sum(run.get("steps", 0) for run in lineage(self.started_from))

    def trained_for(self, period: Period) -> list[str]:
        """The conditions that its model has been shown by the end of a period."""
        return [name for name in self.config.network.conditions if name in (*self.known, *period.conditions)]


def save(folder: Path, record: RunRecord, tensors: dict[str, Tensor]) -> None:
    record = record.model_copy(update={"format_version": FORMAT_VERSION})
    files.write_bytes(folder / FILE, safetensors.torch.save(tensors, {"record": record.model_dump_json()}))


def load(folder: Path) -> tuple[RunRecord, dict[str, Tensor]]:
    try:
        with safe_open(folder / FILE, "pt") as stored:
            record = RunRecord.model_validate_json((stored.metadata() or {}).get("record", ""))
            tensors = {name: stored.get_tensor(name).clone() for name in stored.keys()}  # noqa: SIM118
    except (SafetensorError, ValidationError, OSError) as error:
        raise OmniMotionError(f"cannot resume: {folder / FILE} is damaged; train --from {folder} instead") from error
    if record.format_version > FORMAT_VERSION:
        raise OmniMotionError(f"cannot resume: {folder / FILE} was written by a newer OmniMotion")
    if record.format_version == 1:
        record.keeps_own_recipe = True
    if record.format_version < 3:
        tensors = {migrated_name(name): tensor for name, tensor in tensors.items()}
        # It also covered examples that training no longer constructs, so the same data would not match it.
        record.fingerprint = None
    return record, tensors


def resumed_config(record: RunRecord, config: TrainConfig, datasets: dict[str, float]) -> TrainConfig:
    """Refuse to resume with other settings. The length of the run, and how it reports and samples, may change."""
    if record.keeps_own_recipe:
        schedule = record.config.schedule.model_copy(update={"steps": config.schedule.steps})
        config = record.config.model_copy(update={"run": config.run, "sampling": config.sampling, "schedule": schedule})
    free: dict[str, Any] = {"run": True, "sampling": True, "schedule": {"steps"}}
    before = record.config.model_dump(exclude=free)
    now = config.model_dump(exclude=free)
    for section, old in before.items():
        pairs = {f"{section}.{key}": (old[key], now[section][key]) for key in old} if isinstance(old, dict) else {}
        for name, (was, given) in (pairs or {section: (old, now[section])}).items():
            if was != given:
                raise OmniMotionError(f"cannot resume: the run has {name} = {was}, not {given}")
    if list(record.datasets.items()) != list(datasets.items()):
        listed = " ".join(f"--dataset {name}:{weight:g}" for name, weight in record.datasets.items())
        raise OmniMotionError(f"cannot resume: the run was started with {listed}")
    return config
