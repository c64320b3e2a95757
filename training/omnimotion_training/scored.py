"""The prompts that models are scored on, so that training can leave out any that it would make up by chance."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any


def table(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).with_name("evaluation") / name).read_text("utf-8"))


def _letters(text: str) -> str:
    """The same for "Walk_FwdLoop" as for "walk fwd loop"."""
    return re.sub("[^a-z0-9]", "", text.lower())


@cache
def _scored() -> frozenset[str]:
    rows = [*table("wordings.toml").values(), *table("combinations.toml")["combinations"]]
    texts = [text for splits in rows for text in (*splits["val"], *splits["test"])]
    texts += [text for family in table("held_out_prompts.toml").values() for text in family]
    return frozenset(map(_letters, texts))


def is_scored(text: str) -> bool:
    return _letters(text) in _scored()
