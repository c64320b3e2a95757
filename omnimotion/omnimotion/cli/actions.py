"""``actions``."""

import json
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from omnimotion.cli import display
from omnimotion.cli.options import Json, Model
from omnimotion_motion.errors import OmniMotionError

if TYPE_CHECKING:
    from omnimotion_engine.vocabulary import KnownAction, Vocabulary

_NEAREST = 8


def actions(
    word: Annotated[str | None, Argument(metavar="[WORD]", help="List only the actions that it is about.")] = None,
    model: Model = None,
    as_json: Json = False,
) -> None:
    """List what a model knows, and whether each action was captured or keyed."""
    from omnimotion import models
    from omnimotion_engine import checkpoints

    folder = models.find(model)
    checkpoint = checkpoints.load_record(folder, "denoiser")
    if checkpoint.vocabulary is None:
        raise OmniMotionError(f"the model {folder.name} has no list of actions, so it refuses no prompt")
    listed = _about(word, checkpoint.vocabulary, checkpoint.text_encoder) if word else checkpoint.vocabulary.actions
    if as_json:
        print(json.dumps([action.model_dump(exclude={"meaning"}) for action in listed]))
        return
    rows = ([action.name, action.family, ", ".join(action.origins), action.prompts[0]] for action in listed)
    display.table(["action", "family", "examples", "prompt"], rows)


def _about(word: str, vocabulary: "Vocabulary", text_encoder: str) -> list["KnownAction"]:
    """The actions whose name, family or prompts hold a word, or else those that are nearest to it in meaning."""
    from omnimotion_encoders.text import open_text_encoder

    wanted = word.casefold().strip()
    named = [
        action
        for action in vocabulary.actions
        if any(wanted in text.casefold() for text in (action.name, action.family, *action.prompts))
    ]
    if named:
        return named
    (features,) = open_text_encoder(text_encoder).encode([word])
    return [action for action, _ in vocabulary.nearest(features, _NEAREST)]
