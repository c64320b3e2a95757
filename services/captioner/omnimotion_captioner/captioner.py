"""Give every clip of a data set a structured caption."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import MEASURED, Description, Take
from omnimotion_captioner import measured
from omnimotion_motion.motion import Motion
from omnimotion_motion.settings import Settings
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import to_origin

if TYPE_CHECKING:
    from omnimotion_captioner.vision import VisionModel

_MOST_LABELS = 8
_Result = tuple[Description, str | None]


@dataclass
class Report:
    writer: str
    clips: int
    done: int = 0
    written: int = 0
    unchanged: int = 0
    failed: list[str] = field(default_factory=list)
    """A line for each clip that the model did not caption, and which has a measured caption instead."""


def caption(dataset: Dataset, on_progress: Callable[[Report], None] = lambda report: None) -> Report:
    """Caption the clips that this writer has not. Measuring never replaces what a model wrote."""
    settings = Settings()
    model = None
    if settings.caption_url:
        from omnimotion_captioner.vision import VisionModel

        model = VisionModel(settings)
    report = Report(
        f"model-labelled by {model.name}" if model else MEASURED, sum(len(take.clips()) for take in dataset)
    )
    workers = settings.caption_parallel if model else 1
    pending: deque[tuple[Take, list[Future[_Result]]]] = deque()

    def collect(leaving: int) -> None:
        while len(pending) > leaving:
            take, futures = pending.popleft()
            descriptions = {description.start: description for description in take.descriptions}
            for description, problem in (future.result() for future in futures):
                if problem:
                    report.failed.append(f"{take.name} at {description.start:g} s: {problem}")
                if not (problem and description.start in descriptions):
                    descriptions[description.start] = description
                report.written += not problem
                report.done += 1
                on_progress(report)
            dataset.put(
                take.model_copy(update={"descriptions": [descriptions[start] for start in sorted(descriptions)]})
            )

    with dataset.writing(), ThreadPoolExecutor(workers) as pool:
        try:
            for take in dataset:
                have = {
                    round(description.start * FPS)
                    for description in take.descriptions
                    if not model or description.source == report.writer
                }
                report.unchanged += len(have)
                report.done += len(have)
                if clips := [clip for clip in take.clips() if clip.start not in have]:
                    motion = dataset.motion(take)
                    pending.append(
                        (take, [pool.submit(_describe, take, motion, clip, model, report.writer) for clip in clips])
                    )
                    collect(leaving=workers)
            collect(leaving=0)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            if model:
                model.stopped.set()
    return report


def _describe(take: Take, motion: Motion, frames: slice, model: "VisionModel | None", writer: str) -> _Result:
    clip = to_origin(motion[frames])[0]
    start, end = frames.start / FPS, frames.stop / FPS
    outline = measured.outline(clip)
    problem = None
    if model:
        from omnimotion_captioner.vision import NoCaptionError

        labels = [
            caption.text
            for caption in take.captions
            if not caption.fact and caption.start < end and caption.end > start
        ]
        try:
            outline = model.outline(clip, labels[:_MOST_LABELS], outline)
        except NoCaptionError as error:
            writer = MEASURED
            problem = str(error)
    return Description(**outline.model_dump(), start=start, end=end, source=writer), problem
