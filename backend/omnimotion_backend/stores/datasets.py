"""Data sets: named folders of normalised takes, each with its captions and its split."""

from __future__ import annotations

import hashlib
import io
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from omnimotion_backend.stores.take_history import Record, Tombstone
from omnimotion_backend.stores.takes import Origin, Split, Take
from omnimotion_motion import files
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError, UnavailableError, first_problem
from omnimotion_motion.motion import Motion
from omnimotion_motion.settings import Settings

FORMAT_VERSION = 1
MANIFEST = "dataset.json"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_QUATERNION_UNIT = 32767
_Model = TypeVar("_Model", bound=BaseModel)


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    origins: dict[str, Origin] = {}

    def checked(self, where: str) -> Manifest:
        if self.format_version > FORMAT_VERSION:
            raise OmniMotionError(f"{where} was written by a newer OmniMotion; upgrade to open it")
        return self


def _root() -> Path:
    return Settings().home / "datasets"


def names() -> list[str]:
    return sorted(manifest.parent.name for manifest in _root().glob(f"*/{MANIFEST}"))


class Dataset:
    """A take exists once its record does, and the record is written last, so a killed import leaves none half made."""

    def __init__(self, name: str) -> None:
        if not _NAME.fullmatch(name):
            raise OmniMotionError(f"{name!r} cannot name a data set: use up to 64 letters, digits, '.', '_' and '-'")
        self.name = name
        self.folder = _root() / name
        self._manifest = self.folder / MANIFEST
        self._takes = self.folder / "takes"
        self._removed = self.folder / "removed"
        if self._manifest.exists():
            _read(Manifest, self._manifest).checked(f'the data set "{name}"')

    @classmethod
    def existing(cls, name: str) -> Dataset:
        dataset = cls(name)
        if not dataset._manifest.exists():
            raise OmniMotionError(f'no data set "{name}"; there are: {", ".join(names()) or "none yet"}')
        return dataset

    def origins(self) -> dict[str, Origin]:
        return _read(Manifest, self._manifest).origins if self._manifest.exists() else {}

    def terms(self) -> str:
        return "; ".join(dict.fromkeys(origin.terms or "not given" for origin in self.origins().values()))

    def put_origin(self, name: str, origin: Origin) -> None:
        files.make_folder(self.folder)
        files.write_bytes(self._manifest, encoded(Manifest(origins=self.origins() | {name: origin})))

    def __iter__(self) -> Iterator[Take]:
        return (_read(Take, path) for path in sorted(self._takes.glob("*.json")))

    def takes(self, split: Split | None = None) -> list[Take]:
        return [take for take in self if split in (None, take.split)]

    def take(self, key: str) -> Take | None:
        path = self._takes / f"{key}.json"
        return _read(Take, path) if path.exists() else None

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
        path = self._takes / f"{take.key}.json"
        tombstone = self._removed / path.name
        before: Record | Tombstone | None = None
        if path.exists():
            before = _read(Record, path)
        elif tombstone.exists():
            before = _read(Tombstone, tombstone)
        files.write_bytes(path, encoded(Record.following(before, take)))
        tombstone.unlink(missing_ok=True)

    def remove_take(self, key: str) -> None:
        """Delete a take, and leave a tombstone for ``push`` and ``pull``. Call ``tidy`` after the last."""
        path = self._takes / f"{key}.json"
        record = _read(Record, path)
        for link in record.links:
            if link.kind == "partner" and (partner := self.take(link.name)):
                self.put(partner.model_copy(update={"links": [link for link in partner.links if link.name != key]}))
        files.make_folder(self._removed)
        files.write_bytes(self._removed / path.name, encoded(record.tombstone()))
        path.unlink()
        path.with_suffix(".npz").unlink(missing_ok=True)

    def tidy(self, lost_takes: Collection[str]) -> None:
        """Forget the sources in ``lost_takes`` that have none left, and delete the assets that nothing uses."""
        used_origins: set[str] = set()
        used_assets: set[str] = set()
        for take in self:
            used_origins.add(take.origin)
            used_assets |= take.assets()
        origins = self.origins()
        kept = {name: origin for name, origin in origins.items() if name in used_origins or name not in lost_takes}
        if kept != origins:
            files.write_bytes(self._manifest, encoded(Manifest(origins=kept)))
        used_assets.update(*(origin.assets() for origin in kept.values()))
        for path in self.folder.glob("assets/[!.]*"):
            if f"assets/{path.name}" not in used_assets:
                path.unlink()

    @staticmethod
    def asset_name(path: Path) -> str:
        with path.open("rb") as file:
            return f"assets/{hashlib.file_digest(file, 'sha256').hexdigest()[:20]}{path.suffix.lower()}"

    def put_asset(self, path: Path) -> str:
        """Keep a copy of a file, once however many takes share it, and return where it is in the data set."""
        name = self.asset_name(path)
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
            raise UnavailableError(
                f'another command is changing the data set "{self.name}"; wait for it to end'
            ) from error
        with held:
            scratch = work / f"{self.name}.scratch"
            shutil.rmtree(scratch, ignore_errors=True)
            for folder in (self.folder, self._takes, self._removed, self.folder / "assets"):
                files.remove_scratch(folder)
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)

    def remove(self) -> None:
        with self.writing():
            if self.folder.exists():
                shutil.rmtree(self.folder)


def _read(kind: type[_Model], path: Path) -> _Model:
    return parsed(kind, path.read_bytes(), str(path))


def parsed(kind: type[_Model], content: bytes, where: str) -> _Model:
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        raise OmniMotionError(f"{where} is damaged: {first_problem(error)}") from error


def encoded(stored: Manifest | Record | Tombstone) -> bytes:
    if isinstance(stored, Manifest):
        return stored.model_dump_json(indent=1).encode()
    return stored.model_dump_json(exclude_defaults=True).encode()
