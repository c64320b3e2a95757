"""A request for each feature, of any length, with the files that it names."""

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
