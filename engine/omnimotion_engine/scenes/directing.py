"""Walk through a timeline, and turn each ``to`` and ``on`` into moves from wherever the body then is."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_characters.body.mesh import sitter
from omnimotion_engine.scenes import flights, moves, paces, routes
from omnimotion_engine.scenes.courses import course_along
from omnimotion_engine.scenes.flights import Stance
from omnimotion_engine.scenes.floors import is_in_the_way
from omnimotion_engine.scenes.moves import Draft, Move
from omnimotion_engine.scenes.paces import Pace
from omnimotion_engine.scenes.routes import NoWayError
from omnimotion_motion import aims
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.ground import SAME_LEVEL, ground_under
from omnimotion_motion.seating import Seat
from omnimotion_motion.things import Scene, Thing
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND, Placement
from omnimotion_proto.v1.request_pb2 import TimelineEntry

SEAT_HEIGHTS = (0.15, 1.3)
"""Metres, for our body. A small character finds a table's height in a stool."""
MOST_HURRY = 1.5
_MOST_LEISURE = 1.15
"""A move is made at most so many times faster or slower than its own pace, to fit its seconds."""
SHORTEST_FRAMES = 15
_THERE_METRES = 0.08
_THERE_RADIANS = 0.15
_STEP_SECONDS = 0.55


def goes_somewhere(entry: TimelineEntry) -> bool:
    return entry.HasField("to") or entry.HasField("on")


@contextmanager
def blaming(where: str, thing: Thing) -> Iterator[None]:
    try:
        yield
    except NoWayError as error:
        raise NoWayError(f"{where}: there is no way to {thing.name!r}: {error}") from error
    except OmniMotionError as error:
        raise OmniMotionError(f"{where}: {error}") from error


class Director:
    """Everything is at our size, which is that of the request divided by ``size``.

    Args:
        is_placed: Whether the request says where it starts. If not, a first prompt that is ``on`` a thing starts there.
        asked: The request's own aims.
        speed: Metres a second, in place of the prompts' own paces.
    """

    def __init__(
        self,
        scene: Scene,
        size: float,
        start: Placement,
        is_placed: bool,
        asked: ndarray,
        speed: float | None,
    ) -> None:
        self.draft = Draft()
        self._scene = scene
        self._size = size
        self._asked = asked[(asked["joint"] == 0) & ~np.isnan(asked["position"][:, 0])]
        self._speed = speed
        self._is_placed = is_placed
        self._place = np.array(start.shift, float)
        self._place[1] = ground_under(scene, self._place)
        self._heading: float | None = start.radians
        self._seat: Seat | None = None
        self._steps: Thing | None = None
        self.start = Placement(start.radians, self._place)
        """Its y is the height of the ground."""
        self.natural_seconds: list[float | None] = []
        """For each entry, how long it takes at its own pace, if its moves are all that it does."""

    def direct(
        self,
        entries: Sequence[TimelineEntry],
        texts: Sequence[str],
        lengths: Sequence[int | None],
        usual: int,
        *,
        rehearsing: bool = False,
    ) -> None:
        """An entry with no length in frames takes as long as its moves do, and ``usual`` more if it goes on after.

        While ``rehearsing``, the lengths are not yet final, so nothing is refused for them.
        """
        last_going = max((number for number, entry in enumerate(entries) if goes_somewhere(entry)), default=-1)
        for number, (entry, text, frames) in enumerate(zip(entries, texts, lengths, strict=True)):
            self.draft.entry = number
            own, lasts = self._moves(entry, text, f"timeline[{number}]")
            if not number:
                self.draft.levels.append((0, float(self.start.shift[1])))
            natural = sum(move.frames for move in own)
            self.natural_seconds.append((max(natural, SHORTEST_FRAMES) + usual * lasts) / FPS if own else None)
            frames = frames or max(natural + usual * lasts, SHORTEST_FRAMES)
            frames = max(frames, natural + SHORTEST_FRAMES * lasts) if rehearsing else frames
            asked = aims.between(self._asked, self.draft.frame + 1, self.draft.frame + frames - 1)
            if goes_somewhere(entry) and len(asked) and not rehearsing:
                raise OmniMotionError(f"{aims.field_of(asked[0])}: timeline[{number}] already says where the body is")
            self._lay(own, frames, text, lasts=lasts, is_bound=number < last_going)

    def _lay(self, own: list[Move], frames: int, text: str, *, lasts: bool, is_bound: bool) -> None:
        """Its moves at about their own pace, and then what it does for the rest of its frames."""
        natural = sum(move.frames for move in own)
        least_left = SHORTEST_FRAMES * lasts
        if (frames - least_left) * MOST_HURRY < natural:
            raise OmniMotionError(
                f"timeline[{self.draft.entry}].seconds: {frames / FPS:.3g} is too short, as it takes "
                f"{(natural + least_left) / FPS:.1f} s at its own pace; give more, or none"
            )
        moving = min(frames - least_left, natural if lasts else round(natural * _MOST_LEISURE))
        moving = frames if own and frames - moving < SHORTEST_FRAMES else moving
        ends = np.rint(np.cumsum([0, *(move.frames for move in own)]) * moving / max(natural, 1)).astype(int)
        for move, count in zip(own, np.diff(ends).tolist(), strict=True):
            move.lay(self.draft, count)
        if left := frames - moving:
            for move in self._remaining(text, left, lasts=lasts, is_bound=is_bound):
                move.lay(self.draft, move.frames)

    def _moves(self, entry: TimelineEntry, text: str, where: str) -> tuple[list[Move], bool]:
        """What takes an entry where it should be, and whether its own action is still to come after that."""
        to = self._scene.named(entry.to, f"{where}.to") if entry.HasField("to") else None
        on = self._scene.named(entry.on, f"{where}.on") if entry.HasField("on") else None
        if on and on.kind not in ("seat", "steps"):
            raise OmniMotionError(f'{where}.on: {on.name!r} is of the kind "{on.kind}", not "seat" or "steps"')
        to = None if to is on else to
        is_first = not self.draft.entry
        if is_first and (seat := self._seat_under_start()):
            with blaming("start", seat):
                self._start_at(seat, text if on is seat else "")
        elif is_first and on and not (self._is_placed or entry.HasField("to")):
            with blaming(f"{where}.on", on):
                self._start_at(on, text)
        own: list[Move] = []
        rises = self._seat is not None and paces.stands_up(text)
        if self._seat and (to or rises or on is not self._seat.thing):
            own.append(moves.StandUp(text if rises else "stand up", moves.STANDING_UP_FRAMES, self._seat))
            on = None if on is self._seat.thing and not to else on
            self._seat = None
        if to:
            with blaming(f"{where}.to", to):
                own += self._walk_to(to, text)
        if on is None:
            return own, not (to or (rises and not paces.travels(text)))
        with blaming(f"{where}.on", on):
            if on.kind == "steps":
                return self._take_steps(own, on, text)
            if self._seat is None:
                own += self._walk_to(on, text if paces.travels(text) else "walk")
                self._seat = self._seat_of(on)
                sitting_down = text if paces.sits_down(text) and not paces.travels(text) else "sit down"
                own.append(moves.SitDown(sitting_down, moves.SITTING_DOWN_FRAMES, self._seat))
                return own, not (paces.sits_down(text) or paces.travels(text))
        return own, True

    def _seat_under_start(self) -> Thing | None:
        seats = (thing for thing in self._scene if thing.kind == "seat")
        on_its_level = (seat for seat in seats if is_in_the_way(seat, self._place[1]))
        return next((seat for seat in on_its_level if seat.distances(self._place) < _THERE_METRES), None)

    def _start_at(self, thing: Thing, text: str) -> None:
        if paces.travels(text) and thing.kind == "seat" and thing.distances(self._place) > _THERE_METRES:
            return
        if thing.kind == "steps":
            descends = paces.goes_down(text)
            self._place = flights.places_on(thing, self._scene.things)[-1 if descends else 0]
            self._heading = thing.heading + math.pi * descends
            self.start = Placement(self._heading, self._place)
            return
        seat = self._seat_of(thing)
        self._place = seat.before
        self._heading = thing.heading
        self._seat = None if paces.sits_down(text) else seat
        over_seat = thing.to_world(seat.root) * GROUND + seat.level * quat.Y
        self.start = Placement(thing.heading, over_seat if self._seat else seat.before)

    def _seat_of(self, thing: Thing) -> Seat:
        seat = Seat(thing, self._scene, sitter())
        if not SEAT_HEIGHTS[0] <= seat.height <= SEAT_HEIGHTS[1]:
            (lowest, highest) = (f"{height * self._size:.2f}" for height in SEAT_HEIGHTS)
            height = seat.height * self._size
            raise OmniMotionError(f"{thing.name!r} is {height:.2f} m high, and this body sits at {lowest} to {highest}")
        return seat

    def _obstacles(self) -> list[Thing]:
        return list(self._scene)

    def _walk_to(self, thing: Thing, text: str) -> list[Move]:
        level = self._place[1]
        top = thing.position[1] + thing.size[1]
        if thing.kind == "seat":
            return self._walk_to_stance(Stance(self._seat_of(thing).before, thing.heading), text)
        if thing.kind == "steps":
            places = flights.places_on(thing, self._scene.things)
            from_above = abs(places[-1, 1] - level) < SAME_LEVEL
            return self._walk_to_stance(Stance(places[-int(from_above)], thing.heading + math.pi * from_above), text)
        if thing.kind == "obstacle" and abs(top - level) < SAME_LEVEL:
            return self._walk_to_stance(Stance(thing.position * GROUND + level * quat.Y, thing.heading), text)
        if top < level - SAME_LEVEL or ground_under(self._steps_and_floors(thing), thing.position) > level + SAME_LEVEL:
            raise NoWayError('it is on another level, so first take some steps with "on"')
        points = routes.route_up_to(self._obstacles(), self._place, thing)
        way = thing.position - points[-1]
        return self._walk(points, math.atan2(way[0], way[2]), text)

    def _steps_and_floors(self, thing: Thing) -> Iterator[Thing]:
        """What may be the ground under a thing, rather than a table or a shelf: that which some steps lead to."""
        flights_of_steps = [other for other in self._scene if other.kind == "steps"]
        landings = np.array([flights.places_on(steps, self._scene.things)[-1] for steps in flights_of_steps])
        for other in self._scene if len(landings) and thing.kind != "prop" else ():
            if other is not thing and not other.distances(landings).min():
                yield other

    def _walk_to_stance(self, stance: Stance, text: str) -> list[Move]:
        if abs(stance.place[1] - self._place[1]) > SAME_LEVEL:
            raise NoWayError('it is on another level, so first take some steps with "on"')
        is_there = quat.length(stance.place - self._place) < _THERE_METRES
        if is_there and self._heading is not None and _apart(self._heading, stance.heading) < _THERE_RADIANS:
            return []
        return self._walk(routes.route(self._obstacles(), self._place, stance.place), stance.heading, text)

    def _pace(self, text: str) -> Pace:
        own = paces.pace_of(text)
        return own if self._speed is None else Pace(self._speed, own.direction)

    def _walk(self, points: ndarray, heading: float | None, text: str) -> list[Move]:
        course = course_along(points, self._pace(text), self._heading, heading)
        is_on_the_spot = routes.length_of(points) < paces.SHUFFLE_METRES
        prompt = paces.turning(course.headings[-1] - course.headings[0]) if is_on_the_spot else paces.while_going(text)
        walk = moves.Walk(prompt, len(course.places), course, self._heading is not None, paces.on_arrival(text))
        self._place = points[-1]
        self._heading = float(course.headings[-1])
        self._steps = None
        return [walk]

    def _take_steps(self, own: list[Move], steps: Thing, text: str) -> tuple[list[Move], bool]:
        """To their other end, unless it has just taken them and its words are for something else."""
        if self._steps is steps and not paces.climbs(text):
            return own, True
        if paces.is_seated(text):
            raise OmniMotionError(f'{steps.name!r} are for climbing; to sit there, add a thing of the kind "seat"')
        flights.check_climbable(steps, self._size)
        places = flights.places_on(steps, self._scene.things)
        level = self._place[1]
        if steps.distances(self._place) or level < places[0, 1] + SAME_LEVEL:
            own += self._walk_to(steps, "walk" if paces.climbs(text) else text)
        descends = bool(level > places[-1, 1] - SAME_LEVEL or (level > places[0, 1] and paces.goes_down(text)))
        if paces.goes_up(text) if descends else paces.goes_down(text):
            raise OmniMotionError(f"the body is already at the {'top' if descends else 'foot'} of {steps.name!r}")
        ahead = (steps.to_own(places)[:, 2] - steps.to_own(self._place)[2]) * (-1 if descends else 1) > _THERE_METRES
        heading = steps.heading + math.pi * descends
        start = Stance(self._place, heading if self._heading is None else self._heading)
        stances = flights.strides(start, places[ahead][:: -1 if descends else 1], heading)
        step_seconds = _STEP_SECONDS * (paces.pace_of("walk").speed / self._pace(text).speed) ** 0.5
        own.append(moves.Climb.of(paces.on_steps(text, descends=descends), start, stances, step_seconds))
        self._place = stances[-1].place
        self._heading = heading
        self._steps = steps
        return own, False

    def _remaining(self, text: str, frames: int, *, lasts: bool, is_bound: bool) -> list[Move]:
        """The rest of an entry: its own action if that ``lasts``, or else a wait.

        If it ``is_bound``, it must end at a known place.
        """
        if self._seat:
            return [moves.Sit(paces.while_seated(text), frames, self._seat)]
        if self._steps and not (lasts and self._steps.distances(self._place)):
            return [moves.StayOnSteps(paces.on_arrival(text), frames, self._place, self._heading)]
        if not lasts:
            return [moves.Stay(paces.on_arrival(text), frames, self._place, self._heading)]
        self._steps = None
        if len(asked := aims.between(self._asked, self.draft.frame, self.draft.frame + frames + 1)):
            self._place = np.nan_to_num(asked["position"][-1]) * GROUND + self._place[1] * quat.Y
        elif not (is_bound or self._place[1]):
            return [Move(text, frames)]
        elif paces.travels(text) and (straight_on := self._straight_on(text, frames)):
            return straight_on
        self._heading = None
        return [moves.Stay(text, frames, self._place)]

    def _straight_on(self, text: str, frames: int) -> list[Move]:
        """A gait with nowhere to go takes as much of the way ahead as is free, and as its frames allow."""
        pace = self._pace(text)
        way = quat.rotate(quat.about(quat.Y, (self._heading or 0) + pace.direction), quat.Z)
        points = routes.clear_run(self._obstacles(), self._place, way * pace.speed * max(frames / FPS - 1, 0))
        if routes.length_of(points) < paces.SHUFFLE_METRES:
            return []
        (walk,) = self._walk(points, None, text)
        left = frames - walk.frames
        if left < SHORTEST_FRAMES:
            return [replace(walk, frames=frames)]
        return [walk, moves.Stay(paces.on_arrival(text), left, self._place, self._heading)]


def _apart(radians: float, other: float) -> float:
    return abs(math.remainder(radians - other, math.tau))
