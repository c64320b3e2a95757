"""How often measured captions are right where the truth is known: python benchmarks/measured_captions.py DATASET

A mirror image must swap left and right. A reversal must swap forward and backward, left and right travel, and turns.
Neither may add or lose a jump. The takes are the data set's test split.
"""

import re
import sys
from collections import Counter

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_motion.captions.measure import THEN, measure
from omnimotion_motion.cleanup import plant_feet
from omnimotion_motion.transforms import mirror

SIDES = {"left": "right", "right": "left"}
SWAPS = {"mirrored": SIDES, "reversed": SIDES | {"forward": "backward", "backward": "forward"}}
TRAVEL = ("walk", "run", "step", "jump", "turn", "turn-around", "spin")
CLAIMS = {"side": r"side=(left|right)", "direction": r"way=(forward|backward|left|right)"}


def events(motion):
    return [event for event in measure(motion) if THEN not in event.fact]


def score(original, changed, change, frames, counts):
    spans = [
        (frames - other.end, frames - other.start) if change == "reversed" else (other.start, other.end)
        for other in changed
    ]
    for event in original:
        overlaps = [
            (min(end, event.end) - max(start, event.start)) / (max(end, event.end) - min(start, event.start))
            for start, end in spans
        ]
        alike = [
            (overlap, other.fact)
            for overlap, other in zip(overlaps, changed, strict=True)
            if other.action == event.action and overlap > 0.4
        ]
        for claim, pattern in CLAIMS.items():
            said = re.search(pattern, event.fact)
            now = alike and re.search(pattern, max(alike)[1])
            if said and now:
                swaps = SWAPS[change] if change == "mirrored" or event.action in TRAVEL else {}
                counts[change, claim, "right" if now[1] == swaps.get(said[1], said[1]) else "wrong"] += 1
            elif said:
                counts[change, claim, "unsaid"] += 1
    jumps = [
        any(event.action in ("jump", "hop", "jumping-jacks") for event in events) for events in (original, changed)
    ]
    counts[change, "whether it jumps", "right" if jumps[0] == jumps[1] else "wrong"] += 1


def main(name):
    dataset = Dataset.existing(name)
    counts = Counter()
    for take in dataset.takes("test"):
        motion = dataset.motion(take)
        original = events(motion)
        for change, changed in (("mirrored", plant_feet(mirror(motion))), ("reversed", motion[::-1])):
            score(original, events(changed), change, motion.frames, counts)
    print("| Clips | Claim | Right | Wrong | Not said | Share right |\n|---|---|---|---|---|---|")
    for change, claim in sorted({key[:2] for key in counts}):
        right, wrong, unsaid = (counts[change, claim, verdict] for verdict in ("right", "wrong", "unsaid"))
        print(f"| {change} | {claim} | {right} | {wrong} | {unsaid} | {right / (right + wrong):.1%} |")


if __name__ == "__main__":
    main(sys.argv[1])
