"""Measure each condition on held-out motion and audio: python benchmarks/conditions.py DATA [MODEL] [SECTION]...

DATA holds `music`, `speech`, `facegood` and `restricted/beat2`. The data sets `cmu` and `aistpp` must have been added.
"""

import json
import sys
import tempfile
import tracemalloc
from collections import deque
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.io import wavfile

import omnimotion
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_motion import feet, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.audio import MUSIC_SAMPLES, SPEECH_SAMPLES, Sound, loudness
from omnimotion_motion.motion import joined
from omnimotion_motion.skeleton import PARTS, both
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import to_origin
from omnimotion_training.evaluation import actions, physics, rhythm
from omnimotion_training.evaluation.checks import CHECKS, FAMILIES
from omnimotion_training.evaluation.extractors import Extractors
from omnimotion_training.evaluation.figure import Figure
from omnimotion_training.evaluation.metrics import Estimate

STYLES = {"limp": "77_33.bvh", "march": "111_13.bvh"}
_RISING = {"sit-down": "stand-up"} | dict.fromkeys(("lie-down", "kneel-down", "crawl"), "get-up-back")
_UPRIGHT_FAMILIES = ("gaits", "turns", "unarmed", "gestures", "emotes")
SQUARE = [{"time": 4 * (n + 1), "x": x, "z": z} for n, (x, z) in enumerate([(0, 2.5), (2.5, 2.5), (2.5, 0), (0, 0)])]


def listed(path, split="test"):
    return [line for line in map(json.loads, path.read_text().splitlines()) if line["split"] == split]


def take(name, file):
    dataset = Dataset.existing(name)
    return next(dataset.motion(take) for take in dataset.takes("test") if take.file.endswith(file))


def gait(motion):
    """Speed, how high the knees come, and how far the trunk leans."""
    joints = motion.joint_positions()
    knees = np.percentile((joints[:, both("knee"), 1] - joints[:, both("hip"), 1]).max(1), 95)
    lean = np.degrees(np.arccos(quat.unit(joints[:, 12] - joints[:, 0])[:, 1])).mean()
    return np.array([Figure(motion).speed.mean(), 100 * (knees + 0.38), lean])


def style(generator, data):
    towers = Extractors()
    print("| Reference | Motion | Distance to the reference | Speed, m/s | Knee lift, cm | Lean, degrees |")
    for name, file in STYLES.items():
        reference = take("cmu", file)
        windows = [reference[first : first + 150] for first in range(0, max(reference.frames - 150, 1), 30)]
        centre = towers.motions(windows).mean(0)
        made = {
            kind: [generator.generate("a person walks", seconds=35, seed=seed, reference=style) for seed in range(6)]
            for kind, style in (("without", None), ("with", reference))
        }
        rows = {"the reference": windows, "without": [motion[900:] for motion in made["without"]]}
        rows |= {
            "0 to 5 s": [motion[:150] for motion in made["with"]],
            "30 to 35 s": [motion[900:] for motion in made["with"]],
        }
        for row, motions in rows.items():
            distance = np.linalg.norm(towers.motions(motions) - centre, axis=1).mean()
            print(
                f"| {name} | {row} | {distance:.2f} |",
                *(f"{value:.2f} |" for value in np.mean([*map(gait, motions)], 0)),
            )


def ten_minutes(generator, seed):
    """With a new prompt every 5 seconds: the motion, its actions, and whether each is followed, there and alone."""
    random = np.random.default_rng(seed)
    wordings = actions.wordings("test")
    upright = [*_RISING, *(name for name in wordings if FAMILIES[name] in _UPRIGHT_FAMILIES)]
    asked = []
    while len(asked) < 120:
        asked += [action := str(random.choice(upright))]
        # Whoever is down gets up, since the other checks begin from standing.
        asked += [_RISING[action]] if action in _RISING else []
    asked = asked[:120]
    texts = [str(random.choice(wordings[action])) for action in asked]
    motion = joined(list(generator.stream(texts, seed=seed)))
    # Whoever kneels or crawls begins too high for the check of getting off the floor.
    checks = [
        CHECKS["stand-up" if before in ("kneel-down", "crawl") else action] for before, action in pairwise(["", *asked])
    ]
    alone = (generator.generate(text, seed=120 * seed + number) for number, text in enumerate(texts))
    passed = [
        [bool(check(Figure(clip))) for clip in (to_origin(motion[150 * number :][:150])[0], own)]
        for number, (check, own) in enumerate(zip(checks, alone, strict=True))
    ]
    return motion, asked, passed


def length(generator, data):
    """Prompts are counted in five motions, and the rest is measured on the first."""
    runs = [ten_minutes(generator, seed) for seed in range(5)]
    (passed, alone) = np.moveaxis([run[2] for run in runs], -1, 0)
    (motion, asked, _) = runs[0]
    halves = f"{passed[:, :60].mean():.0%}, then {passed[:, 60:].mean():.0%}"
    print(f"prompts followed: {passed.mean():.0%} ({halves}); alone {alone.mean():.0%}")
    clips = [motion[first : first + 150] for first in range(0, motion.frames, 150)]
    jerks = physics.jerks(motion)
    into = (np.arange(motion.frames - 3) + 2) % 150
    seams = (into >= 138) | (into < 3)
    print(f"jerk at the seams {jerks[seams].mean():.1f}, elsewhere {jerks[~seams].mean():.1f}")
    worst = max(jerks[into == frame].mean() for frame in np.unique(into[seams]))
    print(f"in a seam's worst frame {worst:.1f}; skate {100 * physics.slides(motion).mean():.2f} cm/s")
    rotations, joints = motion.world_pose()
    lowest = np.minimum(feet.sole_heights(rotations, joints).min((1, 2)), joints[..., 1].min(1)).reshape(120, -1).min(1)
    print(f"each clip's lowest point: from {100 * lowest.min():.1f} to {100 * lowest.max():.1f} cm")
    lively = [
        rhythm.kinetic_speed(clip).mean() for clip, action in zip(clips, asked, strict=True) if "idle" not in action
    ]
    print(
        f"mean joint speed: least {min(lively):.2f}, halves {np.mean(lively[:55]):.2f}, {np.mean(lively[55:]):.2f} m/s"
    )
    for minutes in (1, 10):
        tracemalloc.start()
        deque(generator.stream("a person walks", seconds=60 * minutes, seed=0), maxlen=0)
        print(f"peak of arrays, streaming {minutes} min: {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB")
        tracemalloc.stop()


def alignments(motion, track, rate=1.0):
    """Against the track's own beats, and against them shifted by a quarter, a half and three quarters of one."""
    period = 60 * FPS / track["bpm"] / rate
    speed = rhythm.kinetic_speed(motion)
    beats = track["first_beat"] * FPS / rate + period * np.arange(200)
    shifted = [rhythm.beat_alignment(speed, beats + period * share) for share in (0.25, 0.5, 0.75)]
    return rhythm.beat_alignment(speed, beats), np.mean(shifted), rhythm.tempo(speed)


def report_alignment(name, rows):
    own, shifted = np.array(rows).T[:2]
    print(f"{name}: alignment {Estimate.of(own)}, shifted {Estimate.of(shifted)}, gain {Estimate.of(own - shifted)}")


def dance(generator, data):
    tracks = listed(data / "music/tracks.jsonl")
    made = [
        alignments(generator.generate(music=data / "music" / track["file"], seconds=20, seed=seed), track)
        for track in tracks
        for seed in range(4)
    ]
    report_alignment("with music", made)
    deaf = [
        alignments(generator.generate("a person dances", seconds=20, seed=n), track)
        for n, track in enumerate(tracks * 2)
    ]
    report_alignment("without", deaf)
    with tempfile.TemporaryDirectory() as scratch:
        for bpm in range(80, 141, 10):
            found = []
            for track in sorted(tracks, key=lambda candidate: abs(np.log(candidate["bpm"] / bpm)))[:2]:
                samples = Sound.read(data / "music" / track["file"]).music.ravel()
                rate = bpm / track["bpm"]
                wavfile.write(path := Path(scratch, "track.wav"), round(MUSIC_SAMPLES * FPS * rate), samples)
                found += [
                    alignments(generator.generate(music=path, seconds=20, seed=n), track, rate)[2] for n in range(3)
                ]
            near = np.sum(np.abs(np.array(found) / bpm - 1) < 0.03)
            print(f"{bpm} BPM: the movement's {np.median(found):.1f}; {near} of {len(found)} within 3%")


def hand_speeds(motion):
    """The wrists' speed in cm/s, and the fingers' in degrees a second."""
    joints = motion.joint_positions()
    fingers = PARTS["left_hand"] + PARTS["right_hand"]
    wrists = quat.length(signals.steps(joints[:, both("wrist")] - joints[:, :1])).mean(1)
    bends = quat.length(signals.steps(quat.to_axis_angle(motion.local_rotations[:, fingers]))).mean(1)
    return np.stack([100 * wrists, np.degrees(bends)], 1) * FPS


def with_loudness(motion, path):
    return rhythm.correlation(rhythm.jaw_opening(motion), loudness(Sound.read(path).speech))


def speech(generator, data):
    for pair in listed(data / "facegood/pairs.jsonl"):
        with np.load(data / "facegood" / pair["motion"]) as shapes:
            recorded = shapes["arkit"][:, list(shapes["arkit_names"]).index("jawOpen")].astype(float)
        made = generator.generate(speech=data / "facegood" / pair["audio"], seed=0)
        against = rhythm.correlation(rhythm.jaw_opening(made), recorded)
        print(f"{pair['motion']}: jaw against the recorded jaw {against:.2f}")
    paths = [data / "speech" / clip["file"] for clip in listed(data / "speech/clips.jsonl")]
    voices = [with_loudness(generator.generate(speech=path, seed=0), path) for path in paths]
    print(f"{len(paths)} unheard voices: jaw against loudness {Estimate.of(voices)}, least {min(voices):.2f}")
    beat2 = data / "restricted/beat2"
    sound = next(beat2.glob("audio/*"))
    real = omnimotion.load(next(beat2.glob("motion/*")))
    made = generator.generate(speech=sound, seed=0)
    against = rhythm.correlation(rhythm.jaw_opening(made), rhythm.jaw_opening(real))
    print(f"BEAT2: against its jaw {against:.2f}, against loudness {with_loudness(made, sound):.2f}", end="")
    print(f" (its own jaw {with_loudness(real, sound):.2f})")
    speeds = []
    with tempfile.TemporaryDirectory() as scratch:
        for seed, path in enumerate(paths[:12]):
            samples = Sound.read(path).speech
            paused = np.concatenate([samples[:120], samples[:120] * 0, samples[120:240]])
            wavfile.write(file := Path(scratch, "paused.wav"), SPEECH_SAMPLES * FPS, paused.ravel())
            hands = hand_speeds(generator.generate(speech=file, seed=seed))
            speeds.append([hands[np.r_[20:120, 250:360]].mean(0), hands[150:220].mean(0)])
    for name, (wrists, fingers) in zip(("speaking", "in a 4 s pause"), np.mean(speeds, 0), strict=True):
        print(f"{name}: wrists {wrists:.1f} cm/s, fingers {fingers:.1f} degrees a second")


def path_error(motion):
    frames = [min(point["time"] * FPS, motion.frames - 1) for point in SQUARE]
    return 100 * quat.length(motion.root_position[frames, ::2] - [[point["x"], point["z"]] for point in SQUARE]).mean()


def mixes(generator, data):
    tracks = listed(data / "music/tracks.jsonl")
    towers = Extractors()
    texts = [
        "a person walks",
        "a person walks backwards",
        "a person crawls",
        "a person marches",
        "a person hops on one leg",
    ]
    made = [generator.generate(text, request={"path": SQUARE}, seed=seed) for text in texts for seed in range(3)]
    nearest = (towers.motions([motion[150:300] for motion in made]) @ towers.texts(texts).T).argmax(1)
    print(
        f"text and path: {np.mean([*map(path_error, made)]):.2f} cm off, nearest its own of {len(texts)} texts in",
        end=" ",
    )
    print(f"{np.sum(nearest == np.repeat(range(len(texts)), 3))} of {len(made)}", end="; ")
    print(f"skate {100 * np.concatenate([*map(physics.slides, made)]).mean():.1f} cm/s")

    files = [data / "music" / track["file"] for track in tracks] * 2
    made = [
        generator.generate(music=file, seconds=16, request={"path": SQUARE}, seed=n) for n, file in enumerate(files)
    ]
    report_alignment(
        f"music and path: {np.mean([*map(path_error, made)]):.2f} cm off", [*map(alignments, made, tracks * 2)]
    )

    paths = [data / "speech" / clip["file"] for clip in listed(data / "speech/clips.jsonl")][:12]
    made = [generator.generate("sitting", speech=path, seed=seed) for seed, path in enumerate(paths)]
    seated = np.mean([(motion.root_position[:, 1] < 0.72).mean() for motion in made])
    wrists = np.mean([hand_speeds(motion)[:, 0].mean() for motion in made])
    print(
        f'speech and "sitting": seated {seated:.0%} of the time, jaw {np.mean([*map(with_loudness, made, paths)]):.2f}',
        end="",
    )
    print(f", wrists {wrists:.0f} cm/s")

    dances = Dataset.existing("aistpp")
    genres = {
        take.file.rpartition("/")[2][:3]: take for take in sorted(dances.takes("test"), key=lambda take: take.file)
    }
    references = [dances.motion(take)[:150] for take in genres.values()]
    made = [
        generator.generate(music=files[n], reference=reference, seconds=20, seed=n)
        for n, reference in enumerate(references)
    ]
    nearest = (towers.motions([motion[-150:] for motion in made]) @ towers.motions(references).T).argmax(1)
    name = f"reference and music: nearest its own reference in {np.sum(nearest == range(len(made)))} of {len(made)}"
    report_alignment(name, [*map(alignments, made, tracks * 2)])


SECTIONS = {section.__name__: section for section in (style, length, dance, speech, mixes)}

if __name__ == "__main__":
    model, *sections = sys.argv[2:] or ["starter"]
    loaded = omnimotion.Generator(model)
    for section in sections or SECTIONS:
        print(f"\n## {section}")
        SECTIONS[section](loaded, Path(sys.argv[1]))
