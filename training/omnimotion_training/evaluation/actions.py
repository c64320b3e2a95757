"""Ask a model for actions, alone and two at once, and check the geometry of what it makes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from omnimotion_backend.stores.takes import Split
from omnimotion_engine import planning
from omnimotion_engine.pipeline import Pipeline
from omnimotion_motion.errors import OmniMotionError
from omnimotion_proto.v1.request_pb2 import GenerateRequest
from omnimotion_training import scored
from omnimotion_training.evaluation.checks import CHECKS, FAMILIES
from omnimotion_training.evaluation.figure import Figure

SAMPLES = 8
_PLANS_AT_ONCE = 32
"""Motions are dropped once they are judged, so that memory does not grow with the samples."""


@dataclass(frozen=True)
class Prompt:
    text: str
    actions: tuple[str, ...]
    """A motion must pass the check of each."""


@dataclass(frozen=True)
class Trial:
    prompt: Prompt
    passed: bool
    refused: bool = False


def wordings(split: Split) -> dict[str, list[str]]:
    table = scored.table("wordings.toml")
    return {action: table[action][split] for action in CHECKS}


def single_prompts(split: Split) -> list[Prompt]:
    return [Prompt(text, (action,)) for action, texts in wordings(split).items() for text in texts]


def combined_prompts(split: Split) -> list[Prompt]:
    """An action of the arms or the head over one of the legs, in pairs that training never shows."""
    if split == "train":
        raise OmniMotionError("training never shows these combinations, so they have no train split; use val or test")
    rows = scored.table("combinations.toml")["combinations"]
    return [Prompt(text, (row["action"], row["over"])) for row in rows for text in row[split]]


def try_prompts(
    pipeline: Pipeline, prompts: Sequence[Prompt], samples: int, on_progress: Callable[[int], None] = lambda done: None
) -> list[Trial]:
    """Make ``samples`` clips of each prompt, each with a seed of its own. A prompt that is refused fails."""
    asked = list(enumerate(prompt for prompt in prompts for _ in range(samples)))
    trials: list[Trial] = []
    for first in range(0, len(asked), _PLANS_AT_ONCE):
        trials += _tried(pipeline, asked[first : first + _PLANS_AT_ONCE])
        on_progress(len(trials))
    return trials


def _tried(pipeline: Pipeline, asked: Sequence[tuple[int, Prompt]]) -> Iterator[Trial]:
    accepted = []
    for seed, prompt in asked:
        # As a user's request is planned, which takes a clip's name apart into its words.
        plan = planning.plan(GenerateRequest(text=prompt.text, seed=seed))
        try:
            pipeline.check(plan)
        except OmniMotionError:
            yield Trial(prompt, passed=False, refused=True)
        else:
            accepted.append((prompt, plan))
    for (prompt, _), motion in zip(accepted, pipeline.run([plan for _, plan in accepted]), strict=True):
        body = Figure(motion)
        yield Trial(prompt, all(CHECKS[action](body) for action in prompt.actions))


def pass_rate(trials: Collection[Trial]) -> float:
    return sum(trial.passed for trial in trials) / len(trials)


def _rates(trials: Sequence[Trial], group_of: Callable[[Prompt], str]) -> dict[str, float]:
    groups = defaultdict(list)
    for trial in trials:
        groups[group_of(trial.prompt)].append(trial)
    return {group: pass_rate(members) for group, members in groups.items()}


def by_action(trials: Sequence[Trial]) -> dict[str, float]:
    return _rates(trials, lambda prompt: " + ".join(prompt.actions))


def by_family(trials: Sequence[Trial]) -> dict[str, float]:
    return _rates(trials, lambda prompt: FAMILIES[prompt.actions[0]])
