"""The stage that users hold."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from omnimotion.motions import Motion
from omnimotion_characters.formats import stages
from omnimotion_characters.formats.stages import Staging


class Staged(Mapping[str, Motion]):
    """Each character's motion, by name.

    A motion is on our own skeleton, as always. On the stage it is ``rigs[name].size`` times as large.

    Attributes:
        rigs: Each character's rig, or ``None``.
        scene: The things, in metres.
        seed: The one that makes it again.
        misses: The goals that it does not meet, named as the request has them.
    """

    def __init__(self, staging: Staging) -> None:
        self._cast = staging.cast
        self._motions = {player.name: Motion.adopt(player.motion) for player in staging.cast}
        self.rigs = {player.name: player.rig for player in staging.cast}
        self.scene = staging.scene
        self.seed = staging.seed
        self.misses = staging.misses

    def __getitem__(self, name: str) -> Motion:
        return self._motions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._motions)

    def __len__(self) -> int:
        return len(self._motions)

    def __repr__(self) -> str:
        return f"Staged({', '.join(self)}; {self.seconds:g} s)"

    @property
    def seconds(self) -> float:
        return self._cast[0].motion.seconds

    @property
    def fps(self) -> float:
        return self._cast[0].motion.fps

    def soundtrack(self) -> bytes:
        """Everyone's music and speech as a WAV file, or no bytes if there is none."""
        return stages.sound_of(self._cast)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        fps: float | None = None,
        mesh: bool = True,
        size: tuple[int, int] | None = None,
        on_progress: Callable[[float], None] | None = None,
    ) -> None:
        """Write the cast, the things and the sound as one ``.glb``, ``.fbx``, ``.mp4`` or ``.png``.

        The arguments are those of ``Motion.save``.
        """
        stages.save(self._cast, self.scene, Path(path), fps=fps, mesh=mesh, size=size, on_progress=on_progress)
