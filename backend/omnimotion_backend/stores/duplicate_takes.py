"""Find takes that are one performance, whatever their names, formats, rates and places."""

from collections import defaultdict

import numpy as np

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_motion import transforms
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, both

_JOINTS = [*both("ankle"), *both("wrist"), JOINT["head"]]
_FINGERTIPS = both("index3")
_POSES = 6
_ALIKE_MILLIMETRES = 12
_ROUNDING_MILLIMETRES = 0.3
_ALIKE_SHARE_OF_MOVEMENT = 0.1


def signature(motion: Motion) -> list[int]:
    """Where the extremities are at a few times, in millimetres. Hands that were captured alone stand in for a body."""
    poses = transforms.at_frames(motion, np.linspace(0.1, 0.9, _POSES) * (motion.frames - 1))
    positions = (
        poses.world_pose(BODY_JOINT_COUNT)[1][:, _JOINTS]
        if motion.captured[0]
        else poses.joint_positions()[:, _FINGERTIPS]
    )
    return np.rint(1000 * positions).astype(int).ravel().tolist()


def mark(dataset: Dataset) -> int:
    """Point each copy at its original, and count the copies.

    The original is the one that is held out, if any is, so that training can leave out the copies of test takes.
    """
    ranks = {"test": 0, "val": 1, "train": 2}
    listing = [
        (
            (ranks[take.split], take.origin, take.name, take.key),
            take.frames,
            np.array(take.signature, np.int32),
            take.duplicate_of,
        )
        for take in dataset
    ]
    originals: dict[tuple[int, int], tuple[list[str], list[np.ndarray]]] = defaultdict(lambda: ([], []))
    copies = 0
    for (*_, key), frames, marks, marked in sorted(listing, key=lambda entry: entry[0]):
        original = None
        # A change of frame rate can round the length either way.
        for keys, known in (originals[length, len(marks)] for length in (frames, frames - 1, frames + 1)):
            if known and len(marks):
                gaps = np.sqrt(np.square(np.array(known, float) - marks).mean(1))
                # Two takes of standing still are near each other without being one.
                movement = marks.reshape(_POSES, -1).std(0).mean()
                if gaps.min() <= min(_ALIKE_MILLIMETRES, _ROUNDING_MILLIMETRES + _ALIKE_SHARE_OF_MOVEMENT * movement):
                    original = original or keys[int(gaps.argmin())]
        if original is None:
            originals[frames, len(marks)][0].append(key)
            originals[frames, len(marks)][1].append(marks)
        copies += original is not None
        if original != marked and (take := dataset.take(key)):
            dataset.put(take.model_copy(update={"duplicate_of": original}))
    return copies
