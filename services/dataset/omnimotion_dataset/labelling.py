"""Give a take what its source says of it: captions, a split, and its partners, objects, scene and audio.

What a source says replaces what the take had. Where it says nothing, the take keeps what it had.
"""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import NAME_SOURCES, Caption, Link, Split, Take
from omnimotion_dataset.audio_pairing import AudioPairing, format_rank, is_audio
from omnimotion_dataset.labels import Labels
from omnimotion_dataset.source_labels import SourceLabels, words_of
from omnimotion_dataset.sources import Item, filled
from omnimotion_dataset.tree import Entry, Tree
from omnimotion_motion.timing import FPS

_FEWEST_TO_SPLIT = 100
_LOTS = 20
"""One lot is for validation and one for tests."""
_TO_THE_END = float("inf")


@dataclass(frozen=True)
class Earlier:
    """The take as it was stored, or the take of the file before it changed."""

    take: Take
    same_source: bool
    """Only the source that gave a label can withdraw it, by leaving the take out of its file of labels."""


class Labeller:
    def __init__(
        self, dataset: Dataset, tree: Tree, items: list[Item], own: Labels, theirs: SourceLabels, audio: Path | None
    ) -> None:
        self._dataset = dataset
        self._tree = tree
        self._own = own
        self._theirs = theirs
        self._source = theirs.source
        self._audio = AudioPairing(tree, items, audio)
        self._notes: list[str] = []

    def notes(self) -> list[str]:
        return list(dict.fromkeys(self._notes + self._audio.notes + self._own.notes()))

    def labelled(self, take: Take, item: Item, partners: list[str], earlier: Earlier | None) -> Take:
        """``partners`` are the keys of those in other files."""
        named = re.fullmatch(self._source.part_name, take.part)
        groups = item.groups | (named.groupdict() if named else {})
        captions = self._within(take, self._captions(take, item, groups, earlier))
        captions += [caption for caption in take.captions if caption.fact]
        links = [link for link in take.links if link.kind == "partner"]
        links += [link for key in partners if (link := Link(kind="partner", name=key)) not in links]
        links += self._links(item, groups, earlier)
        split, by_default = self._split(take, item, groups, earlier)
        labels = {"captions": captions, "split": split, "split_by_default": by_default, "links": links}
        return take.model_copy(update=labels)

    def _captions(self, take: Take, item: Item, groups: dict[str, str], earlier: Earlier | None) -> list[Caption]:
        if own := self._own.captions(item, take.part):
            return own
        theirs = self._theirs.captions(groups)
        kept = earlier.take.given_captions() if earlier else []
        if earlier and earlier.same_source and self._own.withdraws_captions(item):
            if _written(kept) and not theirs:
                self._notes.append(f"{take.name} has lost its captions, since captions.jsonl no longer names it")
            kept = []
        # The words of a name are a last resort, and never replace what somebody wrote.
        if earlier and kept and (_written(kept) > _written(theirs) or not theirs):
            # A caption of the whole take still is one, whatever its length has become.
            length = earlier.take.frames / FPS
            return [old.model_copy(update={"end": _TO_THE_END}) if old.end >= length else old for old in kept]
        if theirs or self._source.title or self._own.has_captions_file(item):
            return theirs
        names = zip(NAME_SOURCES, (take.part, groups["stem"]), strict=True)
        named = [Caption(text=words_of(name), start=0, end=_TO_THE_END, source=kind) for kind, name in names]
        return [caption for caption in named if caption.text][:1]

    def _within(self, take: Take, captions: list[Caption]) -> list[Caption]:
        seconds = take.frames / FPS
        for caption in captions:
            if caption.start >= seconds:
                self._notes.append(
                    f"{take.name} is {seconds:.1f} s long, but a caption starts at {caption.start:g} s; "
                    "are its times in seconds?"
                )
        return [
            caption.model_copy(update={"end": min(caption.end, seconds)})
            for caption in captions
            if caption.start < seconds
        ]

    def _split(self, take: Take, item: Item, groups: dict[str, str], earlier: Earlier | None) -> tuple[Split, bool]:
        """The split, and whether nobody named it. A take that was drawn into a split stays there."""
        if listed := self._own.split(item, take.part):
            return listed, False
        has_file = self._own.has_split_file(item)
        placing = "train" if has_file else self._theirs.placing(take.file, groups)
        # To leave a take out of a list is to say little, and no reason to train on another source's test take.
        overrules = earlier is None or earlier.same_source or placing != "train"
        if placing and placing != "ignore" and overrules:
            return placing, False
        if earlier:
            return earlier.take.split, earlier.take.split_by_default
        if len(self._tree.entries) < _FEWEST_TO_SPLIT:
            return "train", True
        if lists := self._theirs.split_files():
            self._notes.append(f"{self._source.title}'s own split ({lists}) is not in the source, so one was drawn")
        # Partners draw one lot.
        shared = (self._source.together or "{file}").format_map(groups)
        lot = hashlib.sha256(shared.casefold().encode()).digest()[0] % _LOTS
        return "val" if lot == 0 else "test" if lot == 1 else "train", True

    def _links(self, item: Item, groups: dict[str, str], earlier: Earlier | None) -> list[Link]:
        links = []
        sounds: list[Entry] = []
        for kind, patterns in self._source.links.items():
            for pattern in filter(None, (filled(pattern, groups) for pattern in patterns)):
                if kind == "audio":
                    sounds = sounds or list(filter(is_audio, self._tree.find(pattern)))
                elif pattern.endswith("/"):
                    links += [Link(kind=kind, name=folder) for folder in self._tree.folders(pattern)]
                else:
                    links += [Link(kind=kind, name=entry.name) for entry in self._tree.find(pattern)]
        if sound := self._audio.given(item) or min(sounds, key=format_rank, default=None) or self._audio.inside(item):
            links.append(Link(kind="audio", name=sound.name, asset=self._dataset.put_asset(sound.path)))
        if earlier is None:
            return links
        settled = {"partner", *(link.kind for link in links)}
        kept = [link for link in earlier.take.links if link.kind not in settled]
        if earlier.same_source:
            kept = [link for link in kept if not self._audio.is_another_takes(link.name, item)]
        return links + kept


def _written(captions: list[Caption]) -> bool:
    return any(caption.source not in NAME_SOURCES for caption in captions)
