"""Assets by their ids. A server never opens a path or a URL that a caller gives it."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from omnimotion_backend.stores.catalogue import Catalogue
from omnimotion_characters import formats
from omnimotion_characters.editing.takes import Edit
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.rigs import Rig
from omnimotion_engine import requests
from omnimotion_engine.assets import Assets
from omnimotion_motion.audio import Sound
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion
from omnimotion_proto.v1.request_pb2 import Output


class StoredAssets(Assets):
    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__()
        self._catalogue = catalogue

    def _input(self, name: str, where: str) -> Input:
        file_name, chunks = self._catalogue.asset(name, where)
        return Input(file_name, b"".join(chunks))

    def _open_motion(self, name: str, where: str) -> Motion:
        return formats.choose(formats.parse(self._input(name, where)), None).motion

    def _open_sound(self, name: str, where: str) -> Sound:
        file = self._input(name, where)
        return Sound(file.name, file.content)

    def _open_rig(self, name: str) -> Rig:
        return formats.parse_rig(self._input(name, "output.rig"))

    def rig_for(self, output: Output) -> Rig | None:
        """Also refuses a format that cannot hold the result."""
        rig = self.rig(output.rig) if output.rig else None
        formats.check_format(Path(f"motion.{ending_of(output)}"), rig, **requests.appearance(output))
        return rig


def ending_of(output: Output) -> str:
    return output.format.lower().lstrip(".") or "glb"


def written(
    motion: Motion, name: str, rig: Rig | None, edit: Edit | None, output: Output, check_wanted: Callable[[], None]
) -> bytes:
    """The file of this name that holds a motion. ``check_wanted`` raises to stop a video between frames."""

    def save(path: Path) -> None:
        if edit and not rig and edit.takes_back(motion, name):
            edit.save(motion, path, mesh=not output.no_mesh)
        else:
            formats.save(motion, path, rig=rig, on_progress=lambda _: check_wanted(), **requests.appearance(output))

    return file_of(name, save)


def file_of(name: str, save: Callable[[Path], None]) -> bytes:
    """What is saved under a name. An error does not tell where on the server that was."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            save(Path(folder, name))
        except OmniMotionError as error:
            raise type(error)(str(error).replace(str(Path(folder, name)), name)) from error
        return Path(folder, name).read_bytes()
