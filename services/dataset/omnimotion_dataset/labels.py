"""A source's own captions and splits: ``captions.jsonl`` and ``split.json``."""

import hashlib
import unicodedata
from collections import defaultdict
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from omnimotion_core.errors import OmniMotionError, first_problem
from omnimotion_core.stores.datasets import Caption, Split

_Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _CaptionLine(BaseModel):
    file: str
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]
    start: _Seconds | None = None
    end: _Seconds | None = None
    source: str | None = None


class _Splits(BaseModel):
    model_config = ConfigDict(extra="forbid")

    train: list[str] = []
    val: list[str] = Field([], validation_alias=AliasChoices("val", "valid", "validation"))
    test: list[str] = []


def _key(name: str) -> str:
    """A file's name as it is matched, whatever system it was typed on."""
    return PurePosixPath(unicodedata.normalize("NFC", name.strip()).replace("\\", "/")).as_posix().casefold()


def _keys(name: str) -> list[str]:
    """The ways that labels may name a file, most exact first: by any tail of its path, with or without its ending."""
    parts = PurePosixPath(_key(name)).parts
    tails = [PurePosixPath(*parts[first:]) for first in range(len(parts))]
    return [str(form) for tail in tails for form in (tail, tail.with_suffix(""))]


def _text(content: bytes, name: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise OmniMotionError(f"{name}, line {line}: not UTF-8 text; save the file as UTF-8") from error


class Labels:
    def __init__(self, label_files: dict[str, bytes]) -> None:
        self._captions: dict[str, list[_CaptionLine]] = defaultdict(list)
        self._splits: dict[str, Split] = {}
        self._used: set[str] = set()
        self._has_splits = "split.json" in label_files
        lines = (
            _text(label_files.get("captions.jsonl", b""), "captions.jsonl").replace("\r\n", "\n").replace("\r", "\n")
        )
        for number, line in enumerate(lines.split("\n"), 1):
            if line.strip():
                self._add_caption(line, f"captions.jsonl, line {number}")
        try:
            splits = _Splits.model_validate_json(_text(label_files.get("split.json", b"{}"), "split.json"))
        except ValidationError as error:
            raise OmniMotionError(f"split.json: {first_problem(error)}") from error
        split: Split
        for split in ("train", "val", "test"):
            for name in getattr(splits, split):
                if self._splits.setdefault(_key(name), split) != split:
                    raise OmniMotionError(f"split.json: {name} is in both {self._splits[_key(name)]} and {split}")

    def _add_caption(self, line: str, where: str) -> None:
        try:
            caption = _CaptionLine.model_validate_json(line)
        except ValidationError as error:
            raise OmniMotionError(f"{where}: {first_problem(error)}") from error
        if caption.end and caption.end <= (caption.start or 0):
            raise OmniMotionError(f"{where}: it ends at {caption.end:g} s, no later than it starts")
        self._captions[_key(caption.file)].append(caption)

    def captions(self, name: str) -> list[Caption]:
        """A file's captions. One with no end runs to infinity."""
        keys = [key for key in _keys(name) if key in self._captions]
        self._used.update(keys)
        return [
            Caption(text=line.text, start=line.start or 0, end=line.end or float("inf"), source=line.source or "source")
            for key in dict.fromkeys(keys)
            for line in self._captions[key]
        ]

    def split(self, name: str) -> Split:
        """A file's split. A source that gives none has a twentieth held out for validation, and as much for tests."""
        if self._has_splits:
            return next((self._splits[key] for key in _keys(name) if key in self._splits), "train")
        lot = hashlib.sha256(_key(name).encode()).digest()[0] % 20
        return "val" if lot == 0 else "test" if lot == 1 else "train"

    def unused(self) -> list[str]:
        """The files that have captions but were never asked about."""
        return [lines[0].file for key, lines in self._captions.items() if key not in self._used]
