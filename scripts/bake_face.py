"""Bake the built-in body's face from Anny: its 52 shapes (Mika Suominen's Face Units, CC0), eyes, teeth and colours.

Run it after ``bake_body.py``, and in the same way.
"""

from pathlib import Path

import anny
import numpy as np
from bake_body import ADULT, DEPTH_SHIFT, HEIGHT, Z_UP_TO_Y_UP
from numpy import ndarray
from PIL import Image
from scipy.spatial import KDTree

from omnimotion_characters.body import face, mesh
from omnimotion_motion import quaternions as quat
from omnimotion_motion.face import bones
from omnimotion_motion.face.shapes import FACE_SHAPES, SHAPE_COUNT
from omnimotion_motion.signals import smoothstep

MAKEHUMAN = Path(anny.__file__).with_name("data") / "mpfb2"
SKIN = np.array([0.84, 0.31, 0.1])
LIPS, BROWS, MOUTH = np.array([(0.62, 0.15, 0.07), (0.2, 0.06, 0.02), (0.1, 0.012, 0.012)])
WHITE, IRIS, PUPIL = np.array([(0.85, 0.83, 0.8), (0.07, 0.16, 0.2), (0.005, 0.005, 0.005)])
"""Linear, as glTF takes them."""
INNER_PARTS = {"helper-upper-teeth": WHITE, "helper-lower-teeth": WHITE, "helper-tongue": np.array([0.3, 0.05, 0.05])}
SHADOW_METRES = 0.01
UPPER_TEETH_SHIFT = np.array([0, -0.003, 0])
"""So that they show when the lips part."""
EYE_RINGS = {0.1: PUPIL, 8: PUPIL, 10: IRIS, 22: IRIS, 24: WHITE, 40: WHITE, 58: WHITE, 80: WHITE, 110: WHITE}
"""Degrees from the line of sight. The back of an eye never shows."""
EYE_SEGMENTS = 14
EYE_RADIUS = 0.0148
FAINTEST_METRES = 1.5e-4
"""A vertex that a shape moves less than this is left out of it."""


def makehuman_mesh() -> tuple[dict[str, ndarray], ndarray]:
    """The quads of each of its groups, and each vertex's place in its textures."""
    rows = [line.split() for line in (MAKEHUMAN / "3dobjs/base.obj").read_text().splitlines() if line.strip()]
    places = np.array([row[1:3] for row in rows if row[0] == "vt"], float)
    vertex_places = np.zeros((sum(row[0] == "v" for row in rows), 2))
    groups: dict[str, list[ndarray]] = {}
    for kind, *values in rows:
        if kind == "g":
            quads = groups.setdefault(values[0], [])
        elif kind == "f":
            vertices, corners = np.array([value.split("/")[:2] for value in values], int).T - 1
            vertex_places[vertices] = places[corners]
            quads.append(vertices)
    return {name: np.array(quads) for name, quads in groups.items()}, vertex_places


def mask(name: str, places: ndarray) -> ndarray:
    picture = np.asarray(Image.open(MAKEHUMAN / f"textures/mpfb_{name}.jpg").convert("L")) / 255
    columns, rows = (np.abs(places - [0, 1]) * (np.array(picture.shape[::-1]) - 1)).round().astype(int).T
    return picture[rows, columns, None]


def brows(positions: ndarray, eye: ndarray) -> ndarray:
    """An arch over each eye."""
    outward = np.abs(positions[:, 0]) - abs(eye[0])
    height = positions[:, 1] - eye[1] - 0.021 + 7 * (outward - 0.006) ** 2
    along = 1 - smoothstep(np.abs(outward - 0.004), 0.02, 0.028)
    return (along * (1 - smoothstep(np.abs(height), 0.002, 0.006)) * (positions[:, 2] > eye[2] - 0.01))[:, None]


def triangulated(quads: ndarray) -> ndarray:
    return quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def eyeball(centre: ndarray, side: int) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """Positions, triangles, colours and shapes. MakeHuman's own has too few vertices to colour an iris."""
    tilt, turn = np.meshgrid(np.radians(list(EYE_RINGS)), np.arange(EYE_SEGMENTS) * 2 * np.pi / EYE_SEGMENTS)
    directions = np.stack([np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)], -1)
    offsets = EYE_RADIUS * directions.reshape(-1, 3)
    grid = np.arange(len(offsets)).reshape(tilt.shape)
    beside = np.roll(grid, -1, 0)
    quads = np.stack([grid[:, :-1], grid[:, 1:], beside[:, 1:], beside[:, :-1]], -1).reshape(-1, 4)
    turns = bones.following(np.eye(SHAPE_COUNT), quat.identity(SHAPE_COUNT, 55))[:, bones.EYES[side]]
    shapes = quat.rotate(turns[:, None], offsets) - offsets
    return centre + offsets, triangulated(quads), np.tile(list(EYE_RINGS.values()), (EYE_SEGMENTS, 1)), shapes


def bake() -> dict[str, ndarray]:
    model = anny.Anny(topology="anny-full", facial_actions="all")
    groups, places = makehuman_mesh()

    def vertices(**actions: float) -> ndarray:
        return model(phenotype_kwargs=ADULT, facial_actions=actions)["rest_vertices"][0].numpy() @ Z_UP_TO_Y_UP.T

    rest = vertices(jawOpen=0.0)
    heights = rest[np.unique(groups["body"]), 1]
    scale = HEIGHT / np.ptp(heights)
    shapes = scale * (np.stack([vertices(**{name: 1.0}) for name in FACE_SHAPES]) - rest)
    rest = scale * rest + [0, -scale * heights.min(), DEPTH_SHIFT]
    centres = [rest[np.unique(groups[f"helper-{side}-eye"])].mean(0) for side in "lr"]

    body = mesh.load("full")
    skin = np.unique(groups["body"])
    distances, nearest = KDTree(rest[skin]).query(body.positions)
    same = skin[nearest]
    on_head = ((distances < 0.002) & (body.positions[:, 1] > 1.4))[:, None]
    colours = np.tile(SKIN, (len(same), 1))
    painted = ((LIPS, mask("lips", places[same])), (MOUTH, mask("inside-mouth", places[same])))
    for colour, share in (*painted, (BROWS, brows(body.positions, centres[0]))):
        colours += on_head * share * (colour - colours)
    parts = [(body.positions, body.triangles, colours, shapes[:, same] * on_head)]
    for name, colour in INNER_PARTS.items():
        used, quads = np.unique(groups[name], return_inverse=True)
        # No renderer here casts the shadow in which the back of the mouth lies.
        lit = np.exp((rest[used, 2:] - rest[used, 2].max()) / SHADOW_METRES)
        shift = UPPER_TEETH_SHIFT if "upper" in name else 0
        parts.append((rest[used] + shift, triangulated(quads), lit * colour, shapes[:, used]))
    parts += [eyeball(centre, side) for side, centre in enumerate(centres)]

    starts = np.cumsum([0, *(len(part[0]) for part in parts)])
    offsets = np.concatenate([part[3] for part in parts], 1)
    shape_numbers, moved = np.nonzero(quat.length(offsets) > FAINTEST_METRES)
    added_triangles = [part[1] + start for part, start in zip(parts[1:], starts[1:], strict=False)]
    return {
        "added_positions": np.concatenate([part[0] for part in parts[1:]]).astype(np.float32),
        "added_triangles": np.concatenate(added_triangles).astype(np.uint16),
        "colours": (255 * np.concatenate([part[2] for part in parts])).round().astype(np.uint8),
        "shape_starts": np.searchsorted(shape_numbers, np.arange(1, SHAPE_COUNT)),
        "shape_vertices": moved.astype(np.uint16),
        "shape_offsets": (offsets[shape_numbers, moved] / face.OFFSET_METRES).round().astype(np.int16),
    }


if __name__ == "__main__":
    np.savez_compressed(face.FILE, allow_pickle=False, **bake())
