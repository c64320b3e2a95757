"""Read the named nodes of a glTF scene, each with its triangles in the world."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats import gltf_surfaces
from omnimotion_characters.formats.gltf_document import Document, refusing_damage
from omnimotion_characters.formats.inputs import Input, blaming
from omnimotion_characters.formats.surfaces import Finish, Surface
from omnimotion_motion.errors import OmniMotionError


@dataclass(frozen=True, eq=False)
class Node:
    name: str
    kind: str | None
    """What its custom property ``kind`` says."""
    triangles: ndarray
    """(triangles, 3, 3) corners."""
    forward: ndarray
    """(3,), the way of its own +Z."""
    finish: Finish | None
    """In the world. It has none if the file gives it no material and no colours."""


def read(file: Input, is_thing: Callable[[str, bool], bool]) -> list[Node]:
    """Characters, which have skins, are left out.

    Args:
        is_thing: Whether a node of this name is one thing with all that is below it. It is told too whether the node
            is already part of such a thing. Any other mesh is a thing by itself.
    """
    with blaming(file.name), refusing_damage():
        file.check_present()
        if not file.name.lower().endswith((".glb", ".gltf")):
            raise OmniMotionError("a scene must be a .glb or a .gltf")
        document = Document(file)
        nodes = document.json.setdefault("nodes", [])
        document.json.pop("skins", None)
        document.json.pop("extensions", None)
        for node in nodes:
            if node.pop("skin", None) is not None:
                node.pop("mesh", None)
        order = _shown_nodes(document)
        if not any("mesh" in nodes[node] for node in order):
            raise OmniMotionError("its scene has no meshes")
        graph = document.graph(order)
        kinds = [_kind(nodes[node]) for node in order]
        wholes: list[int | None] = []
        for place, (name, parent) in enumerate(zip(graph.names, graph.parents, strict=True)):
            above = wholes[parent] if parent >= 0 else None
            wholes.append(place if kinds[place] or is_thing(name, above is not None) else above)
        surfaces: dict[int, list[Surface]] = {}
        for surface in gltf_surfaces.read(document, order, graph.placed):
            if (place := int(surface.nodes[0, 0])) >= 0:
                owner = wholes[place]
                surfaces.setdefault(place if owner is None else owner, []).append(surface)
        return [
            _node(graph.names[place], kinds[place], parts, graph.placed[place, :3, 2])
            for place, parts in surfaces.items()
        ]


def _node(name: str, kind: str | None, parts: list[Surface], forward: ndarray) -> Node:
    triangles = np.concatenate([part.positions[part.triangles] for part in parts])
    is_bare = all(part.colours is None and part.materials == [gltf_surfaces.NO_MATERIAL] for part in parts)
    return Node(name, kind, triangles, forward, None if is_bare else Finish.of(parts))


def _kind(node: dict) -> str | None:
    extras = node.get("extras")
    return str(extras["kind"]) if isinstance(extras, dict) and "kind" in extras else None


def _shown_nodes(document: Document) -> dict[int, int]:
    """Each node of the file's default scene, with its place in an order that has parents first."""
    nodes = document.json["nodes"]
    waiting = [node for node in range(len(nodes)) if node not in document.parents]
    if scenes := document.json.get("scenes"):
        shown = set(scenes[document.json.get("scene", 0)].get("nodes", []))
        waiting = [node for node in waiting if node in shown]
    order: dict[int, int] = {}
    for node in waiting:
        if node not in order:
            order[node] = len(order)
            waiting += [child for child in nodes[node].get("children", []) if document.parents[child] == node]
    return order
