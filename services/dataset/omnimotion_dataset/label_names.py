"""Which motion a name in ``captions.jsonl`` or ``split.json`` means. A name never means two."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from pathlib import PurePosixPath

from omnimotion_dataset.sources import Item
from omnimotion_dataset.tree import Entry, Tree
from omnimotion_motion.errors import OmniMotionError

_TYPING_SLIP_LIKENESS = 0.75
"""Two letters of a four-letter name, swapped, score this."""


def _typed(name: str) -> str:
    return PurePosixPath(unicodedata.normalize("NFC", name.strip()).replace("\\", "/")).as_posix()


def plain(name: str) -> str:
    """A name as it is matched, whatever system it was typed on."""
    return _typed(name).casefold()


def _without_ending(path: str) -> str:
    return path.removesuffix(PurePosixPath(path).suffix)


def _spellings(*paths: str) -> set[str]:
    return {spelling for path in map(plain, paths) for spelling in (path, _without_ending(path))}


class Motions:
    """A source's motions, by every tail of their paths, with and without their endings."""

    def __init__(self, tree: Tree, items: list[Item], earlier: Collection[str]) -> None:
        """``earlier`` names the files that this source has given the data set before."""
        self.items = items
        self.beside = _spellings(*(entry.name for entry in tree.beside))
        self.earlier = _spellings(*earlier)
        self.by_tail: dict[str, list[Item]] = defaultdict(list)
        self.by_id: dict[str, list[Item]] = defaultdict(list)
        for item in items:
            paths = (item.name.split("/"), item.place.split("/"))
            for tail in _spellings(*("/".join(parts[first:]) for parts in paths for first in range(len(parts)))):
                self.by_tail[tail].append(item)
            if item.groups["id"] != item.groups["stem"]:
                self.by_id[plain(item.groups["id"])].append(item)


class Scope:
    """The motions that one file of labels may speak of: those in and below its folder."""

    def __init__(self, labels: Entry, motions: Motions, *, alone: bool) -> None:
        self._motions = motions
        self._folder = labels.folder
        # An archive with no motions of its own speaks of those that lie around it.
        in_archive = [item for item in motions.items if item.place.startswith(f"{labels.archive}/")]
        candidates = in_archive or motions.items
        # So does a source's only file of labels, if it is kept in a folder apart.
        while alone and self._folder and not any(item.name.startswith(self._folder) for item in candidates):
            self._folder = self._folder[: self._folder.rfind("/", 0, -1) + 1]
        self.places = {item.place: item for item in candidates if item.name.startswith(self._folder)}

    def find(self, name: str, where: str) -> tuple[list[Item], str]:
        """The file that a name means, in each format that it has, and the take within it, if one is named."""
        for end in (len(name), *(mark.start() for mark in re.finditer("#", name))):
            if items := self._files(name[:end], where):
                return items, plain(name[end + 1 :]) if name[end + 1 :].strip() else ""
        return [], ""

    def is_beside(self, name: str) -> bool:
        """Whether it is a neighbour of the lone file or archive that is being added."""
        return plain(name.partition("#")[0]) in self._motions.beside

    def was_added_earlier(self, name: str) -> bool:
        return plain(self._folder + _typed(name)) in self._motions.earlier

    def _files(self, name: str, where: str) -> list[Item]:
        key = plain(name)
        found = [item for item in self._motions.by_tail.get(key, []) if item.place in self.places]
        exact = [item for item in found if plain(self._folder + key) in _spellings(item.name, item.place)]
        if not exact and (self.is_beside(name) or self.was_added_earlier(name)):
            return []
        found = exact or found
        if not found:
            # A public source's id is shared by the partners of a scene.
            return [item for item in self._motions.by_id.get(key, []) if item.place in self.places]
        if len(found) > 1:
            loose = [item for item in exact if plain(self._folder + key) in _spellings(item.place)]
            found = loose or found
            found = [item for item in found if _typed(name) in _typed(item.place)] or found
        if len({_without_ending(item.place) for item in found}) > 1:
            first, *_, last = (item.place.removeprefix(self._folder) for item in found)
            raise OmniMotionError(f"{where}: {name} could be {first} or {last}; write its path")
        return found

    def mistyped_for(self, name: str, named: Collection[str]) -> str | None:
        """The file outside the places ``named`` that a name looks like. One with another number is another take."""
        key = plain(name)
        depth = key.count("/") + 1
        tails = {
            _without_ending("/".join(plain(item.name).split("/")[-depth:])): item.name
            for place, item in self.places.items()
            if place not in named
        }
        numbers = [number.lstrip("0") for number in re.findall(r"\d+", _without_ending(key))]
        alike = [tail for tail in tails if [number.lstrip("0") for number in re.findall(r"\d+", tail)] == numbers]
        near = difflib.get_close_matches(_without_ending(key), alike, 1, _TYPING_SLIP_LIKENESS)
        return tails[near[0]].removeprefix(self._folder) if near else None
