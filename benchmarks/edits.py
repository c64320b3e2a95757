"""How well a span that is made anew fits the take around it.

Give it takes of walks. It remakes 1.2 s in the middle of each, and compares the result with the take.
"""

import argparse
from pathlib import Path

import numpy as np

import omnimotion

SPAN_SECONDS = 1.2
ANKLES = [omnimotion.JOINT_NAMES.index(f"{side}_ankle") for side in ("left", "right")]
BODY = slice(0, 22)


def figures(take, edited, first, end):
    """Each is the edit's over the take's, but for the feet's lift, which is their difference in centimetres."""
    old, new = (motion.joint_positions()[:, BODY].astype(float) for motion in (take, edited))
    old_jerk, new_jerk = (np.linalg.norm(np.diff(joints, 3, axis=0), axis=-1).mean(1) for joints in (old, new))
    outside = np.r_[:first, end : len(old)]

    def pace(joints):
        return np.linalg.norm(np.diff(joints[first:end, 0, ::2], axis=0), axis=-1).sum()

    def swing(joints):
        return np.linalg.norm(np.diff(joints[first:end] - joints[first:end, :1], axis=0), axis=-1).mean()

    def slide(joints):
        steps = np.linalg.norm(np.diff(joints[first - 1 : end + 1, [*ANKLES, 10, 11], ::2], axis=0), axis=-1)
        return steps.min(1).mean() * take.fps * 100

    return {
        # The third differences that have frames from both sides of an edge.
        "edge jerk": max(new_jerk[edge - 3 : edge].mean() for edge in (first, end)) / old_jerk.mean(),
        "lift, cm": 100 * (new[first:end, ANKLES, 1].max() - old[outside][:, ANKLES, 1].max()),
        "pace": pace(new) / pace(old),
        "limb speed": swing(new) / swing(old),
        "slide, cm/s": slide(new) - slide(old),
    }


def middle(take):
    first = round((take.seconds - SPAN_SECONDS) / 2 * take.fps)
    return first, first + round(SPAN_SECONDS * take.fps)


def report(label, rows):
    print(f"{label}, {len(rows)} edits: median (least to most)")
    for name in rows[0]:
        least, median, most = np.percentile([row[name] for row in rows], [0, 50, 100])
        print(f"  {name}: {median:.2f} ({least:.2f} to {most:.2f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("takes", nargs="+", type=Path)
    takes = [omnimotion.load(path) for path in parser.parse_args().takes]
    generator = omnimotion.Generator()
    for text in (None, "a person walks"):
        rows = []
        for seed, take in enumerate(takes):
            first, end = middle(take)
            edited = generator.generate(text, edit=take, between=(first / take.fps, end / take.fps), seed=seed)
            rows.append(figures(take, edited, first, end))
        report(text or "No prompt", rows)


if __name__ == "__main__":
    main()
