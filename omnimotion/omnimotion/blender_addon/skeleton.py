"""An armature as the tree of nodes that OmniMotion animates, and the bones that take each node's keys."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import bpy
from mathutils import Matrix


@dataclass(frozen=True)
class Node:
    name: str
    parent: int
    """Its place among the nodes, or -1."""
    rest: Matrix
    """In the armature's space."""
    bone: str
    """The bone that ends up where it is."""
    source: str | None
    """The bone whose movement it has in an action of the user's. With none, it goes with its parent."""
    controls: tuple[str, ...]
    """The bones that are keyed to move as it does."""


@dataclass(frozen=True)
class Skeleton:
    nodes: list[Node]
    """Each comes after its parent."""
    carriers: dict[str, int]
    """Each bone that may have skin, with the node that carries that skin."""
    switches: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The path of each property that makes a limb obey its FK controls when it is 1, with those controls."""
    resting: tuple[str, ...] = ()
    """Further controls that would bend the body. A new action holds them at rest."""
    settings: tuple[str, ...] = ()
    """The paths of properties that change what the controls' keys mean. A new action holds them as they are."""

    def controls_for(self, moved: Collection[int]) -> dict[str, int]:
        """The bones to key so that these nodes move, each with its node."""
        needed = set(moved)
        for place in reversed(range(len(self.nodes))):
            if place in needed:
                needed.add(self.nodes[place].parent)
        leaders = {control: place for place, node in enumerate(self.nodes) for control in node.controls}
        keyed = {control for control, place in leaders.items() if place in needed}
        keyed = keyed.union(*(limb for limb in self.switches.values() if keyed.intersection(limb)))
        return {control: place for control, place in leaders.items() if control in keyed}

    def ancestry(self, place: int) -> list[int]:
        """A node, and then those above it."""
        return [place, *self.ancestry(self.nodes[place].parent)] if place >= 0 else []

    def local(self, poses: list[Matrix]) -> list[Matrix]:
        """From the armature's space to each node's parent's."""
        return [
            poses[node.parent].inverted() @ pose if node.parent >= 0 else pose
            for node, pose in zip(self.nodes, poses, strict=True)
        ]


def top_down(bones: Iterable[bpy.types.Bone]) -> list[bpy.types.Bone]:
    return sorted(bones, key=lambda bone: len(bone.parent_recursive))


def of_plain_armature(armature: bpy.types.Object) -> Skeleton:
    """Every bone is a node, and its own control."""
    bones = list(armature.data.bones)  # Blender lists a parent before its children.
    places = {bone.name: place for place, bone in enumerate(bones)}
    nodes = [
        Node(
            name=bone.name,
            parent=places[bone.parent.name] if bone.parent else -1,
            rest=bone.matrix_local.copy(),
            bone=bone.name,
            source=bone.name,
            controls=(bone.name,),
        )
        for bone in bones
    ]
    return Skeleton(nodes, places)
