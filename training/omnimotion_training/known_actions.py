"""List what a run teaches, for its checkpoint."""

from collections import Counter
from pathlib import PurePath

import numpy as np

from omnimotion_engine.vocabulary import KnownAction, Vocabulary, meaning_of
from omnimotion_motion.captions.wording import mirror_words
from omnimotion_training.actions import topics
from omnimotion_training.actions.catalogue import Catalogue
from omnimotion_training.data.corpus import Corpus
from omnimotion_training.data.text_cache import TextCache

_PROMPTS = 4
_MOST_CAPTIONS = 2000
"""A fine-tuned model lists so many of its new captions as actions, the commonest first."""


def vocabulary(corpus: Corpus, texts: TextCache, inherited: Vocabulary | None, fine_tunes: bool) -> Vocabulary | None:
    """None for a model whose actions are not all known: one that never learned the catalogue."""
    if not (inherited or (corpus.built and not fine_tunes)):
        return None
    topic = inherited.topic if inherited else None
    if corpus.built:
        taught = {example.label.subject.action for example in corpus.built.examples if example.label}
        catalogue = corpus.built.catalogue
        actions = [known for name in catalogue.actions if name in taught for known in _sides(catalogue, name, texts)]
        if not topic or len(taught) == len(catalogue.actions):
            topic = topics.fit([text for name in sorted(taught) for text in _said(catalogue, name)], texts)
    else:
        actions = _captions(corpus, texts)
    return Vocabulary.of(actions, corpus.texts(), topic, inherited)


def _said(catalogue: Catalogue, name: str) -> list[str]:
    action = catalogue.actions[name]
    return [*action.commands, *action.wordings]


def _meaning(wordings: list[str], texts: TextCache) -> str:
    return KnownAction.packed(np.sum([meaning_of(features) for features in texts.encode(wordings)], 0))


def _sides(catalogue: Catalogue, name: str, texts: TextCache) -> list[KnownAction]:
    """An action, and its mirror image if that has a name of its own."""
    action = catalogue.actions[name]
    wordings = _said(catalogue, name)
    sides = {name: wordings}
    if not action.limb and mirror_words(name) not in catalogue.actions:
        sides[mirror_words(name)] = list(map(mirror_words, wordings))
    return [
        KnownAction(
            name=side,
            family=catalogue.families[name],
            origins=catalogue.origins(name),
            prompts=said[:_PROMPTS],
            meaning=_meaning(said, texts),
        )
        for side, said in sides.items()
    ]


def _captions(corpus: Corpus, texts: TextCache) -> list[KnownAction]:
    given = [example for example in corpus.examples if not example.measured]
    sources = {example.text: PurePath(example.span.timeline.source.take.origin).name for example in given}
    return [
        KnownAction(
            name=text, family=sources[text], origins=["captured"], prompts=[text], meaning=_meaning([text], texts)
        )
        for text, _ in Counter(example.text for example in given).most_common(_MOST_CAPTIONS)
    ]
