"""Sample an FBX file with ufbx: the file on standard input, arrays on standard output.

It runs as a process of its own, so that a crash in the binding, which 0.0.5 has at exit, takes nothing else down.
"""

import io
import json
import math
import os
import sys
from typing import Any

import numpy as np
import ufbx

_KEPT: list[object] = []
_MOST_WEIGHT_CURVES = 500
_COMPOSING = ("PreRotation", "PostRotation", "RotationOffset", "RotationPivot", "ScalingOffset", "ScalingPivot")


class _Held:
    """Keeps alive what the binding hands out. Asked twice for an object, it gives a reference it does not own."""

    def __init__(self, raw: Any) -> None:
        self.raw = raw

    @classmethod
    def of(cls, value: Any) -> Any:
        _KEPT.append(value)
        plain = value is None or isinstance(value, int | float | str | bytes) or hasattr(type(value), "_fields")
        return value if plain else cls(value)

    def __getattr__(self, name: str) -> Any:
        return self.of(getattr(self.raw, name))

    def __getitem__(self, index: int) -> Any:
        if index >= len(self.raw):
            raise IndexError
        return self.of(self.raw[index])


def _flat(transform: Any) -> tuple[float, ...]:
    return (*transform.translation, *transform.rotation, *transform.scale)


def _rows(values: _Held, width: int, dtype: type = float) -> np.ndarray:
    return (np.array(values.raw) if len(values.raw) else np.zeros(0)).astype(dtype).reshape(-1, width)


def _property(element: _Held, name: str) -> Any:
    """From the element, or else from the file's defaults for its kind."""
    return _Held.of(ufbx.find_prop(element.props.raw, name))


def _vector(node: _Held, name: str) -> list[float]:
    found = _property(node, name)
    return list(found.value_vec4[:3]) if found else [0, 0, 0]


def _bind_pose(scene: _Held) -> dict[int, Any]:
    """Each bone's world transform when the skin was bound. Bones with no weights are only in the file's poses."""
    bound = {cluster.bone_node.typed_id: cluster.bind_to_world for cluster in scene.skin_clusters if cluster.bone_node}
    for pose in (pose for pose in scene.poses if pose.is_bind_pose):
        bones = [bone for bone in pose.bone_poses if bone.bone_node and bone.bone_node.bone]
        listed = {bone.bone_node.typed_id: bone.bone_to_world for bone in bones}
        shared = listed.keys() & bound.keys()
        is_for_most = 2 * len(listed) > len(scene.bones.raw)
        if (shared or (is_for_most and not bound)) and all(
            np.allclose(listed[node], bound[node], atol=1e-3) for node in shared
        ):
            bound = listed | bound
    return bound


def _material(material: _Held, arrays: dict[str, Any]) -> dict[str, Any]:
    """Embedded images go into ``arrays``."""
    pbr = material.pbr
    textures = {}
    for kind, slot in {"colour": pbr.base_color, "normal": pbr.normal_map, "emission": pbr.emission_color}.items():
        for texture in list(slot.texture.file_textures)[:1] if slot.texture else ():
            key = f"image{texture.typed_id}"
            arrays[key] = np.frombuffer(texture.content or b"", np.uint8)
            textures[kind] = {"content": key, "paths": [texture.relative_filename, texture.absolute_filename]}

    def number(slot: _Held, default: float) -> float:
        return slot.value_vec4[0] if slot.has_value else default

    return {
        "name": material.name,
        "colour": [*(pbr.base_color.value_vec4[:3] if pbr.base_color.has_value else [0.8] * 3), number(pbr.opacity, 1)],
        "emission": [part * number(pbr.emission_factor, 1) for part in pbr.emission_color.value_vec4[:3]],
        "metallic": number(pbr.metalness, 0),
        "roughness": number(pbr.roughness, 0.7),
        "transparent": bool(pbr.opacity.texture or material.fbx.transparency_color.texture),
        "textures": textures,
    }


def _mesh(node: _Held, key: str, kept: dict[int, int], arrays: dict[str, Any]) -> dict[str, Any]:
    """A mesh as the file has it. Its arrays go into ``arrays``, under names that start with the key."""
    mesh = node.mesh
    own = {
        "vertices": _rows(mesh.vertices, 3),
        "corners": _rows(mesh.vertex_indices, 1, int)[:, 0],
        "faces": _rows(mesh.faces, 2, int),
        "face_materials": _rows(mesh.face_material, 1, int)[:, 0],
    }
    layers = {"normals": (mesh.vertex_normal, 3), "uvs": (mesh.vertex_uv, 2), "colours": (mesh.vertex_color, 4)}
    for name, (layer, width) in layers.items():
        if layer.exists:
            own[name] = _rows(layer.values, width)[_rows(layer.indices, 1, int)[:, 0]]
    clusters = [cluster for skin in list(mesh.skin_deformers)[:1] for cluster in skin.clusters]
    clusters = [cluster for cluster in clusters if cluster.bone_node and cluster.bone_node.typed_id in kept]
    for number, cluster in enumerate(clusters):
        own[f"weighted{number}"] = _rows(cluster.vertices, 1, int)[:, 0]
        own[f"weights{number}"] = _rows(cluster.weights, 1)[:, 0]
    channels = [channel for blend in mesh.blend_deformers for channel in blend.channels if channel.target_shape]
    for number, channel in enumerate(channels):
        own[f"shaped{number}"] = _rows(channel.target_shape.offset_vertices, 1, int)[:, 0]
        own[f"offsets{number}"] = _rows(channel.target_shape.position_offsets, 3)
    arrays |= {f"{key}_{name}": values for name, values in own.items()}
    carrier = node
    while carrier.typed_id not in kept:
        carrier = carrier.parent
    return {
        "key": key,
        "name": node.name,
        "materials": [material.typed_id for material in node.materials],
        "clusters": [(kept[cluster.bone_node.typed_id], cluster.geometry_to_bone) for cluster in clusters],
        "carrier": (kept[carrier.typed_id], carrier.node_to_world),
        "to_world": node.geometry_to_world,
        "shapes": [(channel.name, channel.weight) for channel in channels],
    }


def _character(scene: _Held, everything: list[_Held], kept: dict[int, int], arrays: dict[str, Any]) -> dict[str, Any]:
    """What only a rig needs."""
    shown = [node for node in everything if node.mesh and node.visible and node.mesh.num_triangles]
    return {
        "materials": [_material(material, arrays) for material in scene.materials],
        "meshes": [_mesh(node, f"mesh{number}", kept, arrays) for number, node in enumerate(shown)],
    }


def _compositions(everything: list[_Held], nodes: list[_Held]) -> list[dict[str, Any]]:
    """For each of the nodes, the properties from which its transform is composed."""
    made_up = ("is_root", "is_scale_helper", "is_geometry_transform_helper")
    # Elements are numbered in the order of the file.
    in_file = sorted(node.element_id for node in everything if not any(getattr(node, flag) for flag in made_up))
    models = {element: number for number, element in enumerate(in_file)}
    return [
        {"model": models.get(node.element_id), "order": int(node.rotation_order), "angles": node.euler_rotation}
        | {name: _vector(node, name) for name in _COMPOSING}
        for node in nodes
    ]


def _weight_curves(stack: _Held, nodes: dict[int, int]) -> dict[str, tuple[_Held, float]]:
    """By name, the curves of blend shapes and of bones' own properties, each with the value that stands for 1."""
    curves = {}
    for layer in stack.layers:
        for prop in layer.anim_props:
            if prop.prop_name == "DeformPercent":
                curves[prop.element.name] = prop.anim_value, 100.0
            elif prop.element.element_id in nodes and not prop.prop_name.startswith("Lcl "):
                curves.setdefault(prop.prop_name, (prop.anim_value, 1.0))
    return dict(list(curves.items())[:_MOST_WEIGHT_CURVES])


def sample(
    content: bytes, as_rig: bool, most_keys: int, most_whole_frames: float, thinned_fps: float
) -> dict[str, Any]:
    """As a rig, a file gives its meshes too, and only its first take. The last two are ``limits.thinning``'s."""
    loaded = ufbx.load_memory(
        content,
        ignore_geometry=not as_rig,
        ignore_embedded=not as_rig,
        use_blender_pbr_material=True,
        # Maya's joints do not inherit scale. This gives each a transform that composes as any other does.
        inherit_mode_handling=ufbx.InheritModeHandling.COMPENSATE,
    )
    scene = _Held.of(loaded)
    everything = list(scene.nodes)
    parents = [node.parent.typed_id if node.parent else -1 for node in everything]
    wanted = [
        bool(node.bone) or node.attrib_type in (ufbx.ElementType.EMPTY, ufbx.ElementType.UNKNOWN) for node in everything
    ]
    # Rigid characters are trees of meshes, with no bones at all.
    wanted = wanted if any(node.bone for node in everything) else [True] * len(everything)
    bound = _bind_pose(scene)
    for index in reversed(range(1, len(everything))):
        wanted[index] |= index in bound
        wanted[parents[index]] |= wanted[index]
    kept = {index: place for place, index in enumerate(np.flatnonzero(wanted).tolist())}
    nodes = [everything[index] for index in kept]
    bound = {kept[index]: matrix for index, matrix in bound.items()}
    fps = scene.settings.frames_per_second
    ids = {node.element_id: place for place, node in enumerate(nodes)}
    defaults = np.array([_flat(node.local_transform) for node in nodes])
    arrays = {"defaults": defaults}
    takes: list[str] = []
    starts: list[float] = []
    rates: list[float] = []
    weight_names: list[list[str]] = []
    descriptions: list[str] = []
    for stack in scene.anim_stacks:
        spans = [
            (ids[prop.element.element_id], curve.min_time, curve.max_time)
            for layer in stack.layers
            for prop in layer.anim_props
            if prop.element.element_id in ids
            for curve in prop.anim_value.curves
            if curve and len(curve.keyframes.raw)
        ]
        if not spans:
            continue
        # A take's own range may be unset, or a whole timeline of which its keys fill only a little.
        first, last = min(span[1] for span in spans), max(span[2] for span in spans)
        start, end = stack.time_begin, stack.time_end
        start = first if first > start + 1 else start
        end = last if last < end - 1 else end
        start, end = (start, end) if end > start else (first, last)
        frames = round((end - start) * fps) + 1
        curves = {} if as_rig else _weight_curves(stack, ids)
        # A key of a node is ten numbers.
        most_keys -= frames * (len(nodes) + len(curves) // 10)
        if most_keys < 0 or frames < 1:
            raise ValueError("its takes are over the limit of size")
        is_long = frames > most_whole_frames
        rate = min(fps, thinned_fps) if is_long else fps
        frames = math.ceil(frames * (rate / fps))
        times = [start + frame / rate for frame in range(frames)]
        transforms = np.tile(defaults.astype(np.float32) if is_long else defaults, (frames, 1, 1))
        anim = stack.anim.raw
        for place in {span[0] for span in spans}:
            transforms[:, place] = [_flat(nodes[place].raw.evaluate_transform(anim, time)) for time in times]
        arrays[f"take{len(takes)}"] = transforms
        weights = np.zeros((len(curves), frames), np.float32)
        for row, (curve, whole) in enumerate(curves.values()):
            weights[row] = [ufbx.evaluate_anim_value_real(curve.raw, time) / whole for time in times]
        arrays[f"weights{len(takes)}"] = weights
        weight_names.append(list(curves))
        takes.append(stack.name)
        starts.append(start)
        rates.append(rate)
        description = _property(stack, "Description")
        descriptions.append(description.value_str if description else "")
        if as_rig:
            break
    facts = {
        "names": [node.name for node in nodes],
        "parents": [kept.get(parents[index], -1) for index in kept],
        "groups": [place for place, node in enumerate(nodes) if not node.bone and place not in bound],
        "bound": list(bound.items()),
        "up": int(scene.settings.axes.up),
        "metres": scene.settings.unit_meters,
        "fps": fps,
        "takes": takes,
        "starts": starts,
        "rates": rates,
        "weight_names": weight_names,
        "descriptions": descriptions,
        "compositions": _compositions(everything, nodes),
    }
    facts |= _character(scene, everything, kept, arrays) if as_rig else {}
    return arrays | {"facts": json.dumps(facts)}


if __name__ == "__main__":
    try:
        result = sample(sys.stdin.buffer.read(), sys.argv[1] == "rig", int(sys.argv[2]), *map(float, sys.argv[3:]))
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    packed = io.BytesIO()
    np.savez(packed, allow_pickle=False, **result)
    sys.stdout.buffer.write(packed.getbuffer())
    sys.stdout.buffer.flush()
    os._exit(0)
