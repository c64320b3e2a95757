"""How well paired actions touch, how well walkers give way, and how fast a stage is made.

python benchmarks/stage.py [--rigs RIG...] [--lines A B] [--model M] [--seeds N] [--only pairs|crowds|speed]

Touches and overlaps are measured between the two skins, as a file's keys would pose them. Each rig partners the next.
"""

import argparse
import json
import re
import statistics
import time
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
from holding import HANDS, Body
from scipy.spatial import ConvexHull, KDTree
from timing import table

import omnimotion
from omnimotion_characters.body import mesh
from omnimotion_engine.staging import pairs
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, PARTS, both, joints

GALLERY = Path(__file__).parents[1] / "docs/gallery.md"
CHAIR = {"name": "chair", "kind": "seat", "position": [1, 0, -2], "size": [0.45, 0.45, 0.45]}
TRUNK = joints("pelvis", "spine1", "spine2", "spine3")
HEAD = [JOINT["head"], *PARTS["face"]]
UPPER_BODY = TRUNK + both("collar") + both("shoulder") + joints("neck") + HEAD
MEETING_SECONDS = 2
POINT_SPACING = 0.008
WALKERS = 4
CROWDS = 5


class Skin(Body):
    """With points all over its faces, since a coarse mesh has no vertex near a touch."""

    def __init__(self, motion, rig):
        super().__init__(motion, rig)
        self.triangles = mesh.load("full").triangles if rig is None else rig.skin.triangles

    def posed(self, frame):
        carried = (
            np.einsum("vnab,vb->vna", self.turns[frame, self.nodes], self.vertices) + self.shifts[frame, self.nodes]
        )
        return np.einsum("vn,vna->va", self.weights, carried)

    def points(self, vertices, parts, near=None):
        corners = vertices[self.triangles[np.isin(self.owners[self.triangles], parts).any(1)]]
        if near is not None:
            distances = np.linalg.norm(corners - near, axis=2).min(1)
            corners = corners[distances < distances.min() + 0.25]
        areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) / 2
        corners = corners.repeat(np.ceil(areas / POINT_SPACING**2).astype(int), 0)
        return np.einsum("pc,pca->pa", np.random.default_rng(0).dirichlet([1] * 3, len(corners)), corners)


def touches(action):
    """For each frame of a touch: who touches, with which hand, and the joints whose skin it should be on."""
    for role, own in enumerate(action.roles):
        for side in HANDS:
            keys = own.hand(side)
            for key, following in pairwise(keys):
                if key.touches and key.touches == following.touches:
                    parts = HANDS[key.meets] if key.meets else UPPER_BODY
                    for frame in range(round(30 * key.t), round(30 * following.t) + 1):
                        yield frame, role, side, parts


def depth(points, solid):
    planes = ConvexHull(solid).equations
    return max(-(points @ planes[:, :3].T + planes[:, 3]).max(1).min(), 0)


def measured(generator, name, rigs, seed, every):
    """In centimetres: the widest gap, the deepest overlap of the trunks and of a head, and the feet's slide."""
    action = pairs.load()[name]
    cast = [
        {"name": f"number{role}", "start": {"position": [2 * role, 0, 0]}, "output": {"rig": rig}}
        for role, rig in enumerate(rigs)
    ]
    together = {"action": name, "who": ["number0", "number1"], "time": MEETING_SECONDS}
    # A rig is planted in another way among things.
    scene = {"things": [CHAIR]} if seed % 2 else None
    staged = generator.stage({"cast": cast, "together": [together], "scene": scene}, seed=seed)
    skins = [Skin(motion, rig) for motion, rig in zip(staged.values(), rigs, strict=True)]
    first = 30 * MEETING_SECONDS
    touching = list(touches(action))
    ends = {frame for frame, *rest in touching if any((frame + step, *rest) not in touching for step in (-1, 1))}
    gap = trunks = heads = 0
    for frame in sorted({*range(0, round(30 * action.seconds), every), *ends}):
        vertices = [skin.posed(first + frame) for skin in skins]
        for _, role, side, parts in (touch for touch in touching if touch[0] == frame):
            hand = skins[role].points(vertices[role], HANDS[side])
            other = skins[1 - role].points(vertices[1 - role], parts, hand.mean(0))
            gap = max(gap, KDTree(other).query(hand[::4], distance_upper_bound=0.3)[0].min())
        for role in range(2):
            (trunk, head), (other_trunk, other_head) = (
                [vertices[own][np.isin(skins[own].owners, parts)] for parts in (TRUNK, HEAD)]
                for own in (role, 1 - role)
            )
            trunks = max(trunks, depth(trunk, other_trunk))
            heads = max(heads, depth(head, other_trunk), depth(trunk, other_head), depth(head, other_head))
    slides = [sliding(motion[first : first + round(30 * action.seconds)]) for motion in staged.values()]
    return 100 * gap, 100 * trunks, 100 * heads, 100 * max(slides), len(staged.misses)


def sliding(motion):
    """Metres a second of whichever heel or toe is stillest."""
    feet = motion.world_pose(BODY_JOINT_COUNT)[1][:, both("ankle") + both("foot"), ::2]
    return np.linalg.norm(np.diff(feet, axis=0), axis=2).min(1).mean() * motion.fps


def of_pairs(generator, arguments):
    rigs = [None, *map(omnimotion.load_rig, arguments.rigs)]
    couples = [(None, None), *(pairwise([*rigs, None]) if arguments.rigs else ())]
    print("Legs against ours:", ", ".join(f"{rig.size:.2f}" for rig in rigs[1:]))

    def row(name):
        results = np.array(
            [
                measured(generator, name, couple, seed, arguments.every)
                for number, couple in enumerate(couples)
                for seed in range(number, number + arguments.seeds)
            ]
        )
        gaps, trunks, heads, slides, warnings = results.T
        figures = (gaps.max(), trunks.max(), heads.max(), slides.mean())
        return name, *(f"{figure:.1f}" for figure in figures), int(warnings.sum())

    print(len(couples) * arguments.seeds, "takes of each")
    columns = ["Action", "Widest gap, cm", "Trunk in trunk, cm", "A head in the other, cm", "Feet slide, cm/s"]
    table([*columns, "Warnings"], map(row, arguments.actions or pairs.load()))


def of_crowds(generator, arguments):
    """Walkers who start round a circle, and are each told to reach the far side of it."""
    nearest = []
    for seed in range(CROWDS * arguments.seeds):
        random = np.random.default_rng(seed)
        angles = (np.arange(WALKERS) + random.uniform(-0.25, 0.25, WALKERS)) * 2 * np.pi / WALKERS
        cast = [
            {
                "name": f"number{number}",
                "text": "a person walks",
                "start": {"position": [3 * np.sin(angle), 0, 3 * np.cos(angle)], "heading": np.degrees(angle) + 180},
                "path": [{"time": 5.5, "x": -3 * np.sin(angle), "z": -3 * np.cos(angle)}],
            }
            for number, angle in enumerate(angles)
        ]
        staged = generator.stage({"cast": cast, "seconds": 5.5}, seed=seed)
        trunks = [motion.joint_positions()[:, [*TRUNK, JOINT["head"]]] for motion in staged.values()]
        gaps = [
            np.linalg.norm(one[:, :, None] - other[:, None], axis=3).min() for one, other in combinations(trunks, 2)
        ]
        nearest.append((min(gaps), len(staged.misses)))
    gaps, warnings = np.array(nearest).T
    row = [len(gaps), f"{100 * gaps.min():.0f}", f"{100 * np.median(gaps):.0f}", int(warnings.sum())]
    table([f"Crossings of {WALKERS}", "Nearest spines, cm", "Their median, cm", "Warnings"], [row])


def of_speed(generator, arguments):
    request = json.loads(re.search(r"meeting.json <<'END'(.*?)END", GALLERY.read_text("utf-8"), re.DOTALL)[1])
    for member, line in zip(request["cast"], arguments.lines, strict=True):
        member["speech"][0]["audio"] = line
    times = []
    for seed in range(4):
        began = time.perf_counter(), time.process_time()
        staged = generator.stage(request, seed=seed)
        times.append((time.perf_counter() - began[0], time.process_time() - began[1]))
    elapsed, busy = (statistics.median(taken) for taken in zip(*times[1:], strict=True))
    row = [f"{staged.seconds:g} s", f"{elapsed:.2f} s", f"{busy:.2f} s", f"{staged.seconds / elapsed:.1f}"]
    table(["The gallery's scene", "Made in", "CPU time", "Times real time"], [row])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rigs", nargs="+", default=[])
    parser.add_argument("--actions", nargs="+")
    parser.add_argument("--lines", nargs=2, help="Two recordings of about six seconds, for the gallery's scene.")
    parser.add_argument("--model")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--every", type=int, default=1, help="Measure one frame in so many, and each touch's ends.")
    parser.add_argument("--only", choices=["pairs", "crowds", "speed"])
    given = parser.parse_args()
    loaded = omnimotion.Generator(given.model)
    measures = {"pairs": of_pairs, "crowds": of_crowds} | ({"speed": of_speed} if given.lines else {})
    for kind, measure in measures.items():
        if given.only in (None, kind):
            measure(loaded, given)
