"""Turn the chest, the head and the eyes to what is looked at. Each frame is turned alone, so any piece can be."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from omnimotion_motion import kinematics
from omnimotion_motion import quaternions as quat
from omnimotion_motion.face.bones import EYES, WIDEST_GAZE_RADIANS
from omnimotion_motion.gazes import TURNING_SECONDS, Gaze
from omnimotion_motion.motion import Miss, Motion
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.skeleton import JOINT, PARTS, REST, both
from omnimotion_motion.spans import Span

_CHEST = JOINT["spine3"]
_NECK = JOINT["neck"]
_HEAD = JOINT["head"]
_COLLARS = both("collar")
_SHOULDERS = both("shoulder")
_UP_TO_THE_EYES = max(EYES) + 1
_CHEST_SHARE = 0.25
"""Of a turn, as the model is taught."""
_NECK_SHARE = 0.4
_HEAD_LIMITS = np.radians([58, 45, 75])
"""How far the head turns on the chest: down, up and to either side."""
_EASY_SHARE = 0.9
_STRAINING_RADIANS = np.radians(25)
"""Where the head would pass that share of its limits, the chest turns further, by up to this angle."""
_BEHIND_RADIANS = np.radians([135, 175])
_TOO_NEAR_METRES = (0.15, 0.25)
"""Over these ranges a gaze lets go. So the head does not whip round as a point passes behind it, or up to the mouth."""
_STEEP_COSINE = 0.5
_UPRIGHT_COSINES = (0.2, 0.6)
_MOST_TILT_RADIANS = np.radians(30)
_KEPT_TILT_SHARE = 0.5
"""Of the tilt that the model gave the head."""
_ROUNDS = 3
"""The eyes move as the head turns, which changes the way to a near point."""
_SACCADE_SECONDS = 0.1
_NOTICED_DEGREES = 5


def eye_place(rotations: ndarray, positions: ndarray, rest: ndarray = REST) -> ndarray:
    """(frames, 3), between the eyes. A body that has none is taken to have them where ours does."""
    has_eyes = (rest[EYES] != rest[_HEAD]).any()
    body = rest if has_eyes else REST
    return positions[:, _HEAD] + quat.rotate(rotations[:, _HEAD], body[EYES].mean(0) - body[_HEAD])


def turned(motion: Motion, seconds: ndarray, gazes: Sequence[Gaze], free_chest: ndarray, free_head: ndarray) -> Motion:
    """With its gazes.

    Args:
        seconds: The time of each frame.
        free_chest: For each frame, from 0 to 1: how far the chest may help. The arms go with it.
        free_head: Likewise for the head and the eyes.
    """
    rotations = motion.local_rotations.copy()
    for gaze in gazes:
        shares = gaze.head_shares(seconds) * free_head
        if len(frames := np.flatnonzero(shares)):
            body = rotations[frames, :_UP_TO_THE_EYES]
            points = gaze.points_at(seconds[frames]) - motion.root_position[frames]
            shares = shares[frames] * _visibility(body, points)
            _turn_chest(body, points, shares * free_chest[frames])
            _turn_head(body, points, shares)
            rotations[frames, :_UP_TO_THE_EYES] = body
    for gaze in gazes:
        shares = eye_shares(gaze, seconds) * free_head
        if len(frames := np.flatnonzero(shares)):
            body = rotations[frames, :_UP_TO_THE_EYES]
            points = gaze.points_at(seconds[frames]) - motion.root_position[frames]
            _turn_eyes(body, points, shares[frames] * _visibility(body, points))
            rotations[frames, :_UP_TO_THE_EYES] = body
    return motion.posed(rotations, motion.root_position)


def eye_shares(gaze: Gaze, seconds: ndarray) -> ndarray:
    """The eyes jump to a point as the head sets off, and leave it first too."""
    fixation = Span(gaze.start - TURNING_SECONDS + _SACCADE_SECONDS, gaze.end)
    return fixation.shares(seconds, _SACCADE_SECONDS, _SACCADE_SECONDS)


def _pose(body: ndarray) -> tuple[ndarray, ndarray]:
    """Of local rotations, with the pelvis at the origin."""
    rotations = kinematics.to_world(body)
    return rotations, kinematics.positions(rotations, np.zeros(3))


def _seen_from_chest(body: ndarray, points: ndarray) -> tuple[ndarray, ndarray]:
    """The way from the eyes to each point, and the head's rotation, both in the chest's frame."""
    rotations, positions = _pose(body)
    to_chest = quat.inverse(rotations[:, _CHEST])
    ways = quat.rotate(to_chest, points - eye_place(rotations, positions))
    return ways, quat.multiply(to_chest, rotations[:, _HEAD])


def _swings(ways: ndarray) -> ndarray:
    """The shortest turns from straight ahead to these directions, as rotation vectors: down, to the left, and 0."""
    return quat.to_axis_angle(quat.between(quat.Z, ways))


def _angles(ways: ndarray) -> ndarray:
    """(frames, 3) radians down, to the left, and 0. Straight up and down, where left has no meaning, it fades to 0."""
    ways = quat.unit(ways)
    level = quat.length(ways[:, ::2])
    left = np.arctan2(ways[:, 0], ways[:, 2]) * smoothstep(level, 0, _STEEP_COSINE)
    return np.stack([np.arctan2(-ways[:, 1], level), left, np.zeros_like(left)], 1)


def _visibility(body: ndarray, points: ndarray) -> ndarray:
    ways, _ = _seen_from_chest(body, points)
    in_front = 1 - smoothstep(np.abs(_angles(ways)[:, 1]), *_BEHIND_RADIANS)
    return in_front * smoothstep(quat.length(ways), *_TOO_NEAR_METRES)


def _turn_chest(body: ndarray, points: ndarray, shares: ndarray) -> None:
    ways, head = _seen_from_chest(body, points)
    wanted = _angles(ways)
    angles = _CHEST_SHARE * (wanted - _angles(quat.rotate(head, quat.Z)))
    beyond_the_head = wanted - angles - _within_limits(wanted - angles, _EASY_SHARE)
    angles += _STRAINING_RADIANS * np.tanh(beyond_the_head / _STRAINING_RADIANS)
    spine = PARTS["torso"]
    turns = quat.from_axis_angle(angles * shares[:, None] / len(spine))
    body[:, spine] = quat.multiply(body[:, spine], turns[:, None])
    # Arms go on hanging as the chest bends, and do not swing out with it.
    hinges = quat.rotate(quat.inverse(body[:, _COLLARS]), quat.X)
    body[:, _SHOULDERS] = quat.multiply(quat.about(hinges, -(angles[:, 0] * shares)[:, None]), body[:, _SHOULDERS])


def _facing(angles: ndarray) -> ndarray:
    """The rotations that face these ways with no tilt."""
    return quat.multiply(quat.about(quat.Y, angles[:, 1]), quat.about(quat.X, angles[:, 0]))


def _within_limits(angles: ndarray, share: float = 1) -> ndarray:
    (down, up, sideways) = share * _HEAD_LIMITS
    return np.clip(angles, [-up, -sideways, 0], [down, sideways, 0])


def _tilts(heads: ndarray) -> ndarray:
    """Radians by which the left ear is raised, for heads in world space. It is 0 for one that faces up or down."""
    return np.arcsin(quat.rotate(heads, quat.X)[:, 1].clip(-1, 1))


def _turn_head(body: ndarray, points: ndarray, shares: ndarray) -> None:
    own = body[:, [_NECK, _HEAD]]
    world = kinematics.to_world(body)
    chests = world[:, _CHEST]
    upright = smoothstep(quat.rotate(chests, quat.Y)[:, 1], *_UPRIGHT_COSINES)
    kept_tilts = _KEPT_TILT_SHARE * _tilts(world[:, _HEAD])
    for _ in range(_ROUNDS):
        ways, head = _seen_from_chest(body, points)
        wanted = _facing(_within_limits(_angles(ways)))
        # People keep their eyes level, though the chest leans.
        levelling = (kept_tilts - _tilts(quat.multiply(chests, wanted))).clip(-_MOST_TILT_RADIANS, _MOST_TILT_RADIANS)
        wanted = quat.multiply(wanted, quat.about(quat.Z, levelling * upright))
        neck_turns = quat.slerp(quat.IDENTITY, quat.multiply(wanted, quat.inverse(head)), _NECK_SHARE)
        body[:, _NECK] = quat.multiply(neck_turns, body[:, _NECK])
        body[:, _HEAD] = quat.multiply(quat.inverse(body[:, _NECK]), wanted)
    body[:, [_NECK, _HEAD]] = quat.slerp(own, body[:, [_NECK, _HEAD]], shares[:, None])


def _turn_eyes(body: ndarray, points: ndarray, shares: ndarray) -> None:
    rotations, positions = _pose(body)
    swings = _swings(quat.rotate(quat.inverse(rotations[:, [_HEAD]]), points[:, None] - positions[:, EYES]))
    swings /= np.maximum(quat.length(swings) / WIDEST_GAZE_RADIANS, 1)[..., None]
    body[:, EYES] = quat.slerp(body[:, EYES], quat.from_axis_angle(swings), shares[:, None])


def misses(motion: Motion, seconds: ndarray, gazes: Sequence[Gaze], *, with_eyes: bool = True) -> tuple[Miss, ...]:
    """The worst moment of each gaze that is not held, while no later one has a claim on the head.

    Without eyes that move, the head itself must face the point.
    """
    found = []
    unclaimed = np.ones(len(seconds), bool)
    for gaze in reversed(gazes):
        frames = np.flatnonzero(unclaimed & gaze.holds_at(seconds))
        unclaimed &= gaze.head_shares(seconds) == 0
        if not (gaze.goal and len(frames)):
            continue
        rotations, positions = motion[frames].world_pose(_UP_TO_THE_EYES)
        origins = positions[:, EYES] if with_eyes else eye_place(rotations, positions)[:, None]
        facings = rotations[:, EYES if with_eyes else [_HEAD]]
        ways = gaze.points_at(seconds[frames])[:, None] - origins
        degrees = np.degrees(quat.length(_swings(quat.rotate(quat.inverse(facings), ways)))).mean(1)
        degrees *= quat.length(ways).min(1) > _TOO_NEAR_METRES[1]
        if degrees.max() > _NOTICED_DEGREES:
            found.append(Miss(gaze.goal, "head", float(seconds[frames[degrees.argmax()]]), 0.0, float(degrees.max())))
    return tuple(reversed(found))


def refit(
    body: tuple[ndarray, ndarray], rest: ndarray, gazes: Sequence[Gaze], motion: Motion, our_gazes: Sequence[Gaze]
) -> None:
    """Turn the head of a body of other proportions, in place, to see each point as the motion's own head does.

    Args:
        body: Its world rotations and positions.
        our_gazes: The same gazes for the motion's own body, which has its props in other places.
    """
    (rotations, positions) = body
    seconds = np.arange(motion.frames) / motion.fps
    our_rotations, our_positions = motion.world_pose(_UP_TO_THE_EYES)
    our_eyes = eye_place(our_rotations, our_positions)
    for gaze, our_gaze in zip(gazes, our_gazes, strict=True):
        shares = gaze.head_shares(seconds)
        if not len(frames := np.flatnonzero(shares)):
            continue
        points = gaze.points_at(seconds[frames])
        our_points = our_gaze.points_at(seconds[frames])
        our_body = motion.local_rotations[frames, :_UP_TO_THE_EYES]
        shares = shares[frames] * _visibility(our_body, our_points - motion.root_position[frames])
        tried = rotations[frames, : _HEAD + 1]
        for _ in range(_ROUNDS):
            parallax = quat.between(our_points - our_eyes[frames], points - eye_place(tried, positions[frames], rest))
            tried[:, _HEAD] = quat.multiply(parallax, our_rotations[frames, _HEAD])
        turns = quat.multiply(tried[:, _HEAD], quat.inverse(rotations[frames, _HEAD]))
        on_head = np.ix_(frames, np.array([_HEAD, *PARTS["face"]]))
        rotations[on_head] = quat.multiply(quat.slerp(quat.IDENTITY, turns, shares)[:, None], rotations[on_head])
