"""Which missed goals a user is told about."""

from collections.abc import Iterable

from omnimotion_characters.formats.rigs import Rig
from omnimotion_motion.motion import Miss, Motion

MOST_REPORTED = 1000


def of_result(motion: Motion, rig: Rig | None) -> tuple[Miss, ...]:
    """Those of the file that is written. On a rig, goals are met again with the rig's own limbs."""
    return rig.misses(motion) if rig else motion.misses


def worst(misses: Iterable[Miss], count: int = MOST_REPORTED) -> list[Miss]:
    return sorted(misses, key=lambda miss: -miss.metres)[:count]
