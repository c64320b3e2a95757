"""Put measured facts into words, and say a caption in other ways."""

import re
import tomllib
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from omnimotion_motion.captions.measure import THEN

_CHOICE = re.compile(r"\(([^()]*)\)")
_IRREGULAR = {
    "do": ("does", "doing"),
    "go": ("goes", "going"),
    "have": ("has", "having"),
    "lie": ("lies", "lying"),
    "die": ("dies", "dying"),
    "flee": ("flees", "fleeing"),
    "hurry": ("hurries", "hurrying"),
    "carry": ("carries", "carrying"),
    "fly": ("flies", "flying"),
}
_DOUBLES_LAST_LETTER = re.compile(r"(?:^|-|side)[^aeiou]*(?:qu)?[aeiou][^aeiouwxy]$|flip$")
_OPTIONAL = ("manner", "curve", "pace", "height", "times")
_OPPOSITES = {"left": "right", "right": "left", "clockwise": "counterclockwise"}
_SIDED = re.compile(
    r"\b(?:(?:counter|anti)[- ]?clock ?wise|clock ?wise|left|right(?! (?:angle|away|after|before|back)))", re.I
)
_SUBJECT = re.compile(
    r"^(?:(?:an?|the|this|a standing) )?(?:stick )?"
    r"(?:person|man|woman|figure|human|individual|guy|someone|somebody|he|she)"
    r"(?: who)?(?: is| was)? "
)


@cache
def _table() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(Path(__file__).with_name("phrases.toml").read_text("utf-8"))


class _First(Random):
    """Always takes the first, plainest choice that is not among ``skipped``."""

    def __init__(self, skipped: tuple[str, ...] = ()) -> None:
        super().__init__()
        self._skipped = skipped

    def choice(self, options: Any) -> Any:
        return next((option for option in options if option not in self._skipped), options[0])


def _phrase(fact: str, random: Random) -> str:
    """A verb phrase in the imperative, with ``*`` before each verb."""
    action, *details = fact.split()
    entry = _table()["any"] | _table()[action]
    side = next((detail[5:] for detail in details if detail.startswith("side=")), "")
    details = [detail if detail in entry else re.sub("=(left|right)$", "=one", detail) for detail in details]
    head = None
    tail = []
    # The table's order is the order in which details read well.
    for detail in (key for key in (*_table()[action], *_table()["any"]) if key in details):
        options = [option for option in entry[detail] if head is None or option.startswith("+")]
        option = random.choice(options or ["+"])
        if option.startswith("+"):
            tail.append(option[1:])
        else:
            head = option
    words = (head or random.choice(entry["say"])) + "".join(tail)
    words = _CHOICE.sub(lambda match: random.choice(match[1].split("|")), words).replace("$side", side).strip()
    adverb = re.match(r"\w+ly ", words)
    return words.replace(adverb[0], adverb[0] + "*", 1) if adverb else "*" + words


def third_person(verb: str) -> str:
    return _IRREGULAR[verb][0] if verb in _IRREGULAR else verb + ("es" if re.search("(s|x|ch|sh)$", verb) else "s")


def gerund(verb: str) -> str:
    if verb in _IRREGULAR:
        return _IRREGULAR[verb][1]
    return (verb + verb[-1] if _DOUBLES_LAST_LETTER.search(verb) else verb.removesuffix("e")) + "ing"


def _subject(random: Random) -> tuple[str, str]:
    possessive = random.choice(["their", "their", "his", "her"])
    if random.choice([True, True, False, False, False]):
        return random.choice(_table()["subjects"][possessive]), possessive
    scenes = _table()["scenes"]
    role = random.choice(["", "", "", f"{random.choice(scenes['kinds'])} "]) + random.choice(scenes["roles"])
    return f"{random.choice(['the', 'an' if role[0] in 'aeiou' else 'a'])} {role}", possessive


def _place(random: Random) -> str:
    return random.choice(["", "", "", f" {random.choice(_table()['scenes']['places'])}"])


def describe(fact: str, random: Random | None = None) -> str:
    """Say a fact: in full, or given a source of chance, in any of many ways from a bare command to a sentence."""
    random = random or _First(skipped=("+",))
    joiner = random.choice([", then ", " and then ", " and ", " then "])
    return spoken(joiner.join(_phrase(part, random) for part in fact.split(THEN)), random)


def spoken(phrase: str, random: Random) -> str:
    """A command, a sentence or a clip's name, from a phrase in the imperative with ``*`` before each verb."""
    subject, possessive = _subject(random)
    opening, conjugate, possessive = random.choice(
        [(f"{subject} ", third_person, possessive)] * 6
        + [(f"{subject} is ", gerund, possessive)] * 2
        + [("", str, random.choice(["your", "the"]))] * 4
        + [("", gerund, "the"), ("", gerund, possessive), ("", third_person, possessive)]
        + [(random.choice(_table()["scenes"]["openings"]), str, "the")]
    )
    phrase = re.sub(r"\*([\w-]+)", lambda match: conjugate(match[1]), re.sub(r"\bhis\b", possessive, phrase))
    if not opening and random.choice([False, True]):
        # As a clip is named: "front kick".
        phrase = re.sub(r"^(?:do|does|doing|perform\w*) (?:an? )?(?!nothing)", "", phrase)
        phrase += random.choice(["", "", "", f" {random.choice(_table()['scenes']['labels'])}"])
    elif opening:
        phrase += _place(random)
    return opening + phrase + random.choice(["", "", "", "", ".", ".", "!"])


def random_fact(random: Random) -> str:
    """Any fact that can be put into words. Walks and runs, which have the most kinds, come up the most."""
    actions = [name for name, entry in _table().items() if "say" in entry]
    action = random.choices(actions, [len(_table()[name]) for name in actions])[0]
    values: dict[str, list[str]] = {"side": ["one"]} if "$side" in "".join(_table()[action]["say"]) else {}
    for name, _, value in (key.partition("=") for key in _table()[action] if key != "say"):
        values.setdefault(name, []).append(value)
    chosen = {
        name: random.choice(options)
        for name, options in values.items()
        if name not in _OPTIONAL or random.random() < 0.25
    }
    details = (
        f"{name}={random.choice(['left', 'right']) if value == 'one' else value}" for name, value in chosen.items()
    )
    return " ".join([action, *details])


def gist(fact: str) -> str:
    """Say a fact as briefly as someone who watched it would."""
    return describe(fact, _First())


def reword(text: str, random: Random) -> str:
    """Say a source's caption with another subject, with none, or as one of its clauses."""
    text = text.lower().strip(" .")
    predicate = _SUBJECT.sub("", text)
    if predicate == text:
        # A label such as "playground - climb" or "Run/Jog".
        label = re.sub(r"\s+", " ", re.sub(r"\(.*?\)|\b0\d+\b|[^a-z0-9' ]", " ", text)).strip() or text
        return random.choice([label, f"{_subject(random)[0]} {label}"])
    clauses = [clause for clause in re.split(r",? (?:and then|then|and) |, ", predicate) if " " in clause]
    if len(clauses) == 2 and random.random() < 0.3:
        predicate = random.choice(clauses)
    verb, space, rest = predicate.partition(" ")
    if random.random() < 0.5:
        return f"{_subject(random)[0]} {'is ' * verb.endswith('ing')}{predicate}{_place(random)}"
    return re.sub(r"(?<=ch|sh|ss|do|go)es$|(?<=[^s])s$", "", verb) + space + rest


def mirror_words(text: str) -> str:
    """Swap left and right, in a caption or a fact."""
    return _SIDED.sub(lambda match: _OPPOSITES.get(match[0].lower().replace(" ", ""), "clockwise"), text)
