"""Add a source's motions to a data set."""

import hashlib
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path

from omnimotion_core import formats
from omnimotion_core.captions.measure import measure
from omnimotion_core.captions.wording import describe
from omnimotion_core.errors import OmniMotionError
from omnimotion_core.hardware import usable_cores
from omnimotion_core.motion.motion import FPS
from omnimotion_core.stores.datasets import MEASURED, Caption, Dataset, Split, Take
from omnimotion_dataset import sources
from omnimotion_dataset.labels import Labels
from omnimotion_dataset.normalise import normalise


@dataclass
class Report:
    added: int = 0
    unchanged: int = 0
    seconds: float = 0
    """The length of the added takes."""
    captions: int = 0
    measured_captions: int = 0
    refused: list[str] = field(default_factory=list)
    """One line for each file that could not be read."""
    notes: list[str] = field(default_factory=list)
    """Captions that were left out, and why."""


def add(name: str, path: Path, on_progress: Callable[[Report], None] = lambda report: None) -> Report:
    """Import every motion under a path. A file that cannot be read is reported, and the rest go on."""
    dataset, labels, report = Dataset(name), Labels(sources.label_files(path)), Report()
    pending: deque[tuple[Future[Take], list[Caption]]] = deque()

    def collect(leaving: int) -> None:
        while len(pending) > leaving:
            future, captions = pending.popleft()
            try:
                _count(report, future.result(), captions)
            except OmniMotionError as error:
                report.refused.append(str(error))
            on_progress(report)

    workers = min(usable_cores(), 8)
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        for file in sources.motion_files(path):
            if isinstance(file, sources.Unreadable):
                report.refused.append(file.problem)
                continue
            captions, split = labels.captions(file.name), labels.split(file.name)
            # A take is known by its name and content, so two sources may both have a walk.bvh.
            key = hashlib.sha256(file.name.encode(errors="replace") + b"\0" + file.content).hexdigest()[:20]
            if known := dataset.take(key):
                if (relabelled := _labelled(known, captions, split)) != known:
                    dataset.put(relabelled)
                report.unchanged += 1
                continue
            pending.append((pool.submit(_import, dataset, key, file, path.resolve().name, captions, split), captions))
            collect(leaving=2 * workers)
        collect(leaving=0)
    if not (report.added or report.unchanged):
        endings = " or ".join(formats.READERS)
        raise OmniMotionError(report.refused[0] if report.refused else f"{path} holds no {endings} files")
    report.notes += [f"captions.jsonl names {file}, which is not in {path}" for file in labels.unused()]
    return report


def _import(
    dataset: Dataset, key: str, file: sources.SourceFile, origin: str, captions: list[Caption], split: Split
) -> Take:
    motion = normalise(formats.parse(file.content, file.name))
    measured = [
        Caption(
            text=describe(event.fact), start=event.start / FPS, end=event.end / FPS, source=MEASURED, fact=event.fact
        )
        for event in measure(motion)
    ]
    take = Take(key=key, file=file.name, origin=origin, frames=motion.frames, split=split, captions=measured)
    take = _labelled(take, captions, split)
    dataset.put(take, motion)
    return take


def _labelled(take: Take, captions: list[Caption], split: Split) -> Take:
    """A take with its source's captions, cut to its length, before its measured ones."""
    seconds = take.frames / FPS
    given = [
        caption.model_copy(update={"end": min(caption.end, seconds)}) for caption in captions if caption.start < seconds
    ]
    measured = [caption for caption in take.captions if caption.fact]
    return take.model_copy(update={"captions": given + measured, "split": split})


def _count(report: Report, take: Take, given: list[Caption]) -> None:
    seconds, measured = take.frames / FPS, sum(caption.fact is not None for caption in take.captions)
    report.added += 1
    report.seconds += seconds
    report.captions += len(take.captions) - measured
    report.measured_captions += measured
    report.notes += [
        f"{take.file} is {seconds:.1f} s long, but a caption starts at {caption.start:g} s; are its times in seconds?"
        for caption in given
        if caption.start >= seconds
    ]
