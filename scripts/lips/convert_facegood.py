"""Write FACEGOOD's training takes as Live Link Face would, for training the lips.

python scripts/lips/convert_facegood.py DATA/facegood OUT
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np

from omnimotion_characters.formats import live_link
from omnimotion_motion.face.shapes import SHAPE, SHAPE_COUNT

RECIPES = {
    "jawOpen": {"mouth_stretch_c": 0.85, "mouth_oh_c": 0.2},
    "mouthFunnel": {"mouth_funnel_dl": 0.6, "mouth_oh_c": 0.35},
    "mouthPucker": {"mouth_pucker_l": 0.9, "mouth_oh_c": 0.4},
}
"""The makers' own table for ARKit leaves out "oh", their commonest rounding. Their other shapes hardly move."""


def main(source: Path, out: Path) -> None:
    (out / "train").mkdir(parents=True, exist_ok=True)
    for pair in map(json.loads, (source / "pairs.jsonl").read_text().splitlines()):
        if pair["split"] != "train":
            continue
        with np.load(source / pair["motion"]) as stored:
            theirs = dict(zip(stored["bs_name"], stored["bs_value"].T.astype(np.float32), strict=True))
            fps = float(stored["fps"])
        face = np.zeros((len(theirs["mouth_oh_c"]), SHAPE_COUNT))
        for shape, recipe in RECIPES.items():
            face[:, SHAPE[shape]] = sum(share * theirs[name] for name, share in recipe.items())
        sound = Path(shutil.copyfile(source / pair["audio"], out / "train" / Path(pair["audio"]).name))
        sound.with_suffix(".csv").write_text(live_link.as_text(face.clip(0, 1), fps, list(RECIPES)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
