"""Read the captions, splits and other tables that the public sources come with."""

import csv
import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from omnimotion_backend.stores.takes import Caption
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_dataset.sources import Placing, Source, Texts, filled
from omnimotion_dataset.tree import Entry, Tree
from omnimotion_motion.errors import OmniMotionError

_WHOLE = (0.0, float("inf"))
_PLACINGS: dict[str, Placing] = {"train": "train", "val": "val", "test": "test", "additional": "ignore"}
_NO_MEANING = re.compile(
    r"(take|takes|anim|animation|animations|motion|mocap|clip|scene|shot|final|new|custom|copy|export|exported|untitled|test"
    r"|default|action|armature|layer|base|baselayer|mixamo|com|person|subject|poses|bvh|fbx|raw|clean|cleaned|rootmotion)"
)


def words_of(name: str) -> str:
    """The words of a name such as ``Take001_WalkHappy_v2``, without its numbers and codes."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    words = [word for word in words if not _NO_MEANING.fullmatch(word) and (len(word) > 1 or word in "alr")]
    words = [{"l": "left", "r": "right"}.get(word, word) for word in words]
    return (
        " ".join(words)
        if any(len(word) > 2 and re.search("[aeiouy]", word) for word in words if word not in ("left", "right"))
        else ""
    )


class SourceLabels:
    def __init__(self, source: Source, tree: Tree, above: str = "") -> None:
        """``above`` is the path of the source itself, since a user may point inside a download."""
        self._above = above
        self.source = source
        self._tree = tree

    def _file(self, pattern: str | None, groups: dict[str, str]) -> Entry | None:
        return self._tree.topmost(glob) if pattern and (glob := filled(pattern, groups)) else None

    def captions(self, groups: dict[str, str]) -> list[Caption]:
        source = self.source
        if source.name_caption:
            said = {name: source.words.get(value) or words_of(value) for name, value in groups.items()}
            text = source.name_caption.format_map(said).strip()
            return [Caption(text=text, start=0, end=_WHOLE[1], source="file name")] if text else []
        if source.texts is None or (entry := self._file(source.texts.file, groups)) is None:
            return []
        try:
            spans = list(_spans(source.texts, entry.text(), source.hints.fps or 30))
        except (ValueError, TypeError, AttributeError, KeyError, IndexError) as error:
            raise OmniMotionError(f"{entry.name}: not laid out as {source.title}'s captions are: {error}") from error
        return [
            Caption(text=source.texts.say.format(text.strip()), start=start, end=end, source=source.title)
            for text, (start, end) in spans
            if text.strip()
        ]

    @cached_property
    def listed(self) -> dict[str, Placing]:
        source = self.source
        listed: dict[str, Placing] = {}
        for placing, pattern in reversed(source.split_lists.items()):
            if entry := self._file(pattern, {}):
                listed |= dict.fromkeys(entry.text().split(), placing)
        pairs: list[tuple[Any, Any]] = []
        if entry := self._file(source.split_table, {}):
            pairs = [(row[0], row[1]) for row in csv.reader(entry.text().splitlines()) if len(row) > 1]
        elif entry := self._file(source.split_json, {}):
            try:
                pairs = [(name, split) for split, names in json.loads(entry.text()).items() for name in names]
            except (ValueError, TypeError, AttributeError) as error:
                raise OmniMotionError(f"{entry.name}: not lists of names by split: {error}") from error
        named = ((str(name).strip(), _PLACINGS.get(split.strip().lower().partition("_")[0])) for name, split in pairs)
        return listed | {name: placing for name, placing in named if placing}

    def split_files(self) -> str:
        """The names of the files that hold the source's own split, if it has any."""
        source = self.source
        lists = [name for placing, name in source.split_lists.items() if placing != "ignore"]
        return ", ".join(filter(None, [*lists, source.split_table, source.split_json]))

    def placing(self, file: str, groups: dict[str, str]) -> Placing | None:
        """The source's own split for a take. One that its lists leave out is for training."""
        ruled = (
            placing
            for placing, pattern in self.source.split_by_path.items()
            if re.search(pattern, f"{self._above}/{file}", re.IGNORECASE)
        )
        listed = self.listed.get(groups.get("listed", groups["id"]))
        return listed or next(ruled, "train" if set(self.listed.values()) - {"ignore"} else None)

    def hints(self, groups: dict[str, str], given: Hints) -> Hints:
        """The source's, then what its camera says, then the user's own."""
        hints = self.source.hints.model_dump(exclude_unset=True)
        if entry := self._file(self.source.camera, groups):
            try:
                hints |= Hints(up=[row[2] for row in json.loads(entry.text())["R"]]).model_dump(exclude_unset=True)  # type: ignore[arg-type]
            except (ValueError, TypeError, KeyError, IndexError) as error:
                raise OmniMotionError(f'{entry.name}: it has no 3 by 3 rotation "R"') from error
        return Hints.model_validate(hints | given.model_dump(exclude_unset=True))

    @cached_property
    def _cuts(self) -> dict[str, dict[str, str]]:
        entry = self._file(self.source.cuts, {})
        return {row.get("STYLE_NAME", ""): row for row in csv.DictReader(entry.text().splitlines())} if entry else {}

    def cut(self, groups: dict[str, str]) -> slice:
        """The frames that are performance rather than set-up."""
        row = self._cuts.get(groups.get("style", ""), {})
        start, stop = ((row.get(f"{groups.get('gait')}_{edge}") or "").strip() for edge in ("START", "STOP"))
        return slice(int(start), int(stop)) if start.isdecimal() and stop.isdecimal() else slice(None)


def _spans(texts: Texts, content: str, fps: float) -> Iterator[tuple[str, tuple[float, float]]]:
    lines = [line for line in content.splitlines() if line.strip()]
    if texts.form == "lines":
        yield from ((line, _WHOLE) for line in lines)
    elif texts.form == "humanml3d":
        for fields in (line.split("#") for line in lines):
            start, end = float(fields[-2]), float(fields[-1])
            yield fields[0], (start, end) if end > start else _WHOLE
    elif texts.form == "frames":
        for first, last, text in (line.split(maxsplit=2) for line in lines):
            yield text, (float(first) / fps, float(last) / fps)
    elif texts.form == "oakink2":
        # Each key spells out a pair of frame ranges, one for each hand.
        for ranges, labels in json.loads(content).items():
            frames = [int(number) for number in re.findall(r"\d+", ranges)]
            yield labels["seg_desc"], (min(frames) / fps, max(frames) / fps)
    elif texts.keys:
        labels = json.loads(content)
        yield ", ".join(dict.fromkeys(str(labels[key]) for key in texts.keys if labels.get(key))), _WHOLE
    else:
        labels = json.loads(content)
        yield from ((str(text), _WHOLE) for text in (labels.values() if isinstance(labels, dict) else labels))
