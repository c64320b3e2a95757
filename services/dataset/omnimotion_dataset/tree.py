"""A source's files, with its archives as if they had been unpacked where they lie."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from omnimotion_characters.formats.limits import MAX_FILE_BYTES
from omnimotion_dataset import archives
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError

_DEEPEST_ARCHIVE = 2


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    """Its path within the source, with forward slashes."""
    location: str
    archive: str = ""
    """The ``place`` of the archive that it came out of."""
    member: str = ""
    """Its path within that archive."""

    @property
    def place(self) -> str:
        """Its path with each archive as a folder, which tells apart the ``walk.bvh`` of two archives."""
        return f"{self.archive}/{self.member}" if self.archive else self.name

    @property
    def folder(self) -> str:
        """The start of its name, up to and with the last slash."""
        return self.name[: self.name.rfind("/") + 1]

    @property
    def path(self) -> Path:
        return Path(self.location)

    def text(self) -> str:
        return files.read_text(self.path, MAX_FILE_BYTES, self.name)


def walk(folder: Path, archive: Entry | None = None) -> Iterator[Entry]:
    """Hidden files are passed over: macOS writes a ``._`` twin of every file into its archives."""
    seen = set()
    for here, folders, names in os.walk(folder, followlinks=True):
        # A link back to a folder above would lead round for ever.
        folders[:] = (
            [] if (real := os.path.realpath(here)) in seen else sorted(name for name in folders if name[0] != ".")
        )
        for name in sorted(name for name in names if name[0] != "." and real not in seen):
            relative = Path(here, name).relative_to(folder).as_posix().encode(errors="replace").decode()
            if archive:
                yield Entry(archive.folder + relative, str(Path(here, name)), archive.place, relative)
            else:
                yield Entry(relative, str(Path(here, name)))
        seen.add(real)


class Tree:
    def __init__(self, path: Path, scratch: Path) -> None:
        if not path.exists():
            raise OmniMotionError(f"cannot read {path}: no such file or folder")
        self.folders = cache(self._folders)
        """The folders whose paths end as a glob with a final slash does."""
        self.problems: list[str] = []
        self._scratch = scratch
        self._archives = 0
        self.entries = list(self._expanded(walk(path) if path.is_dir() else iter([Entry(path.name, str(path))]), 0))
        """What was asked for. A lone file's or archive's labels are also looked for beside it."""
        self.beside = (
            []
            if path.is_dir()
            else [
                Entry(file.name, str(file))
                for file in sorted(path.parent.glob("[!.]*"))
                if file != path and file.is_file()
            ]
        )
        self._by_word: dict[str, list[Entry]] = defaultdict(list)
        for entry in self.entries + self.beside:
            for word in {_word(part) for part in entry.name.split("/")}:
                self._by_word[word].append(entry)

    def _expanded(self, entries: Iterator[Entry], depth: int) -> Iterator[Entry]:
        for entry in entries:
            if not archives.is_archive(entry.path):
                yield entry
                continue
            self._archives += 1
            folder = self._scratch / str(self._archives)
            try:
                if depth == _DEEPEST_ARCHIVE:
                    raise OmniMotionError(f"{entry.name}: refused, because it is an archive inside two others")
                archives.unpack(entry.path, entry.name, folder)
            except OmniMotionError as error:
                self.problems.append(str(error))
            else:
                yield from self._expanded(walk(folder, entry), depth + 1)

    def find(self, pattern: str) -> list[Entry]:
        """The files whose paths end as a glob does, in any case."""
        literal = [word for part in pattern.split("/") if not re.search(r"[*?\[]", word := _word(part))]
        candidates = min((self._by_word.get(word, []) for word in literal), key=len, default=self.entries)
        return [entry for entry in candidates if fnmatchcase(f"/{entry.name.lower()}", f"*/{pattern.lower()}")]

    def _folders(self, pattern: str) -> list[str]:
        depth = pattern.count("/")
        found: set[str] = set()
        for parts in (entry.name.split("/") for entry in self.find(f"{pattern}*")):
            ends = (
                n
                for n in range(depth, len(parts))
                if fnmatchcase("/".join(parts[n - depth : n]).lower(), pattern[:-1].lower())
            )
            found.update("/".join(parts[:end]) + "/" for end in ends)
        return sorted(found)

    def topmost(self, pattern: str) -> Entry | None:
        return min(self.find(pattern), key=lambda entry: entry.name.count("/"), default=None)


def _word(part: str) -> str:
    """What a part of a path is indexed by."""
    return part.lower().partition(".")[0]
