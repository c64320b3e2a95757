"""How well beats are found in real music whose tempo is steady, jumps, or drifts.

python benchmarks/beats.py ../shared/data [--split test]
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy import ndarray

from omnimotion_encoders import music
from omnimotion_motion.audio import MUSIC_SAMPLES, Sound
from omnimotion_motion.timing import FPS

TOLERANCE_FRAMES = 0.07 * FPS
"""The usual 70 ms."""
SECTION_FRAMES = 12 * FPS
DRIFT = 0.15


def f_measure(found: ndarray, true: ndarray) -> float:
    hits = (np.abs(true[:, None] - found).min(1) <= TOLERANCE_FRAMES).sum()
    return 2 * hits / (len(found) + len(true))


def cases(data: Path, split: str) -> Iterator[tuple[str, ndarray, ndarray]]:
    """Each case's kind, its sound, and its true beats in frames."""
    tracks = []
    for track in map(json.loads, (data / "music/tracks.jsonl").read_text().splitlines()):
        if track["split"] == split and track["phase_confirmed"]:
            framed = Sound.read(data / "music" / track["file"]).music
            tracks.append((framed, np.arange(track["first_beat"] * FPS, len(framed), 60 * FPS / track["bpm"])))
    for number, (framed, beats) in enumerate(tracks):
        yield "steady", framed, beats
        other, other_beats = tracks[(number + len(tracks) // 2) % len(tracks)]
        first_beats, second_beats = (grid[grid < SECTION_FRAMES] for grid in (beats, other_beats))
        joined = np.concatenate([framed[:SECTION_FRAMES], other[:SECTION_FRAMES]])
        yield "another track after 12 s", joined, np.concatenate([first_beats, second_beats + SECTION_FRAMES])
        samples = np.arange(30 * FPS * MUSIC_SAMPLES)
        sources = np.cumsum(np.linspace(1, 1 - DRIFT if number >= len(tracks) // 2 else 1 + DRIFT, len(samples)))
        drifting = np.interp(sources, np.arange(framed.size), framed.ravel()).astype(np.float32)
        moved = np.interp(beats[beats * MUSIC_SAMPLES < sources[-1]] * MUSIC_SAMPLES, sources, samples) / MUSIC_SAMPLES
        yield "drifting by 15% in 30 s", drifting.reshape(-1, MUSIC_SAMPLES), moved


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    scores: dict[str, list[float]] = {}
    for kind, framed, true in cases(arguments.data, arguments.split):
        found = music.beats_of(framed)
        scores.setdefault(kind, []).append(f_measure(found[(found >= 0) & (found < len(framed))], true))
    for kind, values in scores.items():
        print(f"{kind}: F-measure {np.mean(values):.3f} on {len(values)}")


if __name__ == "__main__":
    main()
