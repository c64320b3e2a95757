"""The goals that games and scenes give: a stick, a seat, footfalls, a gaze, a hand's shape and a rest pose."""

import numpy as np
from numpy import ndarray

from omnimotion_motion import features, hands, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.features import COLUMNS
from omnimotion_motion.goals import Goals
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, PARTS, SIDES, both
from omnimotion_training.actions import warping
from omnimotion_training.data.goal_patterns import Pattern

_STICK_SIGMA_FRAMES = (5, 12)
"""A stick knows nothing of the pelvis's sway, so the course that it gives is smoothed by about a step."""
_STICK_FACING_SHARE = 0.85
"""Of the sticks, those that give a heading too."""
_SEATED_BELOW = 0.93
_STILL_METRES_A_FRAME = 0.003
_SHORTEST_HOLD = 8
_STILL_SIGMA_FRAMES = 3
_STANCE_METRES_A_FRAME = 0.01
_SHORTEST_STANCE_FRAMES = 4
_BOTH_HANDS_SHARE = 0.3
_REST_FRAMES = (1, 1, 3, 10)
"""How many frames are kept at each end. A single pose is the most usual."""
_PLACED_REST_SHARE = 0.6
_WHOLE_CLIP_SHARE = 0.4
"""Of the gazes and hand shapes, those that last throughout."""
_ADDED_GAZE_SHARE = 0.6
_GAZE_SPREAD = np.radians([16, 35, 0])
_GAZE_SHARES = ((PARTS["torso"], 0.25), (PARTS["head"], 0.75))
_EASING_FRAMES = 10
_HEAD = JOINT["head"]


class GamePattern(Pattern):
    """``gaze`` and ``hand_shape`` change the clip too, since captured takes seldom look aside or pose their hands."""

    def stick(self) -> None:
        sigma = self.random.uniform(*_STICK_SIGMA_FRAMES)
        self.goals.positions[self.frames, 0, ::2] = signals.smooth(self.pelvis, sigma)[self.frames, ::2]
        if self.chance(_STICK_FACING_SHARE):
            self.goals.headings[self.frames] = signals.smooth(self.heading, sigma)[self.frames]

    def seat(self) -> None:
        """The pelvis's place wherever it stays put, or else over any span."""
        still = signals.smooth(quat.length(signals.steps(self.pelvis)), _STILL_SIGMA_FRAMES) < _STILL_METRES_A_FRAME
        holds = signals.runs(still & (self.pelvis[:, 1] < _SEATED_BELOW), _SHORTEST_HOLD)
        frames = np.intersect1d(self.frames, np.arange(*holds[-1])) if holds else self.span()
        if len(frames):
            self.goals.positions[frames, 0] = np.median(self.pelvis[frames], 0) if holds else self.pelvis[frames]
            self.goals.headings[frames] = self.heading[frames]

    def footfalls(self) -> None:
        """Each ankle's place in the middle of each of its stances, on whatever it stands on."""
        for ankle in both("ankle"):
            speeds = quat.length(signals.steps(self.places(np.arange(len(self.clip)), np.array([ankle]))[:, 0]))
            stances = signals.runs(speeds < _STANCE_METRES_A_FRAME, _SHORTEST_STANCE_FRAMES)
            middles = [(first + end) // 2 for first, end in stances]
            self.target(np.intersect1d(self.frames, middles).astype(int), np.array([ankle]))

    def gaze(self) -> None:
        frames = self._long_span()
        if self.chance(_ADDED_GAZE_SHARE):
            self._look_aside(self._eased(frames))
        self.orient(frames, _HEAD)

    def _look_aside(self, shares: ndarray) -> None:
        turns = quat.rotate(quat.about(quat.Y, self.heading), self.random.normal(0, _GAZE_SPREAD)) * shares[:, None]
        motion = features.decode(self.clip[:, features.PART_COLUMNS["body"]])
        for chain, share in _GAZE_SHARES:
            motion = warping.turned_along(motion, chain, share * turns)
        world = motion.world_pose(BODY_JOINT_COUNT)[0]
        posed = features.pose_blocks(quat.multiply(quat.about(quat.Y, -self.heading)[:, None], world), None)
        for name, values in posed.items():
            self.clip[:, COLUMNS[name]] = values.reshape(len(self.clip), -1)

    def hand_shape(self) -> None:
        frames = self._long_span()
        shares = self._eased(frames)[:, None]
        for side in SIDES if self.chance(_BOTH_HANDS_SHARE) else [str(self.random.choice(SIDES))]:
            columns = COLUMNS[f"{side}_hand"]
            if columns.stop <= self.clip.shape[1]:
                shape = quat.to_axis_angle(hands.rotations(str(self.random.choice(list(hands.SHAPES))), side)).ravel()
                self.clip[:, columns] += shares * (shape - self.clip[:, columns])
                self.goals.features[frames, columns] = shape

    def rest_poses(self) -> None:
        """The first and the last frames, as a cycle or an action that returns to a pose has them."""
        count = int(self.random.choice(_REST_FRAMES))
        self.keep_poses(np.union1d(self.frames[:count], self.frames[-count:]), placed=self.chance(_PLACED_REST_SHARE))

    def _long_span(self) -> ndarray:
        return self.frames if self.chance(_WHOLE_CLIP_SHARE) else max(self.span(), self.span(), key=len)

    def _eased(self, frames: ndarray) -> ndarray:
        """(frames,): 1 in a span, and 0 from a little way outside it."""
        clock = np.arange(len(self.clip))
        return smoothstep(1 + np.minimum(clock - frames[0], frames[-1] - clock) / _EASING_FRAMES)


_SHARES = {
    GamePattern.path: 0.2,
    GamePattern.targets: 0.24,
    GamePattern.keep: 0.14,
    GamePattern.stick: 0.17,
    GamePattern.seat: 0.05,
    GamePattern.footfalls: 0.03,
    GamePattern.gaze: 0.06,
    GamePattern.hand_shape: 0.04,
    GamePattern.rest_poses: 0.07,
}
_SEATED_SEAT_SHARE = 0.5
_SHORT_STICK_SHARE = 0.6
_SHORT_FRAMES = 60
"""A clip this short with a history is most often a replan for a stick."""
_SECOND_SHARE = 0.2
"""Users also combine the kinds."""


def draw(clip: ndarray, earliest: int, random: np.random.Generator, seated: bool = False) -> Goals:
    """Goals that a clip meets, from frame ``earliest`` on, in its own frame. The clip may be changed to suit them."""
    pattern = GamePattern(clip, earliest, random)
    kinds = list(_SHARES)
    first, second = (kinds[number] for number in random.choice(len(kinds), 2, replace=False, p=list(_SHARES.values())))
    if seated and pattern.chance(_SEATED_SEAT_SHARE):
        first = GamePattern.seat
    elif earliest and len(clip) <= _SHORT_FRAMES and pattern.chance(_SHORT_STICK_SHARE):
        first = GamePattern.stick
    chosen = [first, second] if pattern.chance(_SECOND_SHARE) else [first]
    # What changes the clip comes first, so that the other goals are those of the changed clip.
    for kind in sorted(chosen, key=lambda kind: kind not in (GamePattern.gaze, GamePattern.hand_shape)):
        kind(pattern)
    return pattern.goals
