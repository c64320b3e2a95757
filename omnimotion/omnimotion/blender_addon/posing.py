"""Between poses in the armature's space and the values of its bones' channels."""

from collections.abc import Sequence
from itertools import pairwise

import bpy
from mathutils import Euler, Matrix, Quaternion, Vector

from .skeleton import Skeleton, top_down
from .stand_in import StandIn

_MOST_PASSES = 8
"""Each settles one more of the controls whose parents follow other controls. Rigify's head takes three."""
_SETTLED = 2e-5
"""In radians, and as a share of a bone's distance from the origin."""
_ROUNDING = 5e-6
"""Of single precision, along a chain of bones. A location that is no more than this needs no curve."""
_LEG_BONES = 3
_ROTATION_PROPERTIES = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
_RESTING = {"rotation_quaternion": (1, 0, 0, 0), "rotation_axis_angle": (0, 0, 1, 0), "rotation_euler": (0, 0, 0)}


def rotation_property(bone: bpy.types.PoseBone) -> str:
    return _ROTATION_PROPERTIES.get(bone.rotation_mode, "rotation_euler")


def at_rest(bone: bpy.types.PoseBone) -> dict[str, tuple[float, ...]]:
    """Its channels' values, by their paths."""
    rotation = rotation_property(bone)
    values = {"location": (0, 0, 0), rotation: _RESTING[rotation], "scale": (1, 1, 1)}
    return {bone.path_from_id(name): value for name, value in values.items()}


def as_quaternion(values: Sequence[float], mode: str) -> Quaternion:
    if mode == "QUATERNION":
        return Quaternion(values).normalized()
    return Quaternion(values[1:], values[0]) if mode == "AXIS_ANGLE" else Euler(values, mode).to_quaternion()


def _in_mode(rotation: Quaternion, mode: str, previous: Sequence[float]) -> tuple[float, ...]:
    """The values nearest to the previous frame's, so that the curves do not jump."""
    if mode not in _ROTATION_PROPERTIES:
        return tuple(rotation.to_euler(mode, Euler(previous, mode)))
    if rotation.dot(as_quaternion(previous, mode)) < 0:
        rotation = -rotation
    if mode == "QUATERNION":
        return tuple(rotation)
    axis, radians = rotation.to_axis_angle()
    return (radians, *axis) if axis.dot(Vector(previous[1:])) >= 0 else (-radians, *-axis)


def sampled(skeleton: Skeleton, bones: bpy.types.bpy_prop_collection) -> list[Matrix]:
    """Each node's pose, with no scale, from evaluated pose bones."""
    poses: list[Matrix] = []
    for node in skeleton.nodes:
        if node.source:
            source = bones[node.source]
            pose = source.matrix @ source.bone.matrix_local.inverted() @ node.rest
        else:
            pose = poses[node.parent] @ skeleton.nodes[node.parent].rest.inverted() @ node.rest
        translation, rotation, _ = pose.decompose()
        poses.append(Matrix.LocRotScale(translation, rotation, None))
    return poses


def _difference(first: Matrix, second: Matrix) -> float:
    gap = first - second
    turn = max(column.xyz.length for column in gap.col[:3])
    return float(max(turn, gap.translation.length / max(first.translation.length, 1)))


class Solver:
    """Finds the channels that put controls where they are wanted, a frame at a time.

    Args:
        controls: Each bone to key, with the node that it moves as.
        stretching: Whether FK limbs are scaled to their poses' lengths, which IK may have stretched.
    """

    def __init__(
        self, armature: bpy.types.Object, skeleton: Skeleton, controls: dict[str, int], *, stretching: bool
    ) -> None:
        bones = armature.data.bones
        self._controls = {bone.name: controls[bone.name] for bone in top_down(bones[name] for name in controls)}
        self._from_nodes = {
            name: skeleton.nodes[node].rest.inverted() @ bones[name].matrix_local for name, node in controls.items()
        }
        self._anchors = {
            name: next((above.name for above in bones[name].parent_recursive if above.name in controls), None)
            for name in controls
        }
        limbs = {name for limb in skeleton.switches.values() for name in limb if stretching}
        self._stretched = {
            anchor: (controls[name], (bones[name].head_local - bones[anchor].head_local).length)
            for name, anchor in self._anchors.items()
            if anchor in limbs and bones[name].head_local != bones[anchor].head_local
        }
        """Each control that is scaled, with the node at its end and its length at rest."""
        self._rotations: dict[str, Sequence[float]] = {}
        self.channels: dict[str, list[tuple[float, ...]]] = {}
        """The frames that are solved so far."""

    def add_frame(self, stand_in: StandIn, poses: list[Matrix]) -> bpy.types.bpy_prop_collection:
        """Pose the stand-in as the nodes are, and give its evaluated bones."""
        bones = [stand_in.armature.pose.bones[name] for name in self._controls]
        for bone in bones:
            self._rotations.setdefault(bone.name, tuple(getattr(bone, rotation_property(bone))))
        evaluated = stand_in.latest_bones()
        for _ in range(_MOST_PASSES):
            assumed = self._pose(bones, poses, evaluated)
            evaluated = stand_in.evaluated_bones()
            if all(_difference(evaluated[name].matrix, matrix) < _SETTLED for name, matrix in assumed.items()):
                break
        for bone in bones:
            self._rotations[bone.name] = tuple(getattr(bone, rotation_property(bone)))
            is_keyed = {
                "location": not bone.bone.use_connect,
                rotation_property(bone): True,
                "scale": bone.name in self._stretched,
            }
            for name in filter(is_keyed.get, is_keyed):
                self.channels.setdefault(bone.path_from_id(name), []).append(tuple(getattr(bone, name)))
        return evaluated

    def _pose(
        self, bones: list[bpy.types.PoseBone], poses: list[Matrix], evaluated: bpy.types.bpy_prop_collection
    ) -> dict[str, Matrix]:
        """Set every control, and say where those of their parents that are not keyed were taken to be."""
        posed: dict[str, Matrix] = {}
        assumed: dict[str, Matrix] = {}
        for bone in bones:
            space = {}
            if parent := bone.parent:
                if parent.name not in posed:
                    assumed[parent.name] = self._carried(parent.name, self._anchors[bone.name], posed, evaluated)
                above = posed[parent.name] if parent.name in posed else assumed[parent.name]
                space = {"parent_matrix": above, "parent_matrix_local": parent.bone.matrix_local}
            rest = bone.bone.matrix_local
            wanted = poses[self._controls[bone.name]] @ self._from_nodes[bone.name]
            if bone.name in self._stretched:
                end, length = self._stretched[bone.name]
                wanted @= Matrix.Scale((poses[end].translation - wanted.translation).length / length, 4)
            location, rotation, scale = bone.bone.convert_local_to_pose(wanted, rest, invert=True, **space).decompose()
            if bone.name in self._stretched:
                bone.scale = scale
            reach = max(wanted.translation.length, rest.translation.length)
            if bone.bone.use_connect or location.length < _ROUNDING * reach:
                location.zero()
            if not bone.bone.use_connect:
                bone.location = location
            setattr(bone, rotation_property(bone), _in_mode(rotation, bone.rotation_mode, self._rotations[bone.name]))
            basis = Matrix.LocRotScale(location, rotation, bone.scale)
            posed[bone.name] = bone.bone.convert_local_to_pose(basis, rest, **space)
        return assumed

    @staticmethod
    def _carried(
        name: str, anchor: str | None, posed: dict[str, Matrix], evaluated: bpy.types.bpy_prop_collection
    ) -> Matrix:
        """Where a bone is if it keeps its last place against the control above it."""
        if anchor is None:
            return evaluated[name].matrix.copy()
        return posed[anchor] @ evaluated[anchor].matrix.inverted_safe() @ evaluated[name].matrix


def connected_trunk(armature: bpy.types.Object, skeleton: Skeleton, moved: set[int]) -> list[int]:
    """The nodes from the hips up to the first bone that can move them, which is most often the hips themselves.

    Blender ignores a connected bone's location, and its FBX importer connects hips to a root that points at them.
    """
    lines = [skeleton.ancestry(place) for place in moved]
    # Controls and props may hang from the root, but the hips are the first bone to fork into several long chains.
    children: dict[int, set[int]] = {}
    for line in lines:
        for child, parent in pairwise(line[_LEG_BONES - 1 :]):
            children.setdefault(parent, set()).add(child)
    hips = min((place for place, below in children.items() if len(below) > 1), default=-1)
    trunk = []
    for place in skeleton.ancestry(hips):
        trunk.append(place)
        if not armature.data.bones[skeleton.nodes[place].bone].use_connect:
            break
    return trunk


def carry_trunk(skeleton: Skeleton, trunk: list[int], poses: list[Matrix]) -> None:
    """Shift the bones above connected hips, in place, until each ends where the next begins."""
    for child, parent in pairwise(trunk):
        joined = poses[parent] @ skeleton.nodes[parent].rest.inverted() @ skeleton.nodes[child].rest.translation
        poses[parent] = Matrix.Translation(poses[child].translation - joined) @ poses[parent]
