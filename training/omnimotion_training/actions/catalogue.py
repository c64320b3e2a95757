"""Read the tables of actions, one for each family."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from omnimotion_motion.errors import OmniMotionError, first_problem
from omnimotion_training.actions.schema import Action, Example

TABLES = Path(__file__).with_name("tables")
Origin = Literal["captured", "spliced", "keyed"]
_ORIGINS: tuple[Origin, ...] = ("captured", "spliced", "keyed")
_KEYED_SETS = ("quaternius/", "mesh2motion/", "kaykit/")
"""Game animations, which their makers keyed."""


@dataclass(frozen=True)
class Catalogue:
    actions: dict[str, Action]
    families: dict[str, str]
    """Each action's table."""

    def origins(self, name: str) -> list[Origin]:
        """How an action's examples were made, from the most real."""
        found = {origin for example in self.actions[name].examples for origin in self._origins(example)}
        return [origin for origin in _ORIGINS if origin in found]

    def _origins(self, example: Example) -> set[Origin]:
        if example.keys or (example.take or "").startswith(_KEYED_SETS):
            return {"keyed"}
        inner = {origin for host in example.hosts for origin in self.origins(host)}
        inner |= {origin for part in example.within()[1:] for origin in self._origins(part)}
        if example.parts or example.upper or example.direction or example.radius:
            return {"keyed"} if "keyed" in inner else {"spliced"}
        return inner or {"captured"}


def load() -> Catalogue:
    catalogue = Catalogue({}, {})
    for path in sorted(TABLES.glob("*.toml")):
        for name, action in _table(path).items():
            if name in catalogue.actions:
                raise OmniMotionError(f"{path.name}: {name} is also in {catalogue.families[name]}.toml")
            catalogue.actions[name] = action
            catalogue.families[name] = path.stem
    for name in catalogue.actions:
        _check_hosts(catalogue, [name])
    return catalogue


def _table(path: Path) -> dict[str, Action]:
    try:
        entries = tomllib.loads(path.read_text("utf-8"))
    except tomllib.TOMLDecodeError as error:
        raise OmniMotionError(f"{path.name}: {error}") from error
    actions = {}
    for name, entry in entries.items():
        try:
            actions[name] = Action.model_validate(entry)
        except ValidationError as error:
            raise OmniMotionError(f"{path.name}: {name}: {first_problem(error)}") from error
    return actions


def _check_hosts(catalogue: Catalogue, chain: list[str]) -> None:
    examples = [inner for example in catalogue.actions[chain[-1]].examples for inner in example.within()]
    for host in {host for example in examples for host in (*example.hosts, example.before, example.after) if host}:
        if host not in catalogue.actions:
            raise OmniMotionError(f"{chain[-1]} is laid on {host}, which is no action")
        if host in chain:
            raise OmniMotionError(f"actions are laid on one another in a circle: {', '.join([*chain, host])}")
        _check_hosts(catalogue, [*chain, host])
