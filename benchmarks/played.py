"""A GLB's clips as a player sees them, and measures of their joints that share nothing with the code that made them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import omnimotion
from omnimotion_characters.formats import gltf_reader
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, both, nearest_among

FPS = 30
FEET = [[JOINT[f"{side}_ankle"], JOINT[f"{side}_foot"]] for side in ("left", "right")]
LOW_METRES = 0.015
"""A joint within this of its lowest, on a body of our size, has its foot on the ground."""


@dataclass
class Clip:
    positions: np.ndarray
    """(frames, body joints, 3) in metres, with the character facing +Z at rest."""
    rotations: np.ndarray
    size: float = 1


def posed(graph, keys, rig):
    """A joint that the rig lacks is put at the nearest one above it."""
    nodes = {joint: list(graph.names).index(name) for name, joint in rig.joints.items()}
    chosen = [nodes[nearest_among(joint, set(nodes))] for joint in range(BODY_JOINT_COUNT)]
    left_hip, right_hip = graph.placed[[nodes[joint] for joint in both("hip")], :3, 3]
    facing = Rotation.from_rotvec([0, np.pi / 2 * round(np.arctan2(*(left_hip - right_hip)[::-2]) * 2 / np.pi), 0])
    poses = graph.world(keys, {})
    rotations = (facing * Rotation.from_quat(poses.rotations[:, chosen].reshape(-1, 4))).as_quat()
    return Clip(poses.positions[:, chosen] @ facing.as_matrix().T, rotations.reshape(-1, len(chosen), 4), rig.size)


def clips_in(path, rig):
    """By name. Ours come first in a file, before any of the same name that the rig came with."""
    document = gltf_reader.Document(Input.read(Path(path), Hints()))
    graph = document.graph(order := document.skeleton_nodes())
    return {name: posed(graph, keys, rig) for name, _, keys in [*document.takes(order, graph.defaults)][::-1]}


def of_motion(motion: omnimotion.Motion):
    rotations, positions = motion.world_pose(BODY_JOINT_COUNT)
    return Clip(positions, rotations)


def repeated(clip, laps=3):
    """A loop with a closing key, played several times."""
    shift = (clip.positions[-1, 0] - clip.positions[0, 0]) * [1, 0, 1]
    positions = np.concatenate([clip.positions[:-1] + lap * shift for lap in range(laps)])
    return Clip(positions, np.concatenate([clip.rotations[:-1]] * laps), clip.size)


def foot_speeds(clip):
    """(frames - 1, 2): that of the stiller of each foot's ankle and ball, over the ground."""
    return np.linalg.norm(np.diff(clip.positions[:, FEET][..., ::2], axis=0), axis=-1).min(2) * FPS


def slide(clip):
    """The stiller foot's mean speed, in metres a second, while a foot is down."""
    heights = clip.positions[:, FEET, 1]
    down = (heights - np.percentile(heights, 10, axis=0) < LOW_METRES * clip.size).any((1, 2))
    return float(foot_speeds(clip).min(1)[down[1:] & down[:-1]].mean())


def jerks(clip):
    return np.linalg.norm(np.diff(clip.positions, 3, axis=0), axis=-1).mean(1) * FPS**3


def step_frames(clip):
    """The times between the feet's landings, each taken where an ankle falls behind the pelvis's pace."""
    velocity = (clip.positions[-1, 0] - clip.positions[0, 0]) * [1, 0, 1] / (len(clip.positions) - 1)
    landings = []
    for ankle, _ in FEET:
        gain = np.diff(clip.positions[:, ankle], axis=0) @ velocity / (velocity @ velocity) - 0.5
        falls = np.flatnonzero((gain[:-1] > 0) & (gain[1:] <= 0))
        falls = [frame for frame in falls if gain[max(frame - 4, 0) : frame + 1].max() > 0.5]
        landings += [frame + gain[frame] / (gain[frame] - gain[frame + 1]) for frame in falls]
    return np.diff(np.sort(landings))


def pose_gap(first, first_frame, second, second_frame):
    """The worst joint's metres and degrees between two poses, once their pelvises have one place and heading."""
    rotations = Rotation.from_quat(first.rotations[first_frame]), Rotation.from_quat(second.rotations[second_frame])
    turn = Rotation.from_rotvec((rotations[0][0] * rotations[1][0].inv()).as_rotvec() * [0, 1, 0])
    places = [pose - pose[0] * [1, 0, 1] for pose in (first.positions[first_frame], second.positions[second_frame])]
    metres = np.linalg.norm(places[0] - turn.apply(places[1]), axis=-1).max()
    return float(metres), float(np.degrees((rotations[0] * (turn * rotations[1]).inv()).magnitude()).max())
