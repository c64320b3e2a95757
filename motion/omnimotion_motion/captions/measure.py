"""Find everything that can be said of a motion from its geometry."""

from itertools import pairwise

from omnimotion_motion.captions import arms, legs, postures, travel
from omnimotion_motion.captions.body import Body, Event
from omnimotion_motion.motion import Motion
from omnimotion_motion.timing import FPS

THEN = " > "
"""Joins the facts of a sequence."""
_FINDERS = (
    travel.gaits,
    travel.crawls,
    travel.steps,
    travel.turns,
    postures.changes,
    postures.bends,
    postures.tumbles,
    postures.on_the_spot,
    legs.jumps,
    legs.kicks,
    legs.treading,
    arms.gestures,
)
_SHORTEST = 15
_LONGEST_SEQUENCE = 6 * FPS
_LEAST_LEAD_FRAMES = 20
"""Events that start or end closer together than this happen at once, not one after the other."""
_LONGEST_PAUSE_FRAMES = 20
_NOT_IN_SEQUENCES = ("stop", "stay", "stand")


def measure(motion: Motion) -> list[Event]:
    """The events of a motion at 30 fps in order of time, then the pairs of them that follow one another closely."""
    if motion.frames < _SHORTEST:
        return []
    body = Body(motion)
    events = sorted((event for finder in _FINDERS for event in finder(body)), key=lambda event: event.start + event.end)
    pairs = [
        Event(first.fact + THEN + second.fact, first.start, second.end)
        for first, second in pairwise(event for event in events if event.action not in _NOT_IN_SEQUENCES)
        if first.fact != second.fact
        and min(second.start - first.start, second.end - first.end) > _LEAST_LEAD_FRAMES
        and second.start - first.end < _LONGEST_PAUSE_FRAMES
        and second.end - first.start <= _LONGEST_SEQUENCE
    ]
    return events + pairs
