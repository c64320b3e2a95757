"""Points of the path and targets for hands and feet: a handle to drag for each, and a row in the panel."""

import math
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
import viser

from omnimotion import JOINT_NAMES, Motion
from omnimotion.studio.brief import MOST_SECONDS, PATH, Goal

_JOINTS = {
    "Path point": PATH,
    "Right hand": "right_wrist",
    "Left hand": "left_wrist",
    "Right foot": "right_ankle",
    "Left foot": "left_ankle",
}
_FURTHEST_METRES = 1000.0
_USUAL_SECONDS = 5
"""The length over which goals are spread before any motion is made."""
_PATH_COLOUR = (40, 110, 230)
_TARGET_COLOUR = (230, 60, 60)
_HANDLE_METRES = 0.5
_MARK_METRES = 0.05


class _Handle:
    def __init__(
        self, server: viser.ViserServer, name: str, label: str, goal: Goal, changed: Callable[[], None]
    ) -> None:
        self._joint = goal.joint
        self._changed = changed
        on_floor = goal.joint == PATH
        self._axes = [0, 2] if on_floor else [0, 1, 2]
        self._dragged = server.scene.add_transform_controls(
            name, _HANDLE_METRES, active_axes=(True, not on_floor, True), disable_rotations=True, depth_test=False
        )
        colour = _PATH_COLOUR if on_floor else _TARGET_COLOUR
        server.scene.add_icosphere(f"{name}/mark", _MARK_METRES, colour, subdivisions=2, cast_shadow=False)
        with server.gui.add_folder(label) as self._row:
            self._time = server.gui.add_number("At second", goal.time, min=0.0, max=float(MOST_SECONDS), step=0.1)
            add: Any = server.gui.add_vector2 if on_floor else server.gui.add_vector3
            self._typed = add("x, z" if on_floor else "x, y, z", (0.0,) * len(self._axes), step=0.05)
            self.remover = server.gui.add_button("Remove", color="gray")
        self._place(np.array(goal.position)[self._axes])
        self._dragged.on_update(self._on_drag)
        self._typed.on_update(self._on_typing)
        self._time.on_update(self._on_typing)

    @property
    def goal(self) -> Goal:
        return Goal(self._joint, self._time.value, tuple(self._position.tolist()))

    def _place(self, values: Any, dragged: bool = False) -> None:
        self._position = np.zeros(3)
        self._position[self._axes] = np.clip(values, -_FURTHEST_METRES, _FURTHEST_METRES).astype(float).round(2)
        self._typed.value = tuple(self._position[self._axes].tolist())
        if not dragged:
            self._dragged.position = self._position

    async def _on_drag(self, _: object) -> None:
        self._place(self._dragged.position[self._axes], dragged=True)
        self._changed()

    async def _on_typing(self, event: viser.GuiEvent[Any]) -> None:
        if event.client:
            self._place(self._typed.value)
            self._changed()

    def remove(self) -> None:
        self._dragged.remove()
        self._row.remove()


class Goals:
    def __init__(
        self, server: viser.ViserServer, shown: Callable[[], tuple[Motion, float | None]], changed: Callable[[], None]
    ) -> None:
        """``shown`` gives the motion on screen, and the second at which it is paused, if it is."""
        self._server = server
        self._shown = shown
        self._changed = changed
        self._handles = list[_Handle]()
        self._numbers = count()
        with server.gui.add_folder("Path and targets") as self._folder:
            self._kind = server.gui.add_dropdown("Kind", list(_JOINTS))
            hint = "Where the body is at the paused time, or else at a free one. Then drag it."
            server.gui.add_button("Add", hint=hint).on_click(self._add)

    @property
    def all(self) -> tuple[Goal, ...]:
        return tuple(handle.goal for handle in self._handles)

    async def _add(self, _: object) -> None:
        motion, time = self._shown()
        joint = _JOINTS[self._kind.value]
        end = motion.seconds if motion.frames > 1 else _USUAL_SECONDS
        taken = [goal.time for goal in self.all if goal.joint == joint]
        if time is None or time in taken or time == 0:
            # A path's first point is its end. Any other goal halves the longest gap.
            marks = np.unique([0, *taken, end])
            middle = (marks[:-1] + np.diff(marks) / 2)[np.diff(marks).argmax()]
            time = math.floor(10 * (end if joint == PATH and not taken else middle)) / 10
        frame = min(round(time * motion.fps), motion.frames - 1)
        place = motion[frame : frame + 1].joint_positions()[0, 0 if joint == PATH else JOINT_NAMES.index(joint)]
        with self._folder:
            name = f"/goal{next(self._numbers)}"
            handle = _Handle(self._server, name, self._kind.value, Goal(joint, time, tuple(place)), self._changed)
        self._handles.append(handle)

        @handle.remover.on_click
        async def remove(_: object) -> None:
            self._handles.remove(handle)
            handle.remove()
            self._changed()

        self._changed()
