"""A source's own captions and splits: ``captions.jsonl`` and ``split.json``."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from omnimotion_backend.stores.takes import Caption, Split
from omnimotion_dataset import archives
from omnimotion_dataset.label_names import Motions, Scope, plain
from omnimotion_dataset.sources import Item
from omnimotion_dataset.tree import Entry, Tree
from omnimotion_motion.errors import OmniMotionError, first_problem

_Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_NAMES_SHOWN = 10
"""A file of labels that misses more names than this was written for a larger source, and they are no slips."""
_SPLIT_FORM = 'it must be as {"train": ["a.bvh"], "val": [], "test": ["b.bvh"]}'
_Target = tuple[str, str]
"""A motion file's place, and the name of one take in it or nothing for them all."""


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
            name: " ".join(value.replace("\0", " ").split())
            for name in ("text", "source")
            if isinstance(value := tidied.get(name), str)
        }


class _Splits(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    train: list[str] = []
    val: list[str] = Field([], validation_alias=AliasChoices("val", "valid", "validation"))
    test: list[str] = []


def read_captions(entry: Entry) -> Iterator[tuple[str, Caption, str]]:
    """Each line's file, its caption, and where it stands. A caption with no end runs to infinity."""
    for number, text in enumerate(entry.text().split("\n"), 1):
        if not text.strip():
            continue
        where = f"{entry.place}, line {number}"
        try:
            line = _CaptionLine.model_validate_json(text)
        except ValidationError as error:
            advice = "; each line must be one JSON object" * (not error.errors()[0]["loc"])
            raise OmniMotionError(
                f"{where}: {first_problem(error).replace('line 1 column', 'column')}{advice}"
            ) from error
        if line.end and line.end <= (line.start or 0):
            raise OmniMotionError(f"{where}: it ends at {line.end:g} s, no later than it starts")
        end = line.end or float("inf")
        yield line.file, Caption(text=line.text, start=line.start or 0, end=end, source=line.source or "source"), where


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON readers keep only the last list of a name, which would put the takes of the first into training."""
    lists = {}
    for name, value in pairs:
        if (name := name.strip().lower()) in lists:
            raise ValueError(f"{name} is there twice")
        lists[name] = value
    return lists


def read_splits(entry: Entry) -> Iterator[tuple[str, Split]]:
    try:
        splits = _Splits.model_validate(json.loads(entry.text(), object_pairs_hook=_each_once))
    except ValidationError as error:
        raise OmniMotionError(f"{entry.place}: {first_problem(error)}; {_SPLIT_FORM}") from error
    except (ValueError, RecursionError) as error:
        raise OmniMotionError(f"{entry.place}: {error}; {_SPLIT_FORM}") from error
    seen: dict[str, Split] = {}
    split: Split
    for split in ("train", "val", "test"):
        for name in getattr(splits, split):
            if seen.setdefault(plain(name), split) != split:
                raise OmniMotionError(f"{entry.place}: {name} is in both {seen[plain(name)]} and {split}")
            yield name, split


class _LabelFile:
    """One file's names, each with what it was found to mean."""

    def __init__(self, entry: Entry, scope: Scope) -> None:
        self.entry = entry
        self.scope = scope
        self._targets: dict[str, list[_Target]] = {}

    def targets(self, name: str, where: str) -> list[_Target]:
        if name not in self._targets:
            items, part = self.scope.find(name, where)
            self._targets[name] = [(item.place, part) for item in items]
        return self._targets[name]

    def has_names(self) -> bool:
        return bool(self._targets)

    def unknown_files(self) -> list[str]:
        return [name for name, targets in self._targets.items() if not (targets or self.scope.is_beside(name))]

    def mistyped_for(self, name: str) -> str | None:
        """The file that it looks like, among those that are named nowhere else here."""
        named = {place for targets in self._targets.values() for place, part in targets if not part}
        return None if self.scope.was_added_earlier(name) else self.scope.mistyped_for(name, named)

    def notes(self, parts: dict[str, set[str]]) -> Iterator[str]:
        """``parts`` has the names of the takes in each file that was read."""
        if not self._targets:
            yield f"{self.entry.place} names no file"
        unknown = self.unknown_files()
        for name in unknown[:_NAMES_SHOWN]:
            meant = self.mistyped_for(name)
            yield f"{self.entry.place} names {name}, which was not added" + (
                f"; did you mean {meant}?" if meant else ""
            )
        if len(unknown) > _NAMES_SHOWN:
            yield f"{self.entry.place} names {len(unknown) - _NAMES_SHOWN:,} more files that were not added"
        for name, targets in self._targets.items():
            for place, part in targets:
                if part and place in parts and part not in parts[place]:
                    takes = ", ".join(sorted(filter(None, parts[place]))[:_NAMES_SHOWN]) or "unnamed"
                    yield f"{self.entry.place} names {name}, but the takes of that file are {takes}"


class Labels:
    """Every ``captions.jsonl`` and ``split.json`` of a source, each for the motions in and below its folder."""

    def __init__(self, tree: Tree, items: list[Item], earlier: Collection[str] = ()) -> None:
        self._captions: dict[_Target, list[Caption]] = defaultdict(list)
        self._splits: dict[_Target, tuple[Split, str]] = {}
        self._parts: dict[str, set[str]] = defaultdict(set)
        motions = Motions(tree, items, earlier)

        def files_named(name: str) -> list[_LabelFile]:
            entries = tree.find(name)
            return [_LabelFile(entry, Scope(entry, motions, alone=len(entries) == 1)) for entry in entries]

        self._caption_files = files_named("captions.jsonl")
        self._split_files = files_named("split.json")
        self._captioned = {place for file in self._caption_files for place in file.scope.places}
        self._split_up = {place for file in self._split_files for place in file.scope.places}
        for file in self._caption_files:
            self._add_captions(file)
        # An empty file is more often a failed export than a wish to be rid of every caption.
        self._recaptioned = {place for file in self._caption_files if file.has_names() for place in file.scope.places}
        # Labels beside a lone archive may be for the other archives there too.
        other_archives = any(archives.is_archive(entry.path) for entry in tree.beside)
        for file in self._split_files:
            held_out = self._add_splits(file)
            if not (other_archives and file.entry in tree.beside):
                _refuse_slips(file, held_out)

    def _add_captions(self, file: _LabelFile) -> None:
        from_other_files = {target: [*captions] for target, captions in self._captions.items()}
        for name, caption, where in read_captions(file.entry):
            for target in file.targets(name, where):
                if caption not in from_other_files.get(target, ()):
                    self._captions[target].append(caption)

    def _add_splits(self, file: _LabelFile) -> set[str]:
        """Returns the names that it holds out."""
        where = file.entry.place
        held_out = set()
        for name, split in read_splits(file.entry):
            if split != "train":
                held_out.add(name)
            for target in file.targets(name, where):
                other, other_file = self._splits.setdefault(target, (split, where))
                if other != split:
                    elsewhere = "" if other_file == where else f", by {other_file},"
                    raise OmniMotionError(f"{where}: {name} is in both {other}{elsewhere} and {split}")
        return held_out

    def has_captions_file(self, item: Item) -> bool:
        return item.place in self._captioned

    def withdraws_captions(self, item: Item) -> bool:
        """Whether a take that has no line here is meant to have no caption."""
        return item.place in self._recaptioned

    def has_split_file(self, item: Item) -> bool:
        return item.place in self._split_up

    def _targets(self, item: Item, part: str) -> list[_Target]:
        """The file, then the take within it."""
        part = plain(part) if part else ""
        self._parts[item.place].add(part)
        return list(dict.fromkeys([(item.place, ""), (item.place, part)]))

    def captions(self, item: Item, part: str) -> list[Caption]:
        return [caption for target in self._targets(item, part) for caption in self._captions.get(target, [])]

    def split(self, item: Item, part: str) -> Split | None:
        listed = (self._splits[target][0] for target in reversed(self._targets(item, part)) if target in self._splits)
        return next(listed, None)

    def notes(self) -> list[str]:
        """A line for each name that meant nothing, once every take has been asked about."""
        return [note for file in self._caption_files + self._split_files for note in file.notes(self._parts)]


def _refuse_slips(file: _LabelFile, held_out: set[str]) -> None:
    """A take that was meant to be held out would otherwise be trained on."""
    unknown = file.unknown_files()
    for name in unknown if len(unknown) <= _NAMES_SHOWN else ():
        if name in held_out and (meant := file.mistyped_for(name)):
            raise OmniMotionError(
                f"{file.entry.place}: there is no {name}; did you mean {meant}? If not, list {meant} under train"
            )
