"""Which of a data set's sources a path is, under what terms, and which stored takes its files replace."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Origin, Take, free_origin_name, origin_title
from omnimotion_dataset.sources import Item, Source
from omnimotion_dataset.tree import Entry, Tree

_TERMS_FILE = re.compile(
    r"licen[cs]e(\..*)?|terms\..*|source\.md|copying(\.(txt|md))?|licen[cs]e.*\.(txt|md|pdf|rtf|html?)", re.IGNORECASE
)


def is_terms_file(name: str) -> bool:
    return bool(_TERMS_FILE.fullmatch(PurePosixPath(name).name))


@dataclass(frozen=True, slots=True)
class _Stored:
    key: str
    file_key: str
    origin: str
    file: str
    place: str


def _location(source_path: str, place: str) -> str:
    """Where a file is on the disk. A lone file or archive is the first part of its own place."""
    source = Path(source_path)
    is_lone = place.partition("/")[0] == source.name and source.suffix
    return ((source.parent if is_lone else source) / place).as_posix()


class Provenance:
    def __init__(self, dataset: Dataset, source: Source, address: str, tree: Tree, keys: dict[str, str]) -> None:
        """``address`` is where the source is kept. ``keys`` has the name of each of its files, by present key."""
        self._dataset = dataset
        self._source = source
        self._path = address
        self._keys = keys
        self._origins = dataset.origins()
        self._licences = [entry for entry in tree.entries + tree.beside if is_terms_file(entry.name)]
        stored = [_Stored(take.key, take.file_key, take.origin, take.file, take.place) for take in dataset]
        title = source.title or PureWindowsPath(address).name
        self.name = self._known_name(title, stored) or free_origin_name(title, self._origins)
        self.earlier_files = {take.file for take in stored if take.origin == self.name}
        self._namesakes = {
            take.file: take.origin
            for take in stored
            if take.origin != self.name
            and origin_title(take.origin) == origin_title(title)
            and take.file_key not in keys
        }
        self._recorded = False
        self._outdated: dict[str, list[_Stored]] = defaultdict(list)
        for take in stored:
            if take.file_key not in keys and take.origin in self._origins:
                root = self._path if take.origin == self.name else self._origins[take.origin].path
                self._outdated[_location(root, take.place or take.file)].append(take)

    def _known_name(self, title: str, stored: list[_Stored]) -> str | None:
        """The source at this path, or else one of this name that was moved or copied here."""
        namesakes = {
            name: origin for name, origin in self._origins.items() if origin_title(name) == origin_title(title)
        }
        for name, origin in namesakes.items():
            if self._path in (origin.path, origin.first_path):
                return name
        files = set(self._keys.values())
        licences = {self._dataset.asset_name(entry.path) for entry in self._licences}
        for name, origin in namesakes.items():
            unchanged = [take.file_key in self._keys for take in stored if take.origin == name and take.file in files]
            mostly_the_same = any(unchanged) and 2 * sum(unchanged) >= len(unchanged)
            if mostly_the_same and licences <= origin.assets() and not Path(origin.path).exists():
                return name
        return None

    def outdated(self, item: Item, *, changed: bool) -> list[Take]:
        """The stored takes of this very file, as it was before it changed."""
        found = self._outdated.get(_location(self._path, item.place), [])
        if item.place != item.name:
            found = found + [
                take for take in self._outdated.get(_location(self._path, item.name), []) if not take.place
            ]
        # A take with no place may have come from any folder of this name, so an unchanged file says nothing of it.
        return [take for stored in found if (changed or stored.place) and (take := self._dataset.take(stored.key))]

    def namesake_holding(self, item: Item) -> str | None:
        """Another source of this name with another file of this name, which the user may take for the same one."""
        return self._namesakes.get(item.name)

    def record(self, inherited_from: Collection[str] = ()) -> None:
        """Store the source before its first take. It takes on the terms of the sources whose takes it replaces."""
        others = [self._origins[name] for name in inherited_from if name != self.name]
        if self._recorded and not others:
            return
        source = self._source
        known = self._dataset.origins().get(self.name, Origin(path=self._path))
        first_path = None if known.identity == self._path else known.identity
        origin = Origin(
            path=self._path, first_path=first_path, task=source.task, quality=source.quality, terms=known.terms
        )
        for terms in (source.terms, *map(self._kept_copy, self._licences), *(other.terms for other in others)):
            origin = origin.with_terms(terms)
        self._dataset.put_origin(self.name, origin)
        self._recorded = True

    def _kept_copy(self, licence: Entry) -> str:
        return f"see {self._dataset.put_asset(licence.path)}, a copy of {licence.name}"
