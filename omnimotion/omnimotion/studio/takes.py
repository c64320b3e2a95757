"""The takes that are kept on disk, which of them are on screen, and the way back."""

import hashlib
import logging
import struct
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from omnimotion.studio.brief import Brief
from omnimotion_motion import files
from omnimotion_motion.errors import NotFoundError, first_problem

_PIECE_BYTES = 2**18
_GLB_HEADERS_BYTES = 28
_Record = TypeVar("_Record", bound=BaseModel)


class Take(BaseModel):
    format: Literal[1] = 1
    number: int
    brief: Brief
    view: dict[str, Any]
    """What the page needs to show it, besides its GLB."""
    fingerprint: list[float]
    """Numbers by which to tell whether a motion that is made again is the same."""
    pieces: dict[str, list[str]]
    """Each of its files, by ending, as the names of stored pieces."""


class Screen(BaseModel, frozen=True):
    """One step of the history."""

    shown: tuple[int, ...] = ()
    picked: int | None = None
    deleted: frozenset[int] = frozenset()


class _Saved(BaseModel):
    screen: Screen = Screen()
    last_number: int = 0


class Takes:
    def __init__(self, folder: Path) -> None:
        self._records = folder / "takes"
        self._pieces = folder / "pieces"
        self._saved_file = folder / "screen.json"
        for own in (self._records, self._pieces):
            files.make_folder(own)
        self._lock = threading.RLock()
        saved = (self._saved_file.exists() and _read(self._saved_file, _Saved)) or _Saved()
        for number in saved.screen.deleted:
            self._record_file(number).unlink(missing_ok=True)
        paths = [path for path in self._records.glob("*.json") if path.stem.isdecimal()]
        readable = [take for path in paths if (take := _read(path, Take))]
        self._takes = {take.number: take for take in sorted(readable, key=lambda take: take.number)}
        self._last_number = max([saved.last_number, *(int(path.stem) for path in paths)])
        self.are_all_readable = len(readable) == len(paths)
        if self.are_all_readable:
            self._sweep()
        self._history = self._history_up_to(saved.screen)
        self._step = len(self._history) - 1

    @property
    def screen(self) -> Screen:
        with self._lock:
            return self._history[self._step]

    @property
    def kept(self) -> list[Take]:
        with self._lock:
            return [take for number, take in self._takes.items() if number not in self.screen.deleted]

    def can_step(self, steps: int) -> bool:
        return 0 <= self._step + steps < len(self._history)

    def numbered(self, number: int) -> Take:
        if number not in self._takes:
            raise NotFoundError(f"there is no take {number}")
        return self._takes[number]

    def new_number(self) -> int:
        with self._lock:
            self._last_number += 1
            return self._last_number

    def store(self, contents: Mapping[str, bytes]) -> dict[str, list[str]]:
        """Files are kept as pieces that are named by their content, so the takes of one character share its mesh."""
        return {ending: [*map(self._store, _pieces_of(content))] for ending, content in contents.items() if content}

    def content(self, take: Take, ending: str) -> bytes:
        if ending not in take.pieces:
            raise NotFoundError(f"take {take.number} has no {ending} file")
        return b"".join((self._pieces / name).read_bytes() for name in take.pieces[ending])

    def show(self, takes: Sequence[Take], picked: Take) -> None:
        """Those that are new are kept from now on."""
        with self._lock:
            for take in takes:
                if take.number not in self._takes:
                    files.write_bytes(self._record_file(take.number), take.model_dump_json().encode())
                    self._takes[take.number] = take
            shown = tuple(take.number for take in takes)
            self._go_to(Screen(shown=shown, picked=picked.number, deleted=self.screen.deleted - {*shown}))

    def show_none(self) -> None:
        with self._lock:
            self._go_to(Screen(deleted=self.screen.deleted))

    def delete(self, take: Take) -> None:
        """Its files go at the next start, so until then it can be undone."""
        with self._lock:
            screen = self.screen
            shown = [number for number in screen.shown if number != take.number]
            others = [other.number for other in self.kept if other is not take]
            if screen.shown and not shown:
                shown = sorted(others, key=lambda number: abs(number - take.number))[:1]
            picked = screen.picked if screen.picked in shown else next(iter(shown), None)
            self._go_to(Screen(shown=tuple(shown), picked=picked, deleted=screen.deleted | {take.number}))

    def step(self, steps: int) -> None:
        """Undo with -1, and redo with 1."""
        with self._lock:
            if self.can_step(steps):
                self._step += steps
                self._save()

    def _go_to(self, screen: Screen) -> None:
        if screen != self.screen:
            self._step += 1
            self._history[self._step :] = [screen]
            self._save()

    def _save(self) -> None:
        saved = _Saved(screen=self.screen, last_number=self._last_number)
        files.write_bytes(self._saved_file, saved.model_dump_json().encode())

    def _history_up_to(self, screen: Screen) -> list[Screen]:
        """After a restart, undo goes back through the takes that were made before the one on screen."""
        is_whole = screen.picked in screen.shown and {*screen.shown} <= self._takes.keys()
        earlier = [number for number in self._takes if not is_whole or number < min(screen.shown)]
        history = [Screen(), *(Screen(shown=(number,), picked=number) for number in earlier)]
        return [*history, Screen(shown=screen.shown, picked=screen.picked)] if is_whole else history

    def _record_file(self, number: int) -> Path:
        return self._records / f"{number}.json"

    def _store(self, piece: bytes) -> str:
        name = hashlib.sha256(piece).hexdigest()
        if not (self._pieces / name).exists():
            files.write_bytes(self._pieces / name, piece)
        return name

    def _sweep(self) -> None:
        used = {name for take in self._takes.values() for names in take.pieces.values() for name in names}
        for path in self._pieces.glob("[0-9a-f]" * 64):
            if path.name not in used:
                path.unlink()


def _pieces_of(content: bytes) -> list[bytes]:
    """A GLB is cut from the start of its binary chunk, which is the same in every take of a character."""
    first = _GLB_HEADERS_BYTES + struct.unpack_from("<I", content, 12)[0] if content.startswith(b"glTF") else 0
    pieces = [content[start : start + _PIECE_BYTES] for start in range(first, len(content), _PIECE_BYTES)]
    return [content[:first], *pieces] if first else pieces


def _read(path: Path, kind: type[_Record]) -> _Record | None:
    """One damaged record must not lock the animator out of the others. It is left as it is."""
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError as error:
        logging.getLogger("omnimotion").warning("%s is left out: %s", path, first_problem(error))
        return None
