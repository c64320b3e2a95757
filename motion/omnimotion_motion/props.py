"""How a prop is handled, and its track through time.

A motion keeps its holds and not the tracks, so that a prop stays in the hand on any body and at any frame rate.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.hands import PALMS, WRISTS
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.skeleton import SIDES
from omnimotion_motion.spans import Span

STILL_SECONDS = 0.13
"""The hand rests on a prop for so long on each side of the moment at which it takes it or leaves it."""
NEARING_SECONDS = 0.35
"""Before that it comes in on a set line, and after that it lifts the prop on one."""
LINE_SECONDS = STILL_SECONDS + NEARING_SECONDS
_FREEING_SECONDS = 0.25
SHORTEST_HOLD_SECONDS = 2 * LINE_SECONDS + _FREEING_SECONDS
_LIFT = np.array([0, 0.07, -0.05])
_STAND_OFF = np.array([0, 0.04, -0.1])
"""Those two lines, in metres, for a body that faces +Z."""
_SIDE_CLEARANCE = 0.04
"""The palm comes in from so far off the prop's surface, so that the fingers pass it by."""

Pose = tuple[ndarray, ndarray]
"""World rotations and positions."""


@dataclass(frozen=True, eq=False)
class Spot:
    """Where a prop stands upright."""

    position: ndarray
    """(3,), the middle of its base."""
    heading: float


@dataclass(frozen=True, eq=False)
class Grip:
    """One hand on a prop, in the prop's own frame."""

    side: str
    palm: ndarray
    """(3,), on its surface."""
    rotation: ndarray
    """(4,), the wrist's."""
    fingers: ndarray
    """(15, 4) local rotations that close round it."""


@dataclass(frozen=True, eq=False)
class Hold(Span):
    """The hands have closed on a prop at ``start``, and begin to open at ``end``. ``grips.hold`` makes one."""

    prop: str
    size: ndarray
    grips: tuple[Grip, ...]
    facing: float
    """The holder's heading in the prop's own frame, as it takes it, carries it and leaves it."""
    taken: Spot | None
    left: Spot | None
    """With none, the motion begins or ends with the prop in hand. A spot in the air is for a hand-over."""

    def handlings(self, seconds: ndarray) -> Iterator[tuple[Spot, ndarray]]:
        """The taking and the leaving, each with how many seconds inside the hold these times are from it."""
        if self.taken:
            yield self.taken, seconds - self.start
        if self.left:
            yield self.left, self.end - seconds

    def lifted(self, spot: Spot, inside: ndarray) -> Pose:
        """The prop on its line up from a spot."""
        lift = _progress(inside) * quat.rotate(quat.about(quat.Y, spot.heading + self.facing), _LIFT)
        return quat.about(quat.Y, np.full(len(inside), spot.heading)), spot.position + lift

    def palm_on(self, grip: Grip, prop: Pose, inside: ndarray) -> Pose:
        """A wrist's rotation and its palm's place: on the prop, or outside the hold, on their way to it or from it."""
        (rotations, positions) = prop
        away = quat.rotate(quat.about(quat.Y, self.facing), _STAND_OFF)
        away += quat.rotate(grip.rotation, _SIDE_CLEARANCE * quat.Y)
        places = positions + quat.rotate(rotations, grip.palm + _progress(-inside) * away)
        return quat.multiply(rotations, grip.rotation), places

    def in_hand(self, body: Pose, palms: ndarray) -> Pose:
        """Where a body's hands have the prop. Two hands have it between them."""
        (rotations, positions) = body
        sides = [SIDES.index(grip.side) for grip in self.grips]
        wrists = np.array(WRISTS)[sides]
        turns = quat.multiply(rotations[:, wrists], quat.inverse(np.array([grip.rotation for grip in self.grips])))
        turn = quat.slerp(turns[:, 0], turns[:, -1], 0.5)
        middle = (positions[:, wrists] + quat.rotate(rotations[:, wrists], palms[sides])).mean(1)
        return turn, middle - quat.rotate(turn, np.mean([grip.palm for grip in self.grips], 0))


def _progress(inside: ndarray) -> ndarray:
    """(times, 1): how far along its line a hand is. It passes 1 at its fastest, and would come to rest at 2."""
    return 2 * smoothstep(inside[:, None], STILL_SECONDS, STILL_SECONDS + 2 * NEARING_SECONDS)


def on_line(inside: ndarray) -> ndarray:
    """From 0 to 1: how far a hand is bound to its line, so many seconds inside a hold."""
    return 1 - smoothstep(np.abs(inside), LINE_SECONDS, LINE_SECONDS + _FREEING_SECONDS)


def blended(first: Pose, second: Pose, shares: ndarray) -> Pose:
    return quat.slerp(first[0], second[0], shares), first[1] + shares[:, None] * (second[1] - first[1])


@dataclass(frozen=True, eq=False)
class PropTrack:
    """A prop in each frame of a motion: metres, Y up."""

    size: ndarray
    """(3,), along its own x, y and z."""
    positions: ndarray
    """(frames, 3), the middle of its base."""
    rotations: ndarray
    """(frames, 4), ``xyzw``, from its own frame to the world."""
    held: ndarray
    """(frames,) bool."""
    taken_at: ndarray
    """(frames,): the second at which this holder last took it, or not a number before the first time."""

    @property
    def centres(self) -> ndarray:
        return self.positions + quat.rotate(self.rotations, self.size * quat.Y / 2)

    def __getitem__(self, frames: slice) -> "PropTrack":
        return PropTrack(
            self.size, self.positions[frames], self.rotations[frames], self.held[frames], self.taken_at[frames]
        )

    def scaled(self, factor: float) -> "PropTrack":
        return replace(self, size=self.size * factor, positions=self.positions * factor)


def tracks(holds: Sequence[Hold], body: Pose, fps: float, palms: ndarray = PALMS) -> dict[str, PropTrack]:
    """Each prop's track, by its name, for a body's (frames, joints) world pose."""
    frames = len(body[0])
    seconds = np.arange(frames) / fps
    found: dict[str, PropTrack] = {}
    for hold in sorted(holds, key=lambda hold: hold.start):
        if hold.prop not in found:
            positions = np.zeros((frames, 3), np.float32)
            unheld = np.zeros(frames, bool)
            found[hold.prop] = PropTrack(hold.size, positions, quat.identity(frames), unheld, np.full(frames, np.nan))
            _stand(found[hold.prop], slice(None), hold.taken)
        track = found[hold.prop]
        held = slice(*np.searchsorted(seconds, [hold.start, hold.end]))
        pose = hold.in_hand((body[0][held], body[1][held]), palms)
        # If a hand falls short, the prop still leaves its spot smoothly, and the gap is reported as a miss.
        for spot, inside in hold.handlings(seconds[held]):
            pose = blended(pose, hold.lifted(spot, inside), 1 - smoothstep(inside, STILL_SECONDS, LINE_SECONDS))
        track.rotations[held], track.positions[held] = pose
        track.held[held] = True
        track.taken_at[held.start :] = hold.start
        _stand(track, slice(held.stop, None), hold.left)
    return {name: replace(track, rotations=quat.continuous(track.rotations)) for name, track in found.items()}


def _stand(track: PropTrack, frames: slice, spot: Spot | None) -> None:
    if spot:
        track.positions[frames] = spot.position
        track.rotations[frames] = quat.about(quat.Y, spot.heading)


def shared(holders: Iterable[Mapping[str, PropTrack]]) -> dict[str, PropTrack]:
    """The tracks of several characters' props, of one size and clock. Each prop is with whoever took it last."""
    by_name: dict[str, list[PropTrack]] = {}
    for holder in holders:
        for name, track in holder.items():
            by_name.setdefault(name, []).append(track)
    return {name: _with_last_taker(versions) for name, versions in by_name.items()}


def _with_last_taker(versions: list[PropTrack]) -> PropTrack:
    # Until anyone takes it, it is where the first to take it finds it.
    versions = sorted(versions, key=lambda track: np.isnan(track.taken_at).sum())
    latest = np.nan_to_num([track.taken_at for track in versions], nan=-np.inf).argmax(0)
    chosen = (latest, np.arange(len(latest)))
    names = ("positions", "rotations", "held", "taken_at")
    positions, rotations, held, taken_at = (
        np.array([getattr(track, name) for track in versions])[chosen] for name in names
    )
    return PropTrack(versions[0].size, positions, quat.continuous(rotations), held, taken_at)
