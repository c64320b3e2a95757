"""Choose what of a clip is given as its goals. Every task of global control is a pattern of frames and joints."""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_motion import features
from omnimotion_motion import quaternions as quat
from omnimotion_motion.features import COLUMN_JOINTS, COLUMNS
from omnimotion_motion.goals import Goals
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, PARTS, both
from omnimotion_motion.transforms import GROUND

_JOINT_SHARES = np.ones(BODY_JOINT_COUNT)
_JOINT_SHARES[both("wrist")] = 14
_JOINT_SHARES[[0, JOINT["head"], *both("ankle"), *both("foot")]] = 5
_JOINT_SHARES /= _JOINT_SHARES.sum()
"""How often users give each joint a target."""
_PATH_SHARE = 0.38
_TARGETS_SHARE = 0.34
"""Of the patterns. The rest keep poses."""
_ADDED_PATH_SHARE = 0.2
_ADDED_TARGETS_SHARE = 0.1
"""Users also combine the kinds."""


def draw(clip: ndarray, earliest: int, random: np.random.Generator) -> Goals:
    """Goals that a clip meets, from frame ``earliest`` on, in its own frame."""
    pattern = _Pattern(clip, earliest, random)
    kind = random.random()
    is_path = kind < _PATH_SHARE
    is_keep = kind >= _PATH_SHARE + _TARGETS_SHARE
    if is_path:
        pattern.path()
    elif is_keep:
        pattern.keep()
    else:
        pattern.targets()
    if not is_path and random.random() < _ADDED_PATH_SHARE:
        pattern.path()
    if is_keep and random.random() < _ADDED_TARGETS_SHARE:
        pattern.targets()
    return pattern.goals


class _Pattern:
    """Each method draws a ``kind`` from 0 to 1, whose thresholds share the draws among dense and sparse goals."""

    def __init__(self, clip: ndarray, earliest: int, random: np.random.Generator) -> None:
        self.goals = Goals.free(len(clip))
        self._clip = clip
        self._random = random
        self._all = np.arange(earliest, len(clip))
        self._heading, track = features.travel(clip)
        self._pelvis = track * GROUND + clip[:, COLUMNS["height"]] * quat.Y

    def _chance(self, share: float) -> bool:
        return bool(self._random.random() < share)

    def _few(self, most: int) -> ndarray:
        frames = self._random.choice(self._all, self._random.integers(1, most + 1))
        return np.unique(np.append(frames, self._all[-1]) if self._chance(0.3) else frames)

    def _span(self) -> ndarray:
        first, last = np.sort(self._random.integers(len(self._all), size=2))
        return self._all[first : last + 1]

    def path(self) -> None:
        kind = self._random.random()
        frames = self._all if kind < 0.35 else self._span() if kind < 0.4 else self._few(5)
        if kind > 0.85:
            # The clip is on its way to a goal after its end.
            frames = frames[: self._random.integers(2)]
            wait = int(self._random.integers(5, 200))
            last = self._pelvis[frames[-1] if len(frames) else 0 :]
            place = last[-1] + wait * (last[-1] - last[0]) / max(len(last) - 1, 1)
            self.goals = replace(self.goals, onward=(len(self._clip) - 1 + wait, place))
        self.goals.positions[frames, 0, ::2] = self._pelvis[frames, ::2]
        if self._chance(0.35):
            faced = frames if self._chance(0.6) else frames[-1:]
            self.goals.headings[faced] = self._heading[faced]

    def targets(self) -> None:
        random = self._random
        kind = self._random.random()
        if kind < 0.1:
            self._target(self._all if kind < 0.06 else self._few(3), np.arange(BODY_JOINT_COUNT))
            return
        shared = self._few(4) if self._chance(0.4) else None
        for joint in random.choice(
            BODY_JOINT_COUNT, random.choice([1, 1, 1, 2, 2, 3, 5]), replace=False, p=_JOINT_SHARES
        ):
            sparse = self._few(3) if shared is None else shared
            frames = self._all if kind < 0.25 else self._span() if kind < 0.35 else sparse
            self._target(frames, np.array([joint]))
            if self._chance(0.2):
                axes = self._clip[frames][:, COLUMNS["rotations"]][:, 6 * joint : 6 * joint + 6]
                turn = quat.about(quat.Y, self._heading[frames])
                self.goals.rotations[frames, joint] = quat.multiply(turn, quat.from_6d(axes))

    def _target(self, frames: ndarray, joints: ndarray) -> None:
        local = np.pad(self._clip[frames, COLUMNS["positions"]], ((0, 0), (3, 0))).reshape(len(frames), -1, 3)
        turn = quat.about(quat.Y, self._heading[frames])[:, None]
        self.goals.positions[frames[:, None], joints] = quat.rotate(turn, local[:, joints]) + self._pelvis[frames, None]

    def keep(self) -> None:
        random = self._random
        kind = self._random.random()
        count = len(self._all)
        head = self._all[: random.integers(1, count // 2 + 1)]
        tail = self._all[-random.integers(1, count // 2 + 1) :]
        joints = list(range(len(features.FIRST_COLUMNS)))
        if kind < 0.22:
            frames = self._all if self._chance(0.7) else self._span()
            chosen = random.choice(list(PARTS), random.integers(1, 5), replace=False)
            joints = [joint for part in chosen for joint in PARTS[part]]
        elif kind < 0.6:
            frames = self._few(4)
        else:
            frames = [head, tail, np.union1d(head, tail), np.union1d(head, tail), self._span()][random.integers(5)]
        columns = np.flatnonzero(np.isin(COLUMN_JOINTS[: self._clip.shape[1]], joints))
        self.goals.features[frames[:, None], columns] = self._clip[frames[:, None], columns]
        # Otherwise the poses stand wherever the motion has got to.
        if 0 in joints and self._chance(0.7):
            self.goals.positions[frames, 0] = self._pelvis[frames]
            self.goals.headings[frames] = self._heading[frames]
