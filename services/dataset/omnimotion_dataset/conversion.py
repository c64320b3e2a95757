"""The work on one item, which runs in a worker: read, normalise, measure, and store the motion."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from omnimotion_backend.stores import duplicate_takes
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import MEASURED, Caption, Link, Take
from omnimotion_characters import formats
from omnimotion_characters.formats import containers, smpl
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.retargeting.animation import Recording
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_dataset.normalise import normalise
from omnimotion_dataset.sources import Item, Source
from omnimotion_motion.captions.measure import measure
from omnimotion_motion.captions.wording import describe
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import JOINT_COUNT, PARTS
from omnimotion_motion.timing import FPS


@dataclass(frozen=True)
class Job:
    key: str
    item: Item
    source: Source
    hints: Hints
    cut: slice


def part_key(key: str, number: int) -> str:
    return f"{key}-{number}" if number else key


def convert(dataset: Dataset, job: Job) -> list[Take]:
    """The records of the item's takes, which are not yet stored, and have only what the motion itself tells."""
    recordings = _read(job)
    takes = []
    names = [recording.name if len(recordings) > 1 or recording.take else "" for recording in recordings]
    uncaptured = [joint for part in job.source.uncaptured for joint in PARTS[part] if joint]
    for number, recording in enumerate(recordings):
        if not (motion := recording.motion[job.cut]).frames:
            raise OmniMotionError(f"{job.item.name}: it has none of the frames {job.cut.start} to {job.cut.stop}")
        motion = replace(motion, captured=motion.captured & ~np.isin(np.arange(JOINT_COUNT), uncaptured))
        placed, flags = normalise(replace(recording, motion=motion))
        motion = placed.motion
        key = part_key(job.key, number)
        partners = [
            n for n, other in enumerate(recordings) if n != number and other.person and other.take == recording.take
        ]
        take = Take(
            key=key,
            file=job.item.name,
            part=names[number] if names.count(names[number]) == 1 else f"{names[number]} {number + 1}".strip(),
            parts=len(recordings),
            origin="",
            frames=motion.frames,
            split="train",
            captions=[
                Caption(
                    text=describe(event.fact),
                    start=event.start / FPS,
                    end=event.end / FPS,
                    source=MEASURED,
                    fact=event.fact,
                )
                for event in (measure(motion) if motion.captured[0] else [])
            ],
            links=[Link(kind="partner", name=part_key(job.key, n)) for n in partners],
            from_source=placed.from_file.round(8).tolist(),
            flags=flags,
            signature=duplicate_takes.signature(motion),
        )
        dataset.put_motion(key, motion)
        takes.append(take)
    return takes


def _read(job: Job) -> list[Recording]:
    keys, entry = job.item.files[0]
    if not keys:
        # A cut counts the file's own frames.
        wanted_fps = FPS if job.cut == slice(None) else None
        return formats.parse(replace(Input.read(entry.path, job.hints, entry.name), wanted_fps=wanted_fps))
    tree: dict[str, Any] = {}
    for keys, entry in job.item.files:
        with formats.blaming(entry.name):
            content = containers.load(Input.read(entry.path, job.hints, entry.name))
        (tree.setdefault(keys[0], {}) if len(keys) > 1 else tree)[keys[-1]] = content
    with formats.blaming(job.item.name):
        return smpl.read_tree(_by_take(tree, job.source.rows) if job.source.rows else tree, job.hints)


def _by_take(columns: dict[str, Any], naming: str) -> dict[str, Any]:
    """Cut arrays that run through every take, and through each of its camera views. One view is enough."""
    if naming not in columns or len({len(np.atleast_1d(values)) for values in columns.values()}) > 1:
        raise OmniMotionError(f"its arrays need a {naming}.npy, and as many rows each")
    views: dict[str, dict[str, dict[int, int]]] = defaultdict(lambda: defaultdict(dict))
    for row, name in enumerate(columns.pop(naming)):
        path = PurePosixPath(str(name))
        if len(path.parts) < 3 or not path.stem.isdecimal():
            raise OmniMotionError(f"row {row} of {naming}.npy is {str(name)[:60]!r}, not take/view/frame")
        views[path.parts[-3]][path.parts[-2]][int(path.stem)] = row
    rows = {take: dict(sorted(max(of_take.values(), key=len).items())) for take, of_take in views.items()}
    return {
        f"take {take}": {name: values[list(row_by_frame.values())] for name, values in columns.items()}
        | {"seq_name": take, "frame_ids": list(row_by_frame)}
        for take, row_by_frame in rows.items()
    }
