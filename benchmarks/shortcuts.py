"""What each shortcut costs the starter in quality: python benchmarks/shortcuts.py [SPLIT [REPEATS [WORD]...]]

The data sets of the model card must have been added. Every row has the same captions and seeds. A word chooses the rows
that have it. OMNIMOTION_MODEL chooses another model.
"""

import sys

import numpy as np
import recipes

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_engine.plan import Plan, Segment
from omnimotion_training.evaluation import actions, metrics
from omnimotion_training.evaluation.clips import clips_of
from omnimotion_training.evaluation.extractors import Extractors

DATASETS = ("cmu", "aistpp", "rocketbox", "mesh2motion")
ROWS = {
    "50 guided float32 steps": {"runtime": "float32", "full": True, **recipes.PLAIN},
    "Guided only at high noise": {"runtime": "float32", "full": True, "steps": 50},
    "And the full model's few steps": {"runtime": "float32", "full": True},
    "And int8, with any fast form: the default": {},
}
_CHECKED_SAMPLES = 2
_VARIED_PROMPTS = 100


def figures(pipeline, clips, real, towers, split, repeats):
    def embedded(texts, first_seed):
        asked = enumerate(zip(texts, clips, strict=False), first_seed)
        return towers.motions(pipeline.run([Plan((Segment(text, clip.length),), seed) for seed, (text, clip) in asked]))

    scores = []
    for repeat in range(repeats):
        random = np.random.default_rng(repeat)
        texts = [clip.texts[random.integers(len(clip.texts))] for clip in clips]
        made = embedded(texts, repeat * len(clips))
        top = metrics.r_precision(towers.texts(texts), made, random.permutation(len(clips)))[2]
        again = embedded(texts[:_VARIED_PROMPTS], (repeats + repeat) * len(clips))
        variety = np.linalg.norm(made[: len(again)] - again, axis=1).mean()
        scores.append((top, metrics.frechet_distance(real, made), variety))
    trials = actions.try_prompts(pipeline, actions.single_prompts(split), _CHECKED_SAMPLES)
    return *np.mean(scores, 0), actions.pass_rate(trials)


def main(split="test", repeats=2, *words):
    clips = [clip for name in DATASETS for clip in clips_of(Dataset.existing(name), split)]
    towers = Extractors()
    real = towers.motions([clip.motion() for clip in clips])
    print(f"{len(clips)} {split} clips, {repeats} repeats\n")
    print("| Sampling | Top 3 | FID | Variety between seeds | Geometry checks |\n|---|---|---|---|---|")
    for name, settings in ROWS.items():
        if not words or any(word in name for word in words):
            found = figures(recipes.starter(**settings), clips, real, towers, split, int(repeats))
            print("| {} | {:.3f} | {:.4f} | {:.3f} | {:.1%} |".format(name, *found), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
