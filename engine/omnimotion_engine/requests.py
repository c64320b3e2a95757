"""Read a request, and check its form. Files, flags and Python calls all come through here."""

import difflib
import json
import math
import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import FieldDescriptor

from omnimotion_characters.formats.limits import picture_size
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError
from omnimotion_proto.v1.request_pb2 import GenerateRequest, Output, StageRequest

AnyRequest = TypeVar("AnyRequest", GenerateRequest, StageRequest)
IDLE = "idle"
"""The rest pose that needs no file."""
_MAX_FILE_BYTES = 2**25
_KINDS = {
    FieldDescriptor.TYPE_STRING: "text",
    FieldDescriptor.TYPE_DOUBLE: "a number",
    FieldDescriptor.TYPE_UINT32: f"a whole number from 0 to {2**32 - 1}",
    FieldDescriptor.TYPE_UINT64: f"a whole number from 0 to {2**64 - 1}",
    FieldDescriptor.TYPE_BOOL: "true or false",
}


def read(path: Path) -> GenerateRequest:
    return read_as(GenerateRequest, path)


def read_as(kind: type[AnyRequest], path: Path) -> AnyRequest:
    content = files.read_bytes(path, _MAX_FILE_BYTES)
    try:
        return _from_folder(parse_as(kind, json.loads(content, object_pairs_hook=_without_repeats)), path.parent)
    except json.JSONDecodeError as error:
        raise OmniMotionError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from error
    except UnicodeDecodeError as error:
        raise OmniMotionError(f"{path}: not UTF-8 text; save the file as UTF-8") from error
    except (OmniMotionError, RecursionError, ValueError) as error:
        raise OmniMotionError(f"{path}: {error}") from error


def read_batch(path: Path) -> dict[int, GenerateRequest]:
    """The requests of a JSON Lines file, by their lines' numbers."""
    batch = {}
    for number, line in enumerate(files.read_text(path, _MAX_FILE_BYTES).split("\n"), 1):
        try:
            if line.strip():
                batch[number] = _from_folder(parse(json.loads(line, object_pairs_hook=_without_repeats)), path.parent)
        except json.JSONDecodeError as error:
            raise OmniMotionError(f"{path}, line {number}: not valid JSON: {error.msg}") from error
        except (OmniMotionError, RecursionError, ValueError) as error:
            raise OmniMotionError(f"{path}, line {number}: {error}") from error
    return batch


def file_fields(request: GenerateRequest | StageRequest) -> list[tuple[Any, str]]:
    """Each field that names a file: the message that has it, and its name."""
    if isinstance(request, StageRequest):
        own = [(request.scene, "file")] if request.scene.file else []
        return own + [field for member in request.cast for field in file_fields(member)]
    fields: list[tuple[Any, str]] = [(request, "reference"), (request.output, "rig"), (request.scene, "file")]
    fields += [(cue, "audio") for cue in (*request.music, *request.speech)]
    fields += [(holder, "motion") for holder in (request.start, request.edit, *request.keep)]
    fields += [(request, "rest")] if request.rest != IDLE else []
    return [(holder, name) for holder, name in fields if getattr(holder, name)]


def _from_folder(request: AnyRequest, folder: Path) -> AnyRequest:
    for holder, name in file_fields(request):
        setattr(holder, name, str(folder / getattr(holder, name)))
    return request


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise OmniMotionError(f"{name!r} is given twice")
        fields[name] = value
    return fields


def parse(fields: Mapping[str, Any]) -> GenerateRequest:
    return parse_as(GenerateRequest, fields)


def parse_as(kind: type[AnyRequest], fields: Mapping[str, Any]) -> AnyRequest:
    """A request from its JSON form."""
    return json_format.ParseDict(_checked(kind.DESCRIPTOR, fields, ""), kind())


def _checked(message: Any, fields: Any, where: str) -> dict[str, Any]:
    """The fields as plain values. Protobuf would refuse the same ones, but in words meant for its own users."""
    if not isinstance(fields, Mapping):
        raise OmniMotionError(f"{where or 'the request'}: must be an object, not {shown(fields)}")
    checked: dict[str, Any] = {}
    for name, value in fields.items():
        field = next((field for field in message.fields if name in (field.name, field.json_name)), None)
        if field is None:
            known = list(message.fields_by_name)
            near = difflib.get_close_matches(str(name).lower().strip(), known, 1)
            advice = f'did you mean "{near[0]}"?' if near else f"there are {', '.join(known)}"
            raise OmniMotionError(f"{where or 'the request'} has no field {shown(name)}; {advice}")
        path = f"{where}.{field.name}".lstrip(".")
        if value is None:
            continue
        each = partial(_scalar, field, message) if field.message_type is None else partial(_checked, field.message_type)
        value = value.tolist() if hasattr(value, "tolist") else value
        if not field.is_repeated:
            checked[field.name] = each(value, path)
        elif isinstance(value, list | tuple):
            checked[field.name] = [each(item, f"{path}[{number}]") for number, item in enumerate(value)]
        else:
            raise OmniMotionError(f"{path}: must be a list, not {shown(value)}")
    return checked


def _scalar(field: FieldDescriptor, message: Any, value: Any, path: str) -> Any:
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if field.type == field.TYPE_DOUBLE and isinstance(value, float) and math.isfinite(value):
        return value
    try:
        if isinstance(value, bool) != (field.type == field.TYPE_BOOL):
            raise TypeError
        json_format.ParseDict(
            {field.name: [value] if field.is_repeated else value}, message_factory.GetMessageClass(message)()
        )
    except (json_format.ParseError, TypeError, OverflowError) as error:
        raise OmniMotionError(f"{path}: must be {_KINDS[field.type]}, not {shown(value)}") from error
    return value


def shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 40 else text[:37] + "..."


def overridden(request: GenerateRequest, changes: GenerateRequest) -> GenerateRequest:
    """A request with the fields that ``changes`` sets. New prompts, music or speech take the place of all the old."""
    merged = GenerateRequest()
    merged.CopyFrom(request)
    if changes.HasField("text") or changes.timeline:
        merged.ClearField("text")
        merged.ClearField("timeline")
    for field, _ in changes.ListFields():
        if field.is_repeated:
            merged.ClearField(field.name)
    merged.MergeFrom(changes)
    return merged


def is_file_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w .,()+-]{0,99}", name))


def appearance(output: Output) -> dict[str, Any]:
    """What ``formats.save`` takes of a request's output, besides its rig."""
    return {"mesh": not output.no_mesh, "size": picture_size(output.size)}


def file_name(request: GenerateRequest | StageRequest) -> Path | None:
    """The file that a request names for its result, if it does."""
    if not (request.name and request.output.format):
        return None
    if not is_file_name(request.name):
        raise OmniMotionError(f"name: {shown(request.name)} cannot name a file; use letters, digits, '-' and '_'")
    return Path(f"{request.name}.{request.output.format.lower().lstrip('.')}")
