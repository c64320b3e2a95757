"""The motion that users hold. Unlike the type that the lower layers pass around, it knows the file formats."""

import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

from omnimotion_characters import formats
from omnimotion_characters.editing.takes import Edit
from omnimotion_characters.formats.rigs import Rig
from omnimotion_motion import motion as plain


@dataclass(frozen=True, eq=False, repr=False)
class Motion(plain.Motion):
    """An animation of SMPL-X's joints: metres, Y up, right-handed, ground at y = 0."""

    edit: Edit | None = None
    """The span of a file that it was made for, and into which ``save`` puts it back."""

    @classmethod
    def adopt(cls, motion: plain.Motion, edit: Edit | None = None) -> Self:
        """The same motion, sharing its arrays."""
        return cls(**{field.name: getattr(motion, field.name) for field in fields(plain.Motion)}, edit=edit)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        fps: float | None = None,
        rig: Rig | str | os.PathLike[str] | None = None,
        mesh: bool = True,
        size: tuple[int, int] | None = None,
        on_progress: Callable[[float], None] | None = None,
    ) -> None:
        """Write a ``.glb``, ``.fbx``, ``.bvh``, ``.vrma``, ``.npz``, ``.mp4`` or ``.png``, whole or not at all.

        Args:
            rig: A humanoid to put the motion on: its file, or what ``load_rig`` made of it.
            mesh: If false, a GLB or an FBX holds the skeleton and the clip alone.
            size: The width and height of a video or a picture, in pixels.
            on_progress: Is told what share of a video is drawn. If it raises, nothing is written.
        """
        if self.edit and rig is None and size is None and fps in (None, self.fps) and self.edit.takes_back(self, path):
            self.edit.save(self, Path(path), mesh=mesh)
        else:
            formats.save(self, path, fps=fps, rig=rig, mesh=mesh, size=size, on_progress=on_progress)


def load(
    path: str | os.PathLike[str], *, take: str | int | None = None, mapping: str | os.PathLike[str] | None = None
) -> Motion:
    """Read a motion file, retargeted to SMPL-X, at its own frame rate.

    Args:
        take: For a file with several takes or people: a name, or a number from 1. The default is the longest.
        mapping: A mapping file, for what the motion file leaves ambiguous.
    """
    return Motion.adopt(formats.load(path, take=take, mapping=mapping))
