"""A request for each feature, of any length, with the files that it names."""

from itertools import cycle

import numpy as np
from scipy.io import wavfile

from omnimotion_training.data import synthetic_audio

_RATE = 44100


def conditions(generator, folder, seconds):
    random = np.random.default_rng(seconds)
    take = str(folder / f"take-{seconds}.npz")
    (walk := generator.generate("a person wanders about", seconds=seconds, seed=seconds)).save(take)
    sounds = {
        "music": synthetic_audio.drums(np.arange(0.1, seconds, 60 / 112), seconds * _RATE, _RATE, random),
        "speech": synthetic_audio.babble(seconds * _RATE, _RATE, random),
    }
    for name, samples in sounds.items():
        wavfile.write(folder / f"{name}-{seconds}.wav", _RATE, samples)
    places = walk.joint_positions().tolist()
    times = np.arange(1.5, seconds, 1.5).tolist()
    pelvis, wrist = ({time: places[round(time * 30)][joint] for time in times} for joint in (0, 21))
    asked = {
        "Text": {},
        "Reference": {"reference": take},
        **{name.title(): {name: [{"audio": str(folder / f"{name}-{seconds}.wav")}]} for name in sounds},
        "Path": {"path": [{"time": time, "x": x, "z": z} for time, (x, _, z) in pelvis.items()]},
        "Targets": {
            "targets": [{"time": time, "joint": "right_wrist", "position": place} for time, place in wrist.items()]
        },
        "A mood": {"moods": [{"time": 0, "mood": "angry"}]},
        "Keyframes": {"keep": [{"motion": take, "start": time} for time in (0, *times)]},
    }
    edit = {"Edit": {"edit": {"motion": take, "start": 2, "end": 3}}}
    return {name: request | {"seconds": seconds} for name, request in asked.items()} | edit


def outputs(generator, folder, seconds):
    generator.generate("stand", seconds=1, seed=0).save(rig := folder / "rig.glb")
    asked = {ending.upper(): {"output": {"format": ending}} for ending in ("fbx", "bvh", "npz", "png", "mp4")}
    asked |= {"A loop": {"loop": True}, "On a rig": {"output": {"rig": str(rig)}}}
    return {name: request | {"seconds": seconds} for name, request in asked.items()}


def scenes(seconds):
    """Each repeats its errand every 15 seconds, if there is time."""
    errands = max(seconds // 15, 1)
    crate = {"name": "crate", "position": [0.3, 0, 1.2], "size": [0.6, 0.9, 0.5]}
    chairs = [
        {"name": f"chair{end}", "kind": "seat", "position": [0, 0, z], "size": [0.45] * 3, "heading": heading}
        for end, (z, heading) in enumerate([(2.6, 180), (-1, 0)])
    ]
    tables = [
        {"name": f"table{end}", "position": [x, 0, 0.7], "size": [0.6, 0.8, 0.5]} for end, x in enumerate((0, 2.5))
    ]
    mug = {"name": "mug", "kind": "prop", "position": [0, 0.8, 0.55], "size": [0.07, 0.12, 0.07]}
    sitting = [{"text": "sits", "on": f"chair{errand % 2}"} for errand in range(errands)]
    carrying = [
        entry
        for errand in range(errands)
        for entry in ({"text": "walks", "with": "mug", "to": f"table{1 - errand % 2}"}, {"text": "waits"})
    ]
    looks = [{"time": time, "until": time + 1, "position": [2, 1.5, 2]} for time in range(1, seconds - 1, 3)]
    asked = {
        "A speed and a direction": {"text": "runs", "speed": 2.7, "direction": 45},
        "A gaze and a hand shape": {"look": looks, "hands": [{"time": 1, "side": "right", "shape": "point"}]},
        "A way to a seat": {"text": None, "scene": {"things": [crate, *chairs]}, "timeline": sitting},
        "A prop": {"text": None, "scene": {"things": [*tables, mug]}, "timeline": carrying[:-1]},
    }
    return {name: request | {"seconds": seconds} for name, request in asked.items()}


def stage(couples, seconds):
    """Each couple meets every 10 seconds."""
    cast = [
        {"name": f"number{number}", "start": {"position": [2 * (number % 2), 0, 3 * (number // 2)]}}
        for number in range(2 * couples)
    ]
    actions = cycle(("handshake", "hug", "high-five", "pat-shoulder"))
    together = [
        {"action": next(actions), "who": [first["name"], second["name"]], "time": time}
        for time in range(2, seconds, 10)
        for first, second in zip(cast[::2], cast[1::2], strict=True)
    ]
    return {"seconds": seconds, "cast": cast, "together": together, "seed": 1}
