"""Skinned characters, and the things that riggers do to them."""

import base64
import copy
import io
import json
import struct
from dataclasses import dataclass, field
from pathlib import Path

import foreign
import glb_player
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from omnimotion_characters.body import mesh
from omnimotion_motion.skeleton import NAMES, PARENTS, REST

LIMBS = {
    f"{side}_{start}": f"{side}_{end}"
    for side in ("left", "right")
    for start, end in (("shoulder", "elbow"), ("elbow", "wrist"), ("hip", "knee"), ("knee", "ankle"))
}
_WORDS = ["pelvis", "neck", "head", "collar", "shoulder", "elbow", "wrist", "hip", "knee", "ankle", "foot"]
_FAMILIES = {
    "mixamo": (
        "Hips Neck Head Shoulder Arm ForeArm Hand UpLeg Leg Foot ToeBase",
        "mixamorig:{side}{word}",
        "Left",
        "Right",
    ),
    "unreal": ("pelvis neck_01 head clavicle upperarm lowerarm hand thigh calf foot ball", "{word}{side}", "_l", "_r"),
    "japanese": ("下半身 首 頭 肩 腕 ひじ 手首 足 ひざ 足首 つま先", "{side}{word}", "左", "右"),
    "german": (
        "Becken Hals Kopf Schulter Oberarm Elle Faust Schenkel Wade Fuss Zehe",
        "{word}{side}",
        " links",
        " rechts",
    ),
}
NAMINGS = [*_FAMILIES, "numbers"]
_RING = np.array([[np.cos(angle), np.sin(angle)] for angle in np.arange(6) * np.pi / 3])


@dataclass
class Character:
    """Everything is in world space. Bones are known by keys, which are our joints' names where they have one."""

    parents: dict
    places: dict
    vertices: np.ndarray
    triangles: np.ndarray
    weights: dict
    """Each bone's (vertices,) weights."""
    names: dict = field(default_factory=dict)
    axes: dict = field(default_factory=dict)
    """(3, 3) each, which may scale and mirror."""
    armature: np.ndarray = field(default_factory=lambda: np.eye(3))

    def copy(self):
        return copy.deepcopy(self)

    def add_bone(self, key, parent, place):
        self.parents[key] = parent
        self.places[key] = np.array(place, float)
        return key

    def add_tube(self, bone, start, end, radius, rings=3):
        """Give a bone some skin of its own."""
        along = (end - start) / np.linalg.norm(end - start)
        across = np.cross(along, np.eye(3)[np.abs(along).argmin()])
        across /= np.linalg.norm(across)
        ring = radius * _RING @ [across, np.cross(along, across)]
        added = (np.linspace(start, end, rings)[:, None] + ring).reshape(-1, 3)
        quads = [(6 * row + k, 6 * row + (k + 1) % 6) for row in range(rings - 1) for k in range(6)]
        faces = [face for a, b in quads for face in ((a, b, b + 6), (a, b + 6, a + 6))]
        self.triangles = np.vstack([self.triangles, np.array(faces) + len(self.vertices)])
        self.weights.setdefault(bone, np.zeros(len(self.vertices)))
        self.weights = {key: np.append(own, np.full(len(added), key == bone)) for key, own in self.weights.items()}
        self.vertices = np.vstack([self.vertices, added])

    def hand_over(self, bone, heir, shares=1.0):
        if bone in self.weights:
            given = self.weights[bone] * shares
            self.weights[bone] = self.weights[bone] - given
            self.weights[heir] = self.weights.get(heir, 0) + given

    def branch(self, top):
        below = [child for child, parent in self.parents.items() if parent == top]
        return [top, *(bone for child in below for bone in self.branch(child))]

    def move_branch(self, top, matrix):
        """Turn or stretch a bone and all below it, with their skin, about its joint."""
        pivot = self.places[top]
        branch = self.branch(top)
        share = sum(self.weights.get(bone, 0) for bone in branch)
        self.vertices += np.reshape(share, (-1, 1)) * ((self.vertices - pivot) @ (matrix - np.eye(3)).T)
        for bone in branch:
            self.places[bone] = pivot + matrix @ (self.places[bone] - pivot)

    def save(self, path, **extra):
        keys = list(self.parents)
        world = {None: _affine(self.armature, np.zeros(3))}
        world |= {key: _affine(self.axes.get(key, self.armature), self.places[key]) for key in keys}
        nodes = [_node(self.names.get(key, key), np.linalg.inv(world[self.parents[key]]) @ world[key]) for key in keys]
        nodes += [_node("Armature", world[None]), {"name": "body", "mesh": 0, "skin": 0}]
        for index, key in enumerate(keys):
            nodes[[*keys, None].index(self.parents[key])].setdefault("children", []).append(index)
        weights = np.stack([self.weights.get(key, np.zeros(len(self.vertices))) for key in keys], 1)
        joints = np.argsort(-weights, 1)[:, :8]
        weights = np.take_along_axis(weights, joints, 1)
        weights /= weights.sum(1, keepdims=True)
        joints *= weights > 0
        arrays = [(self.vertices, "VEC3", 5126), (self.triangles.ravel(), "SCALAR", 5125)]
        arrays.append((np.array([np.linalg.inv(world[key]).T for key in keys]), "MAT4", 5126))
        attributes = {"POSITION": 0}
        for number in range(2 if weights[:, 4:].any() else 1):
            attributes |= {f"JOINTS_{number}": len(arrays), f"WEIGHTS_{number}": len(arrays) + 1}
            arrays += [(joints[:, 4 * number :][:, :4], "VEC4", 5123), (weights[:, 4 * number :][:, :4], "VEC4", 5126)]
        document = {
            "asset": {"version": "2.0"},
            "scene": 0,
            "scenes": [{"nodes": [len(keys), len(keys) + 1]}],
            "nodes": nodes,
            "skins": [{"joints": list(range(len(keys))), "inverseBindMatrices": 2}],
            "meshes": [{"name": "body", "primitives": [{"attributes": attributes, "indices": 1}]}],
            "accessors": [],
            "bufferViews": [],
            **extra,
        }
        binary = b""
        for values, kind, component in arrays:
            append_accessor(
                document, binary, content := values.astype(glb_player.COMPONENT_TYPES[component]), kind, component
            )
            binary += content.tobytes()
        write_glb(path, document, binary)
        return path


def append_accessor(document, binary, values, kind, component=5126):
    """For values whose bytes are about to be added to the binary chunk."""
    document["bufferViews"].append({"buffer": 0, "byteOffset": len(binary), "byteLength": values.nbytes})
    bounds = {"min": values.min(0).tolist(), "max": values.max(0).tolist()} if kind == "VEC3" else {}
    place = {"bufferView": len(document["bufferViews"]) - 1, "componentType": component}
    document["accessors"].append(place | {"count": len(values), "type": kind} | bounds)
    return len(document["accessors"]) - 1


def write_glb(path, document, binary):
    binary += bytes(-len(binary) % 4)
    text = json.dumps(document | {"buffers": [{"byteLength": len(binary)}]}).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(binary), b"BIN\0") + binary
    Path(path).write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)


def _affine(linear, shift):
    return np.vstack([np.column_stack([linear, shift]), [0, 0, 0, 1]])


def _node(name, matrix):
    scale = np.linalg.norm(matrix[:3, :3], axis=0) * [np.sign(np.linalg.det(matrix)), 1, 1]
    rotation = Rotation.from_matrix(matrix[:3, :3] / scale).as_quat()
    return {"name": name, "translation": matrix[:3, 3].tolist(), "rotation": rotation.tolist(), "scale": scale.tolist()}


def mannequin():
    """The built-in body with a smooth skin, on its 22 large joints."""
    body = mesh.load("coarse")
    character = _bare(REST.astype(float))
    character.vertices = body.positions.astype(float)
    character.triangles = body.triangles.astype(int)
    for joint in range(len(NAMES)):
        owner = joint
        while owner >= 22:
            owner = PARENTS[owner]
        own = (body.weights * (body.joints == joint)).sum(1) / 255
        character.weights[NAMES[owner]] = character.weights.get(NAMES[owner], 0) + own
    return character


def tubes():
    """A figure of loose tubes, one to a bone, with an upright back and straight limbs."""
    half = {"hip": (0.1, 0.9, 0), "knee": (0.1, 0.5, 0.01), "ankle": (0.1, 0.09, -0.01), "foot": (0.1, 0.035, 0.12)}
    half |= {
        "collar": (0.03, 1.43, 0),
        "shoulder": (0.18, 1.43, 0),
        "elbow": (0.46, 1.43, -0.01),
        "wrist": (0.72, 1.43, 0),
    }
    heights = {"pelvis": 0.95, "spine1": 1.05, "spine2": 1.17, "spine3": 1.29, "neck": 1.48, "head": 1.57}
    places = {name: np.array([0, height, 0]) for name, height in heights.items()}
    for side, sign in (("left", 1), ("right", -1)):
        places |= {f"{side}_{name}": np.array(place) * [sign, 1, 1] for name, place in half.items()}
    character = _bare([places[name] for name in NAMES[:22]])
    tips = {"head": (0, 0.22, 0), "left_wrist": (0.16, 0, 0), "right_wrist": (-0.16, 0, 0)}
    for name, place in places.items():
        children = [child for child, parent in character.parents.items() if parent == name]
        central = [child for child in children if child in heights]
        end = places[(central or children)[0]] if children else place + tips.get(name, (0, 0, 0.07))
        character.add_tube(name, place, end, 0.04 if name not in heights or name == "neck" else 0.1, rings=5)
    return character


def _bare(places):
    parents = {name: NAMES[parent] if parent >= 0 else None for name, parent in zip(NAMES[:22], PARENTS, strict=False)}
    return Character(parents, dict(zip(parents, places, strict=False)), np.zeros((0, 3)), np.zeros((0, 3), int), {})


def in_a_pose(character, degrees=45):
    for side, sign in (("left", -1), ("right", 1)):
        character.move_branch(f"{side}_shoulder", Rotation.from_euler("z", sign * degrees, degrees=True).as_matrix())
    return character


def stylised(character, belly=2.0, head=2.6, feet=1.7):
    """With a wide trunk, a large head and long feet."""
    trunk = sum(character.weights[name] for name in ("pelvis", "spine1", "spine2"))
    character.vertices[:, ::2] *= 1 + (belly - 1) * trunk[:, None]
    character.move_branch("head", head * np.eye(3))
    for side in ("left", "right"):
        character.move_branch(f"{side}_ankle", np.diag([1, 1, feet]))
    return character


def add_twist_bones(character, random):
    """Below a limb's bone, beside it or in its chain. Some take the far half of its skin, and some take all."""
    style = random.choice(["child", "sibling", "inline", "whole"])
    kinds = random.choice(["shoulder", "elbow", "hip", "knee"], random.integers(1, 5), replace=False)
    for bone, end in LIMBS.items():
        if bone.partition("_")[2] not in kinds:
            continue
        start, along = character.places[bone], character.places[end] - character.places[bone]
        parent = character.parents[bone] if style in ("sibling", "whole") else bone
        twist = character.add_bone(f"{bone}_twist", parent, start + along * (style != "whole") / 2)
        shares = (character.vertices - start) @ along / (along @ along)
        character.hand_over(bone, twist, 1.0 if style == "whole" else np.clip(4 * shares - 1.5, 0, 1))
        if style == "inline":
            character.parents[end] = twist


def add_helpers(character, random):
    """Controls, sockets and bare ends, none of which has skin."""
    tops = [key for key, parent in character.parents.items() if parent is None]
    root = character.add_bone("root", None, (0, 0, 0))
    character.parents |= dict.fromkeys(tops, root)
    for side, letter in (("left", "l"), ("right", "r")):
        places = {name: character.places[f"{side}_{name}"] for name in ("wrist", "elbow", "ankle", "knee", "foot")}
        group = character.add_bone(f"controls.{letter}", root, (0, 0, 0))
        character.add_bone(f"ik_hand_{letter}", group, places["wrist"])
        character.add_bone(f"ik_foot_{letter}", group, places["ankle"])
        character.add_bone(f"pole.{letter}", f"ik_foot_{letter}", places["knee"] + (0, 0, 0.5))
        character.add_bone(f"tip.{letter}", f"{side}_wrist", 1.6 * places["wrist"] - 0.6 * places["elbow"])
        character.add_bone(f"heel.{letter}", f"{side}_ankle", places["ankle"] * (1, 0, 1) - (0, 0, 0.05))
    character.add_bone("top", "head", character.places["head"] + (0, 0.2, 0))
    for number, host in enumerate(random.choice(NAMES[:22], 4)):
        character.add_bone(f"socket{number}", host, character.places[host] + random.normal(0, 0.08, 3))


def add_duplicates(character, random):
    """A second copy of the skeleton, or of its arms or legs, that takes some of the skin or all of it."""
    tops = [["pelvis"], ["left_shoulder", "right_shoulder"], ["left_hip", "right_hip"]][random.integers(3)]
    shares = [1.0, 0.5, character.vertices[:, 2] > 0][random.integers(3)]
    detached = random.random() < 0.5
    for top in tops:
        for bone in character.branch(top):
            above = None if detached else character.parents[top]
            character.add_bone(
                f"{bone}+", above if bone == top else f"{character.parents[bone]}+", character.places[bone]
            )
            character.hand_over(bone, f"{bone}+", shares)


def add_hair(character, plain, random):
    """Twin tails, a cape or a skirt. The plain character gets the same skin, on the bone that they hang from."""
    host, start, step = [
        ("head", (0.1, 0.12, -0.08), (0.03, -0.15, -0.02)),
        ("spine3", (0.12, 0.1, -0.17), (0.01, -0.14, -0.02)),
        ("pelvis", (0.2, 0, 0.1), (0.02, -0.1, 0.01)),
    ][random.integers(3)]
    count = random.integers(4, 9)
    for sign in (1, -1):
        places = character.places[host] + (start + np.arange(count + 1)[:, None] * step) * [sign, 1, 1]
        parent = host
        for number in range(count):
            parent = character.add_bone(f"strand{sign + 1}.{number}", parent, places[number])
            character.add_tube(parent, places[number], places[number + 1], 0.025)
            plain.add_tube(
                plain.add_bone(parent, character.parents[parent], places[number]), *places[number:][:2], 0.025
            )
    return host


def flatten(character):
    character.parents = dict.fromkeys(character.parents)


def rename(character, naming, random):
    if naming == "numbers":
        numbers = random.permutation(len(character.parents))
        character.names = {key: f"Bone.{number:03}" for key, number in zip(character.parents, numbers, strict=True)}
        return
    words, pattern, left, right = _FAMILIES[naming]
    theirs = dict(zip(_WORDS, words.split(), strict=True))
    for key in character.parents:
        side, _, word = key.rstrip("+").removesuffix("_twist").rpartition("_")
        if word in theirs and side in ("", "left", "right"):
            name = pattern.format(side={"": "", "left": left, "right": right}[side], word=theirs[word])
            character.names[key] = name + "_twist" * ("twist" in key) + ".001" * key.endswith("+")


def mirror(character, random):
    """The same skin, under an armature whose X scale is -1, or with its right side made by mirroring its left."""
    if random.random() < 0.5:
        for key in (key for key in character.parents if key.startswith("right")):
            character.axes[key] = character.axes.get(key, character.armature) * [1, -1, 1]
        return
    character.armature = character.armature * [-1, 1, 1]
    character.axes = {key: axes * [-1, 1, 1] for key, axes in character.axes.items()}
    names = {key: character.names.get(key, key) for key in character.parents}
    twins = {key: key.replace("left", "right") if "left" in key else key.replace("right", "left") for key in names}
    character.names = {key: names.get(twin, names[key]) for key, twin in twins.items()}


def scale(character, factor, unit):
    """Make it ``factor`` times as large, under an armature whose own scale is ``unit``."""
    character.vertices = character.vertices * factor
    character.places = {key: place * factor for key, place in character.places.items()}
    character.armature = character.armature * unit
    character.axes = {key: axes * unit for key, axes in character.axes.items()}


def vary(seed):
    """A plain character, the same as some rigger might have left it, how much larger that is, and what was done."""
    random = np.random.default_rng(seed)
    plain = [mannequin, tubes][random.integers(2)]()
    plain = in_a_pose(plain, random.choice([0, 25, 50]))
    character = plain.copy()
    done = [name for name in ("twist", "helpers", "duplicates", "hair", "mirror", "scale") if random.random() < 0.5]
    done += ["flat"] * (random.random() < 0.15) + [naming := str(random.choice(NAMINGS))]
    if "hair" in done:
        add_hair(character, plain, random)
    for name, change in {"twist": add_twist_bones, "duplicates": add_duplicates, "helpers": add_helpers}.items():
        if name in done:
            change(character, random)
    if "flat" in done:
        flatten(character)
    rename(character, naming, random)
    character.axes = {key: Rotation.random(random_state=random).as_matrix() for key in character.parents}
    if "mirror" in done:
        mirror(character, random)
    factor = random.choice([0.1, 0.6, 100]) if "scale" in done else 1
    scale(character, factor, random.choice([0.01, 1, 2.5]) if "scale" in done else 1)
    return plain, character, factor, done


def save_vrm(character, path, back=("spine", "chest", "upperChest")):
    """As VRM 1.0. ``back`` names its three bones there, and one that it names ``None`` is left out of the map."""
    words = "hips neck head Shoulder UpperArm LowerArm Hand UpperLeg LowerLeg Foot Toes".split()  # noqa: SIM905
    theirs = dict(
        zip([*_WORDS, "spine1", "spine2", "spine3", "jaw", "eye"], [*words, *back, "jaw", "Eye"], strict=True)
    )
    sides_and_words = [key.rpartition("_")[::2] for key in character.parents]
    bones = {
        side + theirs[word]: {"node": node} for node, (side, word) in enumerate(sides_and_words) if theirs.get(word)
    }
    meta = {"name": "hero", "authors": ["tests"], "licenseUrl": "https://vrm.dev/licenses/1.0/"}
    vrm = {"specVersion": "1.0", "meta": meta, "humanoid": {"humanBones": bones}}
    return character.save(path, extensionsUsed=["VRMC_vrm"], extensions={"VRMC_vrm": vrm})


def save_dressed(path):
    """The mannequin with a texture that is red above its waist and blue below, and a shape that opens its jaw."""
    character = mannequin()
    document, binary = foreign.split_glb(Path(character.save(path)).read_bytes())
    primitive = document["meshes"][0]["primitives"][0]
    heights = character.vertices[:, 1:2]
    uvs = np.hstack([0 * heights + 0.5, 1 - heights / 1.9]).astype("<f4")
    primitive["attributes"]["TEXCOORD_0"] = append_accessor(document, binary, uvs, "VEC2")
    binary += uvs.tobytes()
    chin = ((np.abs(heights - 1.53) < 0.03) * [0, -0.03, 0]).astype("<f4")
    primitive |= {"targets": [{"POSITION": append_accessor(document, binary, chin, "VEC3")}], "material": 0}
    binary += chin.tobytes()
    document["meshes"][0]["extras"] = {"targetNames": ["jawOpen"]}
    image = Image.new("RGB", (8, 8), (220, 20, 20))
    image.paste((20, 20, 220), (0, 4, 8, 8))
    image.save(png := io.BytesIO(), "PNG")
    document["images"] = [{"uri": "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()}]
    document["textures"] = [{"source": 0}]
    document["materials"] = [{"name": "suit", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}]
    write_glb(path, document, binary)
    return path
