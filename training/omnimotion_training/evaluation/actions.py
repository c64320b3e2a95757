"""Ask a model for everyday actions, and check the geometry of what it makes."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from omnimotion_backend.stores.takes import Split
from omnimotion_engine.lengths import CLIP_FRAMES
from omnimotion_engine.pipeline import Pipeline
from omnimotion_engine.plan import Plan, Segment
from omnimotion_motion.motion import Motion
from omnimotion_training.evaluation.checks import CHECKS
from omnimotion_training.evaluation.figure import Figure

SAMPLES = 8


@dataclass(frozen=True)
class Trial:
    action: str
    text: str
    motion: Motion
    passed: bool


def wordings(split: Split) -> dict[str, list[str]]:
    table = tomllib.loads(Path(__file__).with_name("wordings.toml").read_text("utf-8"))
    return {action: table[action][split] for action in CHECKS}


def try_actions(pipeline: Pipeline, split: Split, samples: int) -> list[Trial]:
    """Make ``samples`` clips of each wording, each with a seed of its own."""
    asked = [(action, text) for action, texts in wordings(split).items() for text in texts for _ in range(samples)]
    motions = pipeline.run([Plan((Segment(text, CLIP_FRAMES),), seed) for seed, (_, text) in enumerate(asked)])
    return [
        Trial(action, text, motion, bool(CHECKS[action](Figure(motion))))
        for (action, text), motion in zip(asked, motions, strict=True)
    ]


def pass_rate(trials: Sequence[Trial]) -> float:
    return sum(trial.passed for trial in trials) / len(trials)
