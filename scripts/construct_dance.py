"""Lay music under each dance of some data sets, stretched to its tempo and to the phase of its movement.

    python scripts/construct_dance.py DATA aistpp actions

DATA holds `aistpp` and `music`. AIST++ gives each take's tempo, and that of a dance from the catalogue is the one
at which its movement pulses most. Test takes get test tracks.
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Link
from omnimotion_motion import signals
from omnimotion_motion.audio import MUSIC_SAMPLES, Sound
from omnimotion_motion.timing import FPS
from omnimotion_training.actions import catalogue
from omnimotion_training.actions.labels import Label
from omnimotion_training.data.synthetic_audio import drums
from omnimotion_training.evaluation.rhythm import kinetic_speed

RATE = MUSIC_SAMPLES * FPS
TEMPOS = np.arange(76.0, 146.0)
WEAKEST_PULSE = 0.12
"""A take whose speed dips less than this on the beat would teach that music does not matter."""


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def relative_speed(motion):
    """The body's speed in each frame, beside that of the second around it."""
    speed = kinetic_speed(motion)
    return np.minimum(speed / (signals.smooth(speed, 15) + 0.05), 2.5)


def first_beat(speed, bpm):
    """The second at which the body is stillest in each beat, and by what share of its speed."""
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


def dances(dataset, data):
    """Each take that dances, with the tempos that it may have."""
    if dataset.name == "aistpp":
        tempos = {line["file"]: line["bpm"] for line in lines(data / "aistpp/sequences.jsonl")}
        return [(take, [tempos[Path(take.file).name]]) for take in dataset]
    families = catalogue.load().families
    labelled = ((take, Label.model_validate_json(take.captions[0].fact)) for take in dataset)
    return [
        (take, TEMPOS)
        for take, label in labelled
        if families[label.subject.action] == "dance" and label.sustained and not (label.follows or label.subject.over)
    ]


def lay_music(dataset, data, tracks, sounds, scratch):
    random = np.random.default_rng(0)
    candidates = dances(dataset, data)
    paired = 0
    for take, tempos in candidates:
        motion = dataset.motion(take)
        speed = relative_speed(motion)
        (beat, pulse), bpm = max(((first_beat(speed, bpm), bpm) for bpm in tempos), key=lambda found: found[0][1])
        if pulse < WEAKEST_PULSE:
            continue
        own = [track for track in tracks if (track["split"] == "test") == (take.split == "test")]
        track = min(own, key=lambda track: abs(np.log(track["bpm"] / bpm)) + random.uniform(0, 0.4))
        sound = accompaniment(track, sounds[track["file"]], bpm, beat, motion.seconds, random)
        wavfile.write(scratch / "music.wav", RATE, (sound / np.abs(sound).max() * 30000).astype(np.int16))
        link = Link(kind="audio", name=track["file"], asset=dataset.put_asset(scratch / "music.wav"))
        dataset.put(take.model_copy(update={"links": [link]}))
        paired += 1
    print(f"{dataset.name}: music for {paired} of {len(candidates)} dances")


def main(data, names):
    tracks = [track for track in lines(data / "music/tracks.jsonl") if track["phase_confirmed"]]
    sounds = {track["file"]: Sound.read(data / "music" / track["file"]).music.ravel() for track in tracks}
    for dataset in map(Dataset.existing, names):
        with dataset.writing() as scratch:
            scratch.mkdir(parents=True)
            lay_music(dataset, data, tracks, sounds, scratch)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
