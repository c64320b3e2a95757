"""How near home a dancer stays for a minute: python benchmarks/dancing.py DATA [--model MODEL] [--tracks N] [--free]

It uses the training tracks of DATA's `music`. With `--free` the dancer is shown no way home, for comparison.
"""

import argparse
import json
from pathlib import Path
from unittest import mock

import numpy as np

import omnimotion
from omnimotion_engine.homing import Home
from omnimotion_motion import transforms
from omnimotion_motion.motion import joined
from omnimotion_motion.timing import FPS
from omnimotion_training.evaluation import flesh, rhythm

TEXTS = ["dances ballet", "dances salsa", "dances breaking", "dances hip hop", "a person dances"]
SECONDS = 60
TRACK_SECONDS = 40
FRONT_DEGREES = 60
CHANGE_SECONDS = 4


def steered(generator, request):
    """Its prompt changes every few seconds, so that it is planned again each time."""
    pieces = []
    with generator.steer(request=request) as live:
        for number, second in enumerate(range(CHANGE_SECONDS, SECONDS + 1, CHANGE_SECONDS)):
            pieces.append(live.advance(second))
            live.change(request["text"] + "!" * (number % 2 == 0))
    return joined(pieces)


def measures(motion, track):
    headings = transforms.headings(motion)
    beats = np.arange(track["first_beat"], TRACK_SECONDS, 60 / track["bpm"]) * FPS
    speed = rhythm.kinetic_speed(motion[: TRACK_SECONDS * FPS])
    return {
        "front": np.mean(np.cos(headings) > np.cos(np.radians(FRONT_DEGREES))),
        "metres": np.linalg.norm(motion.root_position[:, ::2], axis=1).max(),
        "spins": np.ptp(headings) > 2 * np.pi,
        "slide": 100 * flesh.foot_slides(motion).mean(),
        "beat": rhythm.beat_alignment(speed, beats),
    }


def report(name, rows):
    (front, metres, spins, slide, beat) = np.array([[*row.values()] for row in rows]).T
    print(f"{name}, {len(rows)} dances: faces the front {front.mean():.0%} (least {front.min():.0%})", end="")
    print(f", strays {metres.max():.2f} m at most, {spins.sum():.0f} turn right round", end="")
    print(f", feet slide {slide.mean():.1f} cm/s, beat alignment {beat.mean():.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--tracks", type=int, default=10)
    parser.add_argument("--free", action="store_true")
    options = parser.parse_args()
    if options.free:
        mock.patch.object(Home, "holds", return_value=False).start()
    generator = omnimotion.Generator(options.model)
    listed = map(json.loads, (options.data / "music/tracks.jsonl").read_text().splitlines())
    tracks = [track for track in listed if track["split"] == "train" and track["phase_confirmed"]]
    whole = []
    live = []
    for seed, track in enumerate(tracks[: options.tracks]):
        music = [{"audio": str(options.data / "music" / track["file"]), "at": at} for at in (0, TRACK_SECONDS)]
        request = {"text": TEXTS[seed % len(TEXTS)], "music": music, "seed": seed}
        whole.append(measures(generator.generate(request=request, seconds=SECONDS), track))
        if seed % 3 == 0:
            live.append(measures(steered(generator, request), track))
    report("generated", whole)
    report("steered", live)
