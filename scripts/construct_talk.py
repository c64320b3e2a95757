"""Build takes of people who talk, from readings and from the gestures of the action catalogue.

    python scripts/construct_talk.py DATA OUT
    omnimotion dataset add talk OUT --audio OUT/audio

DATA holds `speech` and `facegood`, and the data sets that the catalogue names must have been added. Only their
training splits are used. Each speaker has a manner, from calm to heated. The hands rise while the voice goes on,
strike on its stresses, and rest in its long pauses.
"""

import json
import sys
from pathlib import Path

import numpy as np
from construct_dance import lines
from scipy.io import wavfile
from talk_gestures import MANNERS, Speaker

from omnimotion_characters import formats
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.audio import SPEECH_SAMPLES, Sound, loudness
from omnimotion_motion.cleanup import plant_feet
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT
from omnimotion_motion.timing import FPS
from omnimotion_training.actions import catalogue, inspection, warping
from omnimotion_training.actions.labels import is_held_out
from omnimotion_training.actions.library import Library
from omnimotion_training.actions.performer import Performer

TAKES = 240
FRAMES = 20 * FPS
WIDEST_JAW = 0.4
ATTEMPTS = 3
SEAT_METRES = (0.42, 0.52)
POSTURES = {"standing": (0.62, "idle"), "sitting": (0.26, "sit-idle"), "walking": (0.12, "walk")}
"""Each one's share of the takes, and the action that gives its body."""
CAPTIONS = {
    "standing": ["a person stands and talks", "a person talks and gestures", "standing"],
    "sitting": ["sitting", "a person sits and talks", "a person is sitting on a chair", "seated, speaking", "sits"],
    "walking": ["walking", "a person walks and talks", "a person walks", "speaks while walking"],
}


def voices(data):
    """Each recording's samples and its jaw's opening, from 0 to 1: the recorded one, or else one from its loudness."""
    readings = []
    recorded = []
    for clip in lines(data / "speech/clips.jsonl"):
        if clip["split"] == "train":
            samples = Sound.read(data / "speech" / clip["file"]).speech
            readings.append((samples, np.tanh(np.maximum(signals.smooth(loudness(samples), 0.9) - 0.006, 0) * 8) * 0.6))
    for pair in lines(data / "facegood/pairs.jsonl"):
        if pair["split"] == "train":
            with np.load(data / "facegood" / pair["motion"]) as shapes:
                jaw = shapes["arkit"][:, list(shapes["arkit_names"]).index("jawOpen")].astype(np.float32)
            samples = Sound.read(data / "facegood" / pair["audio"]).speech
            # Takes of running speech are short and few, and the rest are drills.
            recorded += [(samples[: len(jaw)], jaw / np.percentile(jaw, 98) * 0.55)] * (4 if len(jaw) < 2000 else 1)
    return readings, recorded


def speech(voice, frames, random):
    """Phrases of a voice with pauses put in: its samples, and its jaw."""
    samples, jaw = voice
    heard = np.zeros((frames, SPEECH_SAMPLES), np.float32)
    opening = np.zeros(frames)
    dips = np.flatnonzero(signals.smooth(loudness(samples), 1.5) < 0.025)
    dips = np.union1d(dips, [0, len(samples) - 1])
    at = int(random.integers(40))
    while at < frames:
        first = random.choice(dips[dips < len(samples) - 45])
        last = min(dips[np.abs(dips - first - random.integers(45, 240)).argmin()], first + frames - at)
        heard[at : at + last - first] = samples[first:last]
        opening[at : at + last - first] = jaw[first:last]
        at += last - first + int(random.integers(4, 15) if random.random() < 0.45 else random.integers(35, 110))
    return heard, opening


def body_of(host, performer, random):
    made = performer.perform(host, FRAMES)
    body = made.motion[made.start : made.start + FRAMES]
    return plant_feet(warping.on_seat(body, random.uniform(*SEAT_METRES)) if host == "sit-idle" else body)


def shown_over(host, names):
    """Combinations that are kept for testing must not reach training this way."""
    return [name for name in names if host == "idle" or not is_held_out(name, host)]


def manner_over(host, random):
    names = shown_over(host, MANNERS)
    shares = np.array([MANNERS[name].share for name in names])
    return str(random.choice(names, p=shares / shares.sum()))


def cleanly_gesturing(speaker, body, levels):
    """Low gestures can sink into a seated body, so such a take is made again, and the best is kept."""
    attempts = []
    for _ in range(ATTEMPTS):
        motion = speaker.gesturing(body, levels)
        frames_inside = np.count_nonzero(inspection.depths(motion))
        if not frames_inside:
            return motion
        attempts.append((frames_inside, motion))
    return min(attempts, key=lambda attempt: attempt[0])[1]


def with_jaw(motion, opening):
    rotations = motion.local_rotations.copy()
    rotations[:, JOINT["jaw"]] = quat.about(quat.X, opening * WIDEST_JAW)
    return Motion.of(rotations, motion.root_position)


def main(data, out):
    (out / "audio").mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    readings, recorded = voices(data)
    known = catalogue.load()
    performer = Performer(known, Library(), random)
    captions = []
    for number in range(TAKES):
        posture = random.choice(list(POSTURES), p=[share for share, _ in POSTURES.values()])
        host = POSTURES[posture][1]
        manner = manner_over(host, random)
        speaker = Speaker(performer, manner, shown_over(host, MANNERS[manner].accents), random)
        pool = recorded if random.random() < 0.35 else readings
        heard, opening = speech(pool[random.integers(len(pool))], FRAMES, random)
        motion = cleanly_gesturing(speaker, body_of(host, performer, random), loudness(heard))
        name = f"{posture}-{number:03}"
        formats.save(with_jaw(motion, opening), out / f"{name}.npz")
        wavfile.write(out / "audio" / f"{name}.wav", SPEECH_SAMPLES * FPS, heard.ravel())
        texts = CAPTIONS[posture] + (known.actions[manner].commands[:3] if posture == "standing" else [])
        captions += [{"file": f"{name}.npz", "text": text, "source": "constructed"} for text in texts]
    (out / "captions.jsonl").write_text("".join(json.dumps(line) + "\n" for line in captions))
    (out / "split.json").write_text(json.dumps({"train": sorted({line["file"] for line in captions})}))
    print(f"{out}: {TAKES} takes")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
