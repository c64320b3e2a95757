"""Data sets: named folders of normalised takes, each with its captions and its split."""

from __future__ import annotations

import hashlib
import io
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from omnimotion_backend.stores.takes import Origin, Split, Take
from omnimotion_motion import files
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError, first_problem
from omnimotion_motion.motion import Motion
from omnimotion_motion.settings import Settings

FORMAT_VERSION = 1
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_QUATERNION_UNIT = 32767
_Record = TypeVar("_Record", bound=BaseModel)


class _Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    origins: dict[str, Origin] = {}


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

    def origins(self) -> dict[str, Origin]:
        return _record(_Manifest, self._manifest).origins if self._manifest.exists() else {}

    def terms(self) -> str:
        return "; ".join(dict.fromkeys(origin.terms or "not given" for origin in self.origins().values()))

    def put_origin(self, name: str, origin: Origin) -> None:
        files.make_folder(self.folder)
        files.write_bytes(
            self._manifest, _Manifest(origins=self.origins() | {name: origin}).model_dump_json(indent=1).encode()
        )

    def __iter__(self) -> Iterator[Take]:
        return (_record(Take, path) for path in sorted(self._takes.glob("*.json")))

    def takes(self, split: Split | None = None) -> list[Take]:
        return [take for take in self if split in (None, take.split)]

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

    def put_motion(self, key: str, motion: Motion) -> None:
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
        files.make_folder(self._takes)
        files.write_bytes(self._takes / f"{key}.npz", packed.getvalue())

    def put(self, take: Take) -> None:
        """Store the record of a take whose motion is stored."""
        files.write_bytes(self._takes / f"{take.key}.json", take.model_dump_json(exclude_defaults=True).encode())

    def put_asset(self, path: Path) -> str:
        """Keep a copy of a file, once however many takes share it, and return where it is in the data set."""
        with path.open("rb") as file:
            name = f"assets/{hashlib.file_digest(file, 'sha256').hexdigest()[:20]}{path.suffix.lower()}"
        if not (self.folder / name).exists():
            files.make_folder(self.folder / "assets")
            with files.replacing(self.folder / name) as scratch:
                shutil.copyfile(path, scratch)
        return name

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Shut out other writers, clear away what a killed one left, and yield a folder for temporary files."""
        work = Settings().home / "work"
        files.make_folder(work)
        try:
            held = FileLock(work / f"{self.name}.lock").acquire(timeout=0)
        except Timeout as error:
            raise OmniMotionError(
                f'another command is changing the data set "{self.name}"; wait for it to end'
            ) from error
        with held:
            scratch = work / f"{self.name}.scratch"
            shutil.rmtree(scratch, ignore_errors=True)
            for folder in (self.folder, self._takes, self.folder / "assets"):
                files.remove_scratch(folder)
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)

    def remove(self) -> None:
        with self.writing():
            shutil.rmtree(self.folder)


def _record(kind: type[_Record], path: Path) -> _Record:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise OmniMotionError(f"{path} is damaged: {first_problem(error)}") from error
