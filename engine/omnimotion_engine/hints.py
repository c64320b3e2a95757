"""Show the model a gaze and a hand's shape, as it was taught them: the head's rotation, and kept fingers."""

import numpy as np
from numpy import ndarray

from omnimotion_motion import looking
from omnimotion_motion import quaternions as quat
from omnimotion_motion.features import COLUMNS
from omnimotion_motion.gazes import Gaze
from omnimotion_motion.goals import Goals
from omnimotion_motion.motion import Motion
from omnimotion_motion.overlays import Overlay
from omnimotion_motion.skeleton import JOINT, REST
from omnimotion_motion.timing import FPS

_HEAD = JOINT["head"]


def _seconds(goals: Goals, first: int) -> ndarray:
    return (first + np.arange(goals.frames)) / FPS


def show_shapes(goals: Goals, first: int, overlay: Overlay) -> None:
    """In place, for goals that begin at frame ``first``."""
    seconds = _seconds(goals, first)
    for shape in overlay.all_shapes(seconds):
        goals.features[shape.holds_at(seconds), COLUMNS[f"{shape.side}_hand"]] = quat.to_axis_angle(
            shape.fingers
        ).ravel()


def _shown_gazes(overlay: Overlay, seconds: ndarray) -> tuple[list[Gaze], ndarray]:
    """And the frames in which any of them holds. Where a prop in hand is, only the finished frames can tell."""
    handled = {hold.prop for hold in overlay.holds}
    gazes = [gaze for gaze in overlay.gazes if gaze.prop not in handled and gaze.is_near(seconds, 0)]
    return gazes, np.flatnonzero(np.any([gaze.holds_at(seconds) for gaze in gazes], 0))


def _has_place(goals: Goals) -> ndarray:
    return goals.placed[:, 0] & ~np.isnan(goals.headings)


def needs_sketch(goals: Goals, first: int, overlay: Overlay) -> bool:
    """There is a gaze in frames whose goals do not say where the body is and which way it faces."""
    _, frames = _shown_gazes(overlay, _seconds(goals, first))
    return not _has_place(goals)[frames].all()


def show_gazes(goals: Goals, first: int, overlay: Overlay, sketch: Motion | None) -> None:
    """In place. The head turns as it would on the sketch, or with none, on a body that is upright at its goals."""
    seconds = _seconds(goals, first)
    gazes, frames = _shown_gazes(overlay, seconds)
    is_free = np.isnan(goals.rotations[:, _HEAD, 0]) & ~goals.kept[:, _HEAD]
    frames = frames[(is_free if sketch else is_free & _has_place(goals))[frames]]
    if not len(frames):
        return
    body = sketch[frames] if sketch else _upright(goals.positions[frames, 0], goals.headings[frames])
    freedom = np.ones(len(frames))
    turned = looking.turned(body, seconds[frames], gazes, freedom, freedom)
    goals.rotations[frames, _HEAD] = turned.world_pose(_HEAD + 1)[0][:, _HEAD]


def _upright(places: ndarray, headings: ndarray) -> Motion:
    body = Motion.at_rest()[np.zeros(len(places), int)]
    body.local_rotations[:, 0] = quat.about(quat.Y, headings)
    return body.posed(body.local_rotations, np.where(np.isnan(places), REST[0], places))
