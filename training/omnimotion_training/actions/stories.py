"""Long sentences in which an action is told among people, places and occasions that have nothing to do with it.

Without them, a classifier of actions takes "the senator stumbles in the library" for reading.
"""

import tomllib
from functools import cache
from pathlib import Path
from random import Random

from omnimotion_motion.captions.wording import mirror_words, third_person
from omnimotion_training.actions import labels
from omnimotion_training.actions.catalogue import Catalogue
from omnimotion_training.actions.labels import Subject

_ALONE = 32
_LAYERED = 3
"""Stories for an action, and for each of its combinations."""
_FORMS = (
    "{doer} {does} {place}",
    "{doer} {does} {occasion}",
    "{doer} is {doing} {place}",
    "{place}, {doer} {does}",
    "{occasion}, {doer} {does}",
    "{occasion}, {doer} {does} {place}",
    "{doer}, {occasion}, {does}",
    "{request}",
    "{request}",
)
_AROUND_A_WORDING = ("{wording} {place}", "{wording} {occasion}", "{occasion}, {wording}", "{place}, {wording}")
_WORDING_SHARE = 0.35
_OTHER_LIMB_ONE_IN = 3
_POSSESSIVES = ("the", "his", "her", "their")


@cache
def _parts() -> dict[str, list[str]]:
    return tomllib.loads(Path(__file__).with_name("stories.toml").read_text("utf-8"))


def stories(catalogue: Catalogue, subject: Subject, mirrored: bool) -> list[str]:
    """Stories about a take or its mirror image. None tells of a count or a seat."""
    action = catalogue.actions[subject.action]
    is_other_limb = mirrored and action.limb
    count = _LAYERED if subject.over else _ALONE
    random = Random(f"{subject.model_dump_json()} {mirrored}")
    told = []
    for _ in range(count // _OTHER_LIMB_ONE_IN if is_other_limb else count):
        command = labels.plain_command(action, random)
        if is_other_limb:
            command += f" with {random.choice(_POSSESSIVES)} {action.limb}"
        if subject.over:
            command += " " + labels.meanwhile(catalogue.actions[subject.over], random)
        if not (subject.over or is_other_limb) and random.random() < _WORDING_SHARE:
            told.append(_around(random.choice(action.wordings or action.commands), random))
        else:
            told.append(_about(command, random))
    return list(map(mirror_words, told)) if mirrored else told


def _setting(random: Random) -> dict[str, str]:
    return {"place": random.choice(_parts()["places"]), "occasion": random.choice(_parts()["occasions"])}


def _around(wording: str, random: Random) -> str:
    return random.choice(_AROUND_A_WORDING).format(wording=labels.unfinished(wording), **_setting(random))


def _about(command: str, random: Random) -> str:
    verb, space, rest = command.partition(" ")
    doer = random.choice(_parts()["doers"])
    doing = labels.ongoing(command)
    setting = _setting(random)
    scene = random.choice([f"{doer} {doing}", f"{doer} {doing} {setting['place']}"])
    request = random.choice(_parts()["requests"]).format(scene)
    does = third_person(verb) + space + rest
    return random.choice(_FORMS).format(doer=doer, does=does, doing=doing, request=request, **setting)
