"""What a reader is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from omnimotion_characters.formats.limits import MAX_FILE_BYTES
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError


class NoMotionError(OmniMotionError):
    """A sound file that holds something other than motion."""


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Start any error with the name of the file that it is about."""
    try:
        # Degenerate files make NaNs on the way to being refused.
        with np.errstate(all="ignore"):
            yield
    except OmniMotionError as error:
        raise type(error)(f"{name}{',' if str(error).startswith('line ') else ':'} {error}") from error


@dataclass(frozen=True)
class Input:
    name: str
    """Gives the format, and starts any error."""
    content: bytes
    hints: Hints = field(default_factory=Hints)
    folder: Path | None = None
    """Where the files that it refers to are."""
    wanted_fps: float | None = None
    """The rate that the caller will resample to, which lets a reader skip frames of a long take."""

    @classmethod
    def read(cls, path: Path, hints: Hints, name: str | None = None) -> "Input":
        return cls(name or str(path), files.read_bytes(path, MAX_FILE_BYTES), hints, path.parent)

    def check_present(self) -> None:
        if not self.content or self.content.isspace():
            raise OmniMotionError("the file is empty")
        if self.content.startswith(b"version https://git-lfs"):
            raise OmniMotionError("it is a Git LFS pointer, not the file itself; run git lfs pull")

    def beside(self, name: str) -> bytes:
        """A file that this one refers to, which must be in its folder or below."""
        if (
            self.folder is None
            or "\0" in name
            or not (self.folder / name).resolve().is_relative_to(self.folder.resolve())
        ):
            raise OmniMotionError(f"it refers to {name[:100]!r}, which is outside its folder")
        if not (self.folder / name).is_file():
            raise OmniMotionError(f"it refers to {name[:100]!r}, which is missing")
        return files.read_bytes(self.folder / name, MAX_FILE_BYTES)
