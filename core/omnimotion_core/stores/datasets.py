"""Data sets: named folders of normalised takes, each with its captions and its split."""

from __future__ import annotations

import io
import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from omnimotion_core import files
from omnimotion_core.errors import OmniMotionError, first_problem
from omnimotion_core.motion import quaternions as quat
from omnimotion_core.motion.motion import Motion
from omnimotion_core.settings import Settings

FORMAT_VERSION = 1
MEASURED = "measured"
"""The source of captions that were written from geometry."""
Split = Literal["train", "val", "test"]
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_QUATERNION_UNIT = 32767
_Record = TypeVar("_Record", bound=BaseModel)


class Caption(BaseModel):
    text: str
    start: float
    end: float
    source: str
    """Who or what wrote it."""
    fact: str | None = None
    """What a measured caption states, from which training draws other wordings."""


class Take(BaseModel):
    key: str
    """Names the take's files in the store."""
    file: str
    origin: str
    """The folder or archive that it was added from."""
    frames: int
    split: Split
    captions: list[Caption]


class _Manifest(BaseModel):
    format_version: int


def _root() -> Path:
    return Settings().home / "datasets"


def names() -> list[str]:
    return sorted(manifest.parent.name for manifest in _root().glob("*/dataset.json"))


class Dataset:
    """A take exists once its record does, and the record is written last, so a killed import leaves none half made."""

    def __init__(self, name: str) -> None:
        if not _NAME.fullmatch(name):
            raise OmniMotionError(f"{name!r} cannot name a data set: use up to 64 letters, digits, '.', '_' and '-'")
        self.name = name
        self.folder = _root() / name
        self._manifest = self.folder / "dataset.json"
        self._takes = self.folder / "takes"
        if self._manifest.exists() and _record(_Manifest, self._manifest).format_version > FORMAT_VERSION:
            raise OmniMotionError(f'the data set "{name}" was written by a newer OmniMotion; upgrade to open it')

    @classmethod
    def existing(cls, name: str) -> Dataset:
        dataset = cls(name)
        if not dataset._manifest.exists():
            raise OmniMotionError(f'no data set "{name}"; there are: {", ".join(names()) or "none yet"}')
        return dataset

    def takes(self, split: Split | None = None) -> list[Take]:
        takes = (_record(Take, path) for path in sorted(self._takes.glob("*.json")))
        return [take for take in takes if split in (None, take.split)]

    def take(self, key: str) -> Take | None:
        path = self._takes / f"{key}.json"
        return _record(Take, path) if path.exists() else None

    def motion(self, take: Take) -> Motion:
        with np.load(self._takes / f"{take.key}.npz") as stored:
            rotations = np.tile(stored["first_pose"], (take.frames, 1, 1))
            rotations[:, stored["moving_joints"]] = stored["rotations"]
            motion = Motion.of(quat.unit(rotations.astype(np.float32)), stored["root_position"])
            motion.expressions[:, : stored["expressions"].shape[1]] = stored["expressions"]
            return replace(motion, contacts=stored["contacts"], captured=stored["captured"], betas=stored["betas"])

    def put(self, take: Take, motion: Motion | None = None) -> None:
        """Store a take, or with no motion, a new record for a stored one."""
        files.make_folder(self._takes)
        if not self._manifest.exists():
            files.write_bytes(self._manifest, _Manifest(format_version=FORMAT_VERSION).model_dump_json().encode())
        if motion is not None:
            rotations = np.rint(quat.continuous(motion.local_rotations) * _QUATERNION_UNIT).astype(np.int16)
            moving = np.flatnonzero((np.abs(rotations.astype(np.int32) - rotations[0]) > 1).any((0, 2)))
            packed = io.BytesIO()
            np.savez(
                packed,
                first_pose=rotations[0],
                moving_joints=moving,
                rotations=rotations[:, moving],
                root_position=motion.root_position,
                expressions=motion.expressions if motion.expressions.any() else motion.expressions[:, :0],
                contacts=motion.contacts,
                captured=motion.captured,
                betas=motion.betas,
            )
            files.write_bytes(self._takes / f"{take.key}.npz", packed.getvalue())
        files.write_bytes(self._takes / f"{take.key}.json", take.model_dump_json(exclude_none=True).encode())

    def remove(self) -> None:
        shutil.rmtree(self.folder)


def _record(kind: type[_Record], path: Path) -> _Record:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise OmniMotionError(f"{path} is damaged: {first_problem(error)}") from error
