"""Whether a motion's geometry shows an action. A check of a movement asks for the movement, so a held pose fails.

A check has its action's name in the catalogue, if it has one, and knows nothing else of the catalogue. It is written
for one side of the body, and accepts the other too unless its name says "left" or "right". Checks of what the arms do
leave the legs alone, and checks of gaits leave the arms alone, so that two of them can judge a combination.
"""

from functools import partial

from omnimotion_training.evaluation.checks import (
    daily,
    emotes,
    floor,
    gaits,
    gestures,
    idles,
    jumps,
    reactions,
    spells,
    sport,
    unarmed,
    weapons,
)
from omnimotion_training.evaluation.checks.terms import Check, Verdict
from omnimotion_training.evaluation.figure import Figure

_TABLES = {
    "gaits": gaits.GAITS,
    "styles": gaits.STYLES,
    "turns": gaits.TURNS,
    "idles": idles.IDLES,
    "jumps": jumps.JUMPS,
    "unarmed": unarmed.UNARMED,
    "melee": weapons.MELEE,
    "ranged": weapons.RANGED,
    "spells": spells.SPELLS,
    "reactions": reactions.REACTIONS,
    "gestures": gestures.GESTURES,
    "head": gestures.HEAD,
    "emotes": emotes.EMOTES,
    "social": emotes.SOCIAL,
    "daily": daily.DAILY,
    "tools": daily.TOOLS,
    "floor": floor.FLOOR,
    "sitting": floor.SITTING,
    "sport": sport.SPORT,
    "dance": sport.DANCE,
}


def _on_either_side(check: Check, body: Figure) -> Verdict:
    return check(body) or check(body.mirrored)


FAMILIES = {action: family for family, table in _TABLES.items() for action in table}
CHECKS: dict[str, Check] = {
    action: check if {"left", "right"} & {*action.split("-")} else partial(_on_either_side, check)
    for table in _TABLES.values()
    for action, check in table.items()
}
