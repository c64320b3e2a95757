"""A player of GLB files that shares no code with ours."""

from pathlib import Path

import foreign
import numpy as np
from scipy.spatial.transform import Rotation

COMPONENT_TYPES = {5121: "u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class Played:
    """The first animation of a GLB, at its keys."""

    def __init__(self, path, frames=slice(None)):
        self.document, self._binary = foreign.split_glb(Path(path).read_bytes())
        nodes = self.document["nodes"]
        animation = self.document["animations"][0]
        keys = {
            (channel["target"]["node"], channel["target"]["path"]): self.array(
                animation["samplers"][channel["sampler"]]["output"]
            )
            for channel in animation["channels"]
        }
        count = max(len(values) for (_, path), values in keys.items() if path != "weights")
        parents = {child: index for index, node in enumerate(nodes) for child in node.get("children", [])}
        self.world = {}

        def place(index):
            if index not in self.world:
                translation, rotation, size = (
                    np.broadcast_to(keys.get((index, path), nodes[index].get(path, default)), (count, len(default)))[
                        frames
                    ]
                    for path, default in (("translation", [0, 0, 0]), ("rotation", [0, 0, 0, 1]), ("scale", [1, 1, 1]))
                )
                local = np.tile(np.eye(4), (len(size), 1, 1))
                local[:, :3, :3] = Rotation.from_quat(rotation.copy()).as_matrix() * size[:, None]
                local[:, :3, 3] = translation
                if "matrix" in nodes[index]:
                    local[:] = np.reshape(nodes[index]["matrix"], (4, 4)).T
                self.world[index] = place(parents[index]) @ local if index in parents else local
            return self.world[index]

        self.bones = {node.get("name"): place(index) for index, node in enumerate(nodes)}
        """(frames, 4, 4) each."""

    def array(self, index):
        accessor = self.document["accessors"][index]
        view = self.document["bufferViews"][accessor["bufferView"]]
        dtype, width = np.dtype(COMPONENT_TYPES[accessor["componentType"]]), _WIDTHS[accessor["type"]]
        start = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        strides = view.get("byteStride", width * dtype.itemsize), dtype.itemsize
        values = np.ndarray((accessor["count"], width), dtype, self._binary, start, strides)
        return values / np.iinfo(dtype).max if accessor.get("normalized") else values

    def skin(self):
        """(frames, vertices, 3), for the first primitive of each skinned mesh."""
        parts = []
        for node in (node for node in self.document["nodes"] if "skin" in node):
            skin = self.document["skins"][node["skin"]]
            attributes = self.document["meshes"][node["mesh"]]["primitives"][0]["attributes"]
            unbind = self.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)
            moves = np.stack([self.world[joint] for joint in skin["joints"]], 1) @ unbind
            points = np.pad(self.array(attributes["POSITION"]), ((0, 0), (0, 1)), constant_values=1)
            sets = [name[-1] for name in attributes if name.startswith("JOINTS")]
            joints, weights = (
                np.hstack([self.array(attributes[kind + n]) for n in sets]) for kind in ("JOINTS_", "WEIGHTS_")
            )
            dense = np.zeros((len(points), len(unbind)))
            np.add.at(dense, (np.arange(len(points))[:, None], joints), weights)
            matrices = (dense @ moves[:, :, :3].reshape(len(moves), -1, 12)).reshape(len(moves), -1, 3, 4)
            parts.append(np.einsum("fvij,vj->fvi", matrices, points))
        return np.concatenate(parts, 1)
