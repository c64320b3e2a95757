"""Write a glTF file of several characters, their things and their sound, with one animation."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from omnimotion_characters.formats import glb as single
from omnimotion_characters.formats import glb_joining
from omnimotion_characters.formats.glb_binary import Glb
from omnimotion_characters.formats.tracks import Tracks
from omnimotion_characters.scenery import SetPiece
from omnimotion_motion import quaternions as quat

_AUDIO = "KHR_audio_emitter"


def write(name: str, cast: Sequence[Tracks], pieces: Sequence[SetPiece], sound: bytes, path: Path) -> None:
    """Each character hangs from a node with its clip's name. ``sound`` is a WAV file, or empty."""
    glb = Glb()
    glb.append("scenes", {"name": name, "nodes": []})
    channels = single.Channels(glb, len(cast[0].keys), cast[0].fps)
    for tracks in cast:
        tops, animation = glb_joining.add(glb, single.built([tracks]))
        channels.extend(animation)
        _hang(glb, tops, tracks, animation["extras"])
    single.add_pieces(glb, pieces, channels, with_mesh=cast[0].with_mesh)
    glb.append("animations", channels.animation(name))
    if sound:
        _add_sound(glb, name, sound)
    glb.write(path)


def _hang(glb: Glb, tops: list[int], tracks: Tracks, extras: dict[str, Any]) -> None:
    """A skinned mesh takes no transform from its parent, so glTF wants it to have none."""
    nodes = glb.document["nodes"]
    skinned = [node for node in tops if "skin" in nodes[node] and "children" not in nodes[node]]
    for node in skinned:
        nodes[node]["name"] = f"{tracks.name}:{nodes[node].get('name', 'mesh')}"
    to_ours = quat.inverse(quat.multiply(single.to_gltf(tracks)[0], tracks.to_scene))
    top = {
        "name": tracks.name,
        "rotation": to_ours.tolist(),
        "children": [node for node in tops if node not in skinned],
    }
    glb.top_nodes().extend([glb.append("nodes", top | {"extras": extras}), *skinned])


def _add_sound(glb: Glb, name: str, sound: bytes) -> None:
    glb.document.setdefault("extensionsUsed", []).append(_AUDIO)
    glb.document["extensions"] = {
        _AUDIO: {
            "audio": [{"bufferView": glb.view(sound), "mimeType": "audio/wav"}],
            "sources": [{"name": name, "audio": 0, "autoPlay": True}],
            "emitters": [{"name": name, "type": "global", "sources": [0]}],
        }
    }
    glb.document["scenes"][0]["extensions"] = {_AUDIO: {"emitters": [0]}}
