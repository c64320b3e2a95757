"""Go over from the frames that were planned to those that are planned now, with no jump and no slide."""

import numpy as np

from omnimotion_motion import transforms
from omnimotion_motion.cleanup import Pins, plant_feet
from omnimotion_motion.motion import Motion, joined

FADE_FRAMES = 10
_PLANTING_FADE_FRAMES = 4
_REPLANTED_FRAMES = 45
_RETURN_FRAMES = 10
"""Feet are planted anew for the first, and are back in the new plan's own places after the second."""


def handed_over(sent: Motion, old: Motion | None, new: Motion, *, raw: bool) -> Motion:
    """``new``, fading in from ``old``. Both follow on from ``sent``, but only ``old`` does so exactly.

    A seam between two clips would be in the history of the next. The model takes it for movement and carries it on,
    so that with each change the seam would grow.
    """
    old = old and old[: min(FADE_FRAMES, new.frames)]
    blend = transforms.cross_faded(old, new) if old else new
    if raw:
        return blend
    window = joined([sent, blend[:_REPLANTED_FRAMES]])
    is_sent = np.arange(window.frames) < sent.frames
    planted = plant_feet(window, Pins(np.ones(window.frames, bool), np.stack([is_sent, is_sent], 1)))[sent.frames :]
    if old:
        planted = transforms.cross_faded(old[:_PLANTING_FADE_FRAMES], planted)
    if blend.frames <= _REPLANTED_FRAMES:
        return planted
    kept = planted.frames - _RETURN_FRAMES
    return joined([planted[:kept], transforms.cross_faded(planted[kept:], blend[kept:])])
