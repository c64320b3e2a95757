"""Make one take of an action from one of its examples. No two takes are quite alike."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from omnimotion_motion import hands, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.skeleton import PARTS, SIDES
from omnimotion_motion.timing import FPS
from omnimotion_training.actions import editing, keying, keys, warping
from omnimotion_training.actions.catalogue import Catalogue
from omnimotion_training.actions.library import Library
from omnimotion_training.actions.schema import Example, Hands, Layer

LEAD_FRAMES = 24
"""A take has at least this many frames before its action starts."""
_SPEED_SPREAD = 0.05
_JOIN_FRAMES = 9
_LAYER_FRAMES = 10
_RELEASE_FRAMES = 16
_PART_SECONDS = 1.0
_FINGER_SPREAD_RADIANS = 0.04
_TEMPO_MARGIN = 1.6
"""The body under keys must last even at the slowest tempo that is drawn."""
_SHORTEST_SPAN_FRAMES = 4
_SEARCHED_FRAMES = FPS + FPS // 2
"""How far into a sustained action its best frame for a join is sought: a whole cycle of any gait."""
_LAYER_LEAD_FRAMES = 3
"""A layer starts to fade in this long before its action."""


@dataclass(frozen=True)
class Performance:
    """A motion that is at the origin and faces +Z when its action starts."""

    motion: Motion
    start: int
    end: int | None
    """The frame at which its action is over, or ``None`` if that is sustained."""
    times: int | None = None
    """How often a repeated movement was made, if that is known."""
    entry: int | None = None
    """The frame at which a sustained action starts from rest, if it does, or at which another gives way to it."""

    @property
    def cue(self) -> int:
        """The frame at which a prompt for it would be given."""
        return self.start if self.entry is None else self.entry


class Performer:
    def __init__(self, catalogue: Catalogue, library: Library, random: np.random.Generator) -> None:
        self._actions = catalogue.actions
        self._library = library
        self._random = random

    def perform(self, name: str, frames: int, example: int | None = None) -> Performance:
        """A take with at least ``frames`` from its start on, from the numbered example or from any."""
        action = self._actions[name]
        if example is None:
            weights = np.array([each.weight for each in action.examples])
            example = int(self._random.choice(len(weights), p=weights / weights.sum()))
        chosen = action.examples[example]
        try:
            return self._made(
                chosen.model_copy(update={"hands": chosen.hands or action.hands}), frames, action.sustained
            )
        except OmniMotionError as error:
            raise OmniMotionError(f"{name}, example {example + 1}: {error}") from error

    def _made(self, example: Example, frames: int, sustained: bool) -> Performance:
        keyed_frames = round(_TEMPO_MARGIN * FPS * example.keys[-1].t) if example.keys else 0
        keyed_frames += LEAD_FRAMES * example.underway
        if example.repeat and not sustained:
            keyed_frames += round(_TEMPO_MARGIN * FPS * example.times[1] * (example.repeat[1] - example.repeat[0]))
        body = self._body(example, frames + keyed_frames, sustained)
        body = _at_origin(replace(body, motion=_warped(body.motion, example)))
        if example.upper:
            upper = self._made(example.upper, frames + keyed_frames, sustained)
            body = layered(body, upper, example.layer)
        if example.hands:
            body = replace(body, motion=self._with_hands(body.motion, example.hands))
        if example.keys:
            body = self._keyed(body, example, frames, sustained)
        return body

    def _body(self, example: Example, frames: int, sustained: bool) -> Performance:
        speed = example.speed * np.exp(self._random.normal(0, _SPEED_SPREAD) * (not example.keys))
        if example.take:
            captured = _played(self._cut(example), example, speed)
            if example.loop or sustained:
                return Performance(self._filled(captured, example, LEAD_FRAMES + frames), LEAD_FRAMES, None)
            return self._padded(captured, example, frames)
        if example.parts:
            whole = _played(reduce(self._followed, example.parts, None), example, speed)
            if sustained:
                return Performance(self._filled(whole, example, LEAD_FRAMES + frames), LEAD_FRAMES, None)
            return self._padded(whole, example, frames)
        host = self.perform(str(self._random.choice(example.hosts)), round((frames + LEAD_FRAMES) * speed) + 2)
        if host.end is not None:
            return self._padded(_played(host.motion[host.start : host.end + 1], example, speed), example, frames)
        return Performance(_played(host.motion[host.start :], example, speed), LEAD_FRAMES, None)

    def _cut(self, example: Example) -> Motion:
        assert example.take
        take = self._library.motion(example.take)
        span = take[round(example.start * FPS) : None if example.end is None else round(example.end * FPS) + 1]
        if span.frames < _SHORTEST_SPAN_FRAMES:
            raise OmniMotionError(f"{example.take} lasts {take.seconds:.1f} s, which leaves nothing of this span")
        return editing.within_human_speed(span)

    def _filled(self, motion: Motion, example: Example, frames: int) -> Motion:
        if motion.frames >= frames:
            first = self._random.integers(motion.frames - frames + 1)
            return motion[first : first + frames]
        if example.loop == "to-and-fro":
            return editing.to_and_fro(motion, frames, self._random)
        return editing.looped(motion, frames, example.loop == "whole", self._random)

    def _padded(self, motion: Motion, example: Example, frames: int) -> Performance:
        led_in = self._extended(motion[::-1], example.before, LEAD_FRAMES, backwards=True)[::-1]
        whole = self._extended(led_in, example.after, max(frames - motion.frames, LEAD_FRAMES))
        return Performance(whole, LEAD_FRAMES, LEAD_FRAMES + motion.frames - 1)

    def _extended(self, motion: Motion, action: str | None, frames: int, backwards: bool = False) -> Motion:
        """A motion with so many more frames, in which it goes on into a sustained action or else is held."""
        if action is None:
            return editing.held(motion, frames, self._random)
        made = self.perform(action, frames + 2 * FPS)
        if made.end is not None:
            raise OmniMotionError(f"{action} is not sustained, so it cannot come before or after another action")
        sequel = made.motion[made.start :][:: -1 if backwards else 1]
        first = editing.nearest_frame(motion, sequel, _SEARCHED_FRAMES)
        return editing.followed(motion, sequel[first : first + frames + 1], _JOIN_FRAMES)

    def _followed(self, before: Motion | None, part: Example) -> Motion:
        frames = round((part.seconds or _PART_SECONDS) * FPS)
        made = self._made(part, frames + 2 * FPS, sustained=False if part.take else not part.keys and not part.upper)
        first = made.start
        if made.end is None and before is not None:
            first += editing.nearest_frame(before, made.motion[first:], _SEARCHED_FRAMES)
        after = made.motion[first : first + frames if made.end is None else made.end + 1]
        return after if before is None else editing.followed(before, after, _JOIN_FRAMES)

    def _with_hands(self, motion: Motion, shapes: Hands | str) -> Motion:
        rotations = motion.local_rotations.copy()
        captured = motion.captured.copy()
        for side in SIDES:
            if shape := shapes if isinstance(shapes, str) else getattr(shapes, side):
                joints = PARTS[f"{side}_hand"]
                own_curl = quat.about(quat.Z, self._random.normal(0, _FINGER_SPREAD_RADIANS, len(joints)))
                rotations[:, joints] = quat.multiply(hands.rotations(shape, side), own_curl)
                captured[joints] = True
        return replace(motion, local_rotations=rotations, captured=captured)

    def _keyed(self, body: Performance, example: Example, frames: int, sustained: bool) -> Performance:
        seconds = (frames + LEAD_FRAMES * example.underway) / FPS
        # Hands and knees that carry a travelling body would slide at any other tempo.
        free_time = body.end is None and not (example.underway and example.travel)
        score = keys.score(example, seconds if sustained else None, free_time, self._random)
        motion = keying.keyed(body.motion, score, body.start, self._random)
        if sustained:
            steady = min(body.start + round(score.steady_from * FPS) + 2, motion.frames - frames)
            if example.underway:
                return _at_origin(Performance(motion[steady:], LEAD_FRAMES, None))
            return Performance(motion, steady, None, entry=body.start)
        end = max(body.start + round(score.seconds[-1] * FPS), body.end or 0)
        return Performance(motion, body.start, min(end, motion.frames - 1), score.times)


def layered(base: Performance, upper: Performance, layer: Layer) -> Performance:
    """One performance with the upper body of another. Their actions start together."""
    before = min(base.start, upper.start)
    frames = before + min(base.motion.frames - base.start, upper.motion.frames - upper.start)
    below, above = (each.motion[each.start - before :][:frames] for each in (base, upper))
    shares = np.ones(frames)
    end = None if base.end is None else base.end - base.start + before
    if upper.end is not None:
        upper_end = upper.end - upper.start + before
        clock = np.arange(frames)
        # The layer lets go on its way back to rest, or a runner's arms would hang at the sides for a moment.
        letting_go = (upper_end - clock) / min(_RELEASE_FRAMES, (upper_end - before) / 4 + 1)
        shares = smoothstep(np.minimum((clock - before + _LAYER_LEAD_FRAMES) / _LAYER_FRAMES, letting_go))
        end = min(max(upper_end, end or 0), frames - 1)
    return Performance(warping.layered(below, above, layer, shares), before, end, upper.times)


def _played(motion: Motion | None, example: Example, speed: float) -> Motion:
    assert motion is not None
    motion = editing.at_speed(motion[::-1] if example.backwards else motion, speed)
    return transforms.mirror(motion) if example.mirrored else motion


def _warped(motion: Motion, example: Example) -> Motion:
    motion = transforms.to_origin(motion)[0]
    left, forward = example.travel or (0, 0)
    shift = np.arange(motion.frames)[:, None] / FPS * (left, 0, forward) - example.drop / 100 * quat.Y
    motion = motion.posed(motion.local_rotations, motion.root_position + shift)
    if example.stride != 1:
        motion = warping.with_stride(motion, example.stride)
    if example.radius:
        motion = warping.round_circle(motion, example.radius)
    return warping.towards(motion, np.radians(example.direction)) if example.direction else motion


def _at_origin(performance: Performance) -> Performance:
    back = transforms.placement_at(performance.motion, performance.start).inverse()
    return replace(performance, motion=back.apply(performance.motion))
