"""The curriculum against all conditions from the first step, in a small model: python benchmarks/curriculum.py [STEPS]

The data sets of the model card must have been added. Both runs get the same steps, batches and seed.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from omnimotion.generator import load_pipeline
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_training.evaluation import audio_task, control_task, evaluator
from omnimotion_training.evaluation.extractors import Extractors

DATASETS = ["cmu", "aistpp:2", "rocketbox:2", "mesh2motion:2.5", "talk:0.01"]
SMALL = """
[network]
layers = 3
width = 128
feed_forward = 384
parts = { body = 112, hands = 12, jaw = 3 }
[data]
lengths = { 160 = 0.7, 80 = 0.3 }
frames_per_batch = 3840
[run]
validate_every = 100000
save_every = 100000
preview_texts = []
"""
STAGES = {
    "curriculum": [(["text"], 460), (["reference"], 460), (["control"], 230), (["music", "speech"], 920)],
    "at-once": [(["text", "reference", "control", "music", "speech"], 1)],
}


def main(folder, steps):
    runs = []
    for name, stages in STAGES.items():
        (folder / f"{name}.toml").write_text(
            SMALL + "".join(f"[[curriculum]]\nadds = {a}\nsteps = {n}\n" for a, n in stages)
        )
        flags = [
            *(f"--dataset={dataset}" for dataset in DATASETS),
            "--config",
            folder / f"{name}.toml",
            "--steps",
            steps,
        ]
        runs.append(subprocess.Popen([sys.executable, "-P", "-m", "omnimotion", "train", *flags, "-o", folder / name]))
    assert not any(run.wait() for run in runs)
    cmu = [Dataset.existing("cmu")]
    dances = [Dataset.existing("aistpp")]
    towers = Extractors()
    for name in STAGES:
        pipeline = load_pipeline(folder / name, None)
        text = evaluator.evaluate(pipeline, towers, cmu, "val", 2).text
        control = control_task.evaluate(pipeline, towers, cmu, "val", 1, most_clips=12).figures
        dance = audio_task.evaluate("music", pipeline, towers, dances, "val", 2).figures
        print(name, *(f"{figure} {text[figure]['generated']}" for figure in ("r_precision_top3", "fid")), sep="\n  ")
        print(f"  fid with a reference {text['fid']['with_reference']}")
        print(
            *(
                f"  {pattern} raw error {control[f'{pattern}_raw_error_cm']['generated']}"
                for pattern in control_task.PATTERNS
            ),
            sep="\n",
        )
        print(f"  beat alignment {dance['beat_alignment']['generated']}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1] if sys.argv[1:] else "700")
