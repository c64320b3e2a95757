"""Make one span of a take anew, at the pace and in the style of the frames around it."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from omnimotion_characters.retargeting.support import travelling
from omnimotion_motion import splicing, transforms
from omnimotion_motion.motion import Motion, joined

_STYLE_SECONDS = 5
_FEWEST_STYLE_SECONDS = 0.7
"""A shorter stretch shows less than a step."""
_PLAIN_WALK = frozenset(
    {
        "a",
        "the",
        "person",
        "man",
        "woman",
        "someone",
        "he",
        "she",
        "is",
        "keeps",
        "on",
        "forward",
        "forwards",
        "normally",
    }
    | {"walk", "walks", "walking"}
)
"""A prompt of only these words, or of none, asks for nothing that the take does not do."""
_ACCIDENTAL_LIFT = 0.06
"""In metres. After any other prompt, a foot that goes further above the take's steps was probably asked to."""


@dataclass(frozen=True, eq=False)
class EditedSpan:
    take: Motion
    moving: Motion
    """The take as the model is shown it. A gait in place travels, since the model has only seen feet that stay put."""
    start: float
    end: float
    is_repair: bool
    """The span is to go on as the take does."""
    most_lowered: float

    @classmethod
    def of(cls, take: Motion, start: float, end: float, prompt: str, *, has_aims: bool) -> "EditedSpan":
        """Aims are places in the take's own space, which nothing may move the body from."""
        is_repair = set(re.findall(r"\w+", prompt.lower())) <= _PLAIN_WALK
        if has_aims:
            return cls(take, take, start, end, is_repair, 0)
        return cls(take, travelling(take), start, end, is_repair, math.inf if is_repair else _ACCIDENTAL_LIFT)

    def beside(self) -> Motion | None:
        """The longer of the stretches on each side of the span, if it is long enough to show a style.

        A new action gets none: with a walk as its reference, a jump or a kick comes out a third as high.
        """
        longer = self._longer_side(self.moving)
        return longer if self.is_repair and longer.seconds >= _FEWEST_STYLE_SECONDS else None

    def _longer_side(self, take: Motion) -> Motion:
        span = splicing.frames_between(self.start, self.end, take.fps, take.frames)
        reach = round(_STYLE_SECONDS * take.fps)
        sides = take[max(span.start - reach, 0) : span.start], take[span.stop : span.stop + reach]
        return max(sides, key=lambda side: side.frames)

    def finished(self, stretches: Iterable[Motion], fps: float, *, raw: bool, in_place: bool) -> Iterator[Motion]:
        """The stretches of the result, with the span fitted in. Those that it touches wait for its end."""
        take, moving = (transforms.resample(motion, fps) for motion in (self.take, self.moving))
        span = splicing.frames_between(self.start, self.end, fps, take.frames)
        highest_step = np.delete(splicing.ankle_heights(take), span, 0).max(initial=0)
        beside = self._longer_side(moving)
        matches = self.is_repair and self.most_lowered > 0 and beside.frames > splicing.CONTEXT_FRAMES
        liveliness = splicing.liveliness(beside) if matches else math.inf
        roughest = splicing.roughness(beside) if matches else math.inf
        held: list[Motion] = []
        first = 0
        for stretch in stretches:
            held.append(stretch)
            end = first + sum(each.frames for each in held)
            if span.start - splicing.CONTEXT_FRAMES < end < min(span.stop + splicing.CONTEXT_FRAMES, take.frames):
                continue
            window = joined(held)
            inside = slice(*np.clip([span.start - first, span.stop - first], 0, window.frames).tolist())
            if not in_place:
                window = _with_span(moving[first:end], window, inside)
            if inside.stop > inside.start and not raw:
                window = splicing.calmed(window, inside, liveliness)
                window = splicing.mended(window, inside, highest_step, self.most_lowered, roughest)
            if not in_place:
                travel = moving.root_position[first:end] - take.root_position[first:end]
                window = _with_span(
                    take[first:end], replace(window, root_position=window.root_position - travel), inside
                )
            for each in held:
                yield replace(window[: each.frames], misses=each.misses)
                window = window[each.frames :]
            held = []
            first = end


def _with_span(take: Motion, new: Motion, span: slice) -> Motion:
    """The new motion's properties and span, in the take's other frames."""
    spliced = joined([take[: span.start], new[span], take[span.stop :]])
    return replace(new.posed(spliced.local_rotations, spliced.root_position), contacts=spliced.contacts)
