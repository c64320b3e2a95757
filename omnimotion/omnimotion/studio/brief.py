"""What the controls say, and the request that says the same."""

import io
import json
import re
import zipfile
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, Literal, Self

import numpy as np
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from pydantic import BaseModel, ConfigDict

from omnimotion import JOINT_NAMES, OmniMotionError, Rig
from omnimotion.studio.uploads import Uploads
from omnimotion_engine import requests
from omnimotion_proto.v1.request_pb2 import StageRequest

Request = dict[str, Any]
"""In the JSON form of the docs. Its seed is text, since the page's numbers have fewer than 64 bits."""
_SEEDS = 2**64
_LONGEST_STEM = 40
"""How many characters of the prompts go into a saved file's name."""
_LENGTHS = ("x", "z", "position", "place", "size", "speed", "file_scale")
_OF_A_STAGE = ("name", "seed", "seconds", "scene", "cast", "together")
_IN_EVERY_KIND = ("seed", "reference", "output")
_COUNTED = {
    "path": "path point",
    "targets": "target",
    "things": "thing",
    "moods": "mood",
    "look": "gaze",
    "hands": "hand shape",
}
_TICKED = {"loop": "loop", "rest": "at rest", "in_place": "in place"}


class Brief(BaseModel):
    """It keeps what was set for the other kinds of take, so that a look at one of those loses nothing."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["clip", "cycle", "set", "drive"] = "clip"
    request: Request = {}
    cycle: dict[Literal["speed", "direction"], float] = {}
    move_set: dict[Literal["weapon", "style", "definition"], str] = {}
    drive: dict[Literal["text", "recording"], str] = {}

    @classmethod
    def of_request(cls, request: Request) -> Self:
        request = _with_a_timeline(request)
        if "cast" in request:
            request["cast"] = [*map(_with_a_timeline, request["cast"])]
        if not request.pop("cycle", False):
            return cls(request=request)
        cycle: Any = {name: request.pop(name) for name in ("speed", "direction") if name in request}
        return cls(kind="cycle", request=request, cycle=cycle)

    @property
    def seed(self) -> int:
        if not re.fullmatch(r"[0-9]{1,20}", seed := str(self.request.get("seed"))) or int(seed) >= _SEEDS:
            raise OmniMotionError(f"seed: must be a whole number from 0 to {_SEEDS - 1}")
        return int(seed)

    @property
    def has_cast(self) -> bool:
        return self.kind == "clip" and "cast" in self.request

    def variation(self, number: int) -> Self:
        return self.model_copy(update={"request": self.request | {"seed": str((self.seed + number) % _SEEDS)}})

    def asked(self) -> Request:
        """The request for its kind of take, with the files' addresses."""
        request: Request = self.request | {"seed": self.seed}
        if self.has_cast:
            # Controls that are only for one character keep their values while there are several.
            fps = request.get("output", {}).get("fps")
            output: Request = {} if fps is None else {"output": {"fps": fps}}
            return {name: request[name] for name in _OF_A_STAGE if name in request} | output
        if self.kind == "clip":
            return request
        common = {name: request[name] for name in _IN_EVERY_KIND if name in request}
        if self.kind != "cycle":
            return common
        first_prompt = [{"text": entry.get("text", "")} for entry in request.get("timeline", [])[:1]]
        return dict(common, timeline=first_prompt, cycle=True, **self.cycle)

    @property
    def prompts(self) -> list[str]:
        members = self.request["cast"] if self.has_cast else [self.asked()]
        return [entry["text"] for member in members for entry in member.get("timeline", []) if entry.get("text")]

    @property
    def title(self) -> str:
        if self.kind == "set":
            return " ".join(filter(None, [self.move_set.get("style"), self.move_set.get("weapon"), "move set"]))
        if self.kind == "drive":
            return f"driven {self.drive.get('text', '')}".strip()
        if self.has_cast:
            names = " and ".join(member["name"] for member in self.request["cast"])
            return ", ".join([names, *(entry["action"] for entry in self.request.get("together", []))])
        cues = (*self.request.get("music", []), *self.request.get("speech", []))
        sounds = [PurePosixPath(cue["audio"]).stem for cue in cues]
        return (" → ".join(self.prompts) or " and ".join(sounds) or "motion") + " cycle" * (self.kind == "cycle")

    @property
    def ingredients(self) -> list[str]:
        """What it has beside its prompts, which tells apart the takes of one title."""
        asked = self.asked()
        members = asked.get("cast", [asked])
        found = []
        for name, noun in _COUNTED.items():
            if count := sum(len(holder.get(name, [])) for holder in (*members, asked.get("scene", {}))):
                found.append(f"{count} {noun}{'s' * (count > 1)}")
        for member in members:
            output = member.get("output", {})
            found += [words for name, words in _TICKED.items() if member.get(name) or output.get(name)]
            sounds = [cue["audio"] for kind in ("music", "speech") for cue in member.get(kind, [])]
            addresses = [*sounds, member.get("reference"), output.get("rig"), asked.get("scene", {}).get("file")]
            found += [PurePosixPath(address).name for address in addresses if address]
        return [*dict.fromkeys(found)]

    def stem(self, number: int) -> str:
        """A name for the files of a take, which no other take has."""
        words = re.findall(r"\w+", re.sub(r"\ba person\b", "", self.title.lower()))
        return f"{'-'.join(words)[:_LONGEST_STEM].rstrip('-') or 'motion'}-take{number}-seed{self.seed}"


def _with_a_timeline(request: Request) -> Request:
    request = dict(request)
    if "text" in request:
        request["timeline"] = [{"text": request.pop("text")}, *request.get("timeline", [])]
    return request


def with_files(request: Request, rename: Callable[[str], str]) -> Request:
    """A request that has been checked for its form, with another name for each file that it names."""
    message = requests.parse_as(StageRequest, request) if "cast" in request else requests.parse(request)
    for holder, field in requests.file_fields(message):
        setattr(holder, field, rename(getattr(holder, field)))
    return as_json(message)


def as_json(message: Message) -> Request:
    return MessageToDict(message, preserving_proto_field_name=True)


def at_our_size(request: Request, rig: Rig) -> Request:
    """A request for a rig, as one for the mannequin. A server sends motions only for that."""

    def scaled(name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: scaled(key, item) for key, item in value.items() if key != "rig"}
        if isinstance(value, list):
            return [scaled(name, item) for item in value]
        if name == "joint" and value in rig.joints:
            return JOINT_NAMES[rig.joints[value]]
        # Single precision is what the engine divides in.
        return float(np.float32(value) / rig.size) if name in _LENGTHS else value

    if "file" in request.get("scene", {}):
        request = request | {"scene": {"file_scale": 1} | request["scene"]}
    return dict(scaled("", request))


def request_file(brief: Brief, uploads: Uploads) -> tuple[str, bytes]:
    """The ending and the content of a request's file. One that names files comes with them, in a zip."""
    names: dict[str, str] = {}

    def pack(address: str) -> str:
        if address not in names:
            batch = address.partition("/")[0]
            own = {other: other.partition("/")[2] for other in uploads.addresses(batch)}
            own = {other: name for other, name in own.items() if other == address or not name.endswith(".json")}
            clashes = {*own.values()} & {*names.values(), "request.json"}
            names.update({other: other if clashes else name for other, name in own.items()})
        return names.get(address) or str(uploads.path(address))

    request = with_files(brief.asked(), pack) | {"seed": brief.seed}
    text = json.dumps(request, indent=2, ensure_ascii=False) + "\n"
    if not names:
        return "json", text.encode()
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("request.json", text)
        for address, name in names.items():
            archive.write(uploads.path(address), name)
    return "zip", content.getvalue()
