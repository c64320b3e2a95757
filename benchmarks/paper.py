"""Build the paper recipe at its full size, step through each stage, and sample: python benchmarks/paper.py

A small T5 stands in for XXL, and a batch is two clips. It needs 12 GB of memory.
"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import safetensors.numpy
from scipy.io import wavfile

import omnimotion
from omnimotion.cli import run
from omnimotion_engine import checkpoints
from omnimotion_training.data import synthetic_audio

CONFIG = """
base = "paper"
text_encoder = "t5:google-t5/t5-small"
[data]
frames_per_batch = 320
wordings_per_example = 1
music_share = 0.5
speech_share = 0.5
[run]
preview_texts = []
"""


def main():
    Path("takes").mkdir()
    starter = omnimotion.Generator("starter")
    random = np.random.default_rng(0)
    sounds = {
        "dance": synthetic_audio.drums(np.arange(20) / 2, 160_000, 16000, random),
        "talk": synthetic_audio.babble(160_000, 16000, random),
    }
    for name, samples in sounds.items():
        wavfile.write(f"takes/{name}.wav", 16000, samples)
        starter.generate(name, seconds=10, seed=0).save(f"takes/{name}.npz")
    Path("it.toml").write_text(CONFIG)
    assert run(["dataset", "add", "mine", "takes", "--audio", "takes"]) == 0
    began = time.perf_counter()
    assert run(["train", "--dataset", "mine", "--config", "it.toml", "--steps", "9", "-o", "model"]) == 0
    record = checkpoints.load_record(Path("model"), "denoiser")
    sizes = {name: weight.size for name, weight in safetensors.numpy.load_file(f"model/{record.weights_file}").items()}
    layers = sum(size for name, size in sizes.items() if name.startswith("blocks."))
    print(
        f"{layers / 1e6:.0f} million weights in the layers, {sum(sizes.values()) / 1e6:.0f} in all; {record.conditions}"
    )
    print(f"built, 9 steps and saved: {time.perf_counter() - began:.0f} s")
    generator = omnimotion.Generator("model")
    began = time.perf_counter()
    motion = generator.generate("dance", seconds=5, seed=0, reference="takes/dance.npz")
    assert np.isfinite(motion.joint_positions()).all()
    print(f"{motion} with a reference: {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["OMNIMOTION_HOME"] = scratch
        os.chdir(scratch)
        main()
