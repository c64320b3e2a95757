"""Tell what files are for, and check them, before the controls take them."""

import json
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import numpy as np

import omnimotion
from omnimotion import OmniMotionError
from omnimotion.studio.brief import Brief, as_json, with_files
from omnimotion.studio.uploads import Uploads
from omnimotion_characters import formats
from omnimotion_characters.formats.gltf_document import Document, refusing_damage
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_engine import requests
from omnimotion_engine.movesets import definition
from omnimotion_motion import audio
from omnimotion_proto.v1.request_pb2 import StageRequest

_SOUNDS = (".wav", ".mp3", ".flac", ".ogg", ".opus", ".m4a", ".aac", ".aif", ".aiff", ".mp4", ".mov", ".webm", ".mkv")
_ENDINGS = {
    "request": (".json",),
    "rig": tuple(formats.RIGS),
    "music": _SOUNDS,
    "speech": _SOUNDS,
    "reference": tuple(formats.READERS),
    "scene": (".glb", ".gltf"),
    "definition": (".toml",),
}
"""What each role takes. Files that are dropped with no role get the first that suits one of them."""
_SAMPLED_SECONDS = 60
_PAUSE_LEVEL = 0.2
_SHARE_OF_PAUSES = 0.22
"""Speech falls below that fraction of its loud level between its words, in over this share of frames."""


def opened(batch: str, role: str | None, uploads: Uploads) -> dict[str, Any]:
    """What the page needs to use a batch: a whole brief, or else a file, its role and the others that it could have."""
    addresses = uploads.addresses(batch)
    if not addresses:
        raise OmniMotionError("there is no file in what was dropped; put a folder in a ZIP archive first")
    address, roles = _main_file(addresses, role)
    if roles[0] == "request":
        return {"brief": _brief_in(address, addresses, uploads).model_dump()}
    facts: dict[str, Any] = {"address": address, "role": roles[0], "roles": roles}
    path = uploads.path(address)
    if roles[0] == "rig":
        try:
            uploads.rig(address)
        except OmniMotionError:
            if role or "scene" not in roles or not _is_scenery(path):
                raise
            return facts | {"role": "scene", "roles": ["scene"]}
    elif roles[0] == "reference":
        omnimotion.load(path)
    elif roles[0] == "definition":
        definition.moves_in(definition.read(str(path)), None)
    elif roles[0] in ("music", "speech"):
        levels = audio.loudness(audio.Sound.read(path).until(_SAMPLED_SECONDS).speech)
        if role is None and np.mean(levels < _PAUSE_LEVEL * np.percentile(levels, 90)) > _SHARE_OF_PAUSES:
            facts["role"] = "speech"
    return facts


def _main_file(addresses: list[str], role: str | None) -> tuple[str, list[str]]:
    """The file that the others, such as textures, only go with; and its roles, the likeliest first."""
    for candidate in [role] if role else _ENDINGS:
        endings = _ENDINGS.get(candidate, ())
        if fitting := [address for address in addresses if _ending(address) in endings]:
            if len(fitting) > 1:
                names = " and ".join(PurePosixPath(address).name for address in fitting[:2])
                raise OmniMotionError(f"{names} are of one kind; add them one at a time")
            roles = [other for other, taken in _ENDINGS.items() if _ending(fitting[0]) in taken]
            # A BVH file has no skin, so it is more often meant as a motion.
            first = role or ("reference" if _ending(fitting[0]) == ".bvh" else candidate)
            return fitting[0], sorted(roles, key=lambda other: other != first)
    if role in _ENDINGS:
        return addresses[0], [role]  # Its reader says what it takes.
    name = PurePosixPath(addresses[0]).name
    raise OmniMotionError(f"{name}: unknown file type; drop a character, a sound, a motion or a saved request")


def _is_scenery(path: Path) -> bool:
    """A glTF that is no character is a room if it has meshes and no skin."""
    with suppress(OmniMotionError), refusing_damage():
        document = Document(Input.read(path, Hints())).json
        return "meshes" in document and "skins" not in document
    return False


def _ending(address: str) -> str:
    return PurePosixPath(address).suffix.lower()


def _brief_in(address: str, addresses: list[str], uploads: Uploads) -> Brief:
    """The files that a request names must have come with it. They are found by their paths, or else their names."""

    def find(name: str) -> str:
        file_name = PureWindowsPath(name).name  # It takes either kind of slash.
        by_path = [other for other in addresses if uploads.path(other) == Path(name)]
        by_name = [other for other in addresses if PurePosixPath(other).name == file_name]
        if len(found := by_path or by_name) != 1:
            raise OmniMotionError(f"{PurePosixPath(address).name} names {file_name}; drop the two together")
        return found[0]

    path = uploads.path(address)
    request = requests.read_as(StageRequest, path) if _has_a_cast(path) else requests.read(path)
    return Brief.of_request(with_files(as_json(request), find))


def _has_a_cast(path: Path) -> bool:
    with suppress(ValueError, TypeError, RecursionError):  # Reading it as a request gives the cause.
        return "cast" in json.loads(path.read_bytes())
    return False
