"""Say what is wrong in the words of the page, where the engine speaks of a request's fields."""

import re
from dataclasses import dataclass

from omnimotion.studio.brief import Request
from omnimotion_motion.motion import Miss

_ENTRIES = {
    "timeline": "prompt",
    "path": "path point",
    "targets": "target",
    "music": "music",
    "speech": "line",
    "moods": "mood",
    "look": "gaze",
    "hands": "hand shape",
    "keep": "kept span",
    "things": "thing",
    "cast": "character",
    "together": "paired action",
}
_FIELDS = {
    "text": "",
    "seconds": "length",
    "audio": "",
    "loop": "seamless loop",
    "rest": "start and end at rest",
    "output": "",
    "fps": "frame rate",
    "rig": "character",
    "scene": "",
}
_LIMBS = {"wrist": "hand", "ankle": "foot"}
_PART = r"([a-z_]+)(?:\[(\d+)\])?"
_WITH_AN_ENTRY = re.compile(rf"\b(?:[a-z_]+\.)*(?:{'|'.join(_ENTRIES)})\[\d+\](?:\.{_PART})*")
_SETTINGS = "text|seconds|seed|speed|direction|cycle|loop|rest|turn|weapon|start|scene|output"
_LEADING = re.compile(rf"^(?:{_SETTINGS})(?:\.(?:fps|rig|file|position|heading))?(?=: )")
_OF_A_MEMBER = re.compile(r"^(cast\[\d+\]) \([^:]*\): (?=([a-z_.\[\]\d]+: )?)")
"""A stage puts a character's name before the field of its error."""


@dataclass(frozen=True)
class Note:
    text: str
    field: str | None = None
    """The control that it is about, as a path such as ``request.targets.0.time``."""


def of_error(message: str, request: Request) -> Note:
    message = _OF_A_MEMBER.sub(lambda member: member[1] + ("." if member[2] else ": "), message)
    about = _LEADING.search(message) or _WITH_AN_ENTRY.search(message)
    text = _LEADING.sub(lambda field: _words(field[0], request), message.removeprefix("text: "))
    text = _WITH_AN_ENTRY.sub(lambda field: _words(field[0], request), text)
    begins_with_a_field = about is not None and about.start() == 0 and not message.startswith("cast[")
    return Note(text[:1].upper() + text[1:] if begins_with_a_field else text, _control(about[0]) if about else None)


def of_miss(miss: Miss, request: Request) -> Note:
    limb = " ".join(_LIMBS.get(word, word) for word in miss.joint.split("_"))
    turned = f" and {miss.degrees:.0f}°" if miss.degrees >= 1 else ""
    return of_error(
        f"{miss.goal}: the {limb} misses by {100 * miss.metres:.0f} cm{turned} at {miss.time:.2f} s", request
    )


def _control(field: str) -> str:
    return "request." + re.sub(r"\[(\d+)\]", r".\1", "timeline[0].text" if field == "text" else field)


def _words(field: str, request: Request) -> str:
    words = []
    for name, index in re.findall(_PART, field):
        if not (index and name in _ENTRIES):
            words.append(_FIELDS.get(name, name))
        elif name == "cast":
            request = request["cast"][int(index)]
            words.append(request.get("name", ""))
        else:
            words.append(f"{_ENTRIES[name]} {_number(name, int(index), request)}")
    return ", ".join(filter(None, words)) or "prompt"


def _number(name: str, index: int, request: Request) -> int:
    """Points of a path are numbered in the order in which they are walked."""
    points = request.get("path", []) if name == "path" else []
    order = sorted(range(len(points)), key=lambda point: points[point].get("time", 0))
    return 1 + (order.index(index) if index in order else index)
