"""Mend the captured data sets in place, before anything is built from them or trained on them.

    python scripts/mend_captures.py

CMU's collars are made to move and its knees to straighten, in every split. In the training splits, hands get the shape
that their captions call for, and a span with a fault loses its captions, so that it is never drawn. So do the
takes that are listed as broken, even in a data set that was mended before. The rest is done once: if it is interrupted,
remove the data set that it was at and add it again.
"""

import re
import shutil
from dataclasses import replace
from pathlib import PurePath

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_motion import hands
from omnimotion_motion.cleanup import plant_feet
from omnimotion_motion.skeleton import JOINT, PARTS, SIDES
from omnimotion_training.actions import posture

CAPTURES = ("cmu", "accad", "o3de", "100style", "reactidle", "rocketbox", "aistpp")
HAND_SHAPES = {
    "fist": r"\b(punch|boxing|boxes with|jab|uppercut|fight|karate)",
    "grip": r"\b(sword|golf|bat\b|racket|tennis|sweep|broom|mop|rake|shovel|dig|chop|hammer|saw|rope|ladder|vacuum)",
    "flat": r"\b(clap|swim|breast ?stroke|backstroke|cartwheel|handstand|crawl|push.?up)",
    "open": r"\b(basketball|dribbl|wav(e|es|ing)\b)",
}
LONGEST_CLEAN_SECONDS = 20
"""A caption of a longer span is kept in spite of a fault, which few of its clips will show."""
BROKEN_TAKES = {
    "cmu": {"77_16", "77_17", "77_18", "82_05", "88_02", "89_05", "90_01", "90_17", "111_02", "111_07", "111_08"},
    "accad": {"Male1_A13_Skipping"},
    "rocketbox": {"f_umbrella_listen_01", "m_idle_scratch_head_01", "m_idle_scratch_head_02"},
}
"""Their limbs twist or pass into the body, or they stand on unseen things, and the flags miss some or all of it."""


def hand_shape(take):
    """The shape that most of a take's captions call for, if there is one."""
    texts = [caption.text.lower() for caption in take.captions if not caption.fact]
    counts = {shape: sum(bool(re.search(words, text)) for text in texts) for shape, words in HAND_SHAPES.items()}
    shape = max(counts, key=counts.get)
    return shape if counts[shape] >= max(len(texts) / 2, 1) else None


def with_hands(motion, shape):
    rotations = motion.local_rotations.copy()
    captured = motion.captured.copy()
    for side in SIDES:
        rotations[:, PARTS[f"{side}_hand"]] = hands.rotations(shape, side)
        captured[PARTS[f"{side}_hand"]] = True
    return replace(motion, local_rotations=rotations, captured=captured)


def is_faulty(caption, take):
    overlapped = any(flag.start < caption.end and flag.end > caption.start for flag in take.flags)
    return overlapped and caption.end - caption.start < LONGEST_CLEAN_SECONDS


def sound_captions(take):
    """A take that loses all its source's captions loses its measured ones too, which alone would not say what it is."""
    kept = [caption for caption in take.captions if not is_faulty(caption, take)]
    return [] if take.flags and all(caption.fact for caption in kept) else kept


def mend(dataset):
    dropped = 0
    for take in dataset:
        motion = mended = dataset.motion(take)
        if dataset.name == "cmu":
            mended = plant_feet(posture.with_straighter_knees(posture.with_moving_collars(motion)))
        if take.split == "train":
            if not motion.captured[JOINT["left_index1"]] and (shape := hand_shape(take)):
                mended = with_hands(mended, shape)
            kept = sound_captions(take)
            if len(kept) < len(take.captions):
                dropped += len(take.captions) - len(kept)
                dataset.put(take.model_copy(update={"captions": kept}))
        if mended is not motion:
            dataset.put_motion(take.key, mended)
    shutil.rmtree(dataset.folder / "cache", ignore_errors=True)
    print(f"{dataset.name}: {dropped:,} captions of faulty spans dropped")


def leave_out_broken(dataset):
    names = BROKEN_TAKES.get(dataset.name, ())
    broken = [take for take in dataset if take.captions and PurePath(take.file).stem in names]
    if not broken:
        return
    with dataset.writing():
        for take in broken:
            dataset.put(take.model_copy(update={"captions": []}))
        shutil.rmtree(dataset.folder / "cache", ignore_errors=True)
    print(f"{dataset.name}: {len(broken)} broken takes left out")


if __name__ == "__main__":
    for name in CAPTURES:
        captures = Dataset.existing(name)
        # Knees that were straightened twice would lock.
        done = captures.folder / "mended"
        if not done.exists():
            with captures.writing():
                done.touch()
                mend(captures)
        leave_out_broken(captures)
