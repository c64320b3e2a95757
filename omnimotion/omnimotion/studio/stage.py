"""The floor and the figures on it."""

from collections.abc import Sequence

import numpy as np
import viser
from numpy import ndarray

from omnimotion import Motion, Puppet

_COLOURS = ((236, 150, 88), (96, 160, 220), (120, 190, 130), (190, 130, 200))
_SPACING_METRES = 1.8
_LOOK_AT = (0, 0.9, 0)
"""The camera aims at the pelvis's height over the floor."""
_CAMERA_OFFSET = np.array([0.5, 0.5, 1.5])
_CAMERA_DISTANCE = 1.5
_CAMERA_DISTANCE_A_METRE = 1.2
"""The camera stands so many offsets away, and further for each metre that the paths spread."""
_NARROWEST_ASPECT, _WIDEST_ASPECT = 0.5, 1.4
_WIDEST_VIEW_METRES = 12
"""The radius beyond which the figures would be too small to judge."""
_VIEW_SLACK_SHARE = 0.3
_VIEW_SLACK_METRES = 0.6
"""A view that changes by less than this share of its radius, plus these metres, leaves the user's camera alone."""
_PATH_STEP_FRAMES = 3
_PATH_HEIGHT = 0.005
"""In metres, so that the floor does not hide a path."""
_PATH_COLOUR = (30, 30, 40)
_UNSEEN = 2e-4
"""A bone that has moved less, in metres or in a quaternion's components, is not sent again."""
Moves = tuple[ndarray, ...]
"""A puppet's turns and shifts, and the pelvis's positions."""


class _Figure:
    def __init__(self, scene: viser.SceneApi, puppet: Puppet, number: int) -> None:
        self._used = used = np.flatnonzero(puppet.weights.any(0))
        self._shown = np.tile([1.0, 0, 0, 0, 0, 0, 0], (len(used), 1))
        self.puppet = puppet
        self.mesh = scene.add_mesh_skinned(
            f"/figure{number}",
            puppet.vertices,
            puppet.triangles,
            bone_wxyzs=self._shown[:, :4].copy(),
            bone_positions=self._shown[:, 4:].copy(),
            skin_weights=puppet.weights[:, used],
            color=_COLOURS[number],
            receive_shadow=False,
            position=(number * _SPACING_METRES, 0, 0),
        )
        self._spot = scene.add_icosphere(f"/figure{number}/spot", 0.35, (0, 0, 0), scale=(1, 0.005, 1), opacity=0.15)

    def take(self, moves: Moves) -> None:
        turns, shifts, pelvis = moves
        self._path = pelvis * (1, 0, 1)
        wxyz = np.roll(turns[:, self._used], 1, -1)
        self._keys = np.concatenate([wxyz, shifts[:, self._used]], -1)

    def pose(self, frame: int) -> None:
        keys = self._keys[frame]
        self._spot.position = self._path[frame]
        for bone in np.flatnonzero(np.abs(keys - self._shown).max(1) > _UNSEEN):
            self._shown[bone] = keys[bone]
            self.mesh.bones[bone].wxyz, self.mesh.bones[bone].position = keys[bone, :4], keys[bone, 4:]


class Stage:
    def __init__(self, server: viser.ViserServer) -> None:
        self._server = server
        self._figures = list[_Figure]()
        self._view = (np.array(_LOOK_AT), 0.0)
        """The middle of what is to be seen, and how far it spreads."""
        server.scene.set_up_direction("+y")
        server.scene.add_grid("/floor", plane="xz", infinite_grid=True, fade_distance=40, shadow_opacity=0)
        # Without a GPU, shadows would be half of each frame's time. A spot under each figure stands in for them.
        server.scene.configure_default_lights(cast_shadow=False)
        server.initial_camera.position = self._eye()
        server.initial_camera.look_at = self._view[0]
        server.on_client_connect(self._aim)

    def _eye(self, aspect: float = 1) -> ndarray:
        centre, radius = self._view
        distance = _CAMERA_DISTANCE + _CAMERA_DISTANCE_A_METRE * radius / max(aspect, _NARROWEST_ASPECT) ** 2
        return centre + distance * _CAMERA_OFFSET

    def _aim(self, client: viser.ClientHandle) -> None:
        with client.atomic():
            client.camera.position = self._eye(min(client.camera.aspect, _WIDEST_ASPECT))
            client.camera.look_at = self._view[0]

    def cast(self, puppet: Puppet, moves: Sequence[Moves]) -> None:
        """A figure for each variation, side by side."""
        kept = len(moves) if self._figures and puppet is self._figures[0].puppet else 0
        for figure in self._figures[kept:]:
            figure.mesh.remove()
        del self._figures[kept:]
        self._figures += [
            _Figure(self._server.scene, puppet, number) for number in range(len(self._figures), len(moves))
        ]
        for figure, own_moves in zip(self._figures, moves, strict=True):
            figure.take(own_moves)

    def pose(self, frame: int) -> None:
        with self._server.atomic():
            for figure in self._figures:
                figure.pose(frame)
        self._server.flush()

    def trace(self, motions: Sequence[Motion], framing: bool) -> None:
        """Draw each one's path on the floor. With ``framing``, cameras that would lose them are moved."""
        paths = [
            motion.root_position[::_PATH_STEP_FRAMES] * (1, 0, 1) + (number * _SPACING_METRES, _PATH_HEIGHT, 0)
            for number, motion in enumerate(motions)
        ]
        steps = np.concatenate([np.stack([path[:-1], path[1:]], 1) for path in paths])
        self._server.scene.add_line_segments("/ways", steps, _PATH_COLOUR, thickness=0.015)
        low, high = np.concatenate(paths).min(0), np.concatenate(paths).max(0)
        centre = (low + high) / 2 + _LOOK_AT
        radius = min(float(np.linalg.norm(high - low)) / 2, _WIDEST_VIEW_METRES)
        change = np.linalg.norm(centre - self._view[0]) + abs(radius - self._view[1])
        if framing and change > _VIEW_SLACK_SHARE * radius + _VIEW_SLACK_METRES:
            self._view = (centre, radius)
            for client in self._server.get_clients().values():
                self._aim(client)
