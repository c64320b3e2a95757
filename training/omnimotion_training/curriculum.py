"""Which conditions a run trains, and from which step."""

from collections.abc import Collection
from itertools import accumulate

from pydantic import BaseModel

from omnimotion_training.config import TrainConfig

FIRST_CONDITIONS = ["text", "history"]


class Period(BaseModel):
    start: int = 0
    conditions: list[str] = FIRST_CONDITIONS
    """Those that its batches have."""
    frames_per_batch: int | None = None


def lay_out(config: TrainConfig, known: Collection[str], available: Collection[str]) -> list[Period]:
    """Share the run's steps among the stages that add something.

    Args:
        known: The conditions that the model was trained for before.
        available: Those that the network has, and the data can give.
    """
    trained = {*known}
    named = {name for stage in config.curriculum for name in stage.adds}
    stages = []
    for number, stage in enumerate(config.curriculum):
        adds = {*stage.adds, *(() if number else FIRST_CONDITIONS)}
        # What no stage names comes in with the last.
        adds |= {*available} - named if number == len(config.curriculum) - 1 else set()
        if new := adds.intersection(available) - trained:
            trained |= new
            stages.append((stage, [name for name in available if name in trained]))
    if not stages:
        return [Period(conditions=list(available))]
    starts = [0, *accumulate(stage.steps for stage, _ in stages)]
    return [
        Period(
            start=start * config.schedule.steps // starts[-1], conditions=names, frames_per_batch=stage.frames_per_batch
        )
        for start, (stage, names) in zip(starts, stages, strict=False)
    ]


def at(periods: list[Period], step: int) -> Period:
    return [period for period in periods if period.start <= step][-1]
