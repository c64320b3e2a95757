"""What a prompt's words say of its pace, and of sitting."""

import math
import re
from dataclasses import dataclass

_WALKING_SPEED = 1.25
_GAITS = {
    r"crawl": 0.5,
    r"tip-?to|shuffl|stagger|stumbl|wad[ei]|waddl|hobbl|drag": 0.55,
    r"sprint|dash": 5.0,
    r"r[ua]n(s|ning)?\b|flee|rush|rac(e|ing)|charg(e|ing)": 3.0,
    r"jog|trot": 2.4,
    r"sneak|creep|limp|crouch[- ]?walk|prowl|trudg|plod|lurch": 0.7,
    r"skip|gallop|hurr(y|ie)": 1.8,
    r"march|strid|storm": 1.45,
    r"stroll|ambl|saunter|wander|swagger|strut": 1.0,
    r"walk|strafe|go(es|ing)?\b|com(e|ing)|approach|enter|leav(e|ing)|exit|return|heads? (to|for)": _WALKING_SPEED,
}
"""Metres a second on our body, by the starts of words. The first row that a prompt has counts."""
_MANNERS = {
    r"slow|tired|sad|old\b|elderly|wounded|injured|zombie|drunk|cautious|careful|crouch|heavy|scared": 0.65,
    r"quick|fast|brisk|hast|angr": 1.3,
}
_DIRECTIONS = {
    r"backwards?\b": 180,
    r"(strafes?|strafing|sideways|sidesteps?)( to the)? right": -90,
    r"strafe|strafing|sideways|sidestep": 90,
}
_ASIDE_SHARE = 0.6
"""Of its speed, a body keeps so much when it does not face the way that it goes."""
_ON_THE_SPOT = re.compile(r"\b(in place|on the spot|circles?|back and forth|up and down)\b", re.IGNORECASE)
_PLAIN_GOING = re.compile(r"\b(go(es|ing)?|com(es?|ing)|approach\w*|enter\w*|leav(es?|ing)|exit\w*|return\w*)\b", re.I)
_DESTINATION = re.compile(
    r"( (over|up|back|across|out|in))? (to|towards?) (the|an?|his|her|their) (?!left|right)\w+| over$", re.IGNORECASE
)
"""A model knows nothing of places, and would take "to the chair" for sitting."""
_SITTING_DOWN = re.compile(r"\b(sit(s|ting)? down|sat down|(takes?|taking|have) an? seat|(stand|idle) to sit)", re.I)
_STANDING_UP = re.compile(r"\b((stand|get)(s|ing|ting)? (up|off)|stood up|a?ris(es?|ing)\b|sit to stand)", re.I)
_SEATED = re.compile(r"\b(sit|sat\b|seated|slouch|loung|reclin)", re.IGNORECASE)
_IDLE = re.compile(r"((an?|the) \w+ |s?he |someone )?(is )?(wait|rest|idl|stay|listen)\w*( still)?\.?", re.IGNORECASE)
_CLIMBING = re.compile(r"\b(climb|ascend|descend|mount|(up|down)?stair|steps?\b)", re.IGNORECASE)
_GOING_DOWN = re.compile(r"\b(descend|down(stairs)?\b)", re.IGNORECASE)
_GOING_UP = re.compile(r"\b(ascend|mount|up(stairs)?\b)", re.IGNORECASE)
_STAIRS = re.compile(r"stair|\bsteps\b", re.IGNORECASE)
_LOW_GAIT = re.compile(r"\b(crawl|crouch)", re.IGNORECASE)
_LEAST_TURN_RADIANS = math.radians(30)
_ABOUT_TURN_RADIANS = math.radians(135)
STANDING = "stand still"
SITTING = "sit still"
SHUFFLE_METRES = 0.5
"""A body does not turn to face a way that is shorter, or take it for a walk."""


@dataclass(frozen=True)
class Pace:
    speed: float
    """Metres a second on our body."""
    direction: float = 0.0
    """The way that it goes, in radians to the left of the way that it faces."""


def _first_found(table: dict[str, float] | dict[str, int], text: str) -> float | None:
    return next((value for words, value in table.items() if re.search(rf"\b({words})", text, re.IGNORECASE)), None)


def travels(text: str) -> bool:
    return _first_found(_GAITS, text) is not None and not _ON_THE_SPOT.search(text)


def pace_of(text: str) -> Pace:
    """That of a walk, if it names no gait."""
    speed = _first_found(_GAITS, text) or _WALKING_SPEED
    if speed >= _WALKING_SPEED:
        speed *= _first_found(_MANNERS, text) or 1
    degrees = _first_found(_DIRECTIONS, text) or 0
    return Pace(speed * (_ASIDE_SHARE if degrees else 1), math.radians(degrees))


def while_going(text: str) -> str:
    """The prompt for the way to a place."""
    if sits_down(text) or stands_up(text):
        return "walk"
    if not travels(text):
        return f"{text} while walking"
    text = _DESTINATION.sub("", text)
    return text if re.search(r"\bwalk", text, re.IGNORECASE) else _PLAIN_GOING.sub("walks", text, count=1)


def turning(radians: float) -> str:
    """The prompt for a turn on the spot, to the left."""
    if abs(radians) < _LEAST_TURN_RADIANS:
        return STANDING
    side = "left" if radians > 0 else "right"
    return f"turn {side}" if abs(radians) < _ABOUT_TURN_RADIANS else f"turn around to the {side}"


def on_arrival(text: str) -> str:
    """The prompt for a body that has got where it was going. It goes on with its action, or stays as low as it was."""
    if not (travels(text) or sits_down(text) or stands_up(text) or climbs(text)):
        return text
    return "crouch" if _LOW_GAIT.search(text) else STANDING


def while_seated(text: str) -> str:
    """The prompt for a body that has sat down."""
    if sits_down(text) or travels(text) or _IDLE.fullmatch(text):
        return SITTING
    return text if is_seated(text) else f"{text} while sitting"


def on_steps(text: str, *, descends: bool) -> str:
    """The prompt for a flight of steps."""
    way = "down the stairs" if descends else "up the stairs"
    if _STAIRS.search(text) and (goes_down(text) or not descends):
        return text
    return f"walk {way}" if climbs(text) else f"{text} while walking {way}"


def climbs(text: str) -> bool:
    return travels(text) or bool(_CLIMBING.search(text))


def goes_down(text: str) -> bool:
    return bool(_GOING_DOWN.search(text)) and not _GOING_UP.search(text)


def goes_up(text: str) -> bool:
    return bool(_GOING_UP.search(text)) and not _GOING_DOWN.search(text)


def is_seated(text: str) -> bool:
    return bool(_SEATED.search(text))


def sits_down(text: str) -> bool:
    return bool(_SITTING_DOWN.search(text))


def stands_up(text: str) -> bool:
    return bool(_STANDING_UP.search(text))
