"""What a plan says of where its body goes, and the same plan with a detour."""

from dataclasses import replace

import numpy as np
import scipy
from numpy import ndarray

from omnimotion_engine.plan import Plan
from omnimotion_motion import aims, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.timing import FPS

_KNOWN_FRAMES = 20
"""So near to a goal for its pelvis, a body is about where the goals around it say."""
_GOAL_FRAMES = 10
_LEAST_METRES = 0.01
_LEAST_RADIANS = 0.02
_SWAY_FRAMES = 6
_UNDER_WAY = (0.2, 0.6)
"""Metres a second. Over this range, a body that goes out of its way comes to face the way that it goes."""
_PELVIS_METRES = 0.95


def _frames_from(chosen: ndarray, frames: int) -> ndarray:
    """(frames,): how far each is from the nearest of some."""
    if not len(chosen):
        return np.full(frames, np.inf)
    return scipy.ndimage.distance_transform_edt(~np.isin(np.arange(frames), chosen))


def _for_pelvis(plan: Plan) -> ndarray:
    own = plan.directed_constraints.aims
    return own[(own["joint"] == 0) & ~np.isnan(own["position"][:, 0])]


def levels(plan: Plan) -> ndarray:
    """(frames,): the height of its ground."""
    frames, heights = np.array(plan.blocking.levels).T
    return heights[np.searchsorted(frames, np.arange(plan.frames), "right") - 1]


def foreseen(plan: Plan) -> tuple[ndarray, ndarray]:
    """Its (frames, 3) places and its headings, or not a number where only the model can tell."""
    own = aims.merged(aims.along(np.zeros(1), plan.start.shift, plan.start.radians), _for_pelvis(plan))
    faced = own[~np.isnan(own["heading"])]
    clock = np.arange(plan.frames)
    x, z = (np.interp(clock, own["frame"], own["position"][:, axis]) for axis in (0, 2))
    places = np.stack([x, levels(plan) + _PELVIS_METRES, z], 1)
    headings = np.interp(clock, faced["frame"], np.unwrap(faced["heading"]))
    places[_frames_from(own["frame"], plan.frames) > _KNOWN_FRAMES] = np.nan
    headings[_frames_from(faced["frame"], plan.frames) > _KNOWN_FRAMES] = np.nan
    return places, headings


def bound(plan: Plan) -> ndarray:
    """(frames,) bool: when it sits, climbs, reaches for something or keeps another motion, and so cannot give way."""
    is_bound = np.zeros(plan.frames, bool)
    own = plan.constraints.aims
    is_bound[own["frame"][(own["joint"] > 0) | (own["field"] != b"")]] = True
    spans = [(move.first, move.end) for move in plan.blocking.sittings]
    spans += [(move.first, move.end) for move in plan.blocking.flights]
    spans += [(span.frame, span.frame + span.frames) for span in plan.constraints.kept]
    for first, end in spans:
        is_bound[max(first, 0) : max(end, 0)] = True
    return is_bound


def diverted(plan: Plan, places: ndarray, headings: ndarray, offsets: ndarray, turns: ndarray) -> Plan:
    """With a course moved by (frames, 3) offsets and turned by so many radians, and elsewhere held as it was."""
    is_changed = (quat.length(offsets) > _LEAST_METRES) | (np.abs(turns) > _LEAST_RADIANS)
    if not is_changed.any():
        return plan
    turns = turns + _veering(places, offsets)

    def moved(own: ndarray) -> ndarray:
        own = own.copy()
        of_pelvis = own["joint"] == 0
        own["position"][of_pelvis] += offsets[own["frame"][of_pelvis]]
        own["heading"][of_pelvis] += turns[own["frame"][of_pelvis]]
        return own

    frames = np.arange(plan.frames - 1, _GOAL_FRAMES // 2, -_GOAL_FRAMES)[::-1]
    is_new = _frames_from(_for_pelvis(plan)["frame"], plan.frames) > _GOAL_FRAMES // 2
    frames = frames[(is_new & ~np.isnan(places[:, 0]) & ~bound(plan))[frames]]
    faced = np.where(is_changed, headings, np.nan)
    added = aims.over(frames, 0, places[frames] * [1, np.nan, 1], headings=faced[frames], field="timeline")
    earlier = plan.blocking.aims[: np.searchsorted(plan.blocking.aims["frame"], plan.frames)]
    if len(earlier):
        added["number"] = earlier["number"][np.searchsorted(earlier["frame"], frames).clip(max=len(earlier) - 1)]
    return replace(
        plan,
        constraints=replace(plan.constraints, aims=moved(plan.constraints.aims)),
        blocking=replace(plan.blocking, aims=moved(aims.merged(added, plan.blocking.aims))),
    )


def _veering(places: ndarray, offsets: ndarray) -> ndarray:
    """(frames,) radians by which its way of travel changes."""
    velocities = signals.smooth(np.nan_to_num(signals.steps(places[:, ::2])), _SWAY_FRAMES) * FPS
    changed = velocities + signals.steps(offsets[:, ::2]) * FPS
    radians = np.angle((changed @ [1j, 1]) * np.conj(velocities @ [1j, 1]))
    slower = np.minimum(quat.length(velocities), quat.length(changed))
    return radians * signals.smoothstep(slower, *_UNDER_WAY)
