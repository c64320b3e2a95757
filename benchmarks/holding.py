"""How well props, gazes and held targets are kept: python benchmarks/holding.py [RIG...]

Each is measured on the mannequin and on every rig, from the skin and the nodes as a file's keys would pose them.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from timing import table

import omnimotion
from omnimotion_characters.body import mesh
from omnimotion_motion.skeleton import JOINT, PARTS, REST, SIDES

EYES = [JOINT["left_eye_smplhf"], JOINT["right_eye_smplhf"]]
HEAD = JOINT["head"]
HANDS = {side: [JOINT[f"{side}_wrist"], *PARTS[f"{side}_hand"]] for side in SIDES}
PROPS = {"mug": [0.08, 0.1, 0.08], "bottle": [0.07, 0.28, 0.07], "phone": [0.07, 0.02, 0.14], "box": [0.35, 0.25, 0.25]}
ACTIONS = ["a person stands", "a person walks", "a person talks", "a person sits"]
ON_A_TRIANGLE = np.array([(a, b, 3 - a - b) for a in range(4) for b in range(4 - a)]) / 3
HELD = slice(45, 196)


class Body:
    """A motion on a rig or on the mannequin, in metres with Y up: how each node moves from rest, and its skin."""

    def __init__(self, motion, rig):
        if rig is None:
            rotations, positions = motion.world_pose()
            self.turns = Rotation.from_quat(rotations.reshape(-1, 4)).as_matrix().reshape(motion.frames, -1, 3, 3)
            self.shifts = positions - np.einsum("fjab,jb->fja", self.turns, REST)
            skin = mesh.load("full")
            self.vertices, self.nodes, self.weights = skin.positions, skin.joints, skin.weights / 255
            self.owners = skin.joints[np.arange(len(skin.joints)), skin.weights.argmax(1)]
            self.triangles = skin.triangles
            self.found = {joint: joint for joint in JOINT.values()}
            self.rest = REST
            self.props = motion.props
            self.misses = motion.misses
            return
        clip = rig.clip(motion, "")
        to_ours = Rotation.from_quat(rig.humanoid.to_scene).as_matrix().T
        moves = rig.moves(clip, slice(None))
        self.turns = to_ours @ moves[..., :3, :3] @ to_ours.T
        self.shifts = moves[..., :3, 3] @ to_ours.T * clip.metres
        self.vertices = rig.skin.vertices @ to_ours.T * clip.metres
        self.nodes, self.weights = rig.skin.nodes, rig.skin.weights
        self.owners = rig.following.drivers[rig.skin.nodes[:, 0]]
        self.triangles = rig.skin.triangles
        self.found = rig.humanoid.found
        self.rest = rig.joints_at_rest.positions[0] @ to_ours.T * clip.metres
        self.props = clip.props
        self.misses = rig.misses(motion)

    def carried(self, joint, point):
        """Where a point of the rest pose is in each frame, if it goes with a joint."""
        return self.turns[:, self.found[joint]] @ point + self.shifts[:, self.found[joint]]

    def skin_of(self, joints, frame):
        """Points all over its triangles, since on a coarse hand a small prop may lie between the vertices."""
        own, corners = np.unique(
            self.triangles[np.isin(self.owners, joints)[self.triangles].all(1)], return_inverse=True
        )
        nodes = self.nodes[own]
        moved = np.einsum("vnab,vb->vna", self.turns[frame, nodes], self.vertices[own]) + self.shifts[frame, nodes]
        vertices = np.einsum("vn,vna->va", self.weights[own], moved)
        return (ON_A_TRIANGLE @ vertices[corners.reshape(-1, 3)]).reshape(-1, 3)


def errand(random, size):
    """A prop on a table, on the floor or by a chair, which is taken to another table."""
    name = random.choice(list(PROPS))
    start = random.choice(["table", "floor", "chair"] if name != "box" else ["table", "floor"])
    hand = "both" if name == "box" else random.choice(SIDES)
    height = random.uniform(0.6, 1.0) if start == "table" else 0.7
    x = random.uniform(-1.5, 1.5)
    desk = [x + (0.62 if hand == "right" else -0.62), 0, 1.8]
    things = [
        {"name": "chair", "kind": "seat", "position": [x, 0, 2], "size": [0.45, 0.45, 0.45], "heading": 180},
        {"name": "desk", "position": desk, "size": [0.5, height, 0.6]},
        {"name": "counter", "position": [x + 3, 0, -1], "size": [0.7, random.uniform(0.5, 1.1), 1.2]},
        {"name": name, "kind": "prop", "size": PROPS[name], "heading": random.uniform(0, 360)},
    ]
    on_desk = np.add(desk, [np.sign(x - desk[0]) * 0.1 * (name != "box"), height, -0.1])
    things[-1]["position"] = [x, 0, 0.9] if start == "floor" else on_desk
    scaled = [thing | {key: np.multiply(thing[key], size) for key in ("position", "size")} for thing in things]
    first = {"text": "waits", "on": "chair", "seconds": 4} if start == "chair" else {"text": "picks it up"}
    timeline = [first | {"with": name, "hand": hand}, {"text": "walks", "with": name, "onto": "counter"}]
    return {"scene": {"things": scaled[start != "chair" :]}, "timeline": timeline}, name, hand


def prop_figures(body, name, hand):
    """Centimetres: a hand's widest gap and deepest press, the prop's slip in it, and its step at either end."""
    track = body.props[name]
    turns = Rotation.from_quat(track.rotations).as_matrix()
    centres = track.positions + turns[..., 1] * track.size[1] / 2
    held = np.flatnonzero(track.held)
    gaps, slips = [], []
    for side in SIDES if hand == "both" else [hand]:
        for frame in [*held[::5], held[-1]]:
            beyond = np.abs((body.skin_of(HANDS[side], frame) - centres[frame]) @ turns[frame]) - track.size / 2
            gaps.append((np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(1), 0)).min())
        wrist = body.found[HANDS[side][0]]
        in_hand = np.einsum("fba,fb->fa", body.turns[held, wrist], centres[held] - body.shifts[held, wrist])
        slips.append(np.linalg.norm(in_hand - np.median(in_hand, 0), axis=1).max())
    steps = np.linalg.norm(np.diff(centres, axis=0), axis=1)
    ends = np.r_[held[0] - 2 : held[0] + 2, held[-1] - 1 : held[-1] + 3]
    return 100 * np.array([max(0, *gaps), -min(0, *gaps), max(slips), steps[ends].max()])


def degrees_off(body, joint, origin, point):
    ways = point - body.carried(joint, origin)
    forwards = body.turns[:, body.found[joint], :, 2]
    cosines = (ways * forwards).sum(1) / np.linalg.norm(ways, axis=1) / np.linalg.norm(forwards, axis=1)
    return np.degrees(np.arccos(cosines[HELD].clip(-1, 1))).max()


def gaze_figures(generator, rig, seed):
    """The worst degrees of the head, and of an eye that is a bone, while a point ahead is watched for 5 seconds."""
    random = np.random.default_rng(seed)
    action = ACTIONS[seed % len(ACTIONS)]
    size = rig.size if rig else 1
    bearing = random.uniform(-1, 1)
    distance = 14 if "walks" in action else random.uniform(1.5, 4)
    point = np.array([distance * np.sin(bearing), random.uniform(0.7, 2.2), distance * np.cos(bearing)]) * size
    request = {"look": [{"time": 1.5, "until": 6.5, "position": point}], "output": {"rig": rig}}
    body = Body(generator.generate(action, seconds=7, seed=seed, request=request), rig)
    has_eyes = EYES[0] in body.found
    eyes = body.rest[EYES].mean(0) if has_eyes else body.rest[HEAD] + size * (REST[EYES].mean(0) - REST[HEAD])
    turns_eyes = has_eyes and not (rig and EYES[0] in rig.joints_done_by_shapes)
    return degrees_off(body, HEAD, eyes, point), degrees_off(
        body, EYES[0], body.rest[EYES[0]], point
    ) if turns_eyes else 0


def target_figure(generator, rig, seed):
    """The worst centimetres of a wrist that is held in front of the body for 5 seconds."""
    side = SIDES[seed % 2]
    place = np.random.default_rng(seed).uniform([0.1, 0.9, 0.2], [0.4, 1.4, 0.4]) * [1 - 2 * (seed % 2), 1, 1]
    place *= rig.size if rig else 1
    targets = [{"time": 1.5, "until": 6.5, "joint": f"{side}_wrist", "position": place}]
    request = {"targets": targets, "output": {"rig": rig}}
    body = Body(generator.generate(ACTIONS[seed % 2 * 2], seconds=7, seed=seed, request=request), rig)
    wrist = HANDS[side][0]
    return 100 * np.linalg.norm(body.carried(wrist, body.rest[wrist])[HELD] - place, axis=1).max()


def row(generator, path, seeds):
    rig = omnimotion.load_rig(path) if path else None
    errands = []
    missed = 0
    for seed in seeds:
        request, name, hand = errand(np.random.default_rng(seed), rig.size if rig else 1)
        body = Body(generator.generate(seed=seed, request=request | {"output": {"rig": rig}}), rig)
        errands.append(prop_figures(body, name, hand))
        missed += bool(body.misses)
    head, eye = np.max([gaze_figures(generator, rig, seed) for seed in seeds], 0)
    target = max(target_figure(generator, rig, seed) for seed in seeds)
    figures = [f"{value:.1f}" for value in np.max(errands, 0)]
    gaze = [f"{head:.1f}", f"{eye:.1f}" if eye else ""]
    return [Path(path).stem if path else "The mannequin", *figures, f"{missed} of {len(seeds)}", *gaze, f"{target:.1f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rigs", nargs="*")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    model = omnimotion.Generator(options.model, "cpu")
    heads = [
        "Worst on",
        "Gap, cm",
        "Press, cm",
        "Slip, cm",
        "Step, cm",
        "With a miss",
        "Head, degrees",
        "Eye, degrees",
        "Target, cm",
    ]
    chosen = range(options.first_seed, options.first_seed + options.seeds)
    table(heads, (row(model, path, chosen) for path in [None, *options.rigs]))
