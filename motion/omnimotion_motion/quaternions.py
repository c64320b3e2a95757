"""Unit quaternions in ``xyzw`` order, as arrays of shape (..., 4) that broadcast.

SciPy's ``Rotation`` does not broadcast in every supported version, and importing it takes longer than a clip does.
"""

import numpy as np
from numpy import ndarray

IDENTITY = np.array([0, 0, 0, 1], np.float32)
X, Y, Z = np.eye(3, dtype=np.float32)


def identity(*shape: int) -> ndarray:
    return np.tile(IDENTITY, (*shape, 1))


def dot(a: ndarray, b: ndarray) -> ndarray:
    return np.einsum("...i,...i->...", a, b)


def length(vectors: ndarray) -> ndarray:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: ndarray) -> ndarray:
    return vectors / np.maximum(length(vectors), 1e-12)[..., None]


def cross(a: ndarray, b: ndarray) -> ndarray:
    ax = a[..., 0]
    ay = a[..., 1]
    az = a[..., 2]
    bx = b[..., 0]
    by = b[..., 1]
    bz = b[..., 2]
    x = ay * bz - az * by
    product = np.empty((*x.shape, 3), x.dtype)
    product[..., 0] = x
    product[..., 1] = az * bx - ax * bz
    product[..., 2] = ax * by - ay * bx
    return product


def _pairs(quaternions: ndarray, dtype: np.dtype) -> tuple[ndarray, ndarray]:
    """x + iy and z + iw."""
    pairs = np.ascontiguousarray(quaternions, dtype).view(np.promote_types(dtype, np.complex64))
    return pairs[..., 0], pairs[..., 1]


def multiply(a: ndarray, b: ndarray) -> ndarray:
    """The rotation that applies ``b``, then ``a``."""
    # As pairs of complex numbers it takes a third of the operations, and on a clip each costs more than its arithmetic.
    dtype = np.result_type(a, b, np.float32)
    (a_xy, a_zw) = _pairs(a, dtype)
    (b_xy, b_zw) = _pairs(b, dtype)
    first = b_zw * a_xy
    product = np.empty((*first.shape, 2), first.dtype)
    np.subtract(first, a_zw.conj() * b_xy, out=product[..., 0])
    np.add(a_zw * b_zw, a_xy.conj() * b_xy, out=product[..., 1])
    product *= -1j
    return product.view(dtype)


def inverse(rotations: ndarray) -> ndarray:
    return rotations * np.array([-1, -1, -1, 1], np.float32)


def rotate(rotations: ndarray, vectors: ndarray) -> ndarray:
    twice = 2 * cross(rotations, vectors)
    return vectors + rotations[..., 3:] * twice + cross(rotations, twice)


def about(axis: ndarray, radians: ndarray | float) -> ndarray:
    """Rotations about a unit axis."""
    half = np.asarray(radians)[..., None] / 2
    vector = axis * np.sin(half)
    return np.concatenate([vector, np.broadcast_to(np.cos(half), (*vector.shape[:-1], 1))], -1)


def from_axis_angle(vectors: ndarray) -> ndarray:
    return about(unit(vectors), length(vectors))


def to_axis_angle(rotations: ndarray) -> ndarray:
    """Rotation vectors of at most half a turn."""
    vector = rotations[..., :3]
    scalar = rotations[..., 3]
    angle = 2 * np.arctan2(length(vector), np.abs(scalar))
    return unit(vector) * np.copysign(angle, scalar)[..., None]


def between(start: ndarray, end: ndarray) -> ndarray:
    """The shortest rotation from one direction to another."""
    start, end = np.broadcast_arrays(unit(start), unit(end))
    axis = cross(start, end)
    scalar = 1 + dot(start, end)[..., None]
    opposite = scalar < 1e-6
    if opposite.any():
        axis = np.where(opposite, cross(start, np.eye(3, dtype=start.dtype)[np.abs(start).argmin(-1)]), axis)
    return unit(np.concatenate([axis, scalar], -1))


def frame(x: ndarray, y: ndarray) -> ndarray:
    """The rotation that takes the X axis along ``x``, and the Y axis as near to ``y`` as it then can."""
    x, y = np.broadcast_arrays(unit(x), y)
    z = unit(cross(x, y))
    return from_matrix(np.stack([x, cross(z, x), z], -1))


def mean(rotations: ndarray) -> ndarray:
    """The mean of (count, 4) rotations, whatever their signs."""
    return np.linalg.eigh(rotations.T @ rotations)[1][:, -1]


def slerp(start: ndarray, end: ndarray, share: ndarray | float) -> ndarray:
    step = to_axis_angle(multiply(inverse(start), end))
    return multiply(start, from_axis_angle(step * np.asarray(share, step.dtype)[..., None]))


def continuous(rotations: ndarray) -> ndarray:
    """Choose signs so that neighbours along the first axis lie in one hemisphere."""
    signs = np.ones(rotations.shape[:-1], rotations.dtype)
    signs[1:] = np.cumprod(np.where(dot(rotations[1:], rotations[:-1]) < 0, -1, 1), axis=0)
    return rotations * signs[..., None]


def to_6d(rotations: ndarray) -> ndarray:
    """Where each rotation takes the X and Y axes: (..., 6)."""
    x = rotations[..., 0]
    y = rotations[..., 1]
    z = rotations[..., 2]
    w = rotations[..., 3]
    halves = [0.5 - y * y - z * z, x * y + z * w, x * z - y * w, x * y - z * w, 0.5 - x * x - z * z, y * z + x * w]
    return 2 * np.stack(halves, -1)


def from_6d(columns: ndarray) -> ndarray:
    """The inverse of ``to_6d``; axes that are not quite square share the error equally."""
    x = unit(columns[..., :3])
    y = unit(columns[..., 3:])
    middle = unit(x + y)
    apart = unit(x - y)
    x = (middle + apart) * 0.5**0.5
    y = (middle - apart) * 0.5**0.5
    return from_matrix(np.stack([x, y, cross(x, y)], -1))


def to_matrix(rotations: ndarray) -> ndarray:
    columns = to_6d(rotations)
    x = columns[..., :3]
    y = columns[..., 3:]
    return np.stack([x, y, cross(x, y)], -1)


def from_matrix(matrices: ndarray) -> ndarray:
    # Each row of 4 q q' is the quaternion times one of its own components; the largest component is the accurate one.
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(matrices, (-2, -1), (0, 1))
    rows = np.array(
        [
            [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
            [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
            [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
            [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
        ]
    ).reshape(4, 4, -1)
    best = rows[range(4), range(4)].argmax(0)
    return unit(rows[best, :, np.arange(len(best))]).reshape(*matrices.shape[:-2], 4)
