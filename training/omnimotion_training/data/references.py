"""Choose a reference clip for an example, and a caption that leaves the style for the reference to tell."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from omnimotion_engine.lengths import CLIP_FRAMES
from omnimotion_motion.features import COLUMNS
from omnimotion_training.data import spans
from omnimotion_training.data.examples import Example
from omnimotion_training.data.feature_cache import TakeFeatures

PLAIN_WALKS = (
    *("a person walks", "walk", "walks", "walking", "a person is walking", "someone walks", "a man walks"),
    *("a person walks forward", "walk forward", "a person walks around", "a person walks straight ahead"),
)
GAIT_SHARE = 0.35
"""Of the clips with a reference, so many are some manner of walking, with a caption that does not say which."""
_SAME_SPAN = 0.55
_UNRELATED = 0.15
"""Shares of the references. The rest come from elsewhere in the same take."""
_NEARBY_FRAMES = 240
_WALKING_SPEEDS = (0.15, 1.7)
"""Metres a second."""
_LOWEST_PELVIS_METRES = 0.6
_MOST_ODDNESS = 2.5
_LEAST_WORTH = 0.1
"""An unusual gait teaches more than a plain one, but a glitch should not take the batches over."""
_WHOLE_SHARE = 0.7
_SINGLE_POSE_SHARE = 0.03
"""Of the references, those that last a whole clip, and those of one frame."""


def gaits(examples: Sequence[Example]) -> ndarray:
    """(examples,): how much each is a gait of its own. It is 0 unless the body goes forward on its feet, unhurried."""
    forward = COLUMNS["velocity"].stop - 1
    height = COLUMNS["height"].start
    limbs = slice(COLUMNS["positions"].start, COLUMNS["positions"].stop)
    walks = np.zeros(len(examples), bool)
    manners = []
    for number, example in enumerate(examples):
        values = example.span.timeline.values[example.span.start : example.span.end : 4].astype(np.float32)
        slow_speed = np.percentile(values[:, forward], 30)
        steady = (
            _WALKING_SPEEDS[0] < slow_speed < _WALKING_SPEEDS[1] and values[:, height].min() > _LOWEST_PELVIS_METRES
        )
        if steady and example.span.longest >= CLIP_FRAMES:
            walks[number] = True
            manners.append(np.concatenate([values[:, limbs].mean(0), 2 * values[:, limbs].std(0)]))
    worth = np.zeros(len(examples))
    if manners:
        oddness = np.linalg.norm(np.stack(manners) - np.median(manners, 0), axis=1)
        worth[walks] = np.minimum(oddness / (np.median(oddness) + 1e-6), _MOST_ODDNESS) ** 2 + _LEAST_WORTH
    return worth


def draw(example: Example, other: Example | None, mirrored: bool, random: np.random.Generator) -> tuple[ndarray, bool]:
    """A reference's features, and whether it is related. An ``other`` action's teaches that the text decides."""
    kind = random.random()
    span = example.span
    if kind < _UNRELATED and other:
        return spans.cut(other.span, _frames(random), mirrored, 0, random), False
    if kind < _UNRELATED + _SAME_SPAN or not other:
        frames = min(_frames(random), max(span.frames, 30))
        return spans.cut(span, frames, mirrored, 0, random), True
    return nearby(span.timeline.source, int(random.integers(span.start, span.end)), mirrored, random), True


def nearby(source: TakeFeatures, frame: int, mirrored: bool, random: np.random.Generator) -> ndarray:
    """A stretch of the same take, most often from before a frame."""
    frames = min(_frames(random), source.take.frames)
    start = int(np.clip(frame + random.integers(-_NEARBY_FRAMES, _NEARBY_FRAMES // 3), 0, source.take.frames - frames))
    return source.values[int(mirrored), start : start + frames].astype(np.float32)


def _frames(random: np.random.Generator) -> int:
    kind = random.random()
    if kind < _WHOLE_SHARE:
        return CLIP_FRAMES
    return int(random.integers(20, CLIP_FRAMES)) if kind < 1 - _SINGLE_POSE_SHARE else 1
