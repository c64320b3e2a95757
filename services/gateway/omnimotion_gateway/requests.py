"""Read a request, and check it. Files, flags and Python calls all come through here."""

import difflib
import json
import re
import secrets
import unicodedata
from collections.abc import Mapping
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import FieldDescriptor

from omnimotion_core import files, formats
from omnimotion_core.errors import OmniMotionError
from omnimotion_core.formats.limits import check_fps, check_timing
from omnimotion_core.motion.motion import FPS
from omnimotion_gateway.plan import Plan, Segment
from omnimotion_proto.v1.request_pb2 import GenerateRequest

DEFAULT_SECONDS = 5
MIN_SECONDS, MAX_SECONDS = 0.5, 3600
MAX_TEXT_CHARACTERS = 1000
MAX_TIMELINE_ENTRIES = 1000
_MAX_FILE_BYTES = 2**22
_KINDS = {
    FieldDescriptor.TYPE_STRING: "text",
    FieldDescriptor.TYPE_DOUBLE: "a number",
    FieldDescriptor.TYPE_UINT64: f"a whole number from 0 to {2**64 - 1}",
    FieldDescriptor.TYPE_BOOL: "true or false",
}


def read(path: Path) -> GenerateRequest:
    content = files.read_bytes(path, _MAX_FILE_BYTES)
    try:
        return parse(json.loads(content, object_pairs_hook=_without_repeats))
    except json.JSONDecodeError as error:
        raise OmniMotionError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from error
    except UnicodeDecodeError as error:
        raise OmniMotionError(f"{path}: not UTF-8 text; save the file as UTF-8") from error
    except (OmniMotionError, RecursionError, ValueError) as error:
        raise OmniMotionError(f"{path}: {error}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise OmniMotionError(f"{name!r} is given twice")
        fields[name] = value
    return fields


def parse(fields: Mapping[str, Any]) -> GenerateRequest:
    """A request from its JSON form."""
    return json_format.ParseDict(_checked(fields, GenerateRequest.DESCRIPTOR, ""), GenerateRequest())


def _checked(fields: Any, message: Any, where: str) -> dict[str, Any]:
    """The fields as plain values. Protobuf would refuse the same ones, but in words meant for its own users."""
    if not isinstance(fields, Mapping):
        raise OmniMotionError(f"{where or 'the request'}: must be an object, not {_shown(fields)}")
    checked: dict[str, Any] = {}
    for name, value in fields.items():
        field = next((field for field in message.fields if name in (field.name, field.json_name)), None)
        if field is None:
            known = list(message.fields_by_name)
            near = difflib.get_close_matches(str(name).lower().strip(), known, 1)
            advice = f'did you mean "{near[0]}"?' if near else f"there are {', '.join(known)}"
            raise OmniMotionError(f"{where or 'the request'} has no field {_shown(name)}; {advice}")
        path = f"{where}.{field.name}".lstrip(".")
        if value is None:
            continue
        if field.message_type is None:
            checked[field.name] = _scalar(value, field, message, path)
        elif not field.is_repeated:
            checked[field.name] = _checked(value, field.message_type, path)
        elif isinstance(value, list | tuple):
            checked[field.name] = [_checked(item, field.message_type, f"{path}[{n}]") for n, item in enumerate(value)]
        else:
            raise OmniMotionError(f"{path}: must be a list, not {_shown(value)}")
    return checked


def _scalar(value: Any, field: FieldDescriptor, message: Any, path: str) -> Any:
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    try:
        if isinstance(value, bool) != (field.type == field.TYPE_BOOL):
            raise TypeError
        json_format.ParseDict({field.name: value}, message_factory.GetMessageClass(message)())
    except (json_format.ParseError, TypeError, OverflowError) as error:
        raise OmniMotionError(f"{path}: must be {_KINDS[field.type]}, not {_shown(value)}") from error
    return value


def _shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 40 else text[:37] + "..."


def overridden(request: GenerateRequest, changes: GenerateRequest) -> GenerateRequest:
    """A request with the fields that ``changes`` sets. New prompts take the place of all the old ones."""
    merged = GenerateRequest()
    merged.CopyFrom(request)
    if changes.HasField("text") or changes.timeline:
        merged.ClearField("text")
        merged.ClearField("timeline")
    merged.MergeFrom(changes)
    return merged


def file_name(request: GenerateRequest) -> Path | None:
    """The file that a request names for its result, if it does."""
    if not (request.name and request.output.format):
        return None
    if not re.fullmatch(r"\w[\w .,()+-]{0,99}", request.name):
        raise OmniMotionError(f"name: {_shown(request.name)} cannot name a file; use letters, digits, '-' and '_'")
    return Path(f"{request.name}.{request.output.format.lower().lstrip('.')}")


def plan(request: GenerateRequest) -> Plan:
    """Check a request's values, and settle what it leaves open."""
    if request.HasField("text") and request.timeline:
        raise OmniMotionError("give either text or a timeline, not both")
    if len(request.timeline) > MAX_TIMELINE_ENTRIES:
        raise OmniMotionError(
            f"timeline: {len(request.timeline):,} entries is over the limit of {MAX_TIMELINE_ENTRIES:,}"
        )
    output = request.output
    if output.HasField("format") and f".{output.format.lower().lstrip('.')}" not in formats.WRITERS:
        known = ", ".join(ending[1:] for ending in formats.WRITERS)
        raise OmniMotionError(f"output.format: unknown file type {_shown(output.format)}; use {known}")
    texts = [_prompt(entry.text, f"timeline[{number}].text") for number, entry in enumerate(request.timeline)]
    texts = texts or [_prompt(request.text, "text")]
    # Ends are rounded rather than lengths, so that rounding does not add up along a timeline.
    ends = [0, *(round(end * FPS) for end in accumulate(_lengths(request)))]
    fps = output.fps if output.HasField("fps") else FPS
    check_fps(fps)
    check_timing(ends[-1] * max(fps / FPS, 1), fps)
    return Plan(
        timeline=tuple(Segment(text, end - start) for text, (start, end) in zip(texts, pairwise(ends), strict=True)),
        seed=request.seed if request.HasField("seed") else secrets.randbelow(10**9),
        raw=output.raw,
        in_place=output.in_place,
        fps=fps,
    )


def _prompt(text: str, where: str) -> str:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise OmniMotionError(f"{where}: {len(text):,} characters is over the limit of {MAX_TEXT_CHARACTERS:,}")
    # Clips are often named as in walk_forward or WalkForward.
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|_", " ", unicodedata.normalize("NFKC", text))
    if not any(character.isalpha() for character in words):
        cause = "has no words" if words.strip() else "is empty"
        raise OmniMotionError(f'{where}: the prompt {cause}; describe a movement, such as "a person waves"')
    return " ".join(words.split())


def _seconds(seconds: float, where: str) -> float:
    if not MIN_SECONDS <= seconds <= MAX_SECONDS:
        raise OmniMotionError(f"{where}: must be from {MIN_SECONDS} to {MAX_SECONDS:,}, not {seconds:g}")
    return seconds


def _lengths(request: GenerateRequest) -> list[float]:
    """Each prompt's seconds. If every one has its own and the request has a total too, they are scaled to it."""
    given = [
        _seconds(entry.seconds, f"timeline[{number}].seconds") if entry.HasField("seconds") else None
        for number, entry in enumerate(request.timeline)
    ] or [None]
    fixed, unset = sum(seconds or 0 for seconds in given), given.count(None)
    total = _seconds(request.seconds if request.HasField("seconds") else fixed + unset * DEFAULT_SECONDS, "seconds")
    lengths = [(total - fixed) / unset if it is None else it * (1 if unset else total / fixed) for it in given]
    if min(lengths) < MIN_SECONDS - 1e-9:
        raise OmniMotionError(f"seconds: {total:g} leaves a prompt less than the {MIN_SECONDS} s that it needs")
    return lengths
