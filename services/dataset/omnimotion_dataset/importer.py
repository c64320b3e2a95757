"""Add a source's motions to a data set."""

import hashlib
import os
import signal
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from multiprocessing import get_context, parent_process
from pathlib import Path

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Origin, Take
from omnimotion_characters import formats
from omnimotion_characters.formats.inputs import NoMotionError
from omnimotion_characters.formats.limits import MAX_FILE_BYTES
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_dataset import duplicates, sources
from omnimotion_dataset.conversion import Job, convert, part_key
from omnimotion_dataset.labelling import Labeller
from omnimotion_dataset.sources import Item, Source
from omnimotion_dataset.tree import Tree
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError, WriteError
from omnimotion_motion.hardware import usable_cores
from omnimotion_motion.timing import FPS

_MOST_WORKERS = 16
_GENERAL_ENDINGS = (".json", ".xml", ".npy", ".npz", ".pkl", ".p")
"""Files of these kinds hold all sorts of things, so one with no motion in it is no fault."""
_TERMS_FILES = ("license.*", "license", "licence.*", "licence", "source.md", "terms.*", "copying")


@dataclass
class Report:
    files: int = 0
    done: int = 0
    added: int = 0
    unchanged: int = 0
    seconds: float = 0
    """The length of the added takes."""
    captions: int = 0
    measured_captions: int = 0
    flagged: Counter[str] = field(default_factory=Counter)
    duplicates: int = 0
    """In the whole data set."""
    refused: list[str] = field(default_factory=list)
    """One line for each file that could not be read."""
    notes: list[str] = field(default_factory=list)

    def count(self, take: Take) -> None:
        measured = sum(caption.fact is not None for caption in take.captions)
        self.added += 1
        self.seconds += take.frames / FPS
        self.captions += len(take.captions) - measured
        self.measured_captions += measured
        self.flagged.update({flag.kind for flag in take.flags})


def add(
    name: str,
    path: Path,
    kind: str | None = None,
    audio: Path | None = None,
    mapping: Path | None = None,
    on_progress: Callable[[Report], None] = lambda report: None,
) -> Report:
    """Import every motion under a path. A file that cannot be read is reported, and the rest go on."""
    dataset, source, hints = Dataset(name), sources.named(kind), Hints.read(mapping) if mapping else Hints()
    with dataset.writing() as scratch:
        run = _Import(dataset, source, path, Tree(path, scratch), audio, hints)
        report = run.all(on_progress)
        if not (report.added or report.unchanged):
            wanted = (
                f"files laid out as {source.title}'s are" if kind else f"motions; it reads {', '.join(formats.READERS)}"
            )
            raise OmniMotionError(report.refused[0] if report.refused else f"{path} holds no {wanted}")
        report.duplicates = duplicates.mark(dataset)
    return report


def _start_worker() -> None:
    """A worker leaves interruptions to its parent, and does not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if parent := parent_process():
        threading.Thread(target=lambda: parent.join() or os._exit(1), daemon=True).start()  # type: ignore[func-returns-value]


class _Import:
    def __init__(
        self, dataset: Dataset, source: Source, path: Path, tree: Tree, audio: Path | None, hints: Hints
    ) -> None:
        self._dataset, self._source, self._tree, self._hints, self._path = dataset, source, tree, hints, path.resolve()
        above = (self._path if path.is_dir() else self._path.parent).as_posix()
        self._labeller = Labeller(dataset, source, tree, above, audio)
        self._origin, self._origin_stored = source.title or self._path.name, False
        self._items = [item for item in sources.items(source, tree, above) if not self._labeller.ignores(item)]
        self._report = Report(files=len(self._items), refused=tree.problems)

    def all(self, on_progress: Callable[[Report], None]) -> Report:
        report, workers = self._report, min(usable_cores(), _MOST_WORKERS)
        pending: deque[tuple[Job, list[str], Future[list[Take]]]] = deque()

        def collect(leaving: int) -> None:
            while len(pending) > leaving:
                self._finish(*pending.popleft())
                report.done += 1
                on_progress(report)

        pool = ProcessPoolExecutor(workers, get_context("spawn"), _start_worker)
        try:
            for group in self._groups():
                jobs = [job for item in group if (job := self._job(item))]
                for job in jobs:
                    partners = [other.key for other in jobs if other is not job]
                    if first := self._dataset.take(job.key):
                        others = (self._dataset.take(part_key(job.key, number)) for number in range(1, first.parts))
                        self._store(job, partners, [first, *filter(None, others)], new=False)
                        report.done += 1
                    elif all(job.key != waiting.key for waiting, _, _ in pending):
                        pending.append((job, partners, pool.submit(convert, self._dataset, job)))
                        collect(leaving=4 * workers)
            collect(leaving=0)
        except BrokenProcessPool as error:
            raise OmniMotionError("a worker was killed, perhaps for lack of memory; add again to go on") from error
        finally:
            pool.shutdown(cancel_futures=True)
        unused = self._labeller.own.unused() if self._path.is_dir() else []
        report.notes = self._labeller.notes + [f"captions.jsonl names {file}, which was not added" for file in unused]
        return report

    def _groups(self) -> list[list[Item]]:
        """The items, with partners together."""
        groups: dict[object, list[Item]] = defaultdict(list)
        for number, item in enumerate(self._items):
            groups[self._source.together.format_map(item.groups) if self._source.together else number].append(item)
        return list(groups.values())

    def _job(self, item: Item) -> Job | None:
        """A take is known by its name, its content and how it is read, so two sources may both have a walk.bvh."""
        theirs, digest = self._labeller.theirs, hashlib.sha256(item.name.encode() + b"\0")
        try:
            hints, cut = theirs.hints(item.groups, self._hints), theirs.cut(item.groups)
            for _, entry in item.files:
                digest.update(files.read_bytes(entry.path, MAX_FILE_BYTES))
        except OmniMotionError as error:
            self._report.refused.append(str(error))
            return None
        if hints != Hints() or cut != slice(None):
            digest.update(f"{hints.model_dump_json(exclude_defaults=True)} {cut}".encode())
        return Job(digest.hexdigest()[:20], item, self._source, hints, cut)

    def _finish(self, job: Job, partners: list[str], converted: "Future[list[Take]]") -> None:
        try:
            takes = converted.result()
        except (BrokenProcessPool, OSError, WriteError):
            raise
        except OmniMotionError as error:
            if (
                not (isinstance(error, NoMotionError) and job.item.name.lower().endswith(_GENERAL_ENDINGS))
                or len(self._items) == 1
            ):
                self._report.refused.append(str(error))
        except Exception as error:  # One strange file must not end a night's import.
            self._report.refused.append(f"{job.item.name}: cannot be read ({type(error).__name__}: {error})")
        else:
            self._store(job, partners, [take.model_copy(update={"origin": self._origin}) for take in takes], new=True)

    def _store(self, job: Job, partners: list[str], takes: list[Take], *, new: bool) -> None:
        try:
            labelled = [self._labeller.labelled(take, job.item, partners, new=new) for take in takes]
        except WriteError:
            raise
        except OmniMotionError as error:
            self._report.refused.append(str(error))
            return
        if not self._origin_stored:
            self._store_origin()
        # The first take's record is written last, and says that the whole file is in.
        for before, take in reversed(list(zip(takes, labelled, strict=True))):
            if new or take != before:
                self._dataset.put(take)
            if new:
                self._report.count(take)
        self._report.unchanged += 0 if new else len(takes)

    def _store_origin(self) -> None:
        source = self._source
        found = filter(None, map(self._tree.topmost, _TERMS_FILES))
        copies = [f"see {self._dataset.put_asset(entry.path)}, a copy of {entry.name}" for entry in found]
        terms = "; ".join(filter(None, [source.terms, *dict.fromkeys(copies)])) or None
        self._dataset.put_origin(
            self._origin, Origin(path=str(self._path), task=source.task, quality=source.quality, terms=terms)
        )
        self._origin_stored = True
