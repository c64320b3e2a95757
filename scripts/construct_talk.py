"""Build takes of people who talk, from readings and from gestures that were captured without sound.

    python scripts/construct_talk.py DATA OUT
    omnimotion dataset add talk OUT --audio OUT/audio

DATA holds `speech` and `facegood`, and the data sets `cmu` and `rocketbox` must have been added. Only their training
splits are used. The arms rise while the voice goes on, hurry on its stresses, where the
hands open, and sink in its long pauses.
"""

import json
import re
import sys
from pathlib import Path

import numpy as np
from construct_dance import lines
from scipy.io import wavfile

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_characters import formats
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals, transforms
from omnimotion_motion.audio import SPEECH_SAMPLES, Sound, loudness
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT, PARTS, RELAXED, both
from omnimotion_motion.timing import FPS

TAKES = 240
FRAMES = 20 * FPS
WIDEST_JAW = 0.4
ARMS = PARTS["left_arm"] + PARTS["right_arm"]
HANDS = PARTS["left_hand"] + PARTS["right_hand"]
TRUNK = PARTS["torso"] + PARTS["head"]
POSTURES = {
    "standing": (0.62, "rocketbox", r"idle_(neutral|breathe|move_01)|gestic_listen_neutral"),
    "sitting": (0.26, "rocketbox", r"sit_chair_(breathe|idle_look_around)"),
    "walking": (0.12, "cmu", r"^(slow |normal )?walk( around)?$"),
}
CAPTIONS = {
    "standing": ["a person stands and talks", "a person talks and gestures", "standing", "gives a speech", "explains"],
    "sitting": ["sitting", "a person sits and talks", "a person is sitting on a chair", "seated, speaking", "sits"],
    "walking": ["walking", "a person walks and talks", "a person walks", "speaks while walking"],
}


def captured(name, pattern):
    dataset = Dataset.existing(name)
    return [
        dataset.motion(take)
        for take in dataset.takes("train")
        if any(
            re.search(pattern, text)
            for text in (take.file, *(caption.text for caption in take.captions if not caption.fact))
        )
    ]


def gesturing(motions):
    """The stretches in which a hand is up and busy."""
    for motion in motions:
        joints = motion.joint_positions()
        wrists = joints[:, both("wrist")] - joints[:, :1]
        speed = signals.smooth(quat.length(signals.steps(wrists)).max(1) * FPS, 6)
        busy = (wrists[..., 1].max(1) > 0.03) & (wrists[..., 1].max(1) < 0.58) & (speed > 0.12) & (speed < 1.7)
        yield from (motion.local_rotations[start:end] for start, end in signals.runs(busy, 34, bridge=10))


def reel(stretches, clock, random):
    """Stretches that fade into one another, read at the clock's fractional frames."""
    joined = stretches[random.integers(len(stretches))]
    fade = signals.fade_in(16)
    while len(joined) < clock[-1] + 2:
        following = stretches[random.integers(len(stretches))]
        joined = np.concatenate([joined[:-16], quat.slerp(joined[-16:], following[:16], fade), following[16:]])
    return quat.slerp(joined[clock.astype(int)], joined[clock.astype(int) + 1], (clock % 1)[:, None])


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


def talking(base, heard, opening, gestures, fingers, random):
    levels = loudness(heard)
    speaking = np.zeros(len(heard))
    for start, end in signals.runs(levels > 0.02, bridge=22):
        speaking[max(start - 5, 0) : end + 6] = 1
    raised = signals.smooth(speaking, 5).clip(0, 1)[:, None]
    stress = np.maximum(signals.smooth(levels, 2.5) - 0.6 * signals.smooth(levels, 12), 0)
    strokes = np.minimum(stress / (stress[speaking > 0].mean() + 1e-6), 3)
    clock = np.cumsum(0.35 + 0.45 * strokes)
    gesture = reel(gestures, clock, random)
    rotations = base.local_rotations.copy()
    rotations[:, ARMS] = quat.slerp(rotations[:, ARMS], gesture[:, ARMS], raised * random.uniform(0.8, 1))
    opened = np.tanh(signals.smooth(strokes, 2.5) * 0.5)[:, None]
    hands = quat.slerp(reel(fingers, 1.3 * clock, random)[:, HANDS], quat.identity(1, len(HANDS)), opened * 0.9)
    rotations[:, HANDS] = quat.slerp(RELAXED[None, HANDS], hands, raised)
    trunk = quat.to_axis_angle(gesture[:, TRUNK])
    sway = (trunk - signals.smooth(trunk, 20)) * 0.5 * raised[..., None]
    sway[:, -1, 0] += signals.smooth(stress, 2) * 1.5
    rotations[:, TRUNK] = quat.multiply(rotations[:, TRUNK], quat.from_axis_angle(sway))
    rotations[:, JOINT["jaw"]] = quat.about(quat.X, opening * WIDEST_JAW)
    return Motion.of(rotations, base.root_position)


def lengthened(motion, random):
    """Someone at rest looks the same backwards."""
    times = (np.arange(FRAMES) + random.integers(motion.frames)) % (2 * motion.frames - 2)
    return transforms.at_frames(
        motion, signals.smooth(np.abs(times - (motion.frames - 1.0)), 2).clip(0, motion.frames - 1)
    )


def finger_stretches(motions):
    for motion in motions:
        speed = signals.smooth(quat.length(signals.steps(quat.continuous(motion.local_rotations[:, HANDS]))).mean(1), 5)
        yield from (motion.local_rotations[start:end] for start, end in signals.runs(speed > 0.0015, 40, bridge=8))


def main(data, out):
    (out / "audio").mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    (readings, recorded) = voices(data)
    shown = captured("rocketbox", r"gestic_(presentation|shrug|listen_deny|laugh_low)")
    gestures = list(gesturing(captured("cmu", r"^(Story|conversation - explain|quarrel)") + shown))
    fingers = list(finger_stretches(shown))
    bases = {name: captured(dataset, pattern) for name, (_, dataset, pattern) in POSTURES.items()}
    bases["walking"] = [motion for motion in bases["walking"] if motion.frames > 200]
    captions = []
    for number in range(TAKES):
        posture = random.choice(list(POSTURES), p=[share for share, _, _ in POSTURES.values()])
        base = bases[posture][random.integers(len(bases[posture]))]
        base = base[:FRAMES] if posture == "walking" else lengthened(base, random)
        pool = recorded if random.random() < 0.35 else readings
        heard, opening = speech(pool[random.integers(len(pool))], base.frames, random)
        name = f"{posture}-{number:03}"
        formats.save(talking(base, heard, opening, gestures, fingers, random), out / f"{name}.npz")
        wavfile.write(out / "audio" / f"{name}.wav", SPEECH_SAMPLES * FPS, heard.ravel())
        captions += [{"file": f"{name}.npz", "text": text, "source": "constructed"} for text in CAPTIONS[posture]]
    (out / "captions.jsonl").write_text("".join(json.dumps(line) + "\n" for line in captions))
    (out / "split.json").write_text(json.dumps({"train": sorted({line["file"] for line in captions})}))
    seconds = [sum(map(len, stretches)) / FPS for stretches in (gestures, fingers)]
    print(f"{out}: {TAKES} takes, from {seconds[0]:.0f} s of gestures and {seconds[1]:.0f} s of fingers")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
