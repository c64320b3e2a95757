"""Fit a network's action classifier to the catalogue's wordings."""

import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn
from torch.nn import functional

from omnimotion_denoiser.classifier import ActionClassifier
from omnimotion_denoiser.conditions import Condition
from omnimotion_denoiser.config import Question
from omnimotion_motion.captions.wording import mirror_words
from omnimotion_motion.errors import OmniMotionError
from omnimotion_training import objective
from omnimotion_training.actions.labels import Subject
from omnimotion_training.actions.stories import stories
from omnimotion_training.data.built_clips import BuiltExamples
from omnimotion_training.data.text_cache import TextCache

_EPOCHS = 5
_FEWEST_STEPS = 100
_BATCH_TEXTS = 256
_PARTS = 4
"""A batch is computed in so many parts, each of texts of about one length, since padding costs as much as words."""
_RATE = 3e-3
_WEIGHT_DECAY = 0.05
_DROPOUT = 0.2
_TEXT_NOISE = 0.1
_UNUSED_PRIOR = -30.0
"""Of a class that the catalogue has no use for yet."""
_RIDGE = 1e-2
"""The questions' chances each add up to one, so without it the embeddings would have no single solution."""


@dataclass(frozen=True)
class _Wordings:
    texts: list[str]
    answers: dict[Question, Tensor]
    """(texts,): each text's class."""
    shares: ndarray
    """(texts,): how often each is drawn."""


def _answers(built: BuiltExamples, subject: Subject, mirrored: bool) -> dict[str, str]:
    def seen(name: str) -> str:
        return mirror_words(name) if mirrored and not built.catalogue.actions[name].limb else name

    other_limb = mirrored and built.catalogue.actions[subject.action].limb
    return {
        "action": seen(subject.action),
        "over": seen(subject.over) if subject.over else "",
        "limb": "other" if other_limb else "",
    }


def _ways_to_ask(built: BuiltExamples) -> Iterator[tuple[Subject, bool, list[str]]]:
    """For each subject and its mirror image. Stories are too long for the network's batches, so only this sees them."""
    sides = (False, True)
    for subject, mirrored in product(built.subjects, sides):
        yield subject, mirrored, built.wordings(subject, mirrored)
    uncounted = dict.fromkeys(Subject(action=subject.action, over=subject.over) for subject in built.subjects)
    for subject, mirrored in product(uncounted, sides):
        yield subject, mirrored, stories(built.catalogue, subject, mirrored)


def _wordings(built: BuiltExamples, classes: Mapping[Question, int]) -> _Wordings:
    numbers: dict[Question, dict[str, int]] = {question: {} for question in classes}
    numbers["over"][""] = 0
    texts = []
    answers = []
    weights = []
    for subject, mirrored, said in _ways_to_ask(built):
        names = _answers(built, subject, mirrored)
        answer = [known.setdefault(names[question], len(known)) for question, known in numbers.items()]
        texts += said
        answers += [answer] * len(said)
        weights += [built.catalogue.actions[subject.action].weight] * len(said)
    for question, known in numbers.items():
        if len(known) > classes[question]:
            raise OmniMotionError(f"network.classes.{question} is {classes[question]}; the catalogue has {len(known)}")
    by_question = dict(zip(classes, torch.tensor(answers).T, strict=True))
    return _Wordings(texts, by_question, np.array(weights) / sum(weights))


def fit(classifier: ActionClassifier, built: BuiltExamples, cache: TextCache, seed: int) -> None:
    """Fit it anew. Each wording keeps the embedding that it had, although the classes may have changed."""
    wordings = _wordings(built, classifier.classes)
    cache.prepare(wordings.texts)
    before = copy.deepcopy(classifier)
    _learn(classifier, wordings, cache, seed)
    if before.embeddings.any():
        _carry_over(before, classifier, sorted(set(wordings.texts), key=lambda text: (len(text), text)), cache)


def _encoded(texts: Sequence[str], cache: TextCache) -> Condition:
    return Condition.stack(cache.encode(texts), cache.width)


def _learn(classifier: ActionClassifier, wordings: _Wordings, cache: TextCache, seed: int) -> None:
    device = classifier.embeddings.device
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    nn.init.kaiming_uniform_(classifier.detectors, a=math.sqrt(5))
    nn.init.kaiming_uniform_(classifier.votes, a=math.sqrt(5))
    classifier.thresholds.zero_()
    for question, priors in classifier.by_question(classifier.priors).items():
        priors.fill_(_UNUSED_PRIOR)
        priors[: int(wordings.answers[question].max()) + 1] = 0
    classifier.layered.zero_()
    classifier.layered[wordings.answers["action"][wordings.answers["over"] > 0].to(device)] = 1
    learned = classifier.detectors, classifier.thresholds, classifier.votes, classifier.priors
    weights = [buffer.requires_grad_() for buffer in learned]
    optimiser = torch.optim.AdamW(weights, weight_decay=_WEIGHT_DECAY, fused=True)
    steps = max(_EPOCHS * len(wordings.texts) // _BATCH_TEXTS, _FEWEST_STEPS)
    batches = random.choice(len(wordings.texts), (steps, _BATCH_TEXTS), p=wordings.shares)
    for step, drawn in enumerate(batches):
        features = cache.encode([wordings.texts[index] for index in drawn])
        answers = {question: own[drawn].to(device) for question, own in wordings.answers.items()}
        by_length = np.argsort([len(tokens) for tokens in features], kind="stable")
        for part in np.split(by_length, _PARTS):
            text = Condition.stack([features[index] for index in part], cache.width)
            text = Condition(objective.noisy_text(text, _TEXT_NOISE, torch.default_generator), text.given).to(device)
            with objective.mixed_precision(device):
                loss = _loss(classifier, text, {question: own[part] for question, own in answers.items()})
            (loss / _PARTS).backward()
        optimiser.param_groups[0]["lr"] = _RATE * min(2 * (1 - step / steps), 1)
        optimiser.step()
        optimiser.zero_grad()
    for weight in weights:
        weight.requires_grad_(False)


def _loss(classifier: ActionClassifier, text: Condition, answers: Mapping[Question, Tensor]) -> Tensor:
    losses = {
        question: functional.cross_entropy(logits, answers[question], reduction="none")
        for question, logits in classifier.logits(text, _DROPOUT).items()
    }
    # Only a layer is asked what it is over. The many wordings of walks would otherwise count against "walking".
    losses["over"] = losses["over"] * classifier.layered[answers["action"]]
    return torch.stack(list(losses.values())).sum(0).mean()


@torch.no_grad()
def _carry_over(before: ActionClassifier, after: ActionClassifier, texts: Sequence[str], cache: TextCache) -> None:
    """By least squares, over all the wordings."""
    device = after.embeddings.device
    overlaps = _RIDGE * torch.eye(len(after.embeddings), device=device)
    wanted = torch.zeros_like(after.embeddings)
    for first in range(0, len(texts), _BATCH_TEXTS):
        text = _encoded(texts[first : first + _BATCH_TEXTS], cache).to(device)
        chances = after.chances(text)
        overlaps += chances.T @ chances
        wanted += chances.T @ (before.chances(text) @ before.embeddings)
    after.embeddings.copy_(torch.linalg.solve(overlaps, wanted))
