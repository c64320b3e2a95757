"""Which of two copies of a take's labels is the newer.

Each copy carries the changes that it has seen, as a version vector does. No clock is read and no common ancestor is
kept, so the answer stays right between any two machines, and after a store has been put back to an old backup.
"""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Iterable
from typing import Any, Literal, get_args

from pydantic import BaseModel
from pydantic_core import to_json

from omnimotion_backend.stores.takes import MEASURED, NAME_SOURCES, Description, Take

Label = Literal["captions", "split", "links", "descriptions"]
LABELS: tuple[Label, ...] = get_args(Label)
_FIRST_ADDITION = "first"
"""Stands for the addition of a take whose record names none."""


class Version(BaseModel):
    """A stamp names one change: the digest of the value that it set, and how many changes came before."""

    current: list[str]
    """Several, if several copies came to this value on their own."""
    replaced: list[str] = []

    @classmethod
    def of(cls, digest: str, current: Iterable[str], replaced: Iterable[str]) -> Version:
        replaced = set(replaced)
        return cls(current=sorted({*current} - replaced) or [f"{digest}.{len(replaced)}"], replaced=sorted(replaced))

    def replaces(self, other: Version) -> bool:
        return not {*self.replaced}.isdisjoint(other.current)


class Tombstone(BaseModel):
    """What is kept of a removed take, so that an older copy cannot bring it back."""

    origin: str
    additions: list[str]
    seen: dict[Label, list[str]]

    def joined(self, other: Tombstone) -> Tombstone:
        seen = {label: sorted({*self.seen[label], *other.seen[label]}) for label in LABELS}
        return Tombstone(origin=self.origin, additions=sorted({*self.additions, *other.additions}), seen=seen)


class Record(Take):
    """A take as it is stored."""

    additions: list[str] = [_FIRST_ADDITION]
    """An id for each time that it was added. A removal undoes only the additions that it has seen."""
    history: dict[Label, Version] = {}

    @classmethod
    def following(cls, before: Record | Tombstone | None, take: Take) -> Record:
        fields = {name: getattr(take, name) for name in Take.model_fields}
        if isinstance(before, Record):
            return cls(**fields, additions=before.additions, history=before.stamped().history).stamped()
        record = cls(**fields, additions=[uuid.uuid4().hex[:12]]).stamped()
        return record.outliving(before) if before else record

    def version(self, label: Label) -> Version:
        """A value that differs from the stamped one, as after an edit of the file itself, counts as a change."""
        digest = _digest(self, label)
        stored = self.history.get(label, Version(current=[]))
        if stored.current and stored.current[0].startswith(digest):
            return stored
        return Version.of(digest, [], stored.current + stored.replaced)

    def stamped(self) -> Record:
        return self.model_copy(update={"history": {label: self.version(label) for label in LABELS}})

    def tombstone(self) -> Tombstone:
        seen = {label: sorted(version.current + version.replaced) for label, version in self.stamped().history.items()}
        return Tombstone(origin=self.origin, additions=self.additions, seen=seen)

    def outliving(self, removal: Tombstone) -> Record:
        """This take, as newer than a removal and than all that the removal had seen."""
        history = self.stamped().history
        for label, version in history.items():
            if not {*removal.seen[label]} <= {*version.current, *version.replaced}:
                history[label] = Version.of(
                    _digest(self, label), version.current, version.replaced + removal.seen[label]
                )
        additions = {*self.additions, *removal.additions}
        if additions == {*removal.additions}:
            additions.add(uuid.uuid4().hex[:12])
        return self.model_copy(update={"history": history, "additions": sorted(additions)})


Entry = Record | Tombstone


def merge(ours: Entry, theirs: Entry, *, ours_win: bool) -> tuple[Entry, list[str]]:
    """One take from two copies, and what the two changed in different ways. ``ours_win`` settles only those."""
    if isinstance(ours, Record):
        if isinstance(theirs, Record):
            return _merge_records(ours, theirs, ours_win)
        return _merge_removal(ours, theirs, record_wins=ours_win)
    if isinstance(theirs, Record):
        return _merge_removal(theirs, ours, record_wins=not ours_win)
    return ours.joined(theirs), []


def _merge_removal(record: Record, removal: Tombstone, *, record_wins: bool) -> tuple[Entry, list[str]]:
    if not {*record.additions} <= {*removal.additions}:
        return record.outliving(removal), []
    # Structured captions are written by a program, so they do not keep a take alive.
    conflicts = [
        f"{label} changed, but removed on the other side"
        for label in LABELS
        if label != "descriptions" and {*record.version(label).current}.isdisjoint(removal.seen[label])
    ]
    return record.outliving(removal) if conflicts and record_wins else removal.joined(record.tombstone()), conflicts


def _merge_records(ours: Record, theirs: Record, ours_win: bool) -> tuple[Record, list[str]]:
    partners = [link for link in theirs.links if link.kind == "partner" and link not in ours.links]
    merged = ours.model_copy(update={"links": ours.links + partners, "place": ours.place or theirs.place})
    history: dict[Label, Version] = {}
    conflicts: list[str] = []
    for label in LABELS:
        our_version, their_version = ours.version(label), theirs.version(label)
        replaced = our_version.replaced + their_version.replaced
        if _digest(ours, label) == _digest(theirs, label):
            current = our_version.current + their_version.current
        else:
            newer = _newer(ours, theirs, label)
            if newer is None and label == "descriptions" and (joined := _join_descriptions(ours, theirs)):
                merged.descriptions = joined
                replaced += our_version.current + their_version.current
                history[label] = Version.of(_digest(merged, label), [], replaced)
                continue
            if newer is None:
                conflicts.append(label)
                newer = ours if ours_win else theirs
            if newer is theirs:
                merged = merged.model_copy(update=_taken_from(theirs, merged, label))
            current = newer.version(label).current
            replaced += (their_version if newer is ours else our_version).current
        history[label] = Version.of(_digest(merged, label), current, replaced)
    if ours.split == theirs.split:
        merged.split_by_default = ours.split_by_default and theirs.split_by_default
    additions = sorted({*ours.additions, *theirs.additions})
    return merged.model_copy(update={"history": history, "additions": additions}), conflicts


def _newer(ours: Record, theirs: Record, label: Label) -> Record | None:
    our_version, their_version = ours.version(label), theirs.version(label)
    if our_version.replaces(their_version) != their_version.replaces(our_version):
        return ours if our_version.replaces(their_version) else theirs
    if _never_given(ours, label) != _never_given(theirs, label):
        return theirs if _never_given(ours, label) else ours
    return None


def _never_given(record: Record, label: Label) -> bool:
    """Whether a label is still what a take gets when nobody says anything of it."""
    if record.version(label).replaced:
        return False
    if label == "split":
        return record.split_by_default and record.split == "train"
    if label == "captions":
        return all(caption.source in NAME_SOURCES for caption in record.given_captions())
    return not _value(record, label)


def _join_descriptions(ours: Take, theirs: Take) -> list[Description] | None:
    """Clip by clip, a model's caption before a measured one; nothing if two models' differ."""
    by_start = {description.start: description for description in ours.descriptions}
    for description in theirs.descriptions:
        other = by_start.setdefault(description.start, description)
        if description.source == MEASURED or other == description:
            continue
        if other.source != MEASURED:
            return None
        by_start[description.start] = description
    return [by_start[start] for start in sorted(by_start)]


def _taken_from(newer: Take, merged: Take, label: Label) -> dict[str, Any]:
    if label == "links":
        partners = [link for link in merged.links if link.kind == "partner"]
        return {"links": partners + [link for link in newer.links if link.kind != "partner"]}
    if label == "split":
        return {"split": newer.split, "split_by_default": newer.split_by_default}
    return {label: getattr(newer, label)}


def _value(take: Take, label: Label) -> object:
    """What people decide of a label. Measured captions and partners follow from the motions."""
    if label == "captions":
        return [(caption.text, caption.start, caption.end, caption.source) for caption in take.given_captions()]
    if label == "links":
        return sorted((link.kind, link.asset or link.name) for link in take.links if link.kind != "partner")
    if label == "descriptions":
        return [description.model_dump_json() for description in take.descriptions]
    return take.split


def _digest(take: Take, label: Label) -> str:
    return hashlib.sha256(to_json(_value(take, label))).hexdigest()[:12]
