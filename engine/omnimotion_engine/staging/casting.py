"""Check a stage's request, and give each character its own."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count

import numpy as np

from omnimotion_characters.formats.limits import check_fps
from omnimotion_engine import spatial
from omnimotion_engine.planning import MIN_SECONDS
from omnimotion_engine.requests import is_file_name, shown
from omnimotion_engine.scenes import paces
from omnimotion_engine.staging import pairs
from omnimotion_engine.staging.pairs import PairedAction
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.things import Scene
from omnimotion_motion.timing import FPS
from omnimotion_proto.v1.request_pb2 import GenerateRequest, StageRequest, Together

MOST_CHARACTERS = 32
MOST_SECONDS = 1200
MOST_CHARACTER_SECONDS = 3600
"""Of all the cast together, since every motion is held whole."""
_MOST_TOGETHER = 500
_LONGEST_ACTION_SECONDS = 300
_SOON_SECONDS = 1
_FASTEST_TEMPO, _SLOWEST_TEMPO = 1.5, 0.5
_NOT_OF_A_CHARACTER = {
    **dict.fromkeys(("loop", "cycle", "direction", "rest", "turn", "edit"), "it makes a clip for one character alone"),
    "scene": "the stage has one for all",
}
_SPACING_METRES = 1.5
_ROOM_METRES = 0.6


@dataclass(frozen=True)
class Booking:
    """An entry of ``together``, checked."""

    number: int
    name: str
    action: PairedAction
    who: tuple[int, int]
    first: int
    prop: str
    position: np.ndarray | None

    @property
    def where(self) -> str:
        return f"together[{self.number}]"

    @property
    def end(self) -> int:
        return self.first + round(self.action.seconds * FPS)


def check(request: StageRequest) -> None:
    """Refuse what is wrong whatever the request's files hold."""
    if not 1 <= len(request.cast) <= MOST_CHARACTERS:
        raise OmniMotionError(f"cast: must have from 1 to {MOST_CHARACTERS} characters, not {len(request.cast):,}")
    if len(request.together) > _MOST_TOGETHER:
        raise OmniMotionError(f"together: {len(request.together):,} entries is over the limit of {_MOST_TOGETHER}")
    if request.HasField("seconds"):
        check_length(request.seconds, len(request.cast))
    if request.output.HasField("fps"):
        check_fps(request.output.fps)
    if request.output.rig:
        raise OmniMotionError("output.rig: give each character its own, in cast[].output.rig")
    for name in ("in_place", "raw"):
        if getattr(request.output, name):
            raise OmniMotionError(f"output.{name}: on a stage, the characters would no longer meet each other")
    names: set[str] = set()
    for number, member in enumerate(request.cast):
        where = f"cast[{number}]"
        if not is_file_name(member.name):
            raise OmniMotionError(f"{where}.name: give one of letters, digits, '-' and '_', not {shown(member.name)}")
        if member.name.casefold() in names:
            raise OmniMotionError(f"{where}.name: another character is already called {shown(member.name)}")
        names.add(member.name.casefold())
        for field, value in member.ListFields():
            if field.name in _NOT_OF_A_CHARACTER and value is not False:
                raise OmniMotionError(f"{where}.{field.name}: not on a stage, as {_NOT_OF_A_CHARACTER[field.name]}")
        for field, _ in member.output.ListFields():
            if field.name != "rig":
                raise OmniMotionError(f"{where}.output.{field.name}: a character gives only its rig; use output")


def check_length(seconds: float, characters: int) -> None:
    most = min(MOST_SECONDS, MOST_CHARACTER_SECONDS // characters)
    if not MIN_SECONDS <= seconds <= most:
        raise OmniMotionError(f"seconds: must be from {MIN_SECONDS} to {most:,} for this cast, not {seconds:g}")


def bookings(request: StageRequest, scene: Scene) -> list[Booking]:
    """In order of time."""
    found = [_booking(entry, number, request, scene) for number, entry in enumerate(request.together)]
    found.sort(key=lambda booking: booking.first)
    latest: dict[int, Booking] = {}
    for booking in found:
        for member in booking.who:
            if member in latest and latest[member].end > booking.first:
                raise OmniMotionError(
                    f"{booking.where}.time: {request.cast[member].name} is busy with {latest[member].where} "
                    f"until {latest[member].end / FPS:.3g} s"
                )
            latest[member] = booking
    return found


def _action_name(words: str, where: str) -> str:
    names = {alias: name for name, action in pairs.load().items() for alias in (name, *action.called)}
    names = {re.sub("[^a-z]", "", alias): name for alias, name in names.items()}
    if (name := names.get(re.sub("[^a-z]", "", words.lower()))) is None:
        raise OmniMotionError(f"{where}: there is no action {shown(words)}; there are {', '.join(pairs.load())}")
    return name


def _booking(entry: Together, number: int, request: StageRequest, scene: Scene) -> Booking:
    where = f"together[{number}]"
    name = _action_name(entry.action, f"{where}.action")
    action = pairs.load()[name]
    cast = [member.name for member in request.cast]
    if len(entry.who) != 2 or entry.who[0] == entry.who[1]:
        raise OmniMotionError(f"{where}.who: must be two different names, not {shown(list(entry.who))}")
    for who in entry.who:
        if who not in cast:
            raise OmniMotionError(f"{where}.who: the cast has no {shown(who)}; there are {', '.join(cast)}")
    if not entry.HasField("time"):
        raise OmniMotionError(f"{where}: time is missing")
    first = spatial.frame_at(entry.time, MOST_SECONDS * FPS, f"{where}.time")

    shortest = action.seconds / _FASTEST_TEMPO
    longest = _LONGEST_ACTION_SECONDS if action.repeat else action.seconds / _SLOWEST_TEMPO
    left = request.seconds - first / FPS if request.HasField("seconds") else MOST_SECONDS
    seconds = entry.seconds if entry.HasField("seconds") else max(min(action.seconds, left), shortest)
    if not shortest <= seconds <= longest:
        raise OmniMotionError(f"{where}.seconds: must be from {shortest:.2f} to {longest:.4g}, not {seconds:g}")
    if round(seconds * FPS) > round(left * FPS):
        ends = first / FPS + seconds
        raise OmniMotionError(
            f"{where}: it lasts until {ends:.3g} s, past the end of the stage at {request.seconds:g} s"
        )

    prop = getattr(entry, "with")
    if entry.HasField("with") and action.passing is None:
        raise OmniMotionError(f"{where}.with: only a hand-over takes a prop")
    if entry.HasField("with") and (kind := scene.named(prop, f"{where}.with").kind) != "prop":
        raise OmniMotionError(f'{where}.with: {prop!r} is of the kind "{kind}", not "prop"')
    position = np.array(spatial.numbers(entry.position, 3, f"{where}.position")) if entry.position else None
    partners = cast.index(entry.who[0]), cast.index(entry.who[1])
    action = action.without_hands() if prop else action
    return Booking(number, name, action.lasting(seconds), partners, first, prop, position)


def placed(request: StageRequest, scene: Scene, booked: list[Booking]) -> list[GenerateRequest]:
    """The cast's requests. Those that do not say where they start stand in a row, and they face each other.

    One that has a meeting at once starts in front of its partner.
    """
    members = [GenerateRequest() for _ in request.cast]
    for member, given in zip(members, request.cast, strict=True):
        member.CopyFrom(given)
    places = [_given_place(member, scene, f"cast[{number}]") for number, member in enumerate(members)]
    row = (np.array([step * _SPACING_METRES, 0, 0]) for step in count())
    for number, member in enumerate(members):
        if places[number] is None:
            taken = [place for place in places if place is not None]
            spots = chain(_before_partner(number, booked, members, places), row)
            places[number] = place = next(spot for spot in spots if _has_room(spot, taken, scene))
            member.start.position.extend(place)
    partners = {who: {*entry.who} - {who} for entry in reversed(request.together) for who in entry.who}
    for member in members:
        if member.start.position and not (member.start.HasField("heading") or member.start.motion or member.path):
            wanted = partners.get(member.name) or {other.name for other in members} - {member.name}
            others = [own for other, own in zip(members, places, strict=True) if other.name in wanted]
            if (faced := _faced(member, others, scene, meets=member.name in partners)) is not None:
                way = faced - np.array(member.start.position)
                member.start.heading = math.degrees(math.atan2(way[0], way[2]))
    return members


def _before_partner(
    member: int, booked: list[Booking], members: list[GenerateRequest], places: list[np.ndarray | None]
) -> Iterator[np.ndarray]:
    for booking in [booking for booking in booked if member in booking.who][:1]:
        partner = sum(booking.who) - member
        if (place := places[partner]) is not None and booking.first < _SOON_SECONDS * FPS:
            start = members[partner].start
            radians = math.radians(start.heading) if start.HasField("heading") else math.pi / 2
            apart = -sum(role.body[0].at[1] for role in booking.action.roles if role.body[0].at)
            yield place + apart * quat.rotate(quat.about(quat.Y, radians), quat.Z)


def _given_place(member: GenerateRequest, scene: Scene, where: str) -> np.ndarray | None:
    """Roughly where it starts, if its request settles that."""
    if member.start.position:
        return np.array(spatial.numbers(member.start.position, 3, f"{where}.start.position"))
    for point in member.path:
        if round(point.time * FPS, 0) == 0:
            return np.array([point.x, 0, point.z])
    for entry in member.timeline[:1]:
        if entry.HasField("on") and not entry.HasField("to") and not paces.travels(entry.text):
            return scene.named(entry.on, f"{where}.timeline[0].on").position
    is_aimed = any(target.joint == "pelvis" and not target.time for target in member.targets)
    return np.zeros(3) if member.start.motion or member.keep or is_aimed else None


def _has_room(place: np.ndarray, taken: list[np.ndarray], scene: Scene) -> bool:
    """A thing that is as wide as a room is one, and has room inside."""
    furniture = (thing for thing in scene if thing.mesh is None or thing.size[::2].min() < 2 * _SPACING_METRES)
    is_cramped = any(thing.distances(place) < _ROOM_METRES / 2 and thing.centre[1] > 0.05 for thing in furniture)
    return not is_cramped and all(quat.length((place - other)[::2]) > _ROOM_METRES for other in taken)


def _faced(member: GenerateRequest, others: list[np.ndarray | None], scene: Scene, *, meets: bool) -> np.ndarray | None:
    """One who is only told to walk goes along +Z, as it would alone."""
    first = member.timeline[0] if member.timeline else None
    for thing in scene:
        if first and thing.name == (first.to or first.on):
            return thing.position
    if not others or (paces.travels(first.text if first else member.text) and not meets):
        return None
    return np.mean(np.array(others), 0)
