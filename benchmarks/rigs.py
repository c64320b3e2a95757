"""The cost of a rig, in the processor's time: python benchmarks/rigs.py RIG..."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from timing import table, with_peak

import omnimotion

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import rigged

LONG_CLIP = """
import sys, omnimotion
from omnimotion_motion.motion import joined
joined_up = joined([omnimotion.load(sys.argv[1])] * 40)
joined_up.save(sys.argv[3], rig=sys.argv[2])
"""


def processor_milliseconds(work, rounds):
    taken = []
    for _ in range(rounds):
        began = time.process_time()
        work()
        taken.append(1000 * (time.process_time() - began))
    return round(statistics.median(taken))


def costs(motion, path, folder):
    rig = omnimotion.load_rig(path) if path else None
    row = [Path(path).name if path else "The mannequin", f"{len(rig.skin.triangles):,}" if rig and rig.skin else ""]
    for ending, rounds in (("glb", 9), ("fbx", 9), ("mp4", 1)):
        row.append(processor_milliseconds(lambda name=folder / f"a.{ending}": motion.save(name, rig=rig), rounds))
    return row


def long_clip_on_many_joints(motion, folder):
    """200 s on 1,000 joints. The extra bones are hair, or else loose copies of the limbs, which all need keys."""
    motion.save(folder / "walk.npz")
    for kind in ("hair", "keyed"):
        character = rigged.tubes()
        for number in range(1000 - len(character.parents)):
            host = list(rigged.LIMBS)[number % len(rigged.LIMBS)]
            if kind == "keyed":
                character.add_bone(f"extra{number}", None, character.places[host])
            else:
                parent = f"extra{number - 1}" if number % 10 else "head"
                character.add_bone(f"extra{number}", parent, (0, 1.7, -0.1 - number % 10 / 50))
        rig = character.save(folder / "many.glb")
        for ending in ("glb", "fbx", "bvh"):
            _, peak = with_peak(sys.executable, "-c", LONG_CLIP, folder / "walk.npz", rig, folder / f"long.{ending}")
            yield kind, ending, f"{peak:.0f}"


if __name__ == "__main__":
    walk = omnimotion.Generator("starter", "cpu").generate("a person walks", seconds=5, seed=0)
    with tempfile.TemporaryDirectory() as scratch:
        rows = (costs(walk, path, Path(scratch)) for path in [None, *sys.argv[1:]])
        table(["5 s on", "Triangles", "GLB, ms", "FBX, ms", "MP4, ms"], rows)
        table(["200 s on 1,000 joints", "Format", "Peak, MiB"], long_clip_on_many_joints(walk, Path(scratch)))
