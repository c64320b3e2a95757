"""What a built take shows, as its caption's fact records it, and the words that may ask for it."""

import hashlib
import re
from random import Random
from typing import Literal

from pydantic import BaseModel, ConfigDict

from omnimotion_motion.captions.wording import gerund, mirror_words, spoken, third_person
from omnimotion_training.actions.catalogue import Catalogue
from omnimotion_training.actions.schema import Action
from omnimotion_training.scored import is_scored

CATALOGUE = "catalogue"
"""The source of built takes' captions."""
_SENTENCES = 30
_CLIP_NAMES = 12
_GLOSSES = 16
"""How many of each are made from an action's commands and wordings."""
_DENIALS = 3
_COMBINATIONS = 24
_SETTINGS = 600
"""Sentences in which an action that carries others is done alone, by somebody and somewhere."""
_PREPOSITIONS = (
    *("to", "to", "toward", "towards", "into", "out of", "past", "across", "down", "through", "up to", "over to"),
    *("along", "from", "in", "at", "by", "behind", "near", "beside", "under"),
)
_PRONOUNS = ("us", "me", "him", "her", "them", "the camera", "home", "work")
_DOER = re.compile(r"(?:the|an?) (?:[a-z]+ )??[a-z]+(?= [a-z]+s\b)")
_THING = re.compile(r"\b(?:to|at|in|on|of|from|for|by) ((?:the|an?|his|her) [a-z]+)$")
_HELD_OUT_ONE_IN = 4
_SEATED_ONE_IN = 5
_MIRRORED_ONE_IN = 3
_SIDED_ONE_IN = 12
"""Of an action's wordings, those that are said with its seat, with the other limb, and with its own limb."""
_COUNTED_COMMANDS = 4
_PLAINEST_COPIES = 3
"""How many more times a host's plainest command stands among those that a combination draws from."""
_COUNTS = {
    2: ("twice", "two times", "2 times", "x2"),
    3: ("three times", "3 times", "x3"),
    4: ("four times", "4 times"),
}
_SEATS = {
    "low": ("on a low stool", "on a low bench", "on a low step", "on a child's chair", "on a log"),
    "high": ("on a high stool", "on a bar stool", "on a table", "on a tall seat", "on a wall"),
}
_NAME_PREFIXES = (
    *("", "", "", "", "anim", "hero", "player", "npc", "char", "enemy", "male", "female", "mocap", "act"),
    *("emote", "emote", "gesture", "interact", "combat", "work", "idle", "stand", "loco", "head", "full body"),
)
_NAME_SUFFIXES = ("", "", "01", "01", "02", "03", "1", "2", "a", "b", "v2", "var 1", "take 3", "alt", "rm", "final")
"""Clips' names have such words in every family, so none of them may come to stand for an action."""
_NAME_WORDS = 3
_SHORTHAND = {"forward": "fwd", "backward": "bwd", "left": "l", "right": "r"}
_UNSPOKEN = {"a", "an", "the", "his", "do"}
_ASIDES = (
    *("for a cutscene", "for an RPG", "for a third-person game", "for an NPC", "for the player character"),
    *("game ready", "realistic", "natural looking", "mocap style", "full body", "clear and readable", "one take"),
)
_JOINERS = (
    "{first} while {second_ing}",
    "{second} while {first_ing}",
    "{second} and *{first}",
    "{first}, {second_ing}",
)


class Subject(BaseModel):
    """All of a label that words can tell."""

    model_config = ConfigDict(frozen=True)

    action: str
    over: str | None = None
    """The action of the rest of the body, if this one is a layer on it."""
    times: int | None = None
    seat: Literal["low", "high"] | None = None


class Label(BaseModel):
    model_config = ConfigDict(frozen=True)

    subject: Subject
    cue: int
    """The frame at which a prompt for it would be given. The caption starts where the action does."""
    sustained: bool
    follows: bool = False
    """Another action comes before the cue."""
    stays: bool = False
    """It ends in another state than it starts in, and has nothing more to do once it is there."""


def is_held_out(action: str, over: str) -> bool:
    """Whether training never shows this combination, so that it can tell whether a model composes."""
    return hashlib.sha256(f"{action} {over}".encode()).digest()[0] % _HELD_OUT_ONE_IN == 0


def wordings(catalogue: Catalogue, subject: Subject, mirrored: bool) -> list[str]:
    """The ways to ask for a take, or for its mirror image."""
    action = catalogue.actions[subject.action]
    random = Random(subject.model_dump_json(exclude={"times", "seat"}))
    if subject.over:
        said = [_combined(action, catalogue.actions[subject.over], random) for _ in range(_COMBINATIONS)]
    else:
        said = [*action.commands, *action.commands[:2], *action.wordings, *action.wordings]
        said += [spoken(f"*{random.choice(action.commands)}", random) for _ in range(_SENTENCES)]
        said += [_denial(catalogue, subject.action, random) for _ in range(_DENIALS)]
        said += [_gloss(action, random) for _ in range(_GLOSSES)]
    if action.carries and not subject.seat:
        said += _in_settings(catalogue, action, random)
    if subject.seat:
        said = [f"{unfinished(text)} {random.choice(_SEATS[subject.seat])}" for text in said[::_SEATED_ONE_IN]]
    if subject.times in _COUNTS and not subject.over:
        said += [
            f"{command} {count}" for command in action.commands[:_COUNTED_COMMANDS] for count in _COUNTS[subject.times]
        ]
    if action.limb:
        one_in = _MIRRORED_ONE_IN if mirrored else _SIDED_ONE_IN
        sided = [_with_limb(text, action.limb, random) for text in said[::one_in]]
        said = sided if mirrored else said + sided
    if mirrored:
        said = [mirror_words(text) for text in said]
    if not (subject.over or subject.seat):
        said += [_clip_name(action, mirrored, random) for _ in range(_CLIP_NAMES)]
    return [text for text in said if not is_scored(text)]


def unfinished(text: str) -> str:
    return text.rstrip(".!?")


def ongoing(command: str) -> str:
    verb, space, rest = command.partition(" ")
    return gerund(verb) + space + rest


def _combined(layer: Action, host: Action, random: Random) -> str:
    forms, shares = zip(*_COMBINING.items(), strict=True)
    return random.choices(forms, shares)[0](layer, host, random)


def plain_command(host: Action, random: Random) -> str:
    return random.choice(host.commands[:1] * _PLAINEST_COPIES + host.commands)


def meanwhile(host: Action, random: Random) -> str:
    return random.choice(host.during or [f"while {ongoing(host.commands[0])}"])


def _tag(host: Action, random: Random) -> str:
    return random.choice(host.tags or host.commands[:1])


def _as_two_verbs(layer: Action, host: Action, random: Random) -> str:
    """As in "A guard walks along and waves"."""
    first, second = random.choice(layer.commands), plain_command(host, random)
    joiner = random.choice(_JOINERS)
    phrase = joiner.format(first=first, second=second, first_ing=ongoing(first), second_ing=ongoing(second))
    return spoken(f"*{phrase}", random)


def _as_one_verb(layer: Action, host: Action, random: Random) -> str:
    """As in "A guard waves from his seat"."""
    return spoken(f"*{random.choice(layer.commands)} {meanwhile(host, random)}", random)


def _after_a_wording(layer: Action, host: Action, random: Random) -> str:
    """As in "Friendly wave, mid walk"."""
    said = unfinished(random.choice(layer.wordings))
    return random.choice(["{0} {1}", "{0} {1}", "{0}, {1}", "{1}, {0}"]).format(said, meanwhile(host, random))


def _after_the_host(layer: Action, host: Action, random: Random) -> str:
    """As in "A woman jogs through the park, waving"."""
    said, doing = unfinished(random.choice(host.wordings)), ongoing(random.choice(layer.commands))
    return random.choice(["{0}, {1}", "{0} {1}", "{0} while {1}"]).format(said, doing)


def _as_a_name(layer: Action, host: Action, random: Random) -> str:
    """As in "npc sit wave 01", or just "sit wave"."""
    parts = [_tag(host, random), _brief(layer, random)]
    name = " ".join(random.choice([parts, parts, parts[::-1]]))
    return random.choice([name, _as_listed(name, layer.sustained, random)])


_COMBINING = {_as_two_verbs: 3, _as_one_verb: 4, _after_a_wording: 4, _after_the_host: 3, _as_a_name: 6}
"""The ways to ask for a layer over another action, and how often each is drawn."""


def _in_settings(catalogue: Catalogue, action: Action, random: Random) -> list[str]:
    """With the people and things of the layers' own wordings. Without these, "jogs to the door" would be a knock."""
    texts = [text for other in catalogue.actions.values() if other.layer for text in other.wordings]
    doers = sorted({"a person", *(found[0] for text in texts if (found := _DOER.match(text)))})
    things = sorted({"the door", *(found[1] for text in texts if (found := _THING.search(text)))})

    def sentence() -> str:
        command = plain_command(action, random)
        verb, space, rest = command.partition(" ")
        doing = random.choice([third_person(verb) + space + rest] * 3 + [f"is {ongoing(command)}"])
        thing = random.choice(random.choice([things] * 5 + [list(_PRONOUNS)]))
        return f"{random.choice(doers)} {doing} {random.choice(_PREPOSITIONS)} {thing}"

    return [sentence() for _ in range(_SETTINGS)]


def _gloss(action: Action, random: Random) -> str:
    """A command with a description or an aside, as in a list of animations to be made."""
    command = random.choice(action.commands)
    remark = random.choice(random.choice([action.wordings, action.wordings, _ASIDES]))
    return random.choice(["{0}, {1}", "{0}: {1}", "{0} ({1})", "{1}, {0}"]).format(command, unfinished(remark))


def _clip_name(action: Action, mirrored: bool, random: Random) -> str:
    """A name such as "Emote_Wave_L_01", as planning takes it apart into words."""
    name = _brief(action, random)
    if action.limb and (mirrored or random.random() < 1 / _SIDED_ONE_IN):
        name += " " + random.choice([action.limb, action.limb.partition(" ")[0]])
    return _as_listed(mirror_words(name) if mirrored else name, action.sustained, random)


def _brief(action: Action, random: Random) -> str:
    brief = [text for text in (*action.commands, *action.wordings) if len(text.split()) <= _NAME_WORDS]
    return unfinished(random.choice(brief or action.commands))


def _as_listed(name: str, sustained: bool, random: Random) -> str:
    """With the shorthand, the prefix and the suffix that a list of clips might give it."""
    words = [word for word in name.split() if word not in _UNSPOKEN]
    if random.choice([False, True]):
        words = [_SHORTHAND.get(word, word) for word in words]
    ending = "loop" if sustained and random.choice([False, True]) else random.choice(_NAME_SUFFIXES)
    return " ".join([random.choice(_NAME_PREFIXES), *words, ending]).strip()


def _denial(catalogue: Catalogue, name: str, random: Random) -> str:
    """A command that names an action of another family only to rule it out."""
    others = [other for other, family in catalogue.families.items() if family != catalogue.families[name]]
    command = random.choice(catalogue.actions[name].commands)
    if not others:
        return command
    denied = catalogue.actions[random.choice(others)].commands[0]
    return random.choice(
        [f"{command} without {ongoing(denied)}", f"{command}, do not {denied}", f"{command}, no {ongoing(denied)}"]
    )


def _with_limb(text: str, limb: str, random: Random) -> str:
    side = limb.partition(" ")[0]
    forms = [f"{unfinished(text)} with the {limb}", f"{limb} {text}", f"{unfinished(text)}, {limb}"]
    return random.choice([*forms, f"{side}-handed {text}"] if limb.endswith("hand") else forms)
