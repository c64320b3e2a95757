"""The motions and sounds that a request names."""

from dataclasses import replace
from pathlib import Path

from omnimotion_characters import formats
from omnimotion_characters.editing.takes import Edit
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.rigs import Rig
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_motion.audio import Sound
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion
from omnimotion_proto.v1.request_pb2 import GenerateRequest


class Assets:
    """Opens each file once, however often it is named."""

    def __init__(self) -> None:
        self.in_memory: dict[str, Motion] = {}
        self._motions: dict[str, Motion] = {}
        self._edits: dict[str, Edit] = {}
        self.rigs: dict[str, Rig] = {}
        self._sounds: dict[str, Sound] = {}

    def name_for(self, motion: Motion, name: str | None = None) -> str:
        """What a request may call a motion that is in memory."""
        name = name or f"<motion {id(motion)}>"
        self.in_memory[name] = motion
        return name

    def motion(self, name: str, where: str) -> Motion:
        if name not in self.in_memory and name not in self._motions:
            self._motions[name] = self._open_motion(name, where)
        return self.in_memory.get(name) or self._motions[name]

    def edit(self, request: GenerateRequest, take: str | None = None) -> Edit | None:
        """The span of a file that a request edits, if it does. ``take`` counts the first time that it is asked for."""
        name = request.edit.motion
        if not request.HasField("edit") or name in self.in_memory:
            return None
        if name not in self._edits:
            self._edits[name] = Edit.of(self._input(name, "edit.motion"), request.edit.start, request.edit.end, take)
            self._motions[name] = self._edits[name].recording.motion
        return self._edits[name]

    def sound(self, name: str, where: str, heard_seconds: float | None = None) -> Sound:
        if name not in self._sounds:
            self._sounds[name] = self._open_sound(name, where)
        if self._sounds[name].heard_seconds != heard_seconds:
            self._sounds[name] = replace(self._sounds[name], heard_seconds=heard_seconds)
        return self._sounds[name]

    def rig(self, name: str) -> Rig:
        if name not in self.rigs:
            self.rigs[name] = self._open_rig(name)
        return self.rigs[name]

    def scene_file(self, name: str) -> Input:
        return self._input(name, "scene.file")

    def _open_rig(self, name: str) -> Rig:
        return formats.load_rig(_path(name, "output.rig"))

    def forget_files(self) -> None:
        """A file may have changed, and a long-lived motion should not hoard every line that it has spoken."""
        self._sounds.clear()
        self._motions = dict(list(self._motions.items())[-1:])

    def _input(self, name: str, where: str) -> Input:
        return Input.read(_path(name, where), Hints())

    def _open_motion(self, name: str, where: str) -> Motion:
        return formats.load(_path(name, where))

    def _open_sound(self, name: str, where: str) -> Sound:
        return Sound.read(_path(name, where))


def _path(name: str, where: str) -> Path:
    if not name or "\0" in name:
        raise OmniMotionError(f"{where}: must name a file")
    return Path(name)
