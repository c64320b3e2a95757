"""The things of a scene as files and pictures hold them: a mesh, and where it is in each frame."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.props import PropTrack
from omnimotion_motion.things import Scene, Thing

_COLOURS = {"obstacle": (168, 176, 190), "seat": (150, 186, 160), "steps": (196, 186, 166), "prop": (214, 74, 74)}
_STILL = 1e-5


@dataclass(frozen=True, eq=False)
class SetPiece:
    name: str
    kind: str
    corners: ndarray
    """(triangles, 3, 3), in its own frame."""
    positions: ndarray
    rotations: ndarray
    """(frames, 3) and (frames, 4), from its own frame to the world. One row stands for every frame."""
    finish: Any = None
    """As its thing has it."""

    @classmethod
    def of(cls, thing: Thing) -> "SetPiece":
        """Where its scene has it."""
        rotation = quat.about(quat.Y, thing.heading)
        return cls(thing.name, thing.kind, thing.own_triangles, thing.position[None], rotation[None], thing.finish)

    @property
    def colour(self) -> tuple[int, int, int]:
        """As sRGB bytes."""
        return _COLOURS[self.kind]

    @property
    def moves(self) -> bool:
        return bool(max(np.ptp(self.positions, axis=0).max(), np.ptp(self.rotations, axis=0).max()) > _STILL)

    def placed(self, points: ndarray, frame: int) -> ndarray:
        """Where (..., 3) points of its own are in a frame."""
        row = min(frame, len(self.positions) - 1)
        return points @ quat.to_matrix(self.rotations[row]).T + self.positions[row]

    def in_space(self, rotation: ndarray, scale: float) -> "SetPiece":
        """In a world that is turned about the origin, and whose numbers are so many times as large."""
        return replace(
            self,
            corners=self.corners * scale,
            positions=quat.rotate(rotation, self.positions) * scale,
            rotations=quat.multiply(rotation, self.rotations),
        )


def pieces_of(scene: Scene, props: Mapping[str, PropTrack]) -> list[SetPiece]:
    """Those that are handled follow their tracks."""
    pieces = [SetPiece.of(thing) for thing in scene]
    return [
        replace(piece, positions=track.positions, rotations=track.rotations)
        if (track := props.get(piece.name))
        else piece
        for piece in pieces
    ]
