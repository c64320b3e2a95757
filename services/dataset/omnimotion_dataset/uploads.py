"""Which of a source's files an import reads, so that no other leaves the machine."""

import glob
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from omnimotion_characters import formats
from omnimotion_characters.formats.inputs import Input, NoMotionError
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_dataset import archives, sources
from omnimotion_dataset.audio_pairing import is_audio
from omnimotion_dataset.label_names import plain
from omnimotion_dataset.provenance import is_terms_file
from omnimotion_dataset.sources import Item, Source
from omnimotion_dataset.tree import Entry, Tree
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError

_LABEL_FILES = ("captions.jsonl", "split.json")
_SETTINGS_ENDINGS = (".json", ".xml", ".pkl", ".p")
"""Motions come in these, but so do keys and settings, and only reading one tells which it is."""


@dataclass
class Selection:
    files: dict[str, Path] = field(default_factory=dict)
    """By their paths within the source."""
    neighbours: list[str] = field(default_factory=list)
    """The motions beside a lone file. Its labels may name them too, so the import needs their names, and no more."""
    unreadable: list[str] = field(default_factory=list)
    """A line for each file that stays here because it could not be told from a stray one."""


def select(path: Path, source: Source, hints: Hints) -> Selection:
    """An archive goes whole, if anything in it is read."""
    root = path if path.is_dir() else path.parent
    with tempfile.TemporaryDirectory() as scratch:
        tree = Tree(path, Path(scratch))
        selection = Selection(unreadable=tree.problems)
        items = sources.items(source, tree, root.resolve().as_posix())
        if not source.title:
            items = [item for item in items if _may_be_motion(item.files[0][1], hints, selection.unreadable)]
        if not items:
            raise OmniMotionError(selection.unreadable[0] if selection.unreadable else f"{path} holds no motions")
        for entry in _read_by(items, source, tree):
            name = _outermost(entry, root)
            selection.files[name] = root / name
    if any(entry.name.lower() in _LABEL_FILES for entry in tree.beside):
        others = (entry for entry in tree.beside if entry.name not in selection.files)
        selection.neighbours = [entry.name for entry in others if _is_capture(entry.path)]
    return selection


def _is_capture(path: Path) -> bool:
    return path.suffix.lower() in formats.READERS or archives.is_archive(path)


def _outermost(entry: Entry, root: Path) -> str:
    """The file on the disk that it is, or that it was unpacked from."""
    place = Path(entry.place)
    return next((part for part in reversed(place.parents) if (root / part).is_file()), place).as_posix()


def _may_be_motion(entry: Entry, hints: Hints, unreadable: list[str]) -> bool:
    if entry.path.suffix.lower() not in _SETTINGS_ENDINGS:
        return True
    if entry.path.name.lower() in _LABEL_FILES:
        return False
    try:
        formats.parse(Input.read(entry.path, hints, entry.name))
    except NoMotionError:
        return False
    except OmniMotionError as error:
        unreadable.append(str(error))
        return False
    return True


def _read_by(items: list[Item], source: Source, tree: Tree) -> Iterator[Entry]:
    motions = [entry for item in items for _, entry in item.files]
    yield from motions
    referred_to = {path for motion in motions for path in _buffers_of(motion)}
    stems = {plain(item.groups["stem"]) for item in items}
    for entry in tree.entries + tree.beside:
        is_paired = is_audio(entry) and plain(entry.path.stem) in stems
        if is_paired or is_terms_file(entry.name) or entry.path in referred_to:
            yield entry
    for pattern in {*_LABEL_FILES, *(pattern for item in items for pattern in _patterns(source, item))}:
        yield from tree.find(f"{pattern}*" if pattern.endswith("/") else pattern)


def _patterns(source: Source, item: Item) -> Iterator[str]:
    """Globs for the files that a public source has for a take. A group that is known only once it is read is open."""
    within_file = re.compile(source.part_name).groupindex
    known = {name: glob.escape(value) for name, value in item.groups.items() if name not in within_file}
    groups = defaultdict(lambda: "*", known)
    tables = [source.camera, source.cuts, source.split_table, source.split_json, *source.split_lists.values()]
    links = [pattern for patterns in source.links.values() for pattern in patterns]
    for pattern in filter(None, [source.texts.file if source.texts else None, *tables, *links]):
        yield pattern.format_map(groups)


def _buffers_of(motion: Entry) -> list[Path]:
    """The files beside a glTF that reading it opens. If it cannot be read, the job says so."""
    if motion.path.suffix.lower() != ".gltf":
        return []
    with files.protecting_inputs() as opened, suppress(OmniMotionError):
        formats.parse(Input.read(motion.path, Hints()))
    return list(opened)
