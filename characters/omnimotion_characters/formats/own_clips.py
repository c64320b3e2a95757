"""Tell the clips that we wrote into a glTF character from those that it came with."""

from dataclasses import replace
from typing import Any

from omnimotion_characters.retargeting.animation import Recording

_KEY, _VALUE = "generator", "OmniMotion"


def _extras(animation: dict[str, Any]) -> dict[str, Any]:
    """glTF lets ``extras`` be of any type."""
    return animation["extras"] if isinstance(animation.get("extras"), dict) else {}


def put_first(document: dict[str, Any], count: int) -> None:
    """Mark the last ``count`` animations as ours, and move them to the front, since viewers play the first."""
    earlier, new = document["animations"][:-count], document["animations"][-count:]
    for animation in earlier:
        if _extras(animation).get(_KEY) == _VALUE:
            animation["extras"].pop(_KEY, None)
    for animation in new:
        animation["extras"] = _extras(animation) | {_KEY: _VALUE}
    document["animations"] = new + earlier


def marked(recordings: list[Recording], document: dict[str, Any]) -> list[Recording]:
    """A file from before the mark has contacts, which nobody else writes, on the clips that are ours."""
    animations = document.get("animations", [])
    ours = [animation for animation in animations if _extras(animation).get(_KEY) == _VALUE]
    ours = ours or [animation for animation in animations if "footContacts" in _extras(animation)]
    names = {str(animation.get("name", "")).rpartition("|")[2] for animation in ours}
    return [replace(recording, ours=recording.take in names) for recording in recordings]
