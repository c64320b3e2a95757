"""What a user or a source can say of a file, where the file alone leaves it open."""

import difflib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import numpy as np
from numpy import ndarray
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError, ValidationInfo, field_validator

from omnimotion_motion import files
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError, first_problem
from omnimotion_motion.skeleton import NAMES


def nearest(name: str, known: "list[str] | tuple[str, ...]") -> str:
    """The end of a message about a name that is not known."""
    near = difflib.get_close_matches(name, known, 1, 0.4)
    return f'; did you mean "{near[0]}"?' if near else ""


class Hints(BaseModel):
    """The content of a mapping file."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    joints: dict[str, str | None] = {}
    """Our joints' names, each with the file's name for it, or ``None`` to leave it out."""
    follow: dict[str, str | None] = {}
    """A rig's other bones, each with the joint of ours that carries it, or ``None`` to leave it to its parent."""
    up: Literal["x", "y", "z", "-x", "-y", "-z"] | tuple[FiniteFloat, FiniteFloat, FiniteFloat] | None = None
    """An axis, or for a tilted capture, a direction."""
    fps: float | None = Field(default=None, ge=1, le=1000)
    """For a file that does not store its rate."""
    hands: Literal["flat", "mean"] = "flat"
    """What zero means in SMPL-family finger poses."""

    @field_validator("up", "hands", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.strip().lower().lstrip("+") if isinstance(value, str) else value

    @field_validator("up", mode="wrap")
    @classmethod
    def _one_message(cls, value: object, check: Callable[[object], object]) -> object:
        with suppress(ValidationError):
            if (up := check(tuple(value) if isinstance(value, list) else value)) != (0, 0, 0):
                return up
        raise ValueError(f'must be an axis such as "z" or "-y", or a direction of three numbers, not {value!r}')

    @field_validator("joints", "follow")
    @classmethod
    def _known_joints(cls, joints: dict[str, str | None], info: ValidationInfo) -> dict[str, str | None]:
        for name in joints if info.field_name == "joints" else filter(None, joints.values()):
            if name not in NAMES:
                raise ValueError(f'there is no joint "{name}"{nearest(name, NAMES)}')
        return joints

    @property
    def up_axis(self) -> ndarray | None:
        if isinstance(self.up, tuple):
            return quat.unit(np.array(self.up, np.float32))
        return (
            None
            if self.up is None
            else np.eye(3, dtype=np.float32)["xyz".index(self.up[-1])] * (1 - 2 * ("-" in self.up))
        )

    @classmethod
    def read(cls, path: Path) -> "Hints":
        try:
            return cls.model_validate_json(files.read_text(path, 2**20))
        except ValidationError as error:
            raise OmniMotionError(f"{path}: {first_problem(error)}") from error
