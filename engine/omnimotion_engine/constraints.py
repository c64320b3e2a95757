"""A plan's path, targets and kept spans, and the goals that they set for a stretch of frames."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import scipy
from numpy import ndarray

from omnimotion_engine import hints
from omnimotion_motion import features, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.aims import AIM, between, goals_of, misses
from omnimotion_motion.goals import Goals
from omnimotion_motion.motion import Miss, Motion
from omnimotion_motion.overlays import Overlay
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.skeleton import JOINT
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND, Placement

_FASTEST = 7 / FPS
"""Metres a frame: a sprint."""
_FURTHEST_REACH = 1.2
_HIGHEST = 2.6
"""How far from the pelvis over the ground, and how high, a joint is ever asked to go, in metres."""
_RELEASE_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Kept:
    """A span of another motion that is to come back unchanged."""

    frame: int
    frames: int
    source: Motion
    """At its own frame rate, and where its file has it."""
    start: float
    """The second of the source that ``frame`` shows."""
    joints: list[int]
    group: object
    """Spans of one group keep their places relative to each other."""

    def shown(self, seconds: ndarray) -> Motion:
        """Its poses at these times of the motion."""
        times = ((seconds - self.frame / FPS + self.start) * self.source.fps).round(4).clip(0, self.source.frames - 1)
        first = max(int(times.min()) - 1, 0)
        last = int(times.max()) + 3
        if (times == times.round()).all():
            return self.source[times.astype(int)]
        return transforms.at_frames(self.source[first:last], times - first)

    def posed(self, first: int, end: int) -> Motion:
        return replace(self.shown(np.arange(first, end) / FPS), fps=FPS)


@dataclass(frozen=True, eq=False)
class Constraints:
    """All that a request demands of the whole motion. ``Goals`` are the same for one clip, frame by frame."""

    aims: ndarray = field(default_factory=lambda: np.zeros(0, AIM))
    """In order of time."""
    kept: tuple[Kept, ...] = ()
    anchors: Mapping[object, Placement] = field(default_factory=dict)
    """Where each group of kept spans is put. One that is missing stands wherever the motion gets to."""
    overlay: Overlay = field(default_factory=Overlay)
    """Gazes, hands' shapes and props. The model is shown the first two, and all are laid on the finished frames."""
    sketch: tuple[int, Motion] | None = None
    """A first attempt at the clip from a frame on, which tells where the head will look from."""

    def __bool__(self) -> bool:
        return bool(len(self.aims) or self.kept or self.overlay)

    @cached_property
    def onsets(self) -> ndarray:
        """The frames at which a goal comes that the frame before gives no hint of."""
        # One number for each joint and frame, in which the frame before is the number before.
        tracks = self.aims["joint"] * 10**7 + self.aims["frame"]
        sudden = ~(np.isin(tracks - 1, tracks) | np.isin(tracks - 2, tracks))
        return np.union1d(self.aims["frame"][sudden], [span.frame for span in self.kept]).astype(int)

    def are_over(self, frame: int) -> bool:
        """From this frame on, nothing says where the body is to be, what pose it is to take, or where it is to look."""
        ends = [*(self.aims["frame"][-1:] + 1), *(span.frame + span.frames for span in self.kept)]
        return max([*ends, *(gaze.end * FPS for gaze in self.overlay.gazes)], default=0) <= frame

    def lead_in(self, frames: int) -> Motion | None:
        """The last frames of the motion that this one follows on from, if there is one, in world space."""
        span = next((span for span in self.kept if span.frame < 0), None)
        return None if span is None else self.anchors[span.group].apply(span.posed(-frames, 0))

    def _overlapping(self, first: int, end: int) -> Iterator[tuple[Kept, int, int]]:
        for span in self.kept:
            if (begins := max(span.frame, first)) < (ends := min(span.frame + span.frames, end)):
                yield span, begins, ends

    def goals(self, first: int, end: int) -> Goals:
        """In world space."""
        goals = goals_of(self.aims, first, end)
        hints.show_shapes(goals, first, self.overlay)
        for span, begins, ends in self._overlapping(first, end):
            motion = span.posed(begins, ends)
            frames = slice(begins - first, ends - first)
            joints = span.joints
            columns = np.flatnonzero(np.isin(features.COLUMN_JOINTS, joints))
            goals.features[frames, columns] = features.encode(motion)[:, columns]
            if 0 in joints and span.group in self.anchors:
                motion = self.anchors[span.group].apply(motion)
                goals.positions[frames, 0] = motion.root_position
                goals.headings[frames] = transforms.headings(motion)
            elif 0 in joints:
                joints = joints[1:]
            goals.poses[frames, joints] = motion.local_rotations[:, joints]
        hints.show_gazes(
            goals, first, self.overlay, self.sketch[1] if self.sketch and self.sketch[0] == first else None
        )
        return goals

    def anchored(self, motion: Motion, first: int) -> "Constraints":
        """With the groups that a motion from frame ``first`` comes to put where it has got to."""
        anchors = dict(self.anchors)
        for span, begins, ends in self._overlapping(first, first + motion.frames):
            if 0 in span.joints and span.group not in anchors:
                away = transforms.placement_at(span.posed(begins, ends), 0).inverse()
                anchors[span.group] = transforms.placement_at(motion, begins - first).after(away)
        return replace(self, anchors=anchors, sketch=(first, motion))

    def floats(self, first: int, end: int) -> bool:
        """Some kept span in these frames has no place yet, or it is not known where a gaze is from."""
        if self.overlay.gazes and hints.needs_sketch(goals_of(self.aims, first, end), first, self.overlay):
            return True
        return any(0 in span.joints and span.group not in self.anchors for span, _, _ in self._overlapping(first, end))

    def next_place(self, frame: int) -> tuple[int, ndarray, bool] | None:
        """The first place to get to from this frame on, when, and whether it is the pelvis's."""
        later = self.aims[np.searchsorted(self.aims["frame"], frame) :]
        later = later[~np.isnan(later["position"][:, 0])][:1]
        places = [(int(aim["frame"]), aim["position"], aim["joint"] == 0) for aim in later]
        for span, begins, _ in self._overlapping(frame, 10**9):
            if 0 in span.joints and span.group in self.anchors:
                pose = self.anchors[span.group].apply(span.posed(begins, begins + 1))
                places.append((begins, pose.root_position[0], True))
                break
        if not places:
            return None
        when, place, of_pelvis = min(places, key=lambda candidate: candidate[0])
        return when, np.nan_to_num(place) * GROUND, bool(of_pelvis)

    def misses(self, motion: Motion, first: int) -> tuple[Miss, ...]:
        if not len(between(self.aims, first, first + motion.frames)):
            return ()
        return misses(self.aims, first, motion.world_pose(), transforms.headings(motion))

    def freedom(self, seconds: ndarray, joints: list[int]) -> ndarray:
        """For each time, from 0 to 1: how far it is from a kept span of these joints, or a target for one of them."""
        margin = math.ceil(_RELEASE_SECONDS * FPS) + 1
        first = int(seconds[0] * FPS) - margin
        end = int(seconds[-1] * FPS) + margin
        bound = np.zeros(end - first, bool)
        aims = between(self.aims, first, end)
        bound[aims["frame"][np.isin(aims["joint"], joints)] - first] = True
        for span, begins, ends in self._overlapping(first, end):
            bound[begins - first : ends - first] |= not {*joints}.isdisjoint(span.joints)
        if not bound.any():
            return np.ones(len(seconds))
        frames_away = np.interp(
            seconds * FPS - first, np.arange(len(bound)), scipy.ndimage.distance_transform_edt(~bound)
        )
        # At a higher frame rate, a span's last frame is shown up to the next of the model's frames.
        return smoothstep(frames_away, 1, _RELEASE_SECONDS * FPS)

    def restored(self, motion: Motion, seconds: ndarray) -> Motion:
        """A motion of any frame rate with the kept spans as their sources have them."""
        rotations = motion.local_rotations.copy()
        root = motion.root_position.copy()
        expressions = motion.expressions.copy()
        for span in self.kept:
            frames = (seconds * FPS - span.frame).round(4)
            inside = np.flatnonzero((frames >= 0) & (frames < span.frames if span.frames > 1 else frames == 0))
            if not len(inside):
                continue
            shown = span.shown(seconds[inside])
            if 0 in span.joints:
                shown = self.anchors[span.group].apply(shown)
                root[inside] = shown.root_position
            if JOINT["jaw"] in span.joints:
                expressions[inside] = shown.expressions
            rotations[inside[:, None], span.joints] = shown.local_rotations[:, span.joints]
        return replace(motion, local_rotations=rotations, root_position=root, expressions=expressions)


def within_reach(goals: Goals, settled: int) -> Goals:
    """Goals in a clip's own frame, drawn in to where a body could get. The rest of the way is reported as a miss."""
    positions = goals.positions.copy()
    placed = goals.placed
    last = 0
    here = np.zeros(3, np.float32)
    was_pelvis = True
    positions[..., 1] = np.where(goals.kept[:, :1], positions[..., 1], positions[..., 1].clip(0, _HIGHEST))
    over_ground = np.nan_to_num(positions) * GROUND
    means = over_ground.sum(1) / np.maximum(placed.sum(1, keepdims=True), 1).astype(np.float32)
    centres = np.where(placed[:, :1], over_ground[:, 0], means)
    for frame in np.flatnonzero(placed.any(1)).tolist():
        centre = centres[frame]
        slack = _FASTEST * (frame - last) + (0 if placed[frame, 0] and was_pelvis else _FURTHEST_REACH)
        if (distance := quat.length(centre - here)) > slack and frame >= settled and not goals.kept[frame, 0]:
            pulled = here + (centre - here) * slack / distance
            positions[frame] += pulled - centre
            centres[frame] = pulled
        last = frame
        here = centres[frame]
        was_pelvis = placed[frame, 0]
    spread = np.nan_to_num(positions - centres[:, None]) * GROUND
    positions -= spread * np.maximum(1 - _FURTHEST_REACH / (quat.length(spread)[..., None] + 1e-9), 0)
    return replace(goals, positions=positions)
