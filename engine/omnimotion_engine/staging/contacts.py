"""Close the last gaps of a paired action, between the two bodies as their files will show them.

The model is given goals for trunks that do only what is keyed. It makes others, and a rig has its own proportions. So
the hands' goals are found again from the trunks as they came out, and those trunks are then held where they are.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_engine.staging.casting import Booking
from omnimotion_engine.staging.duet import Duet
from omnimotion_engine.staging.meeting import Meeting
from omnimotion_engine.staging.physique import Physique, Pose
from omnimotion_motion import aims, cleanup, feet, kinematics, reaching
from omnimotion_motion.goals import Goals
from omnimotion_motion.motion import Miss, Motion
from omnimotion_motion.skeleton import PARTS
from omnimotion_motion.timing import FPS

Gaps = list[tuple[str, int, float]]
"""As ``Duet.gaps`` gives them."""

FIELD = "together"
_MARGIN_FRAMES = 30
"""A correction has died away so far from its goals."""
_ITERATIONS = 8
_MOST_METRES = 0.5
_ROUNDS = 2
_LEGS = PARTS["legs"][1:]
_NOTICED_METRES = 0.03


def aims_of(goals: Goals, booking: Booking, size: float) -> ndarray:
    """From the goals of an action's own frames, in the stage's metres, for a body of this size."""
    found = []
    given = goals.placed | ~np.isnan(goals.rotations[..., 0])
    for joint in np.flatnonzero(given.any(0)).tolist():
        frames = np.flatnonzero(given[:, joint])
        places, rotations = goals.positions[frames, joint] / size, goals.rotations[frames, joint]
        headings = np.nan if joint else goals.headings[frames]
        found.append(
            aims.over(
                booking.first + frames, joint, places, rotations, headings=headings, field=FIELD, number=booking.number
            )
        )
    return aims.merged(*found)


def closed(meeting: Meeting, motions: Sequence[Motion]) -> tuple[list[Motion], list[Miss]]:
    """Both partners' motions with their action met, and the touches that still fail."""
    duet, booking = meeting.duet, meeting.booking
    first = booking.first
    window = slice(max(first - _MARGIN_FRAMES, 0), first + duet.frames + _MARGIN_FRAMES)
    in_window = replace(booking, first=first - window.start)
    made = [_part(motion, window) for motion in motions]
    parts, gaps = _closed(duet, in_window, made, as_keyed=False)
    if gaps:
        # Bodies that lean further than is keyed may have no room to part and still reach. The keyed trunks have.
        parts, gaps = min((parts, gaps), _closed(duet, in_window, made, as_keyed=True), key=lambda way: _sum(way[1]))
    misses = [Miss(booking.where, joint, (first + frame) / FPS, metres, 0.0) for joint, frame, metres in gaps]
    return [_put_back(motion, part, window) for motion, part in zip(motions, parts, strict=True)], misses


def _closed(duet: Duet, booking: Booking, made: Sequence[Motion], *, as_keyed: bool) -> tuple[list[Motion], Gaps]:
    parts = list(made)
    action = slice(booking.first, booking.first + duet.frames)

    def poses() -> list[Pose]:
        whole = (body.pose(part) for body, part in zip(duet.bodies, parts, strict=True))
        return [(rotations[action], positions[action]) for rotations, positions in whole]

    for round_number in range(_ROUNDS):
        trunks = duet.poses if as_keyed and not round_number else duet.parted(poses())
        for role, body in enumerate(duet.bodies):
            goals = duet.goals(role, trunks, with_elbows=True)
            # At first the model's own trunk may lean, to help a hand to get there.
            for joint in duet.held_joints(role) if round_number or as_keyed else ():
                goals.rotations[:, joint], goals.positions[:, joint] = (own[:, joint] for own in trunks[role])
            parts[role] = _met(parts[role], body, aims_of(goals, booking, body.size))
    return parts, [(joint, frame, metres) for joint, frame, metres in duet.gaps(poses()) if metres > _NOTICED_METRES]


def _sum(gaps: Gaps) -> float:
    return sum(metres for _, _, metres in gaps)


def _part(motion: Motion, window: slice) -> Motion:
    assert motion.aims is not None
    own = aims.between(motion.aims, window.start, window.stop).copy()
    own["frame"] -= window.start
    return replace(motion[window], aims=own)


def _met(part: Motion, body: Physique, new: ndarray) -> Motion:
    """With these in place of the action's aims. A rig meets them as it is posed, and our own body does so here."""
    assert part.aims is not None
    is_old = (part.aims["field"] == FIELD.encode()) & (part.aims["number"] == new["number"][0])
    own = aims.merged(part.aims[~is_old], new)
    if body.rig is None:
        part = _on_its_legs(part, reaching.reached(part, aims.goals_of(own, 0, part.frames), _ITERATIONS, _MOST_METRES))
    return replace(part, aims=own)


def _on_its_legs(before: Motion, after: Motion) -> Motion:
    """With the legs bent again from how they were. Least squares could take a nearly straight knee either way."""
    rotations, positions = before.world_pose()
    ankles = positions[:, feet.ANKLES]
    turned = after.world_pose()[0]
    turned[:, _LEGS] = rotations[:, _LEGS]
    cleanup.place_ankles(turned, kinematics.positions(turned, after.root_position), ankles)
    return after.posed(kinematics.to_local(turned), after.root_position)


def _put_back(motion: Motion, part: Motion, window: slice) -> Motion:
    assert motion.aims is not None and part.aims is not None
    rotations = motion.local_rotations.copy()
    root = motion.root_position.copy()
    rotations[window] = part.local_rotations
    root[window] = part.root_position
    inside = part.aims.copy()
    inside["frame"] += window.start
    outside = motion.aims[(motion.aims["frame"] < window.start) | (motion.aims["frame"] >= window.stop)]
    return feet.with_contacts(replace(motion.posed(rotations, root), aims=aims.merged(outside, inside)))
