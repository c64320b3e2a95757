"""How an armature stands in the file that OmniMotion is sent: in metres, with Y up, on the floor at the origin.

The object's place and heading are left out, so that an action sets off from wherever its character stands.
"""

import math
from collections.abc import Sequence

import bpy
from mathutils import Euler, Matrix, Vector

from .skin import Mesh
from .steps import AddonError

_UP = Vector((0, 0, 1))
_UPRIGHT_TURNS = [
    Euler([quarters * math.pi / 2 for quarters in turn]).to_quaternion()
    for turn in ((-1, 0, 0), (0, 0, 0), (1, 0, 0), (2, 0, 0), (0, 0, 1), (0, 0, -1))
]
"""Each takes one of an armature's six axes to glTF's Y."""
_OFF_THE_FLOOR, _OFF_CENTRE = 0.1, 0.5
"""As shares of its height. An origin that is further from a character's feet was not meant as its place."""


def to_file(armature: bpy.types.Object, meshes: Sequence[Mesh], unit_metres: float) -> Matrix:
    place, rotation, scale = armature.matrix_world.decompose()
    if not all(scale):
        raise AddonError(f'"{armature.name}" is scaled flat')
    own_up = rotation.inverted() @ _UP
    upright = max(_UPRIGHT_TURNS, key=lambda turn: (turn @ own_up).y)
    matrix = Matrix.LocRotScale(None, upright, scale * unit_metres)
    bones = [bone for bone in armature.data.bones if bone.use_deform] or armature.data.bones
    # A root bone may lie at the origin, wherever the body is.
    joints = [matrix @ bone.head_local for bone in bones if bone.parent]
    if not joints:
        return matrix
    ground_x, heights, ground_z = (sorted(values) for values in zip(*joints, strict=True))
    height = heights[-1] - heights[0]
    centre = Vector((ground_x[len(joints) // 2], 0, ground_z[len(joints) // 2]))
    origin = centre if centre.length > _OFF_CENTRE * height else Vector()
    # An imported BVH's rest pose hangs from the origin, and its actions lift it.
    hangs = heights[0] < 0 and abs(place.z) * unit_metres < _OFF_THE_FLOOR * height
    if abs(heights[0]) > _OFF_THE_FLOOR * height and not hangs:
        origin.y = min([heights[0], *(_lowest(mesh, matrix) for mesh in meshes if mesh.holder is None)])
    return Matrix.Translation(-origin) @ matrix


def _lowest(mesh: Mesh, matrix: Matrix) -> float:
    """The matrix only turns by quarters, so one of a vertex's coordinates gives its height."""
    factors = matrix[1].xyz
    axis = max(range(3), key=lambda axis: abs(factors[axis]))
    values = mesh.positions[axis::3]
    return float(min(factors[axis] * min(values), factors[axis] * max(values)))
