"""Give a take what its source says of it: captions, a split, and its partners, objects, scene and audio."""

import hashlib
import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Caption, Link, Split, Take
from omnimotion_dataset.labels import Labels
from omnimotion_dataset.source_labels import SourceLabels, words_of
from omnimotion_dataset.sources import Item, Source, filled
from omnimotion_dataset.tree import Entry, Tree, walk
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.timing import FPS

_AUDIO = (".wav", ".flac", ".ogg", ".opus", ".m4a", ".mp3", ".aac", ".aif", ".aiff", ".webm")
"""Best first."""
_FEWEST_TO_SPLIT = 100


class Labeller:
    def __init__(self, dataset: Dataset, source: Source, tree: Tree, above: str, audio: Path | None) -> None:
        self._dataset, self._source, self._tree, self._above = dataset, source, tree, above
        self.own, self.theirs = Labels(tree), SourceLabels(source, tree)
        self.notes: list[str] = []
        if audio is not None and not audio.is_dir():
            raise OmniMotionError(f"--audio: {audio} is not a folder")
        self._audio: dict[str, list[Entry]] = defaultdict(list)
        for entry in walk(audio) if audio else ():
            self._audio[entry.path.stem.casefold()].append(entry)

    def ignores(self, item: Item) -> bool:
        return self.theirs.placing(f"{self._above}/{item.name}", item.groups) == "ignore"

    def labelled(self, take: Take, item: Item, partners: list[str], *, new: bool) -> Take:
        """``partners`` are the keys of those in other files."""
        named = re.fullmatch(self._source.part_name, take.part)
        groups = item.groups | (named.groupdict() if named else {})
        captions = self._captions(take, groups) + [caption for caption in take.captions if caption.fact]
        links = [link for link in take.links if link.kind == "partner"]
        links += [link for key in partners if (link := Link(kind="partner", name=key)) not in links]
        links += self._links(groups)
        if not any(link.kind == "audio" for link in links):
            # Audio that an earlier --audio paired stays paired.
            links += [link for link in take.links if link.kind == "audio"]
        return take.model_copy(update={"captions": captions, "split": self._split(take, groups, new), "links": links})

    def _captions(self, take: Take, groups: dict[str, str]) -> list[Caption]:
        given = self.own.captions(take.file) + (self.own.captions(take.name) if take.part else [])
        given = given or self.theirs.captions(groups)
        if not given and not self._source.title and not self.own.has_captions:
            names = {"take name": take.part, "file name": groups["stem"]}
            named = [
                Caption(text=words_of(name), start=0, end=float("inf"), source=kind) for kind, name in names.items()
            ]
            given = [caption for caption in named if caption.text][:1]
        seconds = take.frames / FPS
        for caption in given:
            if caption.start >= seconds:
                self.notes.append(
                    f"{take.name} is {seconds:.1f} s long, but a caption starts at {caption.start:g} s; "
                    "are its times in seconds?"
                )
        return [
            caption.model_copy(update={"end": min(caption.end, seconds)})
            for caption in given
            if caption.start < seconds
        ]

    def _split(self, take: Take, groups: dict[str, str], new: bool) -> Split:
        """A source that gives no split has a twentieth held out for validation, and as much for tests, unless it is too
        small to spare any. A take that was drawn into a split stays there."""
        placing = self.own.split(take.name, take.file, groups["id"]) or self.theirs.placing(
            f"{self._above}/{take.file}", groups
        )
        if placing and placing != "ignore":
            return placing
        if not new or len(self._tree.entries) < _FEWEST_TO_SPLIT:
            return take.split
        # Partners draw one lot.
        lot = (
            hashlib.sha256(((self._source.together or "{file}").format_map(groups)).casefold().encode()).digest()[0]
            % 20
        )
        return "val" if lot == 0 else "test" if lot == 1 else "train"

    def _links(self, groups: dict[str, str]) -> list[Link]:
        links, sounds = [], self._audio.get(groups["stem"].casefold(), [])
        for kind, patterns in self._source.links.items():
            for pattern in filter(None, (filled(pattern, groups) for pattern in patterns)):
                if kind == "audio":
                    sounds = sounds or self._tree.find(pattern)
                elif pattern.endswith("/"):
                    links += [Link(kind=kind, name=folder) for folder in self._tree.folders(pattern)]
                else:
                    links += [Link(kind=kind, name=entry.name) for entry in self._tree.find(pattern)]
        sounds = [
            entry for entry in sounds or self._tree.with_stem(groups["stem"]) if entry.path.suffix.lower() in _AUDIO
        ]
        if sounds:
            # Of several with the stem, the one in the motion's own folder.
            folder = PurePosixPath(groups["file"]).parent
            best = min(
                sounds,
                key=lambda entry: (PurePosixPath(entry.name).parent != folder, _AUDIO.index(entry.path.suffix.lower())),
            )
            links.append(Link(kind="audio", name=best.name, asset=self._dataset.put_asset(best.path)))
        return links
