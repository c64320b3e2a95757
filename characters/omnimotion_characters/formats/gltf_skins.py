"""Read the skinned meshes of a glTF character, to show it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.gltf_reader import Document, refusing_damage
from omnimotion_characters.formats.inputs import Input
from omnimotion_motion.errors import OmniMotionError

_TRIANGLES, _MOST_VERTICES = 4, 500_000
Skin = tuple[ndarray, ndarray, ndarray, ndarray]
"""Vertices, triangles, and for each vertex four nodes and their weights."""


def read(file: Input, placed: ndarray) -> Skin | None:
    """All of them as one, with its nodes at these (nodes, 4, 4) transforms. Nothing if they cannot all be read."""
    if PurePath(file.name).suffix.lower() in (".glb", ".gltf", ".vrm"):
        with suppress(OmniMotionError), refusing_damage():
            vertices, triangles, nodes, weights = map(np.concatenate, zip(*_parts(Document(file), placed), strict=True))
            return vertices, np.arange(len(vertices))[triangles], nodes, weights
    return None


def _parts(document: Document, placed: ndarray) -> Iterator[Skin]:
    order, count = document.skeleton_nodes(), 0
    for node in (node for node in document.json["nodes"] if "skin" in node and "mesh" in node):
        skin = document.json["skins"][node["skin"]]
        nodes = np.array([order[joint] for joint in skin["joints"]])
        matrices = placed[nodes]
        if "inverseBindMatrices" in skin:
            matrices = matrices @ document.accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4).mT[: len(nodes)]
        for part in document.json["meshes"][node["mesh"]]["primitives"]:
            if part.get("mode", _TRIANGLES) != _TRIANGLES:
                continue
            bound, joints, weights = (
                document.accessor(part["attributes"][name]) for name in ("POSITION", "JOINTS_0", "WEIGHTS_0")
            )
            corners = document.accessor(part["indices"]).astype(int) if "indices" in part else np.arange(len(bound))
            # Parts often share one list of vertices, of which each uses a few.
            used, corners = np.unique(corners, return_inverse=True)
            bound, joints, weights = bound[used], joints[used].astype(int), weights[used]
            if not weights.any() or count + len(used) > _MOST_VERTICES:
                raise OmniMotionError("its mesh is compressed, or too large")
            blended = np.einsum(
                "vj,vjik->vik", weights / weights.sum(1, keepdims=True).clip(1e-9), matrices[joints, :3]
            )
            vertices = np.einsum("vik,vk->vi", blended[..., :3], bound) + blended[..., 3]
            yield vertices, corners.reshape(-1, 3) + count, nodes[joints], weights
            count += len(used)
