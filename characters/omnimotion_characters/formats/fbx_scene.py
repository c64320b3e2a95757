"""The objects and connections of an FBX file that is being written."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from omnimotion_characters.formats.fbx_binary import Record, leaf

SCENE_ROOT = 0


class Scene:
    def __init__(self, first_id: int) -> None:
        self.next_id = first_id
        self.objects: list[Record] = []
        self.links: list[Record] = []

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
        self.objects.append(Record(kind, (np.int64(number), f"{name}\0\1{family}", variety), children))
        if owner is not None:
            self.link(number, owner, slot)
        return number

    def link(self, number: int, owner: int, slot: str = "") -> None:
        ends = np.int64(number), np.int64(owner)
        self.links.append(leaf("C", "OP", *ends, slot) if slot else leaf("C", "OO", *ends))

    def counts(self) -> Counter[str]:
        return Counter(record.name for record in self.objects)


def definitions(counts: Counter[str], templates: dict[str, list[Record]]) -> Record:
    """How many objects there are of each kind, with any default properties that the kind has."""
    kinds = [
        Record("ObjectType", [kind], [leaf("Count", count), *templates.get(kind, ())]) for kind, count in counts.items()
    ]
    return Record("Definitions", (), [leaf("Version", 100), leaf("Count", counts.total()), *kinds])
