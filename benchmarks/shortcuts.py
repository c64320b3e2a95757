"""What each shortcut costs the starter in quality: python benchmarks/shortcuts.py [SPLIT [REPEATS]]

The data sets of the model card must have been added. Every row has the same captions and seeds.
"""

import sys

import numpy as np
import recipes

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_engine.plan import Plan, Segment
from omnimotion_training.evaluation import metrics
from omnimotion_training.evaluation.clips import clips_of
from omnimotion_training.evaluation.extractors import Extractors

DATASETS = ("cmu", "aistpp", "rocketbox", "mesh2motion")
ROWS = {
    "50 guided float32 steps": {"runtime": "float32", **recipes.PLAIN},
    "Guided only at high noise": {"runtime": "float32", "steps": 50},
    "And the default's few steps": {"runtime": "float32"},
    "And int8: the default": {},
}


def main(split="test", repeats=2, rows=ROWS):
    clips = [clip for name in DATASETS for clip in clips_of(Dataset.existing(name), split)]
    towers = Extractors()
    real = towers.motions([clip.motion() for clip in clips])
    print(f"{len(clips)} {split} clips, {repeats} repeats\n\n| Sampling | Top 3 | FID |\n|---|---|---|")
    for name, settings in rows.items():
        pipeline = recipes.starter(**settings)
        scores = []
        for repeat in range(int(repeats)):
            random = np.random.default_rng(repeat)
            texts = [clip.texts[random.integers(len(clip.texts))] for clip in clips]
            asked = enumerate(zip(texts, clips, strict=True), repeat * len(clips))
            made = towers.motions(
                pipeline.run([Plan((Segment(text, clip.length),), seed) for seed, (text, clip) in asked])
            )
            top = metrics.r_precision(towers.texts(texts), made, random.permutation(len(clips)))[2]
            scores.append((top, metrics.frechet_distance(real, made)))
        print("| {} | {:.3f} | {:.4f} |".format(name, *np.mean(scores, 0)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
