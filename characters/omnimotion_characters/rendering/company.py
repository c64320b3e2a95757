"""Several bodies and the things around them, as one figure to draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy import ndarray

from omnimotion_characters.body.mesh import face_normals, vertex_normals
from omnimotion_characters.rendering.figure import MANNEQUIN_COLOUR, Figure, Paint, mannequin
from omnimotion_characters.scenery import SetPiece
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion

_OTHER_MANNEQUINS = ((96, 156, 220), (132, 196, 120), (206, 130, 200), (226, 200, 96), (110, 200, 200))
"""Their colours, so that they can be told apart."""
_LONGEST_EDGE_METRES = 2.0
_MOST_DIVISIONS = 5
"""A triangle that reaches behind the camera is not drawn, so a large one is divided first."""
_TALLEST_FURNITURE_METRES = 1.3
_JUDGED_FRAMES = 30


@dataclass(frozen=True)
class Company:
    """What is in a picture besides its first body."""

    others: Sequence[tuple[Motion, Figure | None]] = ()
    """With no figure, a body is the mannequin."""
    pieces: Sequence[SetPiece] = ()
    paints: Mapping[SetPiece, Paint] = field(default_factory=dict)
    """Each has three vertices to a triangle. A piece with none has the colour of its kind."""

    def __bool__(self) -> bool:
        return bool(self.others or self.pieces)


ALONE = Company()


def figures_of(cast: Sequence[tuple[Motion, Figure | None]]) -> list[Figure]:
    colours = [MANNEQUIN_COLOUR[0, 0, :3].tolist(), *_OTHER_MANNEQUINS]
    return [
        figure or _painted(mannequin(motion), colours[number % len(colours)])
        for number, (motion, figure) in enumerate(cast)
    ]


def _painted(figure: Figure, colour: Sequence[int]) -> Figure:
    return replace(figure, paint=replace(figure.paint, images=[np.array([[[*colour, 255]]], np.uint8)]))


def merged(bodies: Sequence[Figure], company: Company, to_camera: ndarray) -> Figure:
    """A wall that would hide a body is drawn as a veil."""
    hips = np.concatenate([body.hips[:: len(body.hips) // _JUDGED_FRAMES + 1] for body in bodies])
    pieces = [_figure(piece, company.paints.get(piece), _hides(piece, hips, to_camera)) for piece in company.pieces]
    parts = [*bodies, *pieces]
    if len(parts) == 1:
        return parts[0]
    counts = [len(part.pose(0)[0]) for part in parts]
    firsts = np.cumsum([0, *counts[:-1]])

    def pose(frame: int) -> tuple[ndarray, ndarray]:
        posed = [part.pose(frame) for part in parts]
        normals = [
            vertex_normals(vertices, part.triangles) if own is None else own
            for part, (vertices, own) in zip(parts, posed, strict=True)
        ]
        return np.concatenate([vertices for vertices, _ in posed]), np.concatenate(normals)

    triangles = np.concatenate([part.triangles + first for part, first in zip(parts, firsts, strict=True)])
    return replace(bodies[0], triangles=triangles, paint=_paint([part.paint for part in parts], counts), pose=pose)


def _paint(paints: Sequence[Paint], vertex_counts: Sequence[int]) -> Paint:
    def for_vertices(layers: list[ndarray | None], default: tuple[int, ...]) -> ndarray | None:
        if all(layer is None for layer in layers):
            return None
        plain = (np.tile(np.array(default, np.float32), (count, 1)) for count in vertex_counts)
        return np.concatenate([own if layer is None else layer for layer, own in zip(layers, plain, strict=True)])

    # Many things may share one large texture.
    images = {id(image): image for paint in paints for image in paint.images}
    numbers = {key: number for number, key in enumerate(images)}
    renumbered = [np.array([numbers[id(image)] for image in paint.images])[paint.triangle_images] for paint in paints]
    return Paint(
        images=list(images.values()),
        triangle_images=np.concatenate(renumbered),
        two_sided=np.concatenate([paint.two_sided for paint in paints]),
        uvs=for_vertices([paint.uvs for paint in paints], (0, 0)),
        tints=for_vertices([paint.tints for paint in paints], (1, 1, 1)),
        veiled=np.concatenate([np.broadcast_to(paint.veiled, len(paint.two_sided)) for paint in paints]),
    )


def _hides(piece: SetPiece, points: ndarray, to_camera: ndarray) -> bool:
    """Whether it is tall, and its box lies between any of the points and the camera."""
    low, high = piece.corners.min((0, 1)), piece.corners.max((0, 1))
    if piece.positions[0, 1] + high[1] < _TALLEST_FURNITURE_METRES or piece.kind == "prop":
        return False
    to_own = quat.inverse(piece.rotations[0])
    starts = quat.rotate(to_own, points - piece.positions[0])
    crossings = (np.stack([low, high])[:, None] - starts) / (quat.rotate(to_own, to_camera) + 1e-9)
    return bool((crossings.min(0).max(1).clip(0) < crossings.max(0).min(1)).any())


def _figure(piece: SetPiece, paint: Paint | None, veiled: bool) -> Figure:
    whole_count = len(piece.corners)
    colour = np.array([[[*piece.colour, 255]]], np.uint8)
    paint = paint or Paint([colour], np.zeros(whole_count, int), np.zeros(whole_count, bool))
    sources, shares = _divided(piece.corners)

    def at_corners(values: ndarray) -> ndarray:
        return (shares @ values.reshape(whole_count, 3, -1)[sources]).reshape(3 * len(sources), -1).astype(np.float32)

    vertices = at_corners(piece.corners)
    normals = quat.unit(face_normals(piece.corners))[sources].repeat(3, 0)

    def pose(frame: int) -> tuple[ndarray, ndarray]:
        turn = piece.rotations[min(frame, len(piece.rotations) - 1)]
        return piece.placed(vertices, frame).astype(np.float32), quat.rotate(turn, normals).astype(np.float32)

    uvs, tints = (None if layer is None else at_corners(layer) for layer in (paint.uvs, paint.tints))
    veil = np.full(len(sources), veiled)
    paint = Paint(paint.images, paint.triangle_images[sources], paint.two_sided[sources], uvs, tints, veil)
    return Figure(np.arange(len(vertices)).reshape(-1, 3), paint, piece.positions, 0, pose)


def _divided(corners: ndarray) -> tuple[ndarray, ndarray]:
    """Smaller triangles: which of these each is part of, and its corners as (triangles, 3, 3) shares of that one's."""
    sources = np.arange(len(corners))
    shares = np.tile(np.eye(3), (len(corners), 1, 1))
    for _ in range(_MOST_DIVISIONS):
        following = np.roll(shares, -1, 1)
        large = quat.length((following - shares) @ corners[sources]).max(1) > _LONGEST_EDGE_METRES
        if not large.any():
            break
        middles = (shares[large] + following[large]) / 2
        tips = np.stack([shares[large], middles, np.roll(middles, 1, 1)], 2).reshape(-1, 3, 3)
        shares = np.concatenate([shares[~large], middles, tips])
        sources = np.concatenate([sources[~large], sources[large], sources[large].repeat(3)])
    return sources, shares
