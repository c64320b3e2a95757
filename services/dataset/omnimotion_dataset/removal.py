"""Remove single takes from a data set."""

from collections import defaultdict

from omnimotion_backend.stores import duplicate_takes
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Take
from omnimotion_characters.retargeting.hints import nearest
from omnimotion_dataset.label_names import plain
from omnimotion_motion.errors import OmniMotionError


def remove_takes(dataset: Dataset, names: list[str]) -> int:
    """Remove the takes of all the names, or of none, and count them."""
    with dataset.writing():
        takes = dataset.takes()
        by_name: dict[str, dict[str, Take]] = defaultdict(dict)
        for take in takes:
            for name in (take.key, take.name, take.file, take.place or take.file):
                by_name[plain(name)][take.key] = take
        doomed: dict[str, Take] = {}
        for name in names:
            found = by_name.get(plain(name))
            if not found:
                known = [take.name for take in takes]
                raise OmniMotionError(f'the data set "{dataset.name}" has no take {name}{nearest(name, known)}')
            if len({take.file_key for take in found.values()}) > 1:
                choices = ", ".join(
                    f"{key} ({take.place or take.file} of {take.origin})" for key, take in found.items()
                )
                raise OmniMotionError(f"several takes are called {name}; give one's key: {choices}")
            doomed |= found
        for key in doomed:
            dataset.remove_take(key)
        dataset.tidy({take.origin for take in doomed.values()})
        duplicate_takes.mark(dataset)
    return len(doomed)
