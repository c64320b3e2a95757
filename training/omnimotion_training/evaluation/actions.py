"""Ask a model for everyday actions, and check the geometry of what it makes."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from omnimotion_core.clips import CLIP_FRAMES
from omnimotion_core.motion.motion import Motion
from omnimotion_gateway.pipeline import Pipeline
from omnimotion_gateway.plan import Plan, Segment
from omnimotion_training.evaluation.checks import CHECKS
from omnimotion_training.evaluation.figure import Figure

Wordings = Literal["plain", "val", "test"]


@dataclass(frozen=True)
class Trial:
    action: str
    text: str
    motion: Motion
    passed: bool


def wordings(kind: Wordings) -> dict[str, list[str]]:
    table = tomllib.loads(Path(__file__).with_name("wordings.toml").read_text("utf-8"))
    return {action: table[action][kind] for action in CHECKS}


def try_actions(pipeline: Pipeline, kind: Wordings, samples: int) -> list[Trial]:
    """Make ``samples`` clips of each wording, each with a seed of its own."""
    asked = [(action, text) for action, texts in wordings(kind).items() for text in texts for _ in range(samples)]
    motions = pipeline.run([Plan((Segment(text, CLIP_FRAMES),), seed) for seed, (_, text) in enumerate(asked)])
    return [
        Trial(action, text, motion, bool(CHECKS[action](Figure(motion))))
        for (action, text), motion in zip(asked, motions, strict=True)
    ]


def pass_rate(trials: Sequence[Trial]) -> float:
    return sum(trial.passed for trial in trials) / len(trials)
