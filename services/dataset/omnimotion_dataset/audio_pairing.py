"""Pair motions with the audio of the same stem. A sound goes only to the motion that lies nearest to it."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from omnimotion_dataset.label_names import plain
from omnimotion_dataset.sources import Item
from omnimotion_dataset.tree import Entry, Tree, walk
from omnimotion_motion.errors import OmniMotionError

ENDINGS = (".wav", ".flac", ".ogg", ".opus", ".m4a", ".mp3", ".aac", ".aif", ".aiff", ".webm")
"""Best first."""


def is_audio(entry: Entry) -> bool:
    return entry.path.suffix.lower() in ENDINGS


def format_rank(entry: Entry) -> int:
    return ENDINGS.index(entry.path.suffix.lower())


def _folders(place: str) -> tuple[str, ...]:
    return tuple(place.casefold().split("/")[:-1])


def _nearness(motion_place: str, sound_place: str) -> tuple[bool, int, int]:
    """One folder beats shared names of folders, as in ``bvh/day1`` and ``wav/day1``; then fewer others is nearer."""
    ours, theirs = Counter(_folders(motion_place)), Counter(_folders(sound_place))
    shared = (ours & theirs).total()
    return _folders(motion_place) == _folders(sound_place), shared, 2 * shared - ours.total() - theirs.total()


def _other_session(motion_place: str, sound_place: str) -> bool:
    """Whether they lie in folders such as ``day1`` and ``day2``."""
    ours, theirs = {*_folders(motion_place)}, {*_folders(sound_place)}
    our_series, their_series = ({re.sub(r"\d+", "0", name) for name in own} for own in (ours - theirs, theirs - ours))
    return not our_series.isdisjoint(their_series)


class AudioPairing:
    def __init__(self, tree: Tree, items: list[Item], folder: Path | None) -> None:
        if folder is not None and not folder.is_dir():
            raise OmniMotionError(f"--audio: {folder} is not a folder")
        self.notes: list[str] = []
        self._given = _by_stem(list(walk(folder)) if folder else [])
        self._inside = _by_stem(tree.entries + tree.beside)
        self._motion_folders = {_folders(item.place) for item in items}
        self._motions: dict[str, list[Item]] = defaultdict(list)
        for item in items:
            self._motions[plain(item.groups["stem"])].append(item)

    def given(self, item: Item) -> Entry | None:
        """From the ``--audio`` folder."""
        return self._nearest(item, self._given.get(plain(item.groups["stem"]), []))

    def inside(self, item: Item) -> Entry | None:
        """From the source itself. Audio that lies among other motions is theirs, unless they are above this one."""
        ours = _folders(item.place)
        sounds = [
            sound
            for sound in self._inside.get(plain(item.groups["stem"]), [])
            if (theirs := _folders(sound.place)) not in self._motion_folders or theirs == ours[: len(theirs)]
        ]
        return self._nearest(item, sounds)

    def is_another_takes(self, name: str, item: Item) -> bool:
        """Whether the source's audio of this name goes with another motion."""
        rivals = (rival for rival in self._motions[plain(item.groups["stem"])] if not _same_take(rival, item))
        return any(sound.name == name for sound in map(self.inside, rivals) if sound)

    def _nearest(self, item: Item, sounds: list[Entry]) -> Entry | None:
        sounds = [sound for sound in sounds if self._belongs(sound, item)]
        if not sounds:
            return None
        merits = [(_nearness(item.place, sound.place), -format_rank(sound)) for sound in sounds]
        best, *others = (sound for sound, merit in zip(sounds, merits, strict=True) if merit == max(merits))
        if others:
            self.notes.append(f"{item.place} was not paired: its audio could be {best.place} or {others[0].place}")
            return None
        return best

    def _belongs(self, sound: Entry, item: Item) -> bool:
        if _other_session(item.place, sound.place):
            return False
        nearness = _nearness(item.place, sound.place)
        rivals = {
            rival.place: _nearness(rival.place, sound.place)
            for rival in self._motions[plain(item.groups["stem"])]
            if not (_same_take(rival, item) or _other_session(rival.place, sound.place))
        }
        rival = max(rivals, key=rivals.__getitem__, default=None)
        if rival and rivals[rival] == nearness:
            first, second = sorted([item.place, rival])
            self.notes.append(f"{sound.place} was not paired: it could belong to {first} or {second}")
        return rival is None or rivals[rival] < nearness


def _same_take(first: Item, second: Item) -> bool:
    """One take may be there in two formats: in one folder, or in a folder for each, such as ``bvh`` and ``fbx``."""
    ours, theirs = (
        [folder for folder in _folders(item.place) if folder != item.name.casefold().rpartition(".")[2]]
        for item in (first, second)
    )
    return ours == theirs


def _by_stem(entries: list[Entry]) -> dict[str, list[Entry]]:
    sounds = defaultdict(list)
    for entry in filter(is_audio, entries):
        sounds[plain(entry.path.stem)].append(entry)
    return sounds
