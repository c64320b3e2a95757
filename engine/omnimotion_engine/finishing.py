"""From a model's clips to the frames that a user gets."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from omnimotion_engine.constraints import Constraints
from omnimotion_engine.plan import Plan
from omnimotion_motion import feet, reaching, signals, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.cleanup import Pins, plant_feet
from omnimotion_motion.goals import Goals
from omnimotion_motion.motion import Motion, joined
from omnimotion_motion.own_body import with_arms_outside
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND

_SMOOTHING_SECONDS = 0.04
"""About a frame, which takes out a model's trembling and leaves a footfall sharp."""
_SEAM_SMOOTHING_SECONDS = 0.06
_SEAM_SIGMA_FRAMES = 3
"""How much smoother the frames around a seam are made, and how far from it."""
_ROUGH_ITERATIONS = 3
_FINE_ITERATIONS = 5
"""Of inverse kinematics, before and after the feet are planted."""
_CORRECTION_SIGMA_FRAMES = 3
_IN_PLACE_MARGIN = 40
_RESAMPLING_MARGIN = 3
"""How many frames on each side the two filters read."""
_MOST_METRES = 0.3
"""A goal that the model misses by more is out of reach, and dragging the body there would only break it."""


def clean_up(motion: Motion, goals: Goals | None = None, settled: int = 0) -> Motion:
    """Smooth a clip, plant its feet, close the last gap to its goals, and take its arms out of its own body.

    Its first ``settled`` frames stay put.
    """
    motion, start = transforms.smooth(motion, _SMOOTHING_SECONDS), np.arange(motion.frames) < settled
    if goals is None or not goals.binding:
        return with_arms_outside(plant_feet(motion, Pins(start, np.stack([start, start], 1)) if settled else None))
    motion = reaching.with_kept(reaching.with_course_corrected(motion, goals, max(settled, 1), _MOST_METRES), goals)
    motion = plant_feet(_roughly_reached(motion, goals), Pins.of(goals, settled))
    motion = reaching.reached(reaching.with_kept(motion, goals), goals, _FINE_ITERATIONS, _MOST_METRES / 3)
    return feet.with_contacts(with_arms_outside(motion, goals))


def eased_into(clip: Motion, first_frame: int) -> Motion:
    """Soften the seam. A model leaves its history more sharply than a body could."""
    smoother = transforms.smooth(clip, _SEAM_SMOOTHING_SECONDS)
    from_the_seam = np.arange(clip.frames, dtype=np.float32)[:, None] - (first_frame - 0.5)
    shares = np.exp(-np.square(from_the_seam / _SEAM_SIGMA_FRAMES) / 2)
    rotations = quat.slerp(clip.local_rotations, smoother.local_rotations, shares)
    return clip.posed(rotations, clip.root_position + shares * (smoother.root_position - clip.root_position))


def _roughly_reached(motion: Motion, goals: Goals) -> Motion:
    """Frames are solved one by one. Where a joint must also turn far, neighbours can settle on different ways to."""
    met = reaching.reached(motion, goals, _ROUGH_ITERATIONS, _MOST_METRES)
    if np.isnan(goals.rotations).all():
        return met
    turns = quat.continuous(quat.multiply(quat.inverse(motion.local_rotations), met.local_rotations))
    turns = quat.unit(signals.smooth(turns, _CORRECTION_SIGMA_FRAMES))
    shifts = signals.smooth(met.root_position - motion.root_position, _CORRECTION_SIGMA_FRAMES)
    return motion.posed(quat.multiply(motion.local_rotations, turns), motion.root_position + shifts)


def reached_again(motion: Motion, goals: Goals) -> Motion:
    """After a seat or some steps have moved the pelvis, the trunk and the arms go back to their goals."""
    return reaching.reached(motion, goals, _ROUGH_ITERATIONS + _FINE_ITERATIONS, _MOST_METRES, with_legs=False)


def overlaid(plan: Plan, pieces: Iterable[Motion]) -> Iterator[Motion]:
    """A plan's frames, with their gaze, their hands' shapes and their props."""
    constraints = plan.constraints
    frames_done = 0
    for piece in pieces:
        seconds = (frames_done + np.arange(piece.frames)) / piece.fps
        frames_done += piece.frames
        overlay = constraints.overlay.repeating(piece.seconds) if plan.repeats else constraints.overlay
        yield overlay.laid_on(piece, seconds[0], partial(constraints.freedom, seconds), raw=plan.raw)


class Delivery:
    """Gives a motion its frame rate, and takes out its travel, piece by piece just as it would all at once."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._step = FPS / plan.fps
        self._margin = _IN_PLACE_MARGIN if plan.in_place else _RESAMPLING_MARGIN * (plan.fps != FPS)
        self._held: list[Motion] = []
        self._first = self._sent = 0
        self._home: np.ndarray | None = None

    def add(self, piece: Motion, constraints: Constraints) -> Motion | None:
        """The frames that are now final, if any."""
        window = joined([*self._held, piece])
        if self._home is None:
            self._home = window.root_position[0] * GROUND
        times = np.arange(self._sent, self.final_frames(self._first + window.frames)) * self._step
        ready = self._resampled(window, times, constraints) if len(times) else None
        self._sent += len(times)
        unneeded = min(max(int(self._sent * self._step) - self._margin - self._first, 0), window.frames)
        self._held = [window[unneeded:]]
        self._first += unneeded
        return ready

    def final_frames(self, known: int) -> int:
        """How many frames are final, once so many of the model's are known."""
        return self._plan.delivered_frames if known == self._plan.frames else int((known - self._margin) / self._step)

    def _resampled(self, window: Motion, times: np.ndarray, constraints: Constraints) -> Motion:
        """``times`` are in the model's frames, from the motion's start."""
        plan = self._plan
        ready = transforms.at_frames(window, times - self._first) if self._margin else window
        if constraints.kept:
            ready = constraints.restored(ready, times / FPS)
        if plan.in_place:
            travel = window.root_position - transforms.in_place(window).root_position + window.root_position[0] * GROUND
            travel = transforms.at_frames(replace(window, root_position=travel), times - self._first).root_position
            ready = replace(ready, root_position=ready.root_position - travel + self._home)
        if plan.edited:
            ready = replace(ready, betas=plan.edited.betas, gender=plan.edited.gender)
        return replace(ready, fps=plan.fps, seed=plan.seed, misses=())
