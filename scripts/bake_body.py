"""Bake the built-in body from Anny (CC0 mesh and weights) onto our skeleton.

Run it with ``pip install anny==0.6.2 && python scripts/bake_body.py``. Nothing else needs Anny.
"""

from pathlib import Path

import anny
import numpy as np
from numpy import ndarray

from omnimotion_characters.body import mesh
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import FINGERS, JOINT, JOINT_COUNT, REST

TOPOLOGIES = {"full": "notoes", "coarse": "notoes_collapse10pc"}
ADULT = {"age": 0.75, "gender": 0.1, "muscle": 0.55}
HEIGHT = 1.72
DEPTH_SHIFT = -0.045
"""Metres, which put Anny's trunk around our spine."""
FINGER_GIRTH = 0.92
THIGH_SPREAD = 0.92
"""Our fingers lie closer together than Anny's, and so do our knees."""
JAW_MOVES_METRES = 1e-3
SHORTEST_JAW_LEVER_METRES = 0.03
"""Beside the hinge, the least movement would count as a whole swing."""
Z_UP_TO_Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
OWNERS = {
    "root": {"pelvis": 1},
    "pelvis": {"pelvis": 1},
    "spine05": {"pelvis": 1},
    "spine04": {"pelvis": 0.5, "spine1": 0.5},
    "spine03": {"spine1": 1},
    "spine02": {"spine2": 1},
    "spine01": {"spine3": 1},
    "neck01": {"neck": 1},
    "neck02": {"neck": 1},
    "neck03": {"neck": 0.5, "head": 0.5},
    "head": {"head": 1},
    "eye": {"*eye_smplhf": 1},
    "clavicle": {"*collar": 0.7, "spine3": 0.3},
    "shoulder01": {"*collar": 0.75, "*shoulder": 0.25},
    "upperarm01": {"*shoulder": 1},
    "upperarm02": {"*shoulder": 1},
    "lowerarm01": {"*elbow": 1},
    "lowerarm02": {"*elbow": 1},
    "wrist": {"*wrist": 1},
    "upperleg01": {"*hip": 0.75, "pelvis": 0.25},
    "upperleg02": {"*hip": 1},
    "lowerleg01": {"*knee": 1},
    "lowerleg02": {"*knee": 1},
    "foot": {"*ankle": 1},
    **{f"metacarpal{number}": {"*wrist": 1} for number in range(1, 5)},
    **{f"toe{toe}-{bone}": {"*foot": 1} for toe in range(1, 6) for bone in (1, 2, 3)},
    **{f"finger{n}-{bone}": {f"*{finger}{bone}": 1} for n, finger in enumerate(FINGERS, 1) for bone in (1, 2, 3)},
}
"""Which of our joints take over each of Anny's bones; ``*`` is the bone's side."""


def frame(along: ndarray, beside: ndarray) -> ndarray:
    normal = quat.unit(np.cross(along, beside))
    return np.stack([quat.unit(along), normal, np.cross(quat.unit(along), normal)], 1)


def fitted(theirs: list[ndarray], ours: list[ndarray], girth: float = 1) -> ndarray:
    """The (3, 4) map that takes a bone (start, end, a sideways direction) to another, stretching it lengthwise."""
    stretch = np.diag([quat.length(ours[1] - ours[0]) / quat.length(theirs[1] - theirs[0]), girth, girth])
    linear = frame(ours[1] - ours[0], ours[2]) @ stretch @ frame(theirs[1] - theirs[0], theirs[2]).T
    return np.column_stack([linear, ours[0] - linear @ theirs[0]])


def limb_maps(heads: dict[str, ndarray], side: str) -> dict[str, ndarray]:
    """Move one side's limbs from Anny's A-pose onto our joints. The trunk stays as it is."""
    at = {name[:-2]: head for name, head in heads.items() if name.endswith(f".{side[0].upper()}")}
    to = {name.removeprefix(f"{side}_"): REST[joint] for name, joint in JOINT.items() if name.startswith(side)}
    crook = np.cross(at["lowerarm01"] - at["upperarm01"], at["wrist"] - at["lowerarm01"])
    hinge = -quat.Y if side == "left" else quat.Y
    knuckles = [at["finger2-1"] - at["finger5-1"], to["index1"] - to["pinky1"]]

    def bone(start: str, end: str, our_start: str, our_end: str, sideways: list[ndarray]) -> ndarray:
        return fitted([at[start], at[end], sideways[0]], [to[our_start], to[our_end], sideways[1]])

    upper_arm = bone("upperarm01", "lowerarm01", "shoulder", "elbow", [crook, hinge])
    hand = bone("wrist", "finger3-1", "wrist", "middle1", knuckles)
    # Our hip joints lie deep inside the pelvis, so the thigh keeps its own top.
    thigh = fitted(
        [at["upperleg01"], at["lowerleg01"], quat.X], [at["upperleg01"] * [THIGH_SPREAD, 1, 1], to["knee"], quat.X]
    )
    shin = bone("lowerleg01", "foot", "knee", "ankle", [quat.X, quat.X])
    ground = np.array([1, 0, 1])
    foot = fitted(
        [at["foot"] * ground, at["toe3-1"] * ground, quat.Y], [to["ankle"] * ground, to["foot"] * ground, quat.Y]
    )
    maps = {
        **dict.fromkeys(("upperarm01", "upperarm02"), upper_arm),
        "shoulder01": 0.75 * np.eye(3, 4) + 0.25 * upper_arm,
        "lowerarm01": bone("lowerarm01", "wrist", "elbow", "wrist", [crook, hinge]),
        "lowerarm02": bone("lowerarm01", "wrist", "elbow", "wrist", knuckles),
        **{name: hand for name in at if name.startswith(("wrist", "metacarpal"))},
        **dict.fromkeys(("upperleg01", "upperleg02"), thigh),
        **dict.fromkeys(("lowerleg01", "lowerleg02"), shin),
        **{name: foot for name in at if name.startswith(("foot", "toe"))},
    }
    for number, finger in enumerate(FINGERS, 1):
        theirs = [at[f"finger{number}-{n}"] for n in (1, 2, 3)]
        ours = [to[f"{finger}{n}"] for n in (1, 2, 3)]
        sideways = np.cross(ours[2] - ours[0], quat.Y)
        before = np.linalg.solve(hand[:, :3], sideways)
        theirs = [*theirs, 2 * theirs[2] - theirs[1]]
        ours = [*ours, 2 * ours[2] - ours[1]]
        for n in range(3):
            maps[f"finger{number}-{n + 1}"] = fitted(
                [*theirs[n : n + 2], before], [*ours[n : n + 2], sideways], FINGER_GIRTH
            )
    return {f"{name}.{side[0].upper()}": matrix for name, matrix in maps.items()}


def bake(topology: str) -> dict[str, ndarray]:
    model = anny.Anny(topology=topology, facial_actions="all")
    shut, open_jaw = (model(phenotype_kwargs=ADULT, facial_actions={"jawOpen": amount}) for amount in (0.0, 1.0))
    vertices = shut["rest_vertices"][0].numpy() @ Z_UP_TO_Y_UP.T
    scale = HEIGHT / np.ptp(vertices[:, 1])
    shift = np.array([0, -scale * vertices[:, 1].min(), DEPTH_SHIFT])
    vertices = scale * vertices + shift
    heads = dict(
        zip(model.bone_labels, scale * shut["rest_bone_heads"][0].numpy() @ Z_UP_TO_Y_UP.T + shift, strict=True)
    )
    maps = limb_maps(heads, "left") | limb_maps(heads, "right")
    bones = model.vertex_bone_indices.numpy()
    shares = model.vertex_bone_weights.numpy()
    blended = np.einsum("vb,vbij->vij", shares, np.stack([maps.get(name, np.eye(3, 4)) for name in heads])[bones])
    positions = np.einsum("vij,vj->vi", blended[..., :3], vertices) + blended[..., 3]

    owners = np.zeros((len(heads), JOINT_COUNT))
    for index, name in enumerate(heads):
        for joint, share in OWNERS[name.partition(".")[0]].items():
            owners[index, JOINT[joint.replace("*", "left_" if name.endswith(".L") else "right_")]] = share
    weights = np.einsum("vb,vbj->vj", shares, owners[bones])
    # Anny has no jaw bone: a vertex belongs to the jaw as far as opening the mouth swings it about our jaw joint.
    moved = quat.length((open_jaw["rest_vertices"] - shut["rest_vertices"])[0].numpy())
    swing = moved / np.maximum(quat.length((positions - REST[JOINT["jaw"]])[:, 1:]), SHORTEST_JAW_LEVER_METRES)
    full_swing = np.percentile(swing[moved > JAW_MOVES_METRES], 75)
    weights[:, JOINT["jaw"]] = weights[:, JOINT["head"]] * np.clip(swing / full_swing, 0, 1)
    weights[:, JOINT["head"]] -= weights[:, JOINT["jaw"]]

    joints = np.argsort(-weights, 1)[:, :4]
    kept = np.take_along_axis(weights, joints, 1)
    kept = np.floor(255 * kept / kept.sum(1, keepdims=True)).astype(np.uint8)
    kept[:, 0] += 255 - kept.sum(1, dtype=np.uint8)
    return {
        "positions": positions.astype(np.float32),
        "triangles": model.faces.numpy().astype(np.uint16),
        "joints": (joints * (kept > 0)).astype(np.uint8),
        "weights": kept,
    }


if __name__ == "__main__":
    for detail, topology in TOPOLOGIES.items():
        np.savez_compressed(Path(mesh.__file__).with_name(f"{detail}.npz"), allow_pickle=False, **bake(topology))
