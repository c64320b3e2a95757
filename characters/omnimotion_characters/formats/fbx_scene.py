"""The objects and connections of an FBX file that is being written."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from omnimotion_characters.formats.fbx_binary import VERSION, Record, Stamp, leaf

SCENE_ROOT = 0


class Scene:
    def __init__(self, first_id: int, version: int = VERSION) -> None:
        self._version = version
        self._counts: Counter[str] = Counter()
        self.next_id = first_id
        self.objects: list[Any] = []
        self.links: list[Any] = []
        """Records, or packed ones."""

    def add(
        self,
        kind: str,
        family: str,
        name: str,
        variety: str,
        children: Sequence[Record],
        owner: int | None,
        slot: str = "",
    ) -> int:
        """Add an object, linked to an owner or to one of its properties, and return its id."""
        number = self.next_id
        self.next_id += 1
        self._counts[kind] += 1
        self.objects.append(Record(kind, (np.int64(number), f"{name}\0\1{family}", variety), children))
        if owner is not None:
            self.link(number, owner, slot)
        return number

    def link(self, number: int, owner: int, slot: str = "") -> None:
        self.links.append(_link(np.int64(number), np.int64(owner), slot))

    def add_many(self, stamp: Stamp, kind: str, family: str, name: str, children: Sequence[Record]) -> np.ndarray:
        """Add an object for each of a stamp's records, and return their ids."""
        numbers = self.next_id + np.arange(stamp.count, dtype=np.int64)
        self.next_id += stamp.count
        self._counts[kind] += stamp.count
        layout = Record(kind, (stamp.field(numbers), f"{name}\0\1{family}", ""), children)
        self.objects.append(stamp.packed(layout, self._version))
        return numbers

    def link_many(self, numbers: np.ndarray, owners: np.ndarray, slot: str = "") -> None:
        stamp = Stamp(len(numbers))
        self.links.append(stamp.packed(_link(stamp.field(numbers), stamp.field(owners), slot), self._version))

    def counts(self) -> Counter[str]:
        return self._counts


def _link(number: np.int64, owner: np.int64, slot: str) -> Record:
    return leaf("C", "OP", number, owner, slot) if slot else leaf("C", "OO", number, owner)


def definitions(counts: Counter[str], templates: dict[str, list[Record]]) -> Record:
    """How many objects there are of each kind, with any default properties that the kind has."""
    kinds = [
        Record("ObjectType", [kind], [leaf("Count", count), *templates.get(kind, ())]) for kind, count in counts.items()
    ]
    return Record("Definitions", (), [leaf("Version", 100), leaf("Count", counts.total()), *kinds])
