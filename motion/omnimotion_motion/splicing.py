"""Fit a span that was made anew into the take around it."""

import math
from dataclasses import replace

import numpy as np
import scipy
from numpy import ndarray

from omnimotion_motion import feet, kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, FOOT_JOINTS, OFFSETS, both
from omnimotion_motion.transforms import GROUND

_EDGE_SECONDS, _INNER_SECONDS = 0.055, 0.01
"""How long a movement is smoothed over, at a span's edges and well inside it."""
_SOFTER_SECONDS = (_INNER_SECONDS, 0.025, 0.04, 0.055)
"""More would make feet slide."""
_EASING_SECONDS = 0.08
"""The one gives way to the other over about this long."""
_BREADTHS = (1, 1.4, 1.9, 2.7, 3.8)
"""How many times as long an edge may be eased over. The least that serves is taken."""
_QUIET = 0.6
"""The ``liveliness`` below which they may be. In a step or a dance, longer easing would drag the feet."""
_EDGE_SHARE = 0.6
"""Of the take's roughness. An edge's jerk adds up along a limb, while much of a take's is noise that cancels."""
_JERK_WEIGHT = 12
"""Against acceleration. The take's own acceleration carries on for the root of this many frames."""
_EDGE_EMPHASIS = 6
"""A model moves less smoothly than keyed animation does, so its jerk is let in gradually."""
CONTEXT_FRAMES = 3
"""As many as a third difference reaches."""
_LOWEST_STEP = 0.02
"""In metres. A take that lifts its feet less has no steps to go by."""
_LIVELY_ENOUGH = 0.7
_SAME_STANCE = 0.05
"""In metres. Feet that end further from where they began have to step."""
_LEG = both("hip"), both("knee"), both("ankle")


def frames_between(start: float, end: float, fps: float, frames: int) -> slice:
    """The frames from one time up to another. No frame outside those times is among them."""
    first, stop = (min(math.ceil(seconds * fps - 1e-3), frames) for seconds in (start, end))
    return slice(first, max(first, stop))


def eased(
    values: ndarray, span: slice, fps: float, inner_seconds: float = _INNER_SECONDS, breadth: float = 1
) -> ndarray:
    """(frames, ...) values whose span leaves and joins the frames around it with the least jerk. The rest is kept."""
    first, end = max(span.start - CONTEXT_FRAMES, 0), min(span.stop + CONTEXT_FRAMES, len(values))
    frames = np.arange(first, end)
    if len(frames) <= CONTEXT_FRAMES or span.stop <= span.start:
        return values
    free = (frames >= span.start) & (frames < span.stop)
    from_edge = np.minimum(
        frames - span.start if span.start else np.inf, span.stop - 1 - frames if span.stop < len(values) else np.inf
    )
    nearness = np.exp(-((np.broadcast_to(from_edge, len(frames)).clip(0) / (breadth * _EASING_SECONDS * fps)) ** 2))
    reach = fps * (inner_seconds + (breadth * _EDGE_SECONDS - _INNER_SECONDS) * nearness)
    jerk_weight = _JERK_WEIGHT * breadth**2
    weights = (1 + jerk_weight / reach**2) / reach**4

    second, third = (_differences(len(frames), order) for order in (2, 3))
    at_edge = np.maximum(nearness[1:-2], nearness[2:-1]) ** 4
    jerk_weights = jerk_weight * (1 + _EDGE_EMPHASIS * breadth**3 * at_edge)
    roughness = (second.T @ second + third.T @ scipy.sparse.diags_array(jerk_weights) @ third).tocsr()[free]
    flat = values[first:end].reshape(len(frames), -1).astype(float)
    system = roughness[:, free] + scipy.sparse.diags_array(weights[free])
    pulls = weights[free, None] * flat[free] - roughness[:, ~free] @ flat[~free]
    result = values.copy()
    result[span] = scipy.sparse.linalg.splu(system.tocsc()).solve(pulls).reshape(values[span].shape)
    return result


def _differences(frames: int, order: int) -> "scipy.sparse.dia_array":
    stencil = np.diff(np.eye(order + 1), order, axis=0)[0]
    return scipy.sparse.diags_array(list(stencil), offsets=range(order + 1), shape=(frames - order, frames))


def _with_span_eased(motion: Motion, span: slice, inner_seconds: float, breadth: float = 1) -> Motion:
    rotations = motion.local_rotations.copy()
    rotations[span] = quat.unit(eased(quat.continuous(rotations), span, motion.fps, inner_seconds, breadth)[span])
    root = eased(motion.root_position, span, motion.fps, inner_seconds, breadth)
    return replace(motion, local_rotations=rotations, root_position=root)


def _with_edges_eased(motion: Motion, span: slice, inner_seconds: float, roughest: float) -> Motion:
    """The further a span strays from where the take was heading, and the smoother the take, the longer that takes."""
    edges = [edge for edge in (span.start, span.stop) if CONTEXT_FRAMES <= edge <= motion.frames - CONTEXT_FRAMES]
    beyond = [
        slice(edge - CONTEXT_FRAMES, edge) if edge == span.start else slice(edge, edge + CONTEXT_FRAMES)
        for edge in edges
    ]
    is_quiet = roughest < math.inf and all(liveliness(motion[frames]) < _QUIET for frames in (span, *beyond))
    for breadth in _BREADTHS if is_quiet else _BREADTHS[:1]:
        smoothed = _with_span_eased(motion, span, inner_seconds, breadth)
        worst = max((roughness(smoothed[edge - CONTEXT_FRAMES : edge + CONTEXT_FRAMES]) for edge in edges), default=0)
        if worst <= _EDGE_SHARE * roughest:
            break
    return smoothed


def roughness(motion: Motion) -> float:
    """The mean third difference of the body's quaternions plus the root's in metres, which shake it about alike."""
    if motion.frames <= CONTEXT_FRAMES:
        return math.inf
    channels = quat.continuous(motion.local_rotations[:, :BODY_JOINT_COUNT]), motion.root_position
    return float(sum(quat.length(np.diff(values, 3, axis=0)).mean() for values in channels))


def ankle_heights(motion: Motion) -> ndarray:
    """(frames, 2)."""
    return motion.world_pose(BODY_JOINT_COUNT)[1][:, both("ankle"), 1]


def liveliness(motion: Motion) -> float:
    """The mean speed of the body's joints, in metres a second."""
    positions = signals.smooth(motion.world_pose(BODY_JOINT_COUNT)[1], _EDGE_SECONDS * motion.fps / 2)
    return float(quat.length(signals.steps(positions)).mean() * motion.fps)


def calmed(motion: Motion, span: slice, liveliness_around: float) -> Motion:
    """A span that stays where it is, made as quiet as the frames around it. A model fidgets more than a game's idle."""
    edges = motion[np.clip([span.start - 1, span.stop], 0, motion.frames - 1)]
    if span.start == 0 or span.stop == motion.frames:
        edges = edges[np.array([int(span.start == 0)] * 2)]
    share = liveliness_around / max(liveliness(motion[span]), 1e-9)
    if (
        share > _LIVELY_ENOUGH
        or quat.length(np.subtract(*edges.joint_positions()[:, FOOT_JOINTS])).max() > _SAME_STANCE
    ):
        return motion
    shares = np.linspace(0, 1, span.stop - span.start + 2)[1:-1, None]
    between = quat.slerp(edges.local_rotations[:1], edges.local_rotations[1:], shares)
    track = edges.root_position[0] + shares * (edges.root_position[1] - edges.root_position[0])
    rotations, root = motion.local_rotations.copy(), motion.root_position.copy()
    rotations[span] = quat.slerp(between, rotations[span], share)
    root[span] = track + share * (root[span] - track)
    return replace(motion, local_rotations=rotations, root_position=root)


def mended(motion: Motion, span: slice, highest_step: float, most_lowered: float, roughest: float = math.inf) -> Motion:
    """A take whose span joins it smoothly, and whose ankles go no higher than ``highest_step``.

    Args:
        most_lowered: Feet that would have to come down by more metres are taken to be that high on purpose.
        roughest: The ``roughness`` to smooth the span down to. Keyed animation is smoother than a model's.
    """
    for inner_seconds in _SOFTER_SECONDS:
        if not math.inf > roughness(_with_span_eased(motion, span, inner_seconds)[span]) > roughest:
            break
    motion = _with_edges_eased(motion, span, inner_seconds, roughest)
    drops = _excess_lift(motion, span, highest_step)
    if drops is not None and drops.max() <= most_lowered:
        motion = _with_edges_eased(_with_feet_lowered(motion, span, drops), span, inner_seconds, roughest)
        # Easing an edge gives a few millimetres back to a foot that is on its way up there.
        motion = _with_feet_lowered(motion, span, np.maximum(ankle_heights(motion[span]) - highest_step, 0))
    contacts = motion.contacts.copy()
    contacts[span] = feet.with_contacts(motion).contacts[span]
    return replace(motion, contacts=contacts)


def _excess_lift(motion: Motion, span: slice, highest_step: float) -> ndarray | None:
    """How far each ankle should come down in each of the span's frames, if it steps too high."""
    heights = ankle_heights(motion)
    floor = np.percentile(heights.min(1), 20)
    heights = heights[span]
    ceiling = highest_step - 0.06 * (highest_step - floor)
    leaps = heights.min(1).max() > highest_step
    if heights.max() <= highest_step or highest_step < floor + _LOWEST_STEP or leaps:
        return None
    drops = np.zeros_like(heights)
    for side, lifts in enumerate((heights - floor).T):
        # Each swing is scaled as a whole, so that it keeps its arc.
        for start, stop in signals.runs(lifts > (ceiling - floor) / 3):
            above = lifts[start:stop] - (ceiling - floor) / 3
            excess = max(lifts[start:stop].max() - (ceiling - floor), 0)
            drops[start:stop, side] = excess * (above / above.max()) ** 1.3
    return drops


def _with_feet_lowered(motion: Motion, span: slice, drops: ndarray) -> Motion:
    world, positions = motion[span].world_pose(BODY_JOINT_COUNT)
    hips, knees, ankles = _LEG
    targets = positions[:, ankles] - drops[..., None] * quat.Y
    # A leg that straightened to get there would snap, so its foot comes in towards the body instead.
    legs = targets - positions[:, hips]
    bones = quat.length(positions[:, knees] - positions[:, hips]) + quat.length(
        positions[:, ankles] - positions[:, knees]
    )
    longest = np.maximum(0.985 * bones, quat.length(positions[:, ankles] - positions[:, hips]))
    spread = np.sqrt(np.maximum(longest**2 - legs[..., 1] ** 2, 0)) / np.maximum(quat.length(legs * GROUND), 1e-6)
    targets -= legs * GROUND * np.clip(1 - spread, 0, 0.3)[..., None]
    chain = np.stack([positions[:, pair] for pair in _LEG])
    for pair, turn in zip(_LEG, kinematics.reach(chain, targets, quat.rotate(world[:, hips], quat.X)), strict=False):
        world[:, pair] = quat.multiply(turn, world[:, pair])
    # A foot that hung toes down is levelled as far as it would now scrape the floor.
    sunk = -feet.sole_heights(world, kinematics.positions(world, positions[:, 0]))[..., 1]
    radians = signals.envelope(np.clip(sunk, 0, drops), 1) / quat.length(OFFSETS[both("foot")])
    levelling = quat.about(quat.rotate(world[:, ankles], quat.X), -1.3 * radians)
    for pair in (ankles, both("foot")):
        world[:, pair] = quat.multiply(levelling, world[:, pair])
    rotations = motion.local_rotations.copy()
    rotations[span, :BODY_JOINT_COUNT] = kinematics.to_local(world)
    return replace(motion, local_rotations=rotations)
