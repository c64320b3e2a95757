"""The paired actions, as ``pairs.toml`` defines them."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal, Self, TypeVar

import numpy as np
from numpy import ndarray
from pydantic import BaseModel, ConfigDict

from omnimotion_engine.staging.physique import BESIDE
from omnimotion_motion import quaternions as quat

_Triple = tuple[float, float, float]
_WAYS = {"up": quat.Y, "down": -quat.Y, "forward": quat.Z, "back": -quat.Z, "out": quat.X, "in": -quat.X}


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class _Key(_Entry):
    t: float


class BodyKey(_Key):
    at: tuple[float, float] | None = None
    """The pelvis over the ground, to the left and forward of the middle of the pair."""
    turn: float | None = None
    """Degrees to the left of facing the partner."""
    drop: float | None = None
    """Metres by which the pelvis is lower than with straight legs."""
    feet: tuple[float, float] | None = None
    """How far the left and the right ankle are in front of the pelvis, both on the ground."""
    chest: _Triple | None = None
    head: _Triple | None = None
    """Degrees forward, to the left and onto the right ear, from upright and facing the partner."""


class HandKey(_Key):
    """Whatever a key leaves out of ``fingers``, ``palm``, ``elbow`` and ``shape`` is as in the key before."""

    at: _Triple | None = None
    """To the left, up and forward: from the ground under the pelvis, or with ``meets`` from the middle of the pair."""
    meets: Literal["left", "right"] | None = None
    """The partner's hand that it touches."""
    on: str | None = None
    """The part of the partner that it touches."""
    off: float = 0
    """Metres short of that part, so that it does not touch yet."""
    fingers: str | None = None
    palm: str | None = None
    elbow: str | None = None
    """Ways, such as "forward down". ``out`` is away from the body's middle."""
    shape: str | None = None

    @property
    def touches(self) -> str | None:
        return f"{self.meets}_hand" if self.meets else None if self.off else self.on


class TravelKey(_Key):
    """Where the middle of the pair has got to, and how far it has turned, as the first partner began."""

    at: tuple[float, float]
    turn: float = 0


class Prompt(_Key):
    text: str
    action: str = ""
    """Its name in the action catalogue, unless any model knows it."""
    otherwise: str = "stand still"
    """What a model is told if it does not list that action."""


class Passing(_Key):
    """When a prop goes from the first partner to the second, and where, from the middle of the pair."""

    at: _Triple


class Tracks(_Entry):
    prompts: list[Prompt] = []
    body: list[BodyKey] = []
    left: list[HandKey] = []
    right: list[HandKey] = []


class Role(Tracks):
    prompts: list[Prompt]
    body: list[BodyKey]
    touches_with: Literal["palm", "knuckles"] = "palm"
    mood: tuple[float, str] | None = None
    """From a second on, to the end."""

    def hand(self, side: str) -> list[HandKey]:
        """Its keys, with nothing left out."""
        keys = []
        held = {"elbow": "down down out"}
        for key in getattr(self, side):
            held |= key.model_dump(include={"fingers", "palm", "elbow", "shape"}, exclude_none=True)
            keys.append(key.model_copy(update=held))
        return keys

    def holding_sides(self, side: str) -> Self:
        """With one hand on the partner's side wherever it was to be on the back."""

        def moved(key: HandKey) -> HandKey:
            own_side, _, part = (key.on or "").partition("_")
            changes = {"on": f"{own_side}_{BESIDE[part]}", "fingers": "forward"} if part in BESIDE else {}
            return key.model_copy(update=changes)

        return self.model_copy(update={side: [moved(key) for key in getattr(self, side)]})


class Uneven(_Entry):
    """The tracks that replace the roles' own when one partner is much the taller. They touch at the same times."""

    gap: float
    """The least difference in the shoulders' heights, in lengths of the shorter's arm."""
    shorter_is: Literal["first", "second", "either"] = "either"
    shorter: Tracks = Tracks()
    taller: Tracks = Tracks()


_AnyKey = TypeVar("_AnyKey", bound=_Key)
_AnyTracks = TypeVar("_AnyTracks", bound=Tracks)


class PairedAction(_Entry):
    """Lengths are metres for two bodies of our own size."""

    seconds: float
    first: Role
    second: Role | None = None
    """With none, both do the same."""
    uneven: Uneven | None = None
    travel: list[TravelKey] = []
    repeat: tuple[float, float] | None = None
    """The keys after the first time, up to the second, are played again to make it last longer."""
    passing: Passing | None = None
    called: list[str] = []
    """Its other names."""

    @property
    def roles(self) -> tuple[Role, Role]:
        return self.first, self.second or self.first

    def for_gap(self, gap: float) -> Self:
        """For a second partner whose shoulders are so much the higher, in lengths of the shorter's arm."""
        uneven = self.uneven
        shorter, taller = ("first", "second") if gap > 0 else ("second", "first")
        if uneven is None or abs(gap) < uneven.gap or uneven.shorter_is == taller:
            return self
        replacing = {shorter: uneven.shorter, taller: uneven.taller}
        roles = {
            name: role.model_copy(update={track: keys for track, keys in replacing[name] if keys})
            for name, role in zip(("first", "second"), self.roles, strict=True)
        }
        return self.model_copy(update=roles)

    def without_hands(self) -> Self:
        """For a hand-over, in which the prop says where the hands go."""
        first, second = (role.model_copy(update={"left": [], "right": []}) for role in self.roles)
        return self.model_copy(update={"first": first, "second": second})

    def lasting(self, seconds: float) -> Self:
        """With as many repeats as come nearest to this length, and then at the tempo that gives it exactly."""
        start, end = self.repeat or (0, 0)
        period = end - start
        repeats = max(round((seconds - self.seconds) / period), 0) if period else 0
        stretch = seconds / (self.seconds + repeats * period)

        def timed(second: float) -> float:
            return (second + repeats * period * (second > end)) * stretch

        def laps(keys: list[_AnyKey]) -> list[_AnyKey]:
            repeated = [key for key in keys if start < key.t <= end]
            times = [(timed(key.t), key) for key in keys]
            times += [((key.t + lap * period) * stretch, key) for lap in range(1, repeats + 1) for key in repeated]
            return [key.model_copy(update={"t": time}) for time, key in sorted(times, key=lambda pair: pair[0])]

        def retimed(tracks: _AnyTracks) -> _AnyTracks:
            return tracks.model_copy(update={name: laps(getattr(tracks, name)) for name in Tracks.model_fields})

        def played(role: Role) -> Role:
            mood = role.mood and (timed(role.mood[0]), role.mood[1])
            return retimed(role).model_copy(update={"mood": mood})

        first, second = map(played, self.roles)
        uneven = self.uneven and self.uneven.model_copy(
            update={"shorter": retimed(self.uneven.shorter), "taller": retimed(self.uneven.taller)}
        )
        passing = self.passing and laps([self.passing])[0]
        changes = {"seconds": seconds, "first": first, "second": second, "uneven": uneven, "passing": passing}
        return self.model_copy(update=changes | {"travel": laps(self.travel)})


def way(words: str | None, side: str) -> ndarray:
    """The direction that some words add up to, for a limb on one side of a body that faces +Z."""
    total = np.sum([_WAYS[word] for word in (words or "").split()], 0)
    return quat.unit(total * [1 if side == "left" else -1, 1, 1])


@cache
def load() -> dict[str, PairedAction]:
    tables = tomllib.loads(Path(__file__).with_name("pairs.toml").read_text("utf-8"))
    return {name: PairedAction.model_validate(table) for name, table in tables.items()}
