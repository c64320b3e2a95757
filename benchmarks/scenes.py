"""Walks through rooms, seats and steps: python benchmarks/scenes.py [--model M] [--rooms N] [RIG.glb ...]

Seats and steps are measured on the skin of the written GLB, for the mannequin and for each rig.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from timing import table

import omnimotion

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import furnished
import glb_player

SEAT_HEIGHTS = (0.3, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8)
FLIGHTS = ((5, 0.17, 0.28), (3, 0.12, 0.4), (12, 0.2, 0.25))
"""Steps, rise and tread."""
EVERY = 3
"""Frames between those whose skin is measured."""
STILL_METRES = 0.003


def rooms(generator, count):
    walks = []
    refused = 0
    seconds = 0
    began = time.process_time()
    for seed in range(count):
        request = furnished.room(seed)
        try:
            motion = generator.generate(request=request)
        except omnimotion.OmniMotionError as error:
            print(f"room {seed}, which has {'a' if furnished.has_a_way(request) else 'no'} way: {error}")
            refused += 1
            continue
        seconds += motion.seconds
        walks.append(furnished.walk(request, motion.joint_positions()))
        if not furnished.is_good(walks[-1]):
            print(f"room {seed}:", {name: round(float(value), 3) for name, value in walks[-1].items()})
    taken = time.process_time() - began
    print(f"{sum(map(furnished.is_good, walks))} of {count} walks are good, and {refused} rooms were refused")
    print(f"{seconds / taken:.0f} s of motion for each second of the processor")
    rows = [
        (name, *(f"{pick([walk[name] for walk in walks]):.2f}" for pick in (min, np.median, max))) for name in walks[0]
    ]
    table(["Measure", "Least", "Median", "Most"], rows)


def played(generator, request, rig, folder):
    """The written file's skin and its hips, in each frame."""
    motion = generator.generate(request=request | {"output": {"rig": rig}} if rig else request)
    motion.save(folder / "made.glb", rig=rig)
    file = glb_player.Played(folder / "made.glb", slice(None, None, EVERY))
    hips = next(name for name, joint in rig.joints.items() if joint == 0) if rig else "pelvis"
    # A file may be turned as a whole, as a VRM is, so the thing's own node says where the request's world is.
    (thing,) = request["scene"]["things"]
    node = file.bones[thing["name"]][0]
    to_request = Rotation.from_euler("y", thing["heading"], degrees=True).as_matrix() @ node[:3, :3].T
    return [
        (points - node[:3, 3]) @ to_request.T + thing["position"]
        for points in (file.skin(), file.bones[hips][:, :3, 3])
    ]


def seats(generator, rig, folder):
    """The worst gap while seated, the deepest skin at any time, and the drift of the hips, in cm."""
    worst = np.zeros(3)
    for seed, height in enumerate(SEAT_HEIGHTS):
        chair = furnished.seat(height)
        timeline = [
            {"text": "walks", "to": "chair", "seconds": 4},
            {"text": "sits down", "on": "chair", "seconds": 2},
            {"text": ("waits", "talks", "drinks")[seed % 3], "on": "chair", "seconds": 10},
            {"text": "stands up", "seconds": 2},
        ]
        skin, hips = played(generator, {"seed": seed, "scene": {"things": [chair]}, "timeline": timeline}, rig, folder)
        seated = slice(6 * 30 // EVERY, 16 * 30 // EVERY)
        drift = np.linalg.norm(hips[seated] - hips[seated][0], axis=1).max()
        figures = [np.abs(furnished.rest_gaps(chair, skin[seated])).max(), furnished.depths(chair, skin).max(), drift]
        worst = np.maximum(worst, figures)
    return [f"{100 * figure:.1f}" for figure in worst]


def steps(generator, rig, folder):
    """The worst gap under a planted sole, and the deepest that a foot is ever in the steps, in cm."""
    worst = np.zeros(2)
    for seed, flight in enumerate(FLIGHTS):
        stairs = furnished.stairs(*flight)
        timeline = [
            {"text": "walks", "to": "stairs"},
            *({"text": text, "on": "stairs"} for text in ("climbs", "descends")),
        ]
        skin, _ = played(generator, {"seed": seed, "scene": {"things": [stairs]}, "timeline": timeline}, rig, folder)
        for foot in furnished.feet_of(skin):
            gaps, depths = furnished.sole_gaps(stairs, foot)
            is_planted = furnished.is_planted(foot, STILL_METRES)
            worst = np.maximum(worst, [np.abs(gaps[is_planted]).max(), depths.max()])
    return [f"{100 * figure:.1f}" for figure in worst]


def bodies(generator, paths, folder):
    for path in [None, *paths]:
        rig = path and omnimotion.load_rig(path)
        name = f"{Path(path).name}, legs {rig.size:.2f} of ours" if rig else "The mannequin"
        yield name, *seats(generator, rig, folder), *steps(generator, rig, folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("rigs", nargs="*")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--rooms", type=int, default=100)
    arguments = parser.parse_args()
    model = omnimotion.Generator(arguments.model, "cpu")
    if arguments.rooms:
        rooms(model, arguments.rooms)
    with tempfile.TemporaryDirectory() as scratch:
        heads = ["Worst, in cm", "Gap to the seat", "In the seat", "Drift in 10 s", "Sole to tread", "In the steps"]
        table(heads, bodies(model, arguments.rigs, Path(scratch)))
