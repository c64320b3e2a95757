"""Read and check a move set's data file."""

import tomllib
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from omnimotion_engine.requests import is_file_name, shown
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError, first_problem

DEFAULT_SET = "third-person"
DEFAULT_REST = "idle_loop"
JUMP_PARTS = ("start", "air", "land")
MOST_CLIPS = 1000
_MOST_BYTES = 2**20
_BUILT_IN = Path(__file__).parent
_FIELDS_OF_KIND = {
    "idle": {"seconds", "rest"},
    "cycle": {"speed", "direction"},
    "action": {"seconds", "rest", "turn", "travel", "events"},
    "transition": {"seconds", "source", "to", "events"},
    "jump": {"rest", "travel"},
    "fall": {"seconds", "rest", "events"},
}
Event = Literal["impact", "release", "take_off", "landing"]


class Move(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    kind: Literal["idle", "cycle", "action", "transition", "jump", "fall"]
    text: str
    seed: int | None = Field(None, ge=0, lt=2**63)
    seconds: float | None = Field(None, le=60)
    speed: float | None = None
    direction: float | None = None
    turn: float | None = None
    travel: bool = False
    rest: str | None = None
    source: str | None = Field(None, alias="from")
    to: str | None = None
    events: tuple[Event, ...] = ()

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        if unused := self.model_fields_set - {"kind", "text", "seed"} - _FIELDS_OF_KIND[self.kind]:
            raise ValueError(f"the kind {self.kind} takes no {min(unused).replace('source', 'from')}")
        if self.kind == "transition" and not (self.source and self.to):
            raise ValueError("a transition needs from and to")
        return self

    @property
    def is_stance(self) -> bool:
        """It is an idle with a pose of its own."""
        return self.kind == "idle" and self.rest is None

    @property
    def rests_in(self) -> str | None:
        return None if self.is_stance or self.kind in ("cycle", "transition") else self.rest or DEFAULT_REST


class _SetFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    clips: dict[str, Move] = {}
    weapons: dict[str, dict[str, Move]] = {}


def read(name: str) -> str:
    """The text of a built-in set, or of a file."""
    built_in = {path.stem: path for path in _BUILT_IN.glob("*.toml")}
    if name not in built_in and not Path(name).exists():
        raise OmniMotionError(f"there is no move set or file {shown(name)}; the sets are {', '.join(built_in)}")
    return files.read_text(built_in.get(name, Path(name)), _MOST_BYTES)


def moves_in(definition: str, weapon: str | None) -> dict[str, Move]:
    """A set's moves by name, with those of one weapon."""
    try:
        parsed = _SetFile.model_validate(tomllib.loads(definition))
    except tomllib.TOMLDecodeError as error:
        raise OmniMotionError(f"the move set is not valid TOML: {error}") from error
    except ValidationError as error:
        raise OmniMotionError(first_problem(error)) from error
    if weapon and weapon not in parsed.weapons:
        raise OmniMotionError(f"weapon: the set has no {shown(weapon)}; it has {', '.join(parsed.weapons) or 'none'}")
    moves = parsed.clips | parsed.weapons.get(weapon or next(iter(parsed.weapons), ""), {})
    if not 0 < len(moves) <= MOST_CLIPS:
        raise OmniMotionError(f"a move set has from 1 to {MOST_CLIPS:,} clips, not {len(moves):,}")
    for name, move in moves.items():
        _check_names(name, move, moves)
    return moves


def _check_names(name: str, move: Move, moves: dict[str, Move]) -> None:
    if not is_file_name(name):
        raise OmniMotionError(f"{shown(name)} cannot name a clip; use letters, digits, '-' and '_'")
    if (rest := move.rests_in) and not (rest in moves and moves[rest].is_stance):
        raise OmniMotionError(f"{name}.rest: the set has no idle {shown(rest)} with a stance of its own")
    for field, other in (("from", move.source), ("to", move.to)):
        if other and not (other in moves and moves[other].kind in ("idle", "cycle")):
            raise OmniMotionError(f"{name}.{field}: the set has no idle or cycle {shown(other)}")
    if move.kind == "jump" and (taken := {f"{name}_{part}" for part in JUMP_PARTS} & {*moves}):
        raise OmniMotionError(f"{name}: one of its three parts would have the name of the clip {min(taken)}")
