"""A source's own captions and splits: ``captions.jsonl`` and ``split.json``."""

import unicodedata
from collections import defaultdict
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from omnimotion_backend.stores.takes import Caption, Split
from omnimotion_dataset.tree import Tree
from omnimotion_motion.errors import OmniMotionError, first_problem

_Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _CaptionLine(BaseModel):
    """Other fields are the user's own, and pass unread."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    file: str
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]
    start: _Seconds | None = None
    end: _Seconds | None = None
    source: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, fields: Any) -> Any:
        """A time under a capitalised name, if it passed unread, would stretch the caption over the whole take."""
        if not isinstance(fields, dict):
            return fields
        tidied = {name.strip().lower(): value for name, value in fields.items() if value != "" or name == "text"}
        return tidied | {
            name: " ".join(value.split()) for name in ("text", "source") if isinstance(value := tidied.get(name), str)
        }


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
    return [str(form) for tail in tails for form in ([tail] if "#" in tail.name else [tail, tail.with_suffix("")])]


class Labels:
    def __init__(self, tree: Tree) -> None:
        self._captions: dict[str, list[_CaptionLine]] = defaultdict(list)
        self._splits: dict[str, Split] = {}
        self._used: set[str] = set()
        captions, split_file = tree.topmost("captions.jsonl"), tree.topmost("split.json")
        self.has_captions, self._has_splits = bool(captions), bool(split_file)
        lines = captions.text() if captions else ""
        for number, line in enumerate(lines.split("\n"), 1):
            if line.strip():
                self._add_caption(line, f"captions.jsonl, line {number}")
        try:
            splits = _Splits.model_validate_json(split_file.text() if split_file else "{}")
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
            advice = "; each line must be one JSON object" * (not error.errors()[0]["loc"])
            raise OmniMotionError(
                f"{where}: {first_problem(error).replace('line 1 column', 'column')}{advice}"
            ) from error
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

    def split(self, *names: str) -> Split | None:
        """The split of the first name that is listed; ``train`` if none is, and nothing if there is no list."""
        listed = (self._splits[key] for name in names for key in _keys(name) if key in self._splits)
        return next(listed, "train" if self._has_splits else None)

    def unused(self) -> list[str]:
        """The files that have captions but were never asked about."""
        return [lines[0].file for key, lines in self._captions.items() if key not in self._used]
