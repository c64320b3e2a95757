"""The values that the page offers in its lists."""

import tomllib

from omnimotion_engine.movesets import definition
from omnimotion_engine.staging import pairs
from omnimotion_motion import hands, things
from omnimotion_motion.face.moods import MOODS


def choices() -> dict[str, list[str]]:
    return {
        "moods": [*MOODS],
        "hand_shapes": [*hands.SHAPES],
        "kinds": [*things.KINDS],
        "paired_actions": [*pairs.load()],
        "weapons": [*tomllib.loads(definition.read(definition.DEFAULT_SET))["weapons"]],
    }
