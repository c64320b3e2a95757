"""Make a clip of any length from a captioned span.

A span that is too long is cropped. One that is too short repeats its own cycle, if it has one, or else waits where it
comes to rest: most captured runs last a second, and a model that has seen only those cannot run for five.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy import ndarray

from omnimotion_engine.lengths import CLIP_FRAMES
from omnimotion_motion import signals
from omnimotion_motion.features import COLUMNS, RATES
from omnimotion_motion.timing import FPS
from omnimotion_training.actions.editing import best_cycle
from omnimotion_training.data.feature_cache import TakeFeatures

_CALM = 0.22
"""Joints that move slower than this on average, in metres a second, are at rest."""
_SETTLING_FRAMES = 40
_SHORTEST_CYCLE = 16
_LONGEST_LEAD = 25
_FASTEST_RATE = 1.6
_RETIMED_SHARE = 0.7
_MOST_LOG_RATE = 0.09
"""So many clips are played up to about a tenth slower or faster."""
_MOST_MISMATCH = 0.3
"""How unlike a cycle's two ends may be, as a share of how far it strays from its start."""
_SWAY_FRAMES = (60, 110)
"""The period with which a waiting body sways, about that of a breath."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """A take, and how lively it is in each frame."""

    source: TakeFeatures

    @property
    def frames(self) -> int:
        return self.source.take.frames

    @property
    def values(self) -> ndarray:
        return self.source.values[0]

    @cached_property
    def activity(self) -> ndarray:
        """The joints' mean speed in each frame."""
        moves = signals.steps(self.values[:, COLUMNS["height"].start : COLUMNS["positions"].stop].astype(np.float32))
        joints = np.linalg.norm(moves[:, 1:].reshape(self.frames, -1, 3), axis=-1).mean(1)
        root = np.abs(self.values[:, RATES]).astype(np.float32) @ [0.2, 1, 1]
        return signals.smooth((joints + np.abs(moves[:, 0])) * FPS + root, 2)


@dataclass(frozen=True)
class Span:
    timeline: Timeline
    start: int
    end: int
    before: int
    after: int
    """The frames around the span that may be shown with it are ``[before, after)``."""
    cycle: tuple[int, int] | None = None
    rests_first: bool = False
    rests_last: bool = False
    hurries: bool = False
    """It says nothing unless it is seen whole, so it is played faster rather than cropped."""

    @property
    def frames(self) -> int:
        return self.end - self.start

    @property
    def longest(self) -> int:
        """The longest clip that it can fill."""
        if self.cycle or self.rests_last:
            return CLIP_FRAMES
        return self.after - self.before + 2 * _LONGEST_LEAD * self.rests_first

    @property
    def cycle_turn(self) -> float:
        """Degrees a second that it turns to the left while it repeats."""
        assert self.cycle
        turn = np.degrees(self.timeline.values[slice(*self.cycle), COLUMNS["turn_rate"]].mean(dtype=np.float32))
        return float(turn)


def analyse(timeline: Timeline, start: int, end: int, repeats: bool | None) -> Span:
    """Find how a span can be lengthened. ``repeats`` says whether its action is cyclic, if that is known."""
    if end - start >= CLIP_FRAMES:
        return Span(timeline, start, end, start, end)
    calm = timeline.activity < _CALM
    after, rests_last = _settled(calm, end)
    from_end, rests_first = _settled(calm[::-1], timeline.frames - start)
    span = Span(timeline, start, end, timeline.frames - from_end, after, None, rests_first, rests_last)
    if repeats is False or (repeats is None and rests_last):
        return span
    if repeats:
        span = replace(span, before=start, after=end, rests_first=False, rests_last=False)
    return replace(span, cycle=_cycle(timeline, start, end))


def _settled(calm: ndarray, end: int) -> tuple[int, bool]:
    """How far past its end a span may run on, and whether it is then at rest."""
    first = max(end - 4, 0)
    rests = signals.runs(calm[first : end + CLIP_FRAMES])
    if not rests or rests[0][0] > _SETTLING_FRAMES:
        return min(end + _SETTLING_FRAMES // 2, len(calm)), False
    # The last calm frames already lean into whatever comes next.
    return first + max(rests[0][0] + 1, rests[0][1] - 5 * (first + rests[0][1] < len(calm))), True


def _cycle(timeline: Timeline, start: int, end: int) -> tuple[int, int] | None:
    if end - start <= _SHORTEST_CYCLE:
        return None
    first, last, mismatch = best_cycle(timeline.values[start:end].astype(np.float32), timeline.activity[start:end])
    return (start + first, start + last) if mismatch < _MOST_MISMATCH else None


def cut(span: Span, frames: int, mirrored: bool, early: int, random: np.random.Generator) -> ndarray:
    """A clip's (frames, columns) features, at a slightly different speed, starting about ``early`` frames early.

    Its track is still the take's.
    """
    rate = float(np.exp(random.uniform(-_MOST_LOG_RATE, _MOST_LOG_RATE))) if random.random() < _RETIMED_SHARE else 1.0
    if not (span.cycle or span.rests_last or span.rests_first):
        rate = min(rate, max(span.after - span.before - 1, 1) / frames)
    if span.hurries:
        rate = max(rate, min(span.frames / frames, _FASTEST_RATE))
    ticks = np.arange(frames + 1) * rate
    spare = span.frames - 1 - ticks[-2]
    seam = np.zeros(frames + 1)
    if spare >= 0:
        starts = span.start + random.uniform(0, spare, 2).astype(int)
        busiest = max(starts, key=lambda start: span.timeline.activity[start : start + frames].sum())
        times = max(busiest - early, 0) + ticks
    elif span.cycle:
        first, last = span.cycle
        # Steady motion is joined anywhere; an action that starts from rest is shown from its start.
        steady = span.timeline.activity[span.start] > 0.6 * span.timeline.activity[first:last].mean()
        times = max(random.uniform(span.start, last if steady else span.start + 5) - early, 0) + ticks
        seam = np.where(times < last, 0, 1 - (times - last) % (last - first) / (last - first))
        times = np.where(times < last, times, first + (times - last) % (last - first))
    else:
        times = _with_rests(span, ticks, min(random.uniform(0, _LONGEST_LEAD), -spare), early, random)
    return _sampled(span, mirrored, times, np.full(frames, rate) if span.cycle else np.diff(times), seam[:-1])


def played(source: TakeFeatures, mirrored: bool, times: ndarray) -> ndarray:
    """A take's features at fractional times, all but the last."""
    whole = Span(Timeline(source), 0, source.take.frames, 0, source.take.frames)
    return _sampled(whole, mirrored, times, np.diff(times), times[:-1] * 0)


def _with_rests(span: Span, ticks: ndarray, lead: float, early: int, random: np.random.Generator) -> ndarray:
    """Times that play the span once, and sway in the calm frames before and after it."""
    first = max(min(span.before, span.start - early), 0)
    last = span.after - 1
    start = span.start - max(lead, early)
    if not span.rests_first:
        start = max(start, first)
    if not span.rests_last:
        start = min(start, last - ticks[-2])
    times = start + ticks
    sway = (1 - np.cos(np.maximum(times - last, 0) * 2 * np.pi / random.uniform(*_SWAY_FRAMES))) / 2
    calm = span.timeline.activity[max(last - 14, first) : last + 1][::-1] < _CALM
    return signals.smooth(np.clip(times, first, last) - sway * np.cumprod(calm).sum() * 0.8, 4)


def _sampled(span: Span, mirrored: bool, times: ndarray, speeds: ndarray, seam: ndarray) -> ndarray:
    """The features at fractional times. ``seam`` is how much of a cycle's mismatch each frame still carries."""
    last = span.timeline.frames - 1
    values = span.timeline.source.values[int(mirrored)]
    times = times[:-1]
    times = times.clip(0, last)
    below = times.astype(int)
    # Torch widens half-precision numbers several times faster than NumPy.
    lower, upper = (torch.from_numpy(values[index]).float() for index in (below, np.minimum(below + 1, last)))
    clip = torch.lerp(lower, upper, torch.from_numpy(times - below).float()[:, None]).numpy()
    # A rate describes the step from its frame to the next, so it is read half-way along the step that is played.
    rate_times = times + (speeds - 1) / 2 - below.min()
    rates = values[below.min() : below.max() + 2, RATES]
    clip[:, RATES] = np.stack([np.interp(rate_times, np.arange(len(rates)), column) for column in rates.T], 1)
    if span.cycle:
        mismatch = values[span.cycle[1]].astype(np.float32) - values[span.cycle[0]]
        mismatch[COLUMNS["contacts"]] = 0
        clip += seam.astype(np.float32)[:, None] * mismatch
    clip[:, RATES] *= speeds[:, None]
    return clip
