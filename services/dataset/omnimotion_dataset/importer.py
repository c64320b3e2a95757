"""Add a source's motions to a data set."""

import hashlib
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from omnimotion_backend.stores import duplicate_takes
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Take
from omnimotion_backend.worker_pools import worker_pool
from omnimotion_characters import formats
from omnimotion_characters.formats.inputs import NoMotionError
from omnimotion_characters.formats.limits import MAX_FILE_BYTES
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_dataset import sources
from omnimotion_dataset.conversion import Job, convert, part_key
from omnimotion_dataset.labelling import Earlier, Labeller
from omnimotion_dataset.labels import Labels
from omnimotion_dataset.provenance import Provenance
from omnimotion_dataset.source_labels import SourceLabels
from omnimotion_dataset.sources import Item, Source
from omnimotion_dataset.tree import Tree
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError, WriteError
from omnimotion_motion.hardware import usable_cores
from omnimotion_motion.timing import FPS

_MOST_WORKERS = 16
_QUEUED_FOR_A_WORKER = 4
_GENERAL_ENDINGS = (".json", ".xml", ".npy", ".npz", ".pkl", ".p")
"""Files of these kinds hold all sorts of things, so one with no motion in it is no fault."""


@dataclass
class Report:
    files: int = 0
    done: int = 0
    added: int = 0
    unchanged: int = 0
    replaced: int = 0
    """The old takes of files that have changed."""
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
    address: str | None = None,
) -> Report:
    """Import every motion under a path. A file that cannot be read is reported, and the rest go on.

    ``address`` says where the source is kept, if ``path`` is only a temporary copy of it.
    """
    dataset = Dataset(name)
    source = sources.named(kind)
    hints = Hints.read(mapping) if mapping else Hints()
    with dataset.writing() as scratch:
        report = _Import(dataset, source, path, Tree(path, scratch), on_progress, address).all(
            audio, hints, address or str(path.resolve())
        )
        if not (report.added or report.unchanged):
            wanted = (
                f"files laid out as {source.title}'s are" if kind else f"motions; it reads {', '.join(formats.READERS)}"
            )
            raise OmniMotionError(report.refused[0] if report.refused else f"{path} holds no {wanted}")
        report.duplicates = duplicate_takes.mark(dataset)
    return report


class _Import:
    def __init__(
        self,
        dataset: Dataset,
        source: Source,
        path: Path,
        tree: Tree,
        on_progress: Callable[[Report], None],
        address: str | None,
    ) -> None:
        self._dataset = dataset
        self._source = source
        self._tree = tree
        self._on_progress = on_progress
        kept_at = PureWindowsPath(address) if address else path.resolve()
        above = (kept_at if path.is_dir() else kept_at.parent).as_posix()
        self._theirs = SourceLabels(source, tree, above)
        self._items = sources.items(source, tree, above)
        self._report = Report(refused=tree.problems)
        self._lost_takes: set[str] = set()
        """The sources of the takes that were replaced."""

    def all(self, audio: Path | None, hints: Hints, address: str) -> Report:
        report = self._report
        wanted = [item for item in self._items if self._theirs.placing(item.name, item.groups) != "ignore"]
        report.files = len(wanted)
        jobs = [job for item in wanted if (job := self._job(item, hints))]
        keys = {job.key: job.item.name for job in jobs}
        self._provenance = Provenance(self._dataset, self._source, address, self._tree, keys)
        labels = Labels(self._tree, self._items, self._provenance.earlier_files)
        self._labeller = Labeller(self._dataset, self._tree, self._items, labels, self._theirs, audio)
        self._run(jobs)
        if self._lost_takes:
            self._dataset.tidy(self._lost_takes)
        report.notes += self._labeller.notes()
        return report

    def _run(self, jobs: list[Job]) -> None:
        workers = min(usable_cores(), _MOST_WORKERS)
        pending: deque[tuple[Job, list[str], Future[list[Take]]]] = deque()

        def collect(leaving: int) -> None:
            while len(pending) > leaving:
                self._finish(*pending.popleft())
                self._report.done += 1
                self._on_progress(self._report)

        with worker_pool(workers, "add again to go on") as pool:
            for job, partners in self._with_partners(jobs):
                if takes := self._stored(job):
                    self._store(job, partners, takes)
                    self._report.done += 1
                else:
                    pending.append((job, partners, pool.submit(convert, self._dataset, job)))
                    collect(leaving=_QUEUED_FOR_A_WORKER * workers)
            collect(leaving=0)

    def _with_partners(self, jobs: list[Job]) -> Iterator[tuple[Job, list[str]]]:
        """Each job once, with the keys of its partners in other files."""
        scenes: dict[str, dict[str, Job]] = defaultdict(dict)
        for job in jobs:
            scene = self._source.together.format_map(job.item.groups) if self._source.together else job.key
            scenes[scene].setdefault(job.key, job)
        for scene_jobs in scenes.values():
            for key, job in scene_jobs.items():
                yield job, [other for other in scene_jobs if other != key]

    def _stored(self, job: Job) -> list[Take]:
        """The file's takes, if all of them are in."""
        first = self._dataset.take(job.key)
        if first is None:
            return []
        others = (self._dataset.take(part_key(job.key, number)) for number in range(1, first.parts))
        takes = [first, *filter(None, others)]
        return takes if len(takes) == first.parts else []

    def _job(self, item: Item, given: Hints) -> Job | None:
        """A take is known by its name, its content and how it is read, so two sources may both have a walk.bvh."""
        self._on_progress(self._report)
        digest = hashlib.sha256(item.name.encode() + b"\0")
        try:
            hints = self._theirs.hints(item.groups, given)
            cut = self._theirs.cut(item.groups)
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
            self._store(job, partners, takes)

    def _store(self, job: Job, partners: list[str], takes: list[Take]) -> None:
        """Label and store a file's takes, in place of those that it had before it changed."""
        origin = self._provenance.name
        stored = [self._dataset.take(take.key) for take in takes]
        outdated = self._provenance.outdated(job.item, changed=not any(stored))
        labelled = []
        try:
            for take, before in zip(takes, stored, strict=True):
                take = before or take.model_copy(update={"origin": origin})
                if take.origin == origin:
                    take = take.model_copy(update={"place": job.item.place})
                old = before or _predecessor(take, outdated)
                earlier = Earlier(old, same_source=old.origin == origin) if old else None
                labelled.append(self._labeller.labelled(take, job.item, partners, earlier))
        except WriteError:
            raise
        except OmniMotionError as error:
            self._report.refused.append(str(error))
            return
        self._provenance.record(inherited_from={old.origin for old in outdated})
        for before, take in zip(stored, labelled, strict=True):
            if take != before:
                self._dataset.put(take)
            if before:
                self._report.unchanged += 1
            else:
                self._report.count(take)
        if not (any(stored) or outdated) and (other := self._provenance.namesake_holding(job.item)):
            self._report.notes.append(f"{job.item.name} of the source {origin} was added beside the one of {other}")
        for old in outdated:
            self._dataset.remove_take(old.key)
            self._lost_takes.add(old.origin)
            self._report.replaced += 1


def _predecessor(take: Take, outdated: list[Take]) -> Take | None:
    """The take that a changed file had in this one's stead. Of several versions, one that is held out."""
    same = [old for old in outdated if old.part == take.part or old.parts == take.parts == 1]
    return min(same, key=lambda old: old.split == "train", default=None)
