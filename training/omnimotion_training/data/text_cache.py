"""Text features, encoded once and kept on disk."""

import re
import sqlite3
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy import ndarray

from omnimotion_encoders.text import open_text_encoder
from omnimotion_engine.clips import TextEncoding
from omnimotion_motion import files
from omnimotion_motion.settings import Settings

_CHUNK = 4096


class TextCache:
    def __init__(self, encoder: str) -> None:
        self.name = encoder
        folder = Settings().home / "cache"
        files.make_folder(folder)
        self._path = folder / f"text-{re.sub(r'[^A-Za-z0-9.]', '-', encoder)}.sqlite"
        self.connect()

    def connect(self) -> None:
        """A forked process must do this again, since SQLite's connections cannot be shared."""
        self._database = sqlite3.connect(self._path, timeout=600)
        self._database.execute(f"pragma mmap_size = {2**31}")
        self._database.execute(
            "create table if not exists texts (text text primary key, tokens integer, features blob)"
        )

    @cached_property
    def _encoder(self) -> TextEncoding:
        return open_text_encoder(self.name)

    @cached_property
    def width(self) -> int:
        return self.encode(["walk"])[0].shape[1]

    def prepare(self, texts: Iterable[str]) -> None:
        """Encode the texts that are new."""
        lookup = "select 1 from texts where text = ?"
        new = [text for text in sorted(set(texts), key=len) if not self._database.execute(lookup, [text]).fetchone()]
        for first in range(0, len(new), _CHUNK):
            chunk = new[first : first + _CHUNK]
            encoded = zip(chunk, self._encoder.encode(chunk), strict=True)
            rows = [(text, len(features), features.astype("<f2").tobytes()) for text, features in encoded]
            with self._database:
                self._database.executemany("insert or ignore into texts values (?, ?, ?)", rows)

    def check(self, texts: Sequence[str]) -> None:
        self._encoder.check(texts)

    def encode(self, texts: Sequence[str]) -> list[ndarray]:
        self.prepare(texts)
        lookup = "select tokens, features from texts where text = ?"
        rows = (self._database.execute(lookup, [text]).fetchone() for text in texts)
        return [np.frombuffer(features, "<f2").reshape(tokens, -1) for tokens, features in rows]

    def meanings(self, texts: Sequence[str]) -> ndarray:
        """(texts, width): each text's mean feature."""
        return np.stack([features.mean(0, dtype=np.float32) for features in self.encode(texts)])
