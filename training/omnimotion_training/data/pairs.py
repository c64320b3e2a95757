"""Takes with audio, and clips cut from them in step with it."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy import ndarray

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Origin, Take
from omnimotion_encoders import music
from omnimotion_engine.conditions import ConditionConfig
from omnimotion_motion import audio, files, signals
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.hardware import usable_cores
from omnimotion_motion.timing import FPS
from omnimotion_training.data import spans
from omnimotion_training.data.examples import Example
from omnimotion_training.data.feature_cache import TakeFeatures

_VERSION = 2
_WORDS = {"music": re.compile(r"danc", re.IGNORECASE), "speech": re.compile(r"speech|talk|speak", re.IGNORECASE)}
_MOST_PAUSES_IN_MUSIC = 0.12
_PAUSE_LOUDNESS = 0.15
"""As a share of the take's loud frames."""
_LOG_MUSIC_RATES = (-0.09, 0.12)
"""A dance is played up to about a tenth slower or faster, to show more tempos."""
_TEMPO_CHANGE_SHARE = 0.12
_TEMPO_CHANGE_FRAMES = 6
_MOST_LOG_TEMPO_CHANGE = 0.4
"""In so many clips the tempo changes, within about a beat, by up to a half."""
_PARTIAL_MUSIC_SHARE = 0.1
"""In so many clips the music starts late or ends early, as a cue does."""
_LOG_SPEECH_GAINS = (-0.35, 0.35)
_LOG10_HISS_LEVELS = (-5.5, -2.6)
"""From a studio's silence to a laptop's microphone."""
_HISS_FRAMES = 320


@dataclass(frozen=True)
class Pair:
    source: TakeFeatures
    kind: str
    """``music`` or ``speech``."""
    rows: ndarray
    """For each frame, the music's features or the speech's samples."""
    examples: Sequence[Example]
    weight: float

    @property
    def frames(self) -> int:
        return min(len(self.rows), self.source.take.frames)

    def cut(self, frames: int, mirrored: bool, random: np.random.Generator) -> tuple[int, ndarray, ndarray]:
        """A clip's first frame in the take, its features, and its audio's rows."""
        rates = _music_rates(frames, random) if self.kind == "music" else np.ones(frames)
        start = int(random.integers(max(self.frames - int(rates.sum()), 1)))
        times = np.minimum(start + np.append(0, rates.cumsum()), self.frames - 1)
        clip = spans.played(self.source, mirrored, times)
        if self.kind == "speech":
            samples = self.rows[times[:-1].astype(int)] * (np.diff(times) > 0)[:, None].astype(np.float32)
            hiss = _hiss().take(random.integers(_HISS_FRAMES // 2) + np.arange(frames), 0, mode="wrap")
            hiss *= np.float32(10 ** random.uniform(*_LOG10_HISS_LEVELS))
            return start, clip, samples * np.float32(np.exp(random.uniform(*_LOG_SPEECH_GAINS))) + hiss
        rows = music.played(self.rows, times[:-1], rates)
        if random.random() < _PARTIAL_MUSIC_SHARE:
            rows[slice(*sorted([random.integers(frames), random.choice([0, frames])]))] = np.nan
        return start, clip, rows

    def example(self, frame: int, random: np.random.Generator) -> Example:
        """A caption of the frames from this one on: the source's own, if it has any."""
        covering = [example for example in self.examples if example.span.start <= frame + FPS < example.span.end]
        chosen = [example for example in covering if not example.measured] or covering or self.examples
        return chosen[int(random.integers(len(chosen)))]


def _music_rates(frames: int, random: np.random.Generator) -> ndarray:
    """How fast each frame of a dance is played."""
    log_rate = random.uniform(*_LOG_MUSIC_RATES)
    if random.random() >= _TEMPO_CHANGE_SHARE:
        return np.full(frames, np.exp(log_rate))
    changed = signals.smooth(np.sign(np.arange(frames) - random.uniform(0, frames)), _TEMPO_CHANGE_FRAMES)
    return np.exp(log_rate / 2 + changed * random.uniform(-_MOST_LOG_TEMPO_CHANGE, _MOST_LOG_TEMPO_CHANGE) / 2)


@cache
def _hiss() -> ndarray:
    return np.random.default_rng(0).standard_normal((_HISS_FRAMES, audio.SPEECH_SAMPLES), np.float32)


def find(
    dataset: Dataset, takes: Mapping[TakeFeatures, Sequence[Example]], conditions: Mapping[str, ConditionConfig]
) -> Iterator[Pair]:
    """The pairs of the kinds among ``conditions``."""
    origins = dataset.origins()

    def paired(source: TakeFeatures) -> Pair | None:
        examples = takes[source]
        sound = heard(dataset, source.take, origins, conditions) if examples else None
        return Pair(source, *sound, examples, examples[0].weight) if sound else None

    if conditions.keys() & _WORDS.keys():
        with ThreadPoolExecutor(usable_cores()) as pool:
            yield from filter(None, pool.map(paired, takes))


def heard(
    dataset: Dataset, take: Take, origins: Mapping[str, Origin], conditions: Mapping[str, ConditionConfig]
) -> tuple[str, ndarray] | None:
    """The kind of a take's audio and its rows, if it is among ``conditions``. The audio is read only the first time."""
    if not (path := audio_of(dataset, take)):
        return None
    try:
        kind = kind_of(dataset, take, origins, path)
        return (kind, _rows(dataset, path, kind, conditions[kind].width)) if kind in conditions else None
    except OmniMotionError as error:
        print(f"note: {take.name} is used without its audio: {error}", file=sys.stderr)
        return None


def audio_of(dataset: Dataset, take: Take) -> Path | None:
    return next((dataset.folder / link.asset for link in take.links if link.kind == "audio" and link.asset), None)


def kind_of(dataset: Dataset, take: Take, origins: Mapping[str, Origin], path: Path) -> str:
    """What the source is for, else what its captions say, else what the sound is like: speech keeps pausing."""
    task = origins[take.origin].task if take.origin in origins else None
    for text in (task or "", " ".join(caption.text for caption in take.captions if not caption.fact)):
        if len(kinds := [kind for kind, words in _WORDS.items() if words.search(text)]) == 1:
            return kinds[0]
    pauses = np.load(_cached(dataset, path, "pauses", _share_of_pauses))
    return "speech" if pauses > _MOST_PAUSES_IN_MUSIC else "music"


def _share_of_pauses(sound: audio.Sound) -> ndarray:
    levels = audio.loudness(sound.speech)
    return np.array(np.mean(levels < _PAUSE_LOUDNESS * np.percentile(levels, 85)))


def _rows(dataset: Dataset, path: Path, kind: str, width: int) -> ndarray:
    if kind == "music":
        return np.load(_cached(dataset, path, f"music{width}", lambda sound: music.encode(sound.music, width)))
    return np.asarray(np.load(_cached(dataset, path, "speech", lambda sound: sound.speech), mmap_mode="r"))


def _cached(dataset: Dataset, path: Path, name: str, measure: Callable[[audio.Sound], ndarray]) -> Path:
    """The file that holds something measured of an audio file."""
    cached = dataset.folder / "cache" / f"{name}-{_VERSION}-{path.stem}.npy"
    if not cached.exists():
        values = measure(audio.Sound.read(path))
        files.make_folder(cached.parent)
        with files.replacing(cached) as scratch, scratch.open("wb") as file:
            np.save(file, values.astype(np.float16))
    return cached
