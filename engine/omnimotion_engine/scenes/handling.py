"""Turn each ``with`` of a timeline into moves: go to the prop, pick it up, and in the end put it down."""

import copy
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy import ndarray

from omnimotion_engine.attention import sides_of
from omnimotion_engine.scenes import moves, paces, routes, spots
from omnimotion_engine.scenes.directing import MOST_HURRY, SHORTEST_FRAMES, Director, blaming
from omnimotion_engine.scenes.moves import Move
from omnimotion_engine.scenes.reaches import Handling, Reach, goals_of
from omnimotion_engine.scenes.spots import Post
from omnimotion_engine.spatial import numbers
from omnimotion_motion import aims, grips
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.ground import SAME_LEVEL
from omnimotion_motion.overlays import Overlay
from omnimotion_motion.seating import Seat
from omnimotion_motion.skeleton import SIDES
from omnimotion_motion.things import Scene, Thing
from omnimotion_motion.transforms import GROUND
from omnimotion_proto.v1.request_pb2 import GenerateRequest, TimelineEntry

_PICKING = re.compile(r"\b(pick|grab|fetch|collect|retriev|snatch|lifts? (it|the|an?)\b|takes? (it|the)\b)", re.I)
_PUTTING = re.compile(r"\b(puts?|putting|plac(es?|ing)|(sets?|setting|lays?) .*down|drops?)\b", re.IGNORECASE)
_BRINGING = re.compile(r"\b(carr(y|ies|ying)|bring\w*|takes?)\b", re.IGNORECASE)
_USING = re.compile(r"\b(drink|sip|eat|bit(e|ing)|pour|toast|swing|slash|stab|aim|writ|read|examin|inspect|show)", re.I)
_NAMES_A_HAND = re.compile(r"\b(left|right|hand)", re.IGNORECASE)
_LEFT_HANDED_RADIANS = math.radians(30)
"""A prop that is further to the left is taken with the left hand."""


def prop_of(entry: TimelineEntry) -> str:
    return str(getattr(entry, "with"))


def check(request: GenerateRequest) -> None:
    for number, entry in enumerate(request.timeline):
        if entry.HasField("with") and request.output.in_place:
            raise OmniMotionError(f"output.in_place: the body would not get to the prop of timeline[{number}]")
        if entry.HasField("with") and request.keep:
            raise OmniMotionError(
                f"keep: a kept span would not come back unchanged with the prop of timeline[{number}]"
            )
        given = [field.name for field, _ in entry.ListFields() if field.name in ("hand", "onto", "place")]
        if given and not entry.HasField("with"):
            raise OmniMotionError(f'timeline[{number}].{given[0]}: it is for a prop, so name one with "with"')
        if "onto" in given and "place" in given:
            raise OmniMotionError(f"timeline[{number}]: give either onto or place, not both")


@dataclass(frozen=True, eq=False)
class _Later(Move):
    """Stands for putting a prop down, whose moves depend on where the entry's own action ends."""


class PropDirector(Director):
    """A director that also knows what is in the hands, and where each prop has been put."""

    _entries: Sequence[TimelineEntry] = ()
    _held: Handling | None = None
    _handlings: tuple[Handling, ...] = ()
    _last_heading = 0.0
    """The way that it faced when that was last known."""

    def direct(
        self,
        entries: Sequence[TimelineEntry],
        texts: Sequence[str],
        lengths: Sequence[int | None],
        usual: int,
        *,
        rehearsing: bool = False,
    ) -> None:
        self._entries = entries
        super().direct(entries, texts, lengths, usual, rehearsing=rehearsing)
        for handling in () if rehearsing else self._handlings:
            if len(asked := aims.between(self._asked, *handling.frames)):
                name = handling.prop.name
                raise OmniMotionError(f"{aims.field_of(asked[0])}: at that time the body is busy with {name!r}")

    def goals(self) -> tuple[ndarray, Overlay]:
        """The aims for the hands, and the holds and glances, of all that it has directed."""
        return goals_of(self._handlings, self.draft.frame, self._size)

    @cached_property
    def _last_handling_entry(self) -> int:
        changes = (
            number
            for number, entry in enumerate(self._entries)
            if entry.HasField("with") and (not number or self._ends_hold(number - 1) or self._ends_hold(number))
        )
        return max(changes, default=-1)

    def _ends_hold(self, number: int) -> bool:
        entry = self._entries[number]
        is_last_of_run = any(
            prop_of(following) != prop_of(entry) for following in self._entries[number + 1 : number + 2]
        )
        is_put_at_the_end = number == len(self._entries) - 1 and bool(_PUTTING.search(entry.text))
        return is_last_of_run or is_put_at_the_end or _says_where(entry)

    def _moves(self, entry: TimelineEntry, text: str, where: str) -> tuple[list[Move], bool]:
        if not entry.HasField("with"):
            return super()._moves(entry, text, where)
        prop = self._scene.named(prop_of(entry), f"{where}.with")
        if prop.kind != "prop":
            raise OmniMotionError(f'{where}.with: {prop.name!r} is of the kind "{prop.kind}", not "prop"')
        sides = sides_of(entry.hand, f"{where}.hand") if entry.HasField("hand") else None
        if self._held and sides not in (None, self._held.sides):
            raise OmniMotionError(f"{where}.hand: {prop.name!r} is already in another hand; put it down first")
        takes = self._held is None
        leaves = self._ends_hold(self.draft.entry)
        puts = bool(leaves and _PUTTING.search(text))
        goes = entry.HasField("to") or _says_where(entry)
        is_only_handling = puts or (takes and _PICKING.search(text)) or (goes and _BRINGING.search(text))
        way_text = "walk" if is_only_handling and not paces.travels(text) else text
        is_done = bool(is_only_handling or (goes and paces.travels(text)))

        own: list[Move] = []
        going = copy.copy(entry)
        takes_seated = takes and self._reaches_from_seat(entry, prop, sides, where)
        if takes and not takes_seated:
            is_on_the_way = entry.HasField("to") and not self._scene.named(entry.to, f"{where}.to").distances(
                prop.position
            )
            with blaming(f"{where}.with", prop):
                own += self._go_within_reach(prop, sides, way_text if is_on_the_way else "walk")
            own.append(self._take(prop, sides))
            self._is_placed = True
            if is_on_the_way:
                going.ClearField("to")
                is_done |= not entry.HasField("on")
        own_text = way_text if going.HasField("to") else "wait" if is_only_handling else text
        onward, lasts = super()._moves(going, own_text, where)
        own += onward
        if takes_seated:
            own.append(self._take(prop, sides))
        if leaves and is_done and (puts or _says_where(entry)):
            own += self._leave(entry, way_text if not entry.HasField("to") else "walk", where)
        elif leaves:
            own.append(_Later("", sum(move.frames for move in copy.copy(self)._leave(entry, "walk", where))))
        return own, lasts and not is_done

    def _lay(self, own: list[Move], frames: int, text: str, *, lasts: bool, is_bound: bool) -> None:
        number = self.draft.entry
        if not lasts and self._entries[number].HasField("with"):
            text = self._waiting()
        natural = sum(move.frames for move in own)
        to_move = frames - SHORTEST_FRAMES * lasts
        if not (own and isinstance(own[-1], _Later)) or to_move * MOST_HURRY < natural:
            super()._lay(own, frames, text, lasts=lasts, is_bound=is_bound or number < self._last_handling_entry)
            return
        closing_frames = math.ceil(own[-1].frames * min(to_move / natural, 1))
        super()._lay(own[:-1], frames - closing_frames, text, lasts=lasts, is_bound=True)
        closing = self._leave(self._entries[number], "walk", f"timeline[{number}]")
        super()._lay(closing, closing_frames, self._waiting(), lasts=False, is_bound=True)

    def _remaining(self, text: str, frames: int, *, lasts: bool, is_bound: bool) -> list[Move]:
        self._last_heading = self._post().heading
        asked = aims.between(self._asked, self.draft.frame, self.draft.frame + frames + 1)["position"]
        if len(asked):
            last_way = asked[-1] - (asked[-2] if len(asked) > 1 else self._place)
            self._last_heading = math.atan2(last_way[0], last_way[2]) if last_way[::2].any() else self._last_heading
        if self._held and len(self._held.sides) == 1 and _USING.search(text) and not _NAMES_A_HAND.search(text):
            # The model does not know which hand is full.
            text = f"{text.rstrip('.')} with the {self._held.sides[0]} hand"
        return super()._remaining(text, frames, lasts=lasts, is_bound=is_bound)

    def _waiting(self) -> str:
        return paces.SITTING if self._seat else paces.STANDING

    def _obstacles(self) -> list[Thing]:
        return [thing for thing in super()._obstacles() if not (self._held and thing is self._held.prop)]

    def _post(self, seat: Seat | None = None) -> Post:
        if seat := seat or self._seat:
            return Post(seat.thing.to_world(seat.root) * GROUND + seat.level * quat.Y, seat.thing.heading, seated=True)
        return Post(self._place, self._last_heading if self._heading is None else self._heading, seated=False)

    def _reaches_from_seat(self, entry: TimelineEntry, prop: Thing, sides: Sequence[str] | None, where: str) -> bool:
        seat = self._scene.named(entry.on, f"{where}.on") if entry.HasField("on") else None
        if seat is None or seat.kind != "seat" or (entry.HasField("to") and entry.to != entry.on):
            return False
        with blaming(f"{where}.on", seat):
            return bool(self._post(self._seat_of(seat)).reaches(prop.position, _hand_count(prop, sides)))

    def _go_within_reach(self, prop: Thing, sides: Sequence[str] | None, text: str) -> list[Move]:
        hand_count = _hand_count(prop, sides)
        squarely = hand_count > 1 and self._held is None
        post = self._post()
        if post.reaches(prop.position, hand_count) and (post.seated or not squarely or spots.is_square(post, prop)):
            return []
        height = prop.position[1] - self._place[1]
        if not -SAME_LEVEL < height < spots.HIGHEST:
            raise routes.NoWayError(f"it is {abs(height) * self._size:.2f} m {'up' if height > 0 else 'further down'}")
        own = self._go_up_to(prop, text, squarely=squarely)
        if (gap := float(prop.distances(self._place))) > spots.FURTHEST:
            raise routes.NoWayError(f"the body gets no nearer than {gap * self._size:.2f} m, which is out of its reach")
        return own

    def _stand_up(self) -> list[Move]:
        (seat, self._seat) = (self._seat, None)
        return [moves.StandUp("stand up", moves.STANDING_UP_FRAMES, seat)] if seat else []

    def _go_up_to(self, thing: Thing, text: str, *, squarely: bool = False) -> list[Move]:
        own = self._stand_up()
        points = self._route_up_to(thing, squarely=squarely)
        way = thing.position - points[-1]
        return own + self._walk(points, math.atan2(way[0], way[2]), text)

    def _route_up_to(self, thing: Thing, *, squarely: bool) -> ndarray:
        obstacles = self._obstacles()
        for place in spots.square_places(thing, obstacles, self._place) if squarely else ():
            with suppress(routes.NoWayError):
                return routes.route(obstacles, self._place, place)
        return routes.route_up_to(obstacles, self._place, thing)

    def _take(self, prop: Thing, sides: tuple[str, ...] | None) -> Reach:
        post = self._post()
        if sides is None:
            nearer = "left" if post.bearing(prop.position) > _LEFT_HANDED_RADIANS else "right"
            sides = tuple(SIDES) if _hand_count(prop, None) > 1 else (nearer,)
        self._held = Handling(prop, sides, post, self.draft.entry, takes=True)
        return self._reach(self._held)

    def _leave(self, entry: TimelineEntry, text: str, where: str) -> list[Move]:
        assert self._held
        held = self._held
        own: list[Move] = []
        if entry.place:
            place = np.array(numbers(entry.place, 3, f"{where}.place")) / self._size
            there = replace(held.prop, name=", ".join(f"{value:g}" for value in entry.place), position=place)
            with blaming(f"{where}.place", there):
                own += self._go_within_reach(there, held.sides, text)
        elif entry.HasField("onto"):
            onto = self._scene.named(entry.onto, f"{where}.onto")
            if self._free_spot(onto, stretching=False) is None:
                with blaming(f"{where}.onto", onto):
                    own += self._go_up_to(onto, text)
            place = self._spot_or_refusal(onto, f"{where}.onto")
        elif quat.length(self._post().place - held.post.place) < SAME_LEVEL:
            place = held.prop.position
            self._heading = self._heading if self._seat else None
            self._last_heading = held.post.heading
        else:
            if self._seat and self._free_spot(None, stretching=True) is None:
                own += self._stand_up()
            place = self._spot_or_refusal(None, f"{where}.with")
        post = self._post()
        put = replace(held.prop, position=place, heading=post.heading + float(post.bearing(place)) - held.facing)
        self._scene = Scene(tuple(put if thing is held.prop else thing for thing in self._scene))
        self._held = None
        return [*own, self._reach(Handling(put, held.sides, post, self.draft.entry, takes=False))]

    def _free_spot(self, onto: Thing | None, *, stretching: bool) -> ndarray | None:
        assert self._held
        held = self._held
        extents = np.abs(quat.to_matrix(quat.about(quat.Y, -held.facing))) @ held.prop.size
        return spots.free_spot(self._post(), extents, held.sides, self._obstacles(), onto, stretching=stretching)

    def _spot_or_refusal(self, onto: Thing | None, where: str) -> ndarray:
        assert self._held
        if (place := self._free_spot(onto, stretching=True)) is None:
            surface = f"on {onto.name!r}" if onto else "within reach"
            raise OmniMotionError(f"{where}: there is no room {surface} to put {self._held.prop.name!r} down")
        return place

    def _reach(self, handling: Handling) -> Reach:
        self._handlings = (*self._handlings, handling)
        is_on_steps = bool(self._steps and not self._steps.distances(self._place))
        reach = Reach.of(handling, self._seat, knows_heading=self._heading is not None, on_steps=is_on_steps)
        self._heading = self._heading if self._seat else handling.post.heading
        return reach


def _says_where(entry: TimelineEntry) -> bool:
    return entry.HasField("onto") or bool(entry.place)


def _hand_count(prop: Thing, sides: Sequence[str] | None) -> int:
    return len(sides) if sides else 1 + int(prop.size[::2].min() > grips.WIDEST_IN_ONE_HAND)
