"""From a model's clips to the frames that a user gets."""

from dataclasses import replace

import numpy as np

from omnimotion_engine.control import Control
from omnimotion_engine.plan import Plan
from omnimotion_motion import feet, reaching, transforms
from omnimotion_motion.cleanup import Pins, plant_feet
from omnimotion_motion.goals import Goals
from omnimotion_motion.motion import Motion, joined
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND

_SMOOTHING_SECONDS = 0.04
_MOST_METRES = 0.3
"""A goal that the model misses by more is out of reach, and dragging the body there would only break it."""


def clean_up(motion: Motion, goals: Goals | None = None, settled: int = 0) -> Motion:
    """Smooth a clip, plant its feet, and close the last gap to its goals. Its first ``settled`` frames stay put."""
    motion, start = transforms.smooth(motion, _SMOOTHING_SECONDS), np.arange(motion.frames) < settled
    if goals is None or not goals.binding:
        return plant_feet(motion, Pins(start, np.stack([start, start], 1)) if settled else None)
    motion = reaching.with_kept(reaching.steered(motion, goals, max(settled, 1), _MOST_METRES), goals)
    motion = plant_feet(reaching.reached(motion, goals, 3, _MOST_METRES), Pins.of(goals, settled))
    motion = reaching.reached(reaching.with_kept(motion, goals), goals, 5, _MOST_METRES / 3)
    return feet.with_contacts(motion)


class Delivery:
    """Gives a motion its frame rate, and takes out its travel, piece by piece just as it would all at once."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._step = plan, FPS / plan.fps
        self._margin = 40 if plan.in_place else 3 * (plan.fps != FPS)
        self._held: list[Motion] = []
        self._first = self._sent = 0
        self._home: np.ndarray | None = None

    def add(self, piece: Motion, control: Control) -> Motion | None:
        """The frames that are now final, if any."""
        plan, window = self._plan, joined([*self._held, piece])
        known = self._first + window.frames
        final = plan.delivered_frames if known == plan.frames else (known - self._margin) / self._step
        times = np.arange(self._sent, int(final)) * self._step
        self._home = window.root_position[0] * GROUND if self._home is None else self._home
        ready = None
        if len(times):
            ready = (
                window if plan.fps == FPS and not self._margin else transforms.at_frames(window, times - self._first)
            )
            ready = control.restored(ready, times / FPS) if control.kept else ready
            if plan.in_place:
                track = (
                    window.root_position - transforms.in_place(window).root_position + window.root_position[0] * GROUND
                )
                track = transforms.at_frames(replace(window, root_position=track), times - self._first).root_position
                ready = replace(ready, root_position=ready.root_position - track + self._home)
        self._sent += len(times)
        unneeded = min(max(int(self._sent * self._step) - self._margin - self._first, 0), window.frames)
        self._held, self._first = [window[unneeded:]], self._first + unneeded
        ready = replace(ready, betas=plan.edited.betas, gender=plan.edited.gender) if ready and plan.edited else ready
        return None if ready is None else replace(ready, fps=plan.fps, seed=plan.seed, misses=())
