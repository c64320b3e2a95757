"""A user's character as a figure to draw, posed by the same keys that its files get."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import numpy as np
import scipy
from numpy import ndarray

from omnimotion_characters.body.mesh import vertex_normals
from omnimotion_characters.formats import images, surfaces
from omnimotion_characters.formats.rigs import Rig
from omnimotion_characters.formats.surfaces import Material, Surface
from omnimotion_characters.formats.tracks import Tracks
from omnimotion_characters.rendering.company import Company
from omnimotion_characters.rendering.figure import MANNEQUIN_COLOUR, Figure, Paint
from omnimotion_characters.retargeting.animation import similarity
from omnimotion_characters.retargeting.onto_rig import Planting
from omnimotion_characters.retargeting.skin import transformed
from omnimotion_characters.scenery import SetPiece
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT, PARENTS, PARTS, nearest_among

_GAMMA = 2.2
_LARGEST_TEXTURE = 512
"""A figure is a few hundred pixels tall, and a finer texture would only shimmer."""
_FRAMES_AT_ONCE = 32
_CHIN_METRES = 0.06
"""What hangs further below the head's joint is hair."""
_BONE_CORNERS = np.array([[0, 0, 0], [1, 0.2, 0], [0, 0.2, -1], [-1, 0.2, 0], [0, 0.2, 1], [0, 1, 0]], np.float32)
_BONE_FACES = np.array([face for a, b in ((1, 2), (2, 3), (3, 4), (4, 1)) for face in ([0, b, a], [5, a, b])])
_WIDEST_BONE_METRES = 0.035
_BONE_MATERIAL = Material("bones", (*(MANNEQUIN_COLOUR[0, 0, :3] / 255) ** _GAMMA, 1))


def shown_surfaces(rig: Rig) -> Sequence[Surface]:
    """A rig with no mesh that we can read shows an octahedron from each joint to each next one."""
    if rig.surfaces:
        return rig.surfaces
    found = rig.humanoid.found
    places = rig.joints_at_rest.positions[0]
    ends = sorted(found.keys() - {0})
    starts = [nearest_among(PARENTS[end], set(found)) for end in ends]
    along = places[ends] - places[starts]
    lengths = quat.length(along)
    widths = np.minimum(0.2 * lengths, _WIDEST_BONE_METRES * rig.humanoid.scale)
    corners = _BONE_CORNERS * np.stack([widths, lengths, widths], 1)[:, None]
    vertices = (places[starts, None] + quat.rotate(quat.between(quat.Y, along)[:, None], corners)).reshape(-1, 3)
    triangles = (_BONE_FACES + len(_BONE_CORNERS) * np.arange(len(ends))[:, None, None]).reshape(-1, 3)
    nodes = np.repeat([found[start] for start in starts], len(_BONE_CORNERS))[:, None]
    materials = np.zeros(len(triangles), int)
    return [Surface("bones", vertices, triangles, [_BONE_MATERIAL], materials, nodes, np.ones(nodes.shape), True)]


def figure_of(rig: Rig, motion: Motion, planting: Planting = "whole") -> Figure:
    shown = shown_surfaces(rig)
    skin = surfaces.merged(shown, len(rig.graph.names))
    assert skin is not None
    clip = rig.clip(motion, "", planting)
    to_ours = similarity(quat.inverse(rig.humanoid.to_scene), 1 / rig.humanoid.scale)
    rows = np.arange(len(skin.vertices)).repeat(skin.nodes.shape[1])
    weights = scipy.sparse.csr_array(
        (skin.weights.ravel().astype(np.float32), (rows, skin.nodes.ravel())), (len(skin.vertices), skin.node_count)
    )
    weights.eliminate_zeros()
    normals = np.concatenate([_normals(surface) for surface in shown]).astype(np.float32)
    shaped = _shaper(shown, clip, skin.vertices.astype(np.float32))

    # A video's frames are drawn a few at a time, and so may be on both sides of a block's edge.
    @lru_cache(2)
    def moves_from(first: int) -> ndarray:
        moves = to_ours @ rig.moves(clip, slice(first, first + _FRAMES_AT_ONCE))
        return moves[..., :3, :].reshape(len(moves), -1, 12).astype(np.float32)

    @lru_cache(1)
    def pose(frame: int) -> tuple[ndarray, ndarray]:
        moves = moves_from(frame - frame % _FRAMES_AT_ONCE)[frame % _FRAMES_AT_ONCE]
        matrices = (weights @ moves).reshape(-1, 3, 4)
        return transformed(matrices, shaped(frame)), quat.unit(np.einsum("vij,vj->vi", matrices[..., :3], normals))

    height = np.ptp(skin.vertices @ rig.humanoid.up) / rig.humanoid.scale
    hips = rig.humanoid.pose(motion, "none").positions[:, 0] @ to_ours[:3, :3].T
    owners = skin.nodes[:, 0]
    on_head = np.isin(rig.following.drivers[owners], [JOINT["head"], *PARTS["face"]]) & ~rig.following.dangling[owners]
    above_head_joint = (skin.vertices - rig.joints_at_rest.positions[0, JOINT["head"]]) @ rig.humanoid.up
    on_head &= above_head_joint > -_CHIN_METRES * rig.humanoid.scale
    has_face = JOINT["jaw"] in rig.humanoid.found or any(surface.shapes for surface in shown)
    return Figure(
        skin.triangles, _paint(shown, _painter()), hips, float(height), pose, np.flatnonzero(on_head & has_face)
    )


def _normals(surface: Surface) -> ndarray:
    if surface.normals is not None:
        return surface.normals
    return vertex_normals(surface.positions, surface.triangles)


def _shaper(shown: Sequence[Surface], clip: Tracks, vertices: ndarray) -> Callable[[int], ndarray]:
    """What gives the vertices at rest with a frame's blend shapes."""
    moving = []
    first = 0
    for surface in shown:
        curves = clip.shape_curves(list(surface.shapes))
        defaults = dict(enumerate(surface.shape_weights))
        for place, (moved, offsets) in enumerate(surface.shapes.values()):
            if place not in curves:
                vertices[first + moved] += defaults.get(place, 0) * offsets
            elif curves[place].any():
                moving.append((first + moved, offsets.astype(np.float32), curves[place]))
        first += len(surface.positions)

    def shaped(frame: int) -> ndarray:
        result = vertices.copy() if moving else vertices
        for moved, offsets, weights in moving:
            result[moved] += weights[frame] * offsets
        return result

    return shaped


def company_of(others: Sequence[tuple[Motion, Figure | None]], pieces: Sequence[SetPiece]) -> Company:
    """With the materials of the things that have their own."""
    picture_of = _painter()
    paints = {piece: _paint([surfaces.surface_of(piece)], picture_of) for piece in pieces if piece.finish}
    return Company(others, pieces, paints)


def _painter() -> Callable[[Material], ndarray]:
    """What gives each material's picture, and makes it once."""
    texture_of = cache(_texture)
    return cache(lambda material: _image(material, texture_of(material.textures.get("colour", b""))))


def _paint(shown: Sequence[Surface], picture_of: Callable[[Material], ndarray]) -> Paint:
    materials, triangle_images = surfaces.materials_of(shown)
    pictures = [*map(picture_of, materials)]
    uvs = tints = None
    if any(picture.size > 4 for picture in pictures):
        layers = [np.zeros((len(own.positions), 2)) if own.uvs is None else own.uvs for own in shown]
        uvs = np.concatenate(layers).astype(np.float32)
    if any(surface.colours is not None and surface.colours[:, :3].min() < 1 for surface in shown):
        layers = [np.ones((len(own.positions), 3)) if own.colours is None else own.colours[:, :3] for own in shown]
        tints = (np.concatenate(layers).clip(0, 1) ** (1 / _GAMMA)).astype(np.float32)
    two_sided = np.array([material.two_sided for material in materials])[triangle_images]
    return Paint(pictures, triangle_images, two_sided, uvs, tints)


def _texture(content: bytes) -> ndarray:
    if image := images.opened(content):
        image.thumbnail((_LARGEST_TEXTURE, _LARGEST_TEXTURE))
    return np.asarray(image) if image else np.full((1, 1, 4), 255)


def _image(material: Material, texture: ndarray) -> ndarray:
    """The material's colour times its texture. What is less than half opaque is not drawn."""
    colour = np.clip(material.colour, 0, 1)
    glow = 0 if "emission" in material.textures else np.clip(material.emission, 0, 1)
    image = np.empty(texture.shape, np.uint8)
    image[..., :3] = (255 * ((texture[..., :3] / 255) ** _GAMMA * colour[:3] + glow) ** (1 / _GAMMA)).clip(0, 255)
    image[..., 3] = texture[..., 3] * colour[3] if material.transparent else 255
    return image
