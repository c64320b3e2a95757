"""Cut clips from the catalogue's takes, as prompts would ask for them."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from numpy import ndarray

from omnimotion_motion.errors import OmniMotionError
from omnimotion_training.actions import catalogue, labels
from omnimotion_training.actions.labels import Label
from omnimotion_training.actions.schema import Action
from omnimotion_training.config import FinishConfig
from omnimotion_training.data import spans
from omnimotion_training.data.examples import Example

_MOST_LOG_RATE = 0.08
_FASTEST_RATE = 1.35
"""An action is played up to this much faster to fit a short clip."""
_LEAD_FRAMES = (2, 9)
"""How long a clip with no history waits before its action. A game wants an action to start at once."""
_LATENCY_FRAMES = 3
_TAIL_FRAMES = 3
_UNDER_WAY_SHARE = {True: 0.45, False: 0.2}
"""Of the clips with a history, those in which a sustained action, or a single one, has already begun."""
_DONE_SHARE = 0.3
"""Of those, the ones in which it is over and the body stays as it was left."""
_FROM_REST_SHARE = 0.15
"""Of the clips of a sustained action with no history, those that show it being taken up."""
_FOLLOWING_WEIGHT = 1.5
"""A take that follows another action is of use only with a history, so there it is drawn more often."""
_OTHER_LIMB_SHARE = 0.15


class BuiltExamples:
    """Each action is drawn as often as its weight says, however many takes it has."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        self.catalogue = catalogue.load()
        self._labels = [example.label for example in examples if example.label]
        self.subjects = list(dict.fromkeys(label.subject for label in self._labels))
        named = {name for label in self._labels for name in (label.subject.action, label.subject.over) if name}
        if unknown := named - self.catalogue.actions.keys():
            raise OmniMotionError(f"the catalogue no longer has {min(unknown)}; build its data set again")
        alone = Counter(label.subject.action for label in self._labels if not label.subject.over)
        self._shares_of_action = np.array(
            [
                example.weight / max(alone[label.subject.action], 1)
                for example, label in zip(examples, self._labels, strict=True)
            ]
        )
        self._running_sums = cache(self._running_sum)
        self.wordings = cache(partial(labels.wordings, self.catalogue))

    def action_of(self, label: Label) -> Action:
        return self.catalogue.actions[label.subject.action]

    def is_seated(self, label: Label) -> bool:
        return self.catalogue.actions[label.subject.over or label.subject.action].seat

    def mirrored_share(self, label: Label) -> float:
        return _OTHER_LIMB_SHARE if self.action_of(label).limb else 0.5

    def texts(self) -> set[str]:
        sides = (False, True)
        return {text for subject in self.subjects for mirrored in sides for text in self.wordings(subject, mirrored)}

    def _running_sum(self, frames: int, continues: bool, finish: FinishConfig | None) -> ndarray:
        weight_of = (finish or FinishConfig()).weight_of
        weights = np.array([weight_of(label.subject.action, self.action_of(label).weight) for label in self._labels])
        worth = weights * self._shares_of_action
        fitting = np.array([_fits(example, frames, continues) for example in self.examples])
        following = np.array([label.follows and continues for label in self._labels])
        return np.cumsum(worth * (fitting + 1e-9) * np.where(following, _FOLLOWING_WEIGHT, 1))

    def draw(
        self, frames: int, continues: bool, random: np.random.Generator, finish: FinishConfig | None = None
    ) -> Example:
        running_sum = self._running_sums(frames, continues, finish)
        return self.examples[np.searchsorted(running_sum, random.random() * running_sum[-1])]


def _fits(example: Example, frames: int, continues: bool) -> bool:
    """With no history, a clip must show a single action whole, and nothing of the action before it."""
    label = example.label
    assert label
    if continues or label.sustained:
        return True
    return not label.follows and example.span.frames + _LEAD_FRAMES[0] + _TAIL_FRAMES <= _FASTEST_RATE * frames


def cut(example: Example, frames: int, mirrored: bool, history_frames: int, random: np.random.Generator) -> ndarray:
    """A clip's (frames, columns) features. ``history_frames`` is 0 for one with no history."""
    label, span = example.label, example.span
    assert label
    last = span.timeline.frames - 1
    rate = float(np.exp(random.uniform(-_MOST_LOG_RATE, _MOST_LOG_RATE)))
    under_way = history_frames and not label.follows and random.random() < _UNDER_WAY_SHARE[label.sustained]
    steady_start = random.uniform(span.start, max(last - frames * rate, span.start))
    if under_way and not label.sustained:
        done = label.stays and random.random() < _DONE_SHARE
        first = span.end if done else random.uniform(span.start, max(span.end - history_frames, span.start))
    elif history_frames and not under_way:
        first = label.cue - history_frames * rate - random.uniform(0, _LATENCY_FRAMES)
    elif label.sustained:
        first = label.cue if not label.follows and random.random() < _FROM_REST_SHARE else steady_start
    else:
        first = span.start - min(random.uniform(*_LEAD_FRAMES), max(frames - span.frames, _LEAD_FRAMES[0]))
        rate = max(rate, (span.end + _TAIL_FRAMES - first) / frames)
    times = max(first, 0) + np.arange(frames + 1) * rate
    if label.sustained:
        times = times[0] + (times - times[0]) * min((last - times[0]) / (times[-1] - times[0]), 1)
    elif label.subject.over:
        # The body under a layer goes on moving, so the clip cannot run past the take's end and hold its last pose.
        times -= min(max(times[-1] - last, 0), times[0])
    return spans.played(span.timeline.source, mirrored, np.minimum(times, last))
