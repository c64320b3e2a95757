"""Prompts to offer as the animator types."""

import re
from collections.abc import Sequence

_MOST = 8
_FILLERS = frozenset({"a", "an", "the", "person", "someone", "man", "woman", "is", "and", "his", "her", "their"})
_ENDINGS = re.compile(r"((?<=\w\w(\w))\2(?=ing|ed))?(?<=\w{3})(ing|es|ed|s)$")
"""What leaves "run" of "running", and "wav" of "waves"."""
_SUBJECT_BEGUN = re.compile(r"^\s*a (p|pe|per|pers|perso)$", re.IGNORECASE)
EXAMPLES = (
    "a person walks forward",
    "a person walks in a circle",
    "a person walks backward",
    "a person runs",
    "a person jumps",
    "a person waves",
    "a person kicks",
    "a person punches",
    "a person dances",
    "a person sits down",
    "a person stands still",
    "a person does a cartwheel",
)
"""For a model that has no list of its actions."""


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.casefold()) if word not in _FILLERS]


def suggestions(typed: str, actions: Sequence[Sequence[str]], earlier: Sequence[str]) -> list[str]:
    """The prompts in which each typed word begins a word, with the plainest first.

    Args:
        actions: The ways to ask for each action that the model knows. One of each is offered.
        earlier: The animator's own prompts, the latest first. A few of them lead.
    """
    beginnings = [_ENDINGS.sub("", word) for word in _words(_SUBJECT_BEGUN.sub("", typed))]

    def fits(prompt: str) -> bool:
        words = _words(prompt)
        has_all = all(any(word.startswith(beginning) for word in words) for beginning in beginnings)
        return has_all and prompt.casefold() != typed.strip().casefold()

    known = [prompt for wordings in actions if (prompt := next(filter(fits, wordings), None))]
    known.sort(key=lambda prompt: len(_words(prompt)))
    own = [*dict.fromkeys(filter(fits, earlier))][: _MOST // 4 if len(known) >= _MOST else _MOST - len(known)]
    return [*dict.fromkeys([*own, *known])][:_MOST]
