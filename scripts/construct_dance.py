"""Lay music under each AIST++ take, stretched to its tempo and to the phase of its movement.

    python scripts/construct_dance.py DATA OUT
    omnimotion dataset add aistpp DATA/aistpp --audio OUT

DATA holds `aistpp` and `music`, and the data set `aistpp` must have been added. Test takes get test tracks.
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_motion import signals
from omnimotion_motion.audio import MUSIC_SAMPLES, Sound
from omnimotion_motion.timing import FPS
from omnimotion_training.data.synthetic_audio import drums
from omnimotion_training.evaluation.rhythm import kinetic_speed

RATE = MUSIC_SAMPLES * FPS
WEAKEST_PULSE = 0.12
"""A take whose speed dips less than this on the beat would teach that music does not matter."""


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def first_beat(motion, bpm):
    """The second at which the body is stillest in each beat, and by what share of its speed."""
    speed = kinetic_speed(motion)
    speed = np.minimum(speed / (signals.smooth(speed, 15) + 0.05), 2.5)
    phases = np.arange(32) / 32
    nearness = np.exp(8 * np.cos(2 * np.pi * (np.arange(len(speed)) / FPS * bpm / 60 - phases[:, None])))
    folded = nearness @ speed / nearness.sum(1)
    return phases[folded.argmin()] * 60 / bpm, 1 - folded.min() / folded.mean()


def accompaniment(track, samples, bpm, beat, seconds, random):
    """A track played faster or slower, which changes its pitch too, often with drums on top."""
    beats = (np.arange(int(seconds * RATE)) / RATE - beat) * bpm / 60
    bars = int((len(samples) / RATE - track["first_beat"]) * track["bpm"] / 60 / 4)
    times = track["first_beat"] + (beats + 4 * random.integers(bars)) % (4 * bars) * 60 / track["bpm"]
    music = np.interp(times * RATE, np.arange(len(samples)), samples) * (random.random() > 0.08)
    kit = drums(beat + np.arange(-1, beats[-1] + 2) * 60 / bpm, len(beats), RATE, random)
    return music + kit * (random.choice([0, 0.1, 0.25]) if music.any() and track["split"] == "train" else ~music.any())


def main(data, out):
    out.mkdir(parents=True, exist_ok=True)
    tempos = {line["file"]: line["bpm"] for line in lines(data / "aistpp/sequences.jsonl")}
    tracks = [track for track in lines(data / "music/tracks.jsonl") if track["phase_confirmed"]]
    sounds = {track["file"]: Sound.read(data / "music" / track["file"]).music.ravel() for track in tracks}
    dataset = Dataset.existing("aistpp")
    random = np.random.default_rng(0)
    paired = 0
    for take in dataset:
        name = Path(take.file)
        motion = dataset.motion(take)
        bpm = tempos[name.name]
        beat, pulse = first_beat(motion, bpm)
        if pulse < WEAKEST_PULSE:
            continue
        own = [track for track in tracks if (track["split"] == "test") == (take.split == "test")]
        track = min(own, key=lambda track: abs(np.log(track["bpm"] / bpm)) + random.uniform(0, 0.4))
        sound = accompaniment(track, sounds[track["file"]], bpm, beat, motion.seconds, random)
        wavfile.write(out / f"{name.stem}.wav", RATE, (sound / np.abs(sound).max() * 30000).astype(np.int16))
        paired += 1
    print(f"{out}: music for {paired} of {len(tempos)} takes")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
