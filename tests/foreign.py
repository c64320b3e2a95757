"""Write our motions as other tools would: on other skeletons, under other names, in other axes."""

import json
import struct
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from omnimotion_motion import kinematics
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, LIMB_BONES, NAMES, OFFSETS, PARENTS, both

_MIXAMO = {"pelvis": "Hips", "spine1": "Spine", "spine2": "Spine1", "spine3": "Spine2", "neck": "Neck", "head": "Head"}
_MIXAMO |= {"collar": "Shoulder", "shoulder": "Arm", "elbow": "ForeArm", "wrist": "Hand"}
_MIXAMO |= {"hip": "UpLeg", "knee": "Leg", "ankle": "Foot", "foot": "ToeBase"}
_XSENS = _MIXAMO | {"collar": "Collar", "shoulder": "Shoulder", "elbow": "Elbow", "wrist": "Wrist"}
_XSENS |= {"hip": "Hip", "knee": "Knee", "ankle": "Ankle", "foot": "Toe"}


def _named(words, prefix=""):
    return lambda name: prefix + name.rpartition("_")[0].capitalize() + words[name.rpartition("_")[2]]


NAMINGS = {
    "mixamo": _named(_MIXAMO, "mixamorig:"),
    "xsens": _named(_XSENS),
    "none": lambda name: f"Bone.{JOINT[name] * 7 % 22}",
}


@dataclass
class Rig:
    """World rotations (frames, joints, 4) and offsets in each parent's own frame, so that zero is its rest pose."""

    names: list
    parents: list
    offsets: np.ndarray
    world: np.ndarray
    root: np.ndarray

    def turned(self, rotation, scale=1):
        return replace(
            self,
            world=quat.multiply(rotation, self.world),
            root=quat.rotate(rotation, self.root) * scale,
            offsets=self.offsets * scale,
        )

    def rested(self, rest):
        """The same motion on a skeleton whose zero pose has these world rotations."""
        offsets = quat.rotate(rest[np.maximum(self.parents, 0)], self.offsets)
        return replace(self, offsets=offsets, world=quat.multiply(self.world, quat.inverse(rest)))

    def mirrored(self):
        return replace(
            self, offsets=self.offsets * [-1, 1, 1], world=self.world * [1, -1, -1, 1], root=self.root * [-1, 1, 1]
        )

    def with_twist_bones(self):
        names, parents, offsets, sources, places = [], [], [], [], {-1: -1}
        for joint, parent in enumerate(self.parents):
            halves = 2 if joint in LIMB_BONES.values() else 1
            for half in range(halves):
                last = half == halves - 1
                names.append(self.names[joint] if last else f"Twist{joint}")
                parents.append(len(names) - 2 if half else places[parent])
                offsets.append(self.offsets[joint] / halves)
                sources.append(joint if last else parent)
            places[joint] = len(names) - 1
        return Rig(names, parents, np.array(offsets), self.world[:, sources], self.root)

    def bvh(self, fps=30):
        order = []

        def declare(joint):
            order.append(joint)
            below = "".join(declare(child) for child, parent in enumerate(self.parents) if parent == joint)
            channels = ("3" if joint else "6 Xposition Yposition Zposition") + " Yrotation Xrotation Zrotation"
            offset = " ".join(f"{value:.5f}" for value in self.offsets[joint])
            kind = "JOINT" if joint else "ROOT"
            return f"{kind} {self.names[joint]}\n{{\nOFFSET {offset}\nCHANNELS {channels}\n{below}}}\n"

        hierarchy = declare(0)
        local = kinematics.to_local(self.world, tuple(self.parents))[:, order]
        angles = (
            Rotation.from_quat(local.reshape(-1, 4))
            .as_euler("YXZ", degrees=True, suppress_warnings=True)
            .reshape(len(local), -1)
        )
        rows = "\n".join(" ".join(f"{value:.5f}" for value in row) for row in np.concatenate([self.root, angles], 1))
        return f"HIERARCHY\n{hierarchy}MOTION\nFrames: {len(local)}\nFrame Time: {1 / fps:.7f}\n{rows}\n"


def rig(motion, naming="mixamo", rest="t"):
    made = Rig(
        [NAMINGS[naming](name) for name in NAMES[:22]],
        list(PARENTS[:22]),
        OFFSETS[:22],
        motion.world_pose(22)[0],
        motion.root_position,
    )
    turns = quat.identity(22)
    if rest == "collapsed":
        along = {
            joint: quat.X if "left" in NAMES[joint] else -quat.X
            for name in ("collar", "shoulder", "elbow", "wrist")
            for joint in both(name)
        }
        along |= {joint: -quat.Y for name in ("hip", "knee", "ankle", "foot") for joint in both(name)}
        turns = np.array([quat.between(along.get(joint, quat.Y), quat.X) for joint in range(22)])
    for name in ("shoulder", "elbow", "wrist"):
        if rest in ("a", "down"):
            turns[both(name)] = quat.about(quat.Z, np.radians(45 if rest == "a" else 85) * np.array([-1, 1]))
    return made.rested(turns)


def limb_error(motion, positions):
    """The mean angle in degrees between a motion's limbs and those of (frames, joints, 3) positions."""
    starts, ends = list(LIMB_BONES), list(LIMB_BONES.values())
    ours, theirs = (quat.unit(at[:, ends] - at[:, starts]) for at in (motion.joint_positions(), positions))
    return np.degrees(np.arccos(np.clip(quat.dot(ours, theirs), -1, 1))).mean()


def turn_error(first, second):
    """The largest mean angle in degrees between two motions' world rotations of any body joint."""
    cosines = np.abs(quat.dot(first.world_pose(22)[0], second.world_pose(22)[0]))
    return np.degrees(2 * np.arccos(cosines.clip(0, 1))).mean(0).max()


def smplx(motion, up=quat.Y):
    """A motion's parameters under the names of the smplx package."""
    local, trans = motion.local_rotations.copy(), motion.root_position
    turn = quat.between(quat.Y, np.array(up, float))
    local[:, 0], trans = quat.multiply(turn, local[:, 0]), quat.rotate(turn, trans)
    poses = quat.to_axis_angle(local).reshape(motion.frames, -1).astype(np.float32)
    names = {"global_orient": (0, 3), "body_pose": (3, 66), "left_hand_pose": (75, 120), "right_hand_pose": (120, 165)}
    return {name: poses[:, start:end] for name, (start, end) in names.items()} | {"transl": trans.astype(np.float32)}


def humanml3d(positions):
    """HumanML3D's 263 columns, as its makers compute the first 67."""
    across = positions[:, 1] - positions[:, 2]
    heading = np.unwrap(np.arctan2(-across[:, 2], across[:, 0]))
    unturn = Rotation.from_euler("y", -heading[:, None])
    features = np.zeros((len(positions), 263))
    features[:-1, 0] = -np.diff(heading) / 2
    features[:-1, 1:3] = unturn[1:].apply(np.diff(positions[:, 0], axis=0))[:, ::2]
    features[:, 3] = positions[:, 0, 1]
    for joint in range(1, 22):
        features[:, 1 + 3 * joint : 4 + 3 * joint] = unturn.apply(positions[:, joint] - positions[:, 0] * [1, 0, 1])
    return features


def split_glb(content):
    size = struct.unpack_from("<I", content, 12)[0]
    return json.loads(content[20 : 20 + size]), content[28 + size :]


def fbx(made, takes=("Take 001",), fps=30):
    """A text FBX file in which every take is the rig's motion."""
    local = kinematics.to_local(made.world, tuple(made.parents))
    angles = Rotation.from_quat(local.reshape(-1, 4)).as_euler("xyz", degrees=True).reshape(len(local), -1, 3)
    ticks = (np.arange(len(local)) * 46186158000 // fps).tolist()
    objects, links, count = [], [], iter(range(10_000, 10**9))

    def array(name, values):
        return f"{name}: *{len(values)} {{\na: {','.join(map(str, values))}\n}}\n"

    for joint, name in enumerate(made.names):
        offset = ",".join(map(str, made.offsets[joint].tolist()))
        objects.append(
            f'Model: {joint + 1}, "Model::{name}", "LimbNode" {{\n'
            f'Properties70: {{\nP: "Lcl Translation", "Lcl Translation", "", "A",{offset}\n}}\n}}'
        )
        objects.append(f'NodeAttribute: {joint + 1001}, "NodeAttribute::", "LimbNode" {{\nTypeFlags: "Skeleton"\n}}')
        links += [f'C: "OO",{joint + 1},{made.parents[joint] + 1}', f'C: "OO",{joint + 1001},{joint + 1}']
    tracks = [(0, "Lcl Translation", made.root)] + [
        (joint, "Lcl Rotation", angles[:, joint]) for joint in range(len(made.names))
    ]
    for take in takes:
        stack, layer = next(count), next(count)
        objects += [
            f'AnimationStack: {stack}, "AnimStack::{take}", "" {{\n}}',
            f'AnimationLayer: {layer}, "AnimLayer::Base", "" {{\n}}',
        ]
        links.append(f'C: "OO",{layer},{stack}')
        for joint, target, values in tracks:
            node = next(count)
            objects.append(f'AnimationCurveNode: {node}, "AnimCurveNode::", "" {{\n}}')
            links += [f'C: "OO",{node},{layer}', f'C: "OP",{node},{joint + 1}, "{target}"']
            for axis, column in zip("XYZ", values.T.tolist(), strict=True):
                keys = array("KeyTime", ticks) + array("KeyValueFloat", column) + array("KeyAttrFlags", [4])
                keys += array("KeyAttrDataFloat", [0] * 4) + array("KeyAttrRefCount", [len(ticks)])
                objects.append(f'AnimationCurve: {(curve := next(count))}, "AnimCurve::", "" {{\n{keys}}}')
                links.append(f'C: "OP",{curve},{node}, "d|{axis}"')
    settings = "".join(
        f'P: "{name}", "int", "Integer", "",{value}\n'
        for name, value in {"UpAxis": 1, "FrontAxis": 2, "CoordAxis": 0, "TimeMode": 6}.items()
    )
    header = "; FBX 7.4.0 project file\nFBXHeaderExtension: {\nFBXVersion: 7400\n}\n"
    header += f"GlobalSettings: {{\nProperties70: {{\n{settings}}}\n}}\n"
    return header + "Objects: {\n" + "\n".join(objects) + "\n}\nConnections: {\n" + "\n".join(links) + "\n}\n"
