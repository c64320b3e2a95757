"""The table of public sources, and how a row finds its takes among a download's files."""

import glob
import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import BaseModel, ConfigDict

from omnimotion_backend.stores.takes import LinkKind, Split
from omnimotion_characters import formats
from omnimotion_characters.retargeting.hints import Hints, nearest
from omnimotion_dataset.tree import Entry, Tree
from omnimotion_motion.errors import OmniMotionError

Placing = Split | Literal["ignore"]


class Texts(BaseModel):
    model_config = ConfigDict(extra="forbid")

    form: Literal["lines", "humanml3d", "frames", "json", "oakink2"]
    file: str
    keys: list[str] = []
    """Of a JSON object, the values to join. By default each is a caption."""
    say: str = "{}"


class Source(BaseModel):
    """Files are named by globs of their paths' ends, in which ``{name}`` stands for a group of the motion's pattern,
    for ``{stem}`` or for ``{file}``."""

    model_config = ConfigDict(extra="forbid")

    title: str = ""
    task: str | None = None
    quality: int | None = None
    terms: str | None = None
    motions: list[str] = [rf"[^/]+({'|'.join(map(re.escape, formats.READERS))})"]
    """Patterns for the ends of the motions' paths. Where a download holds its takes in several forms, the first that
    is there is used. Files that differ only in the groups ``frame`` and ``piece`` are one take. Lists of splits name a
    take by the group ``listed``, or else by ``id``."""
    part_name: str = ""
    """A pattern for the names of the takes inside a file, whose groups count as the file's do."""
    rows: str | None = None
    """The piece that names each row ``take/view/frame``, where all takes are joined end to end."""
    hints: Hints = Hints()
    camera: str | None = None
    """The file with the rotation from the capture's space to a world with Z up."""
    cuts: str | None = None
    """The table of the frames to keep, by ``{style}`` and ``{gait}``."""
    uncaptured: list[str] = []
    together: str | None = None
    """What files of partners share."""
    texts: Texts | None = None
    name_caption: str | None = None
    words: dict[str, str] = {}
    """What the codes in file names mean."""
    split_by_path: dict[Placing, str] = {}
    split_lists: dict[Placing, str] = {}
    split_table: str | None = None
    split_json: str | None = None
    links: dict[LinkKind, list[str]] = {}
    """A glob that ends in a slash links a folder."""


@cache
def table() -> dict[str, Source]:
    rows = tomllib.loads(Path(__file__).with_name("sources.toml").read_text("utf-8"))
    return {kind: Source.model_validate(row) for kind, row in rows.items()}


def named(kind: str | None) -> Source:
    """A row by its name, however that is spelled; with none, any folder of motions."""
    if kind is None:
        return Source()
    for name, source in table().items():
        if _bare(kind) in (_bare(name), _bare(source.title)):
            return source
    raise OmniMotionError(
        f'there is no source "{kind}"{nearest(kind.lower(), list(table())) or "; there are " + ", ".join(table())}'
    )


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower().replace("++", "pp"))


@dataclass(frozen=True)
class Item:
    """What is read in one go: a file, or the files that make up one take."""

    name: str
    files: list[tuple[tuple[str, ...], Entry]]
    """Each with its frame and piece, if it has them."""
    groups: dict[str, str]

    @property
    def place(self) -> str:
        """Its path with each archive as a folder. A take of many files may lie in several archives."""
        keys, entry = self.files[0]
        return self.name if keys else entry.place


def filled(pattern: str, groups: dict[str, str]) -> str | None:
    """A glob for one take, or nothing if it needs a group that the take lacks."""
    try:
        return pattern.format_map({name: glob.escape(value) for name, value in groups.items()})
    except KeyError:
        return None


def items(source: Source, tree: Tree, above: str) -> list[Item]:
    """``above`` is the path of the source itself, since a user may point inside a download."""
    for pattern in source.motions:
        found: dict[tuple[str, str], Item] = {}
        for entry in tree.entries:
            path = f"{above}/{entry.name}"
            if not (match := re.search(rf"(?<=/)(?:{pattern})$", path, re.IGNORECASE)):
                continue
            keys = [name for name in ("frame", "piece") if name in match.groupdict()]
            for key in reversed(keys):
                path = path[: match.start(key)] + "*" + path[match.end(key) :]
            name = path[len(above) + 1 :]
            groups = {"stem": PurePosixPath(name).stem, "file": name, "id": PurePosixPath(name).stem} | match.groupdict(
                ""
            )
            # Two archives may each hold a walk.bvh.
            item = found.setdefault((name, "" if keys else entry.location), Item(name, [], groups))
            item.files.append((tuple(match[key] for key in keys), entry))
        if found:
            return list(found.values())
    return []
