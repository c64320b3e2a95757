"""What an entry of the catalogue may say. ``docs/actions.md`` explains it by example.

Lengths are in centimetres, angles in degrees and times in seconds, as an animator would give them.
"""

from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from omnimotion_motion.hands import SHAPES

LEAST_WORDINGS = 20
DIRECTIONS = {
    "out": (1, 0, 0),
    "in": (-1, 0, 0),
    "up": (0, 1, 0),
    "down": (0, -1, 0),
    "forward": (0, 0, 1),
    "back": (0, 0, -1),
}
"""Along a limb's own axes, where "out" is towards its own side of the body."""


def direction(words: str) -> np.ndarray:
    """The sum of the directions that are named: "up forward" lies between the two."""
    if unknown := {*words.split()} - {*DIRECTIONS}:
        raise ValueError(f"{min(unknown)!r} is none of {', '.join(DIRECTIONS)}")
    summed = np.sum([DIRECTIONS[word] for word in words.split()], 0, dtype=float)
    if not np.any(summed):
        raise ValueError(f"{words!r} points nowhere")
    return summed / np.linalg.norm(summed)


def _checked_direction(words: str) -> str:
    direction(words)
    return words


def _checked_shape(name: str) -> str:
    if name not in SHAPES:
        raise ValueError(f"{name!r} is none of {', '.join(SHAPES)}")
    return name


Vector = tuple[float, float, float]
Direction = Annotated[str, AfterValidator(_checked_direction)]
Shape = Annotated[str, AfterValidator(_checked_shape)]
Rest = Literal["rest"]
"""Gives a limb back to the body that the keys are laid over."""
Layer = Literal["arms", "left_arm", "right_arm", "head"]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ArmKey(_Table):
    at: Vector | None = None
    """The middle of the palm: out, up and forward from the origin of ``on``."""
    on: Literal["chest", "head", "hips", "ground"] = "chest"
    haft: float | None = None
    """In place of ``at``: on what the right hand holds, this far along from it on the side of its thumb."""
    fingers: Direction | None = None
    palm: Direction | None = None
    thumb: Direction | None = None
    """Up to two of these three turn the hand. A blade or a haft in a fist points the way of the thumb."""
    elbow: Direction | None = None
    hand: Shape | None = None


class FootKey(_Table):
    at: Vector | None = None
    """The sole under the ankle: out, up and forward from the floor below the body's first place."""
    by: Vector = (0, 0, 0)
    """In place of ``at``: a shift from where the foot would have been."""
    turn: float = 0
    """Of the toes, outwards."""
    heel: float = 0
    """Lifts the heel about the ball, or if negative the toes. It points the toes of a loose foot."""
    knee: float = 0
    """Swings the knee outwards."""
    kneecap: Direction | None = None
    """In place of ``knee``: the way that the knee points, for a leg that is folded far."""
    loose: bool | None = None
    """The foot follows its shin rather than the floor. By default it does once it is well off the floor."""


class Key(_Table):
    """A whole pose. What it leaves out stays as in the key before."""

    t: float = Field(gt=0)
    rest: bool = False
    """Start from no keyed pose at all, rather than from the key before."""
    hips: Vector | None = None
    """A shift to the left, up and forward."""
    pelvis: Vector | None = None
    spine: Vector | None = None
    head: Vector | None = None
    """Each is a bend forward, a turn to the left and a lean to the left, added to those below it."""
    shrug: float | None = None
    left: ArmKey | Rest | None = None
    right: ArmKey | Rest | None = None
    both: ArmKey | Rest | None = None
    left_foot: FootKey | Rest | None = None
    right_foot: FootKey | Rest | None = None
    feet: FootKey | Rest | None = None


class Hands(_Table):
    left: Shape | None = None
    right: Shape | None = None


class Example(_Table):
    """A body, which is one of ``take``, ``on`` and ``parts``, and what is then done to it in the order below."""

    take: str | None = None
    """A data set and the stem of a file in its training split, as in ``cmu/13_26``."""
    start: float = 0
    end: float | None = None
    on: str | list[str] | None = None
    """Another action, or several to choose from."""
    parts: list["Example"] = []
    """Played one after another."""
    seconds: float | None = None
    """How long a part that could go on for ever lasts."""
    loop: Literal["cycle", "whole", "to-and-fro"] | None = None
    """How a take is made to go on. The default for a sustained action is to look for its cycle."""
    before: str | None = None
    after: str | None = None
    """The sustained actions that a single one comes out of and goes on into, in place of being held."""
    backwards: bool = False
    mirrored: bool = False
    speed: float = Field(1, gt=0)
    drop: float = 0
    """Lowers the whole body, for a take that floats."""
    travel: tuple[float, float] | None = None
    """Adds metres a second to the left and forward, for a take that swims or flies on the spot."""
    stride: float = Field(1, gt=0)
    direction: float = 0
    """Turns the way of travel to the left of the way that the body faces."""
    radius: float | None = Field(None, gt=0)
    """Bends a straight path to the left, into a circle of so many metres."""
    upper: "Example | None" = None
    layer: Layer = "arms"
    """What is taken from ``upper``."""
    keys: list[Key] = []
    repeat: tuple[float, float] | None = None
    """The keys after the first time, up to the second, are played again."""
    times: tuple[int, int] = (2, 4)
    """The fewest and the most times that they are played, unless the action is sustained."""
    underway: bool = False
    """A sustained action's keyed way in is cut off, as it must be where nobody could get there so."""
    hands: Hands | Shape | None = None
    weight: float = Field(1, gt=0)

    @model_validator(mode="after")
    def _check(self) -> "Example":
        if [self.take is not None, self.on is not None, bool(self.parts)].count(True) != 1:
            raise ValueError("give one of take, on and parts")
        moments = [key.t for key in self.keys]
        if moments != sorted({*moments}):
            raise ValueError("keys must be in order of time")
        if self.repeat and not ({*self.repeat} <= {*moments} and self.repeat[0] < self.repeat[1]):
            raise ValueError("repeat must name the times of two keys, in order")
        return self

    @property
    def hosts(self) -> list[str]:
        return [self.on] if isinstance(self.on, str) else self.on or []

    def within(self) -> list["Example"]:
        """Itself, and every example that it is made of."""
        inner = [*self.parts, *([self.upper] if self.upper else [])]
        return [self, *(example for part in inner for example in part.within())]


class Action(_Table):
    commands: list[str] = Field(min_length=5)
    """Each starts with a bare verb, and is also put into sentences and combinations. The first is the plainest."""
    wordings: list[str]
    """Anything else that asks for it, used as it stands."""
    sustained: bool = False
    """It goes on for as long as it is asked to. Otherwise it happens once."""
    limb: str | None = None
    """Such as "right hand", if its mirror image should come only when that is asked for."""
    layer: Layer | None = None
    """The part of the body that can do it while the rest does something else."""
    carries: bool = False
    """Other actions' layers are laid over it."""
    during: list[str] = []
    """Phrases that ask for a layer over this action, such as "mid walk"."""
    tags: list[str] = []
    """Words for this action in the name of a layered clip, such as "sit" in "Sit_Wave_01"."""
    bridge: bool = False
    """It only gets the body from one state to another, as a start or standing up does, and so leads into others."""
    seat: bool = False
    """Its seat may be of any height."""
    hands: Hands | Shape | None = None
    """For the examples that name none."""
    weight: float = Field(1, gt=0)
    """How often it is drawn, beside other actions."""
    examples: list[Example] = Field(min_length=1)

    @model_validator(mode="after")
    def _check(self) -> "Action":
        if (count := len({*self.commands, *self.wordings})) < LEAST_WORDINGS:
            raise ValueError(f"it has {count} different commands and wordings, and needs {LEAST_WORDINGS}")
        return self
