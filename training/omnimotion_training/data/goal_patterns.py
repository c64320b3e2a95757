"""Choose what of a clip is given as its goals. Every task of global control is a pattern of frames and joints."""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_motion import features
from omnimotion_motion import quaternions as quat
from omnimotion_motion.features import COLUMN_JOINTS, COLUMNS
from omnimotion_motion.goals import Goals
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, JOINT_COUNT, PARTS, both
from omnimotion_motion.transforms import GROUND

_ALL_JOINTS = list(range(JOINT_COUNT))
_JOINT_SHARES = np.ones(BODY_JOINT_COUNT)
_JOINT_SHARES[both("wrist")] = 14
_JOINT_SHARES[[0, JOINT["head"], *both("ankle"), *both("foot")]] = 5
_JOINT_SHARES /= _JOINT_SHARES.sum()
"""How often users give each joint a target."""


class Pattern:
    """Each method draws a ``kind`` from 0 to 1, whose thresholds share the draws among dense and sparse goals."""

    def __init__(self, clip: ndarray, earliest: int, random: np.random.Generator) -> None:
        self.goals = Goals.free(len(clip))
        self.clip = clip
        self.random = random
        self.frames = np.arange(earliest, len(clip))
        self.heading, track = features.travel(clip)
        self.pelvis = track * GROUND + clip[:, COLUMNS["height"]] * quat.Y

    def chance(self, share: float) -> bool:
        return bool(self.random.random() < share)

    def _few(self, most: int) -> ndarray:
        frames = self.random.choice(self.frames, self.random.integers(1, most + 1))
        return np.unique(np.append(frames, self.frames[-1]) if self.chance(0.3) else frames)

    def span(self) -> ndarray:
        first, last = np.sort(self.random.integers(len(self.frames), size=2))
        return self.frames[first : last + 1]

    def path(self) -> None:
        kind = self.random.random()
        frames = self.frames if kind < 0.35 else self.span() if kind < 0.4 else self._few(5)
        if kind > 0.85:
            # The clip is on its way to a goal after its end.
            frames = frames[: self.random.integers(2)]
            wait = int(self.random.integers(5, 200))
            last = self.pelvis[frames[-1] if len(frames) else 0 :]
            place = last[-1] + wait * (last[-1] - last[0]) / max(len(last) - 1, 1)
            self.goals = replace(self.goals, onward=(len(self.clip) - 1 + wait, place))
        self.goals.positions[frames, 0, ::2] = self.pelvis[frames, ::2]
        if self.chance(0.35):
            faced = frames if self.chance(0.6) else frames[-1:]
            self.goals.headings[faced] = self.heading[faced]

    def targets(self) -> None:
        random = self.random
        kind = self.random.random()
        if kind < 0.1:
            self.target(self.frames if kind < 0.06 else self._few(3), np.arange(BODY_JOINT_COUNT))
            return
        shared = self._few(4) if self.chance(0.4) else None
        for joint in random.choice(
            BODY_JOINT_COUNT, random.choice([1, 1, 1, 2, 2, 3, 5]), replace=False, p=_JOINT_SHARES
        ):
            sparse = self._few(3) if shared is None else shared
            frames = self.frames if kind < 0.25 else self.span() if kind < 0.35 else sparse
            self.target(frames, np.array([joint]))
            if self.chance(0.2):
                self.orient(frames, joint)

    def orient(self, frames: ndarray, joint: int) -> None:
        axes = self.clip[frames][:, COLUMNS["rotations"]][:, 6 * joint : 6 * joint + 6]
        turn = quat.about(quat.Y, self.heading[frames])
        self.goals.rotations[frames, joint] = quat.multiply(turn, quat.from_6d(axes))

    def target(self, frames: ndarray, joints: ndarray) -> None:
        self.goals.positions[frames[:, None], joints] = self.places(frames, joints)

    def places(self, frames: ndarray, joints: ndarray) -> ndarray:
        """(frames, joints, 3), in the clip's own frame."""
        local = np.pad(self.clip[frames, COLUMNS["positions"]], ((0, 0), (3, 0))).reshape(-1, BODY_JOINT_COUNT, 3)
        turn = quat.about(quat.Y, self.heading[frames])[:, None]
        return quat.rotate(turn, local[:, joints]) + self.pelvis[frames, None]

    def keep(self) -> None:
        random = self.random
        kind = self.random.random()
        count = len(self.frames)
        head = self.frames[: random.integers(1, count // 2 + 1)]
        tail = self.frames[-random.integers(1, count // 2 + 1) :]
        joints = _ALL_JOINTS
        if kind < 0.22:
            frames = self.frames if self.chance(0.7) else self.span()
            chosen = random.choice(list(PARTS), random.integers(1, 5), replace=False)
            joints = [joint for part in chosen for joint in PARTS[part]]
        elif kind < 0.6:
            frames = self._few(4)
        else:
            frames = [head, tail, np.union1d(head, tail), np.union1d(head, tail), self.span()][random.integers(5)]
        self.keep_poses(frames, 0 in joints and self.chance(0.7), joints)

    def keep_poses(self, frames: ndarray, placed: bool, joints: list[int] = _ALL_JOINTS) -> None:
        """Poses that are not ``placed`` stand wherever the motion has got to."""
        columns = np.flatnonzero(np.isin(COLUMN_JOINTS[: self.clip.shape[1]], joints))
        self.goals.features[frames[:, None], columns] = self.clip[frames[:, None], columns]
        if placed:
            self.goals.positions[frames, 0] = self.pelvis[frames]
            self.goals.headings[frames] = self.heading[frames]
