"""Every take's features, plain and mirrored, in one mapped file inside its data set."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np
from numpy import ndarray

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Split, Take
from omnimotion_backend.worker_pools import worker_pool
from omnimotion_motion import features, files, transforms
from omnimotion_motion.cleanup import plant_feet
from omnimotion_motion.hardware import usable_cores
from omnimotion_motion.skeleton import JOINT_COUNT, MIRROR

_VERSION = 1
_FRAMES_FOR_A_WORKER = 20_000
"""Fewer take less time than starting it."""
_TAKES_AT_ONCE = 8


@dataclass(frozen=True, eq=False)
class TakeFeatures:
    take: Take
    values: ndarray
    """(2, frames, columns) float16: as captured, then mirrored."""
    captured: ndarray
    """(2, columns) bool."""


def load(dataset: Dataset, split: Split, columns: int) -> list[TakeFeatures]:
    takes = dataset.takes(split)
    if not takes:
        return []
    stamp = repr((_VERSION, features.LAYOUT.widths(columns), [take.key for take in takes]))
    path = dataset.folder / "cache" / f"{split}-{columns}-{hashlib.sha256(stamp.encode()).hexdigest()[:12]}.npy"
    # After each take's frames comes a row that says which of its joints were captured.
    ends = list(accumulate(take.frames + 1 for take in takes))
    if not path.exists():
        files.make_folder(path.parent)
        for outdated in path.parent.glob(f"{split}-{columns}-*.npy"):
            outdated.unlink()
        with files.replacing(path) as scratch, scratch.open("wb") as file:
            header = {"descr": "<f2", "fortran_order": False, "shape": (ends[-1], 2, columns)}
            np.lib.format.write_array_header_1_0(file, header)
            file.writelines(_rows_of_each(dataset, takes, columns))
    rows = np.asarray(np.load(path, mmap_mode="c")).swapaxes(0, 1)
    joints = np.stack([np.arange(JOINT_COUNT), MIRROR])[:, features.COLUMN_JOINTS[:columns]]
    return [
        TakeFeatures(take, rows[:, end - take.frames - 1 : end - 1], rows[0, end - 1][joints] > 0)
        for take, end in zip(takes, ends, strict=True)
    ]


def _rows_of_each(dataset: Dataset, takes: list[Take], columns: int) -> Iterator[bytes]:
    """In processes, since a take's arrays are too small for threads to work side by side."""
    rows = partial(_rows, dataset, columns)
    workers = min(usable_cores(), sum(take.frames for take in takes) // _FRAMES_FOR_A_WORKER)
    if workers <= 1:
        yield from map(rows, takes)
        return
    with worker_pool(workers) as pool:
        yield from pool.map(rows, takes, chunksize=_TAKES_AT_ONCE)


def _rows(dataset: Dataset, columns: int, take: Take) -> bytes:
    motion = dataset.motion(take)
    rows = np.zeros((take.frames + 1, 2, columns), "<f2")
    # The skeleton is not symmetric, so mirrored feet slide until they are planted again.
    for side, version in enumerate((motion, plant_feet(transforms.mirror(motion)))):
        rows[:-1, side] = features.encode(version)[:, :columns]
    rows[-1, 0, :JOINT_COUNT] = motion.captured
    return rows.tobytes()
