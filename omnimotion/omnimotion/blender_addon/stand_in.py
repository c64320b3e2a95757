"""Pose a copy of an armature in a scene of its own.

The user's scene then keeps its frame and its unkeyed poses, and its meshes are not deformed for nothing.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import bpy

from . import actions
from .steps import Steps

Held = Mapping[str, Sequence[float]]
"""Values that properties keep in every frame, by their paths."""
_SLICE_SECONDS = 0.15
"""How long the interface waits once a slice's first frame is done, which takes longer since the copy is new."""


@contextmanager
def alone(original: bpy.types.Object) -> Iterator[tuple[bpy.types.Object, bpy.types.Scene]]:
    """A copy of an object that shares its data, and a scene that has only that."""
    scene = bpy.data.scenes.new(".OmniMotion")
    copy = original.copy()
    try:
        copy.hide_viewport = False
        scene.collection.objects.link(copy)
        yield copy, scene
    finally:
        bpy.data.batch_remove([scene, copy])


def evaluated_depsgraph(scene: bpy.types.Scene, frame: int) -> bpy.types.Depsgraph:
    # Updating the view layer would write results back to the user's objects.
    scene.frame_set(frame)
    return scene.view_layers[0].depsgraph


class StandIn:
    """It plays the action by hand, since Blender would put the action's values back over those that are set here."""

    def __init__(self, copy: bpy.types.Object, scene: bpy.types.Scene, held: Held, *, with_action: bool) -> None:
        self.armature = copy
        self._scene = scene
        self._frame = 0
        self._evaluated: bpy.types.Object | None = None
        self._playing = []
        for curve in actions.curves_of(copy) if with_action else ():
            if not (curve.mute or curve.is_empty or curve.data_path in held):
                with suppress(ValueError):  # An action may have curves for bones that are gone.
                    self._playing.append((curve, actions.setter(copy, curve.data_path, curve.array_index)))
        if copy.animation_data:
            copy.animation_data.action = None
            copy.animation_data.use_nla = False
        for path, values in held.items():
            if actions.values_of(copy, path) != tuple(values):
                for index, value in enumerate(values):
                    actions.setter(copy, path, index)(value)
        for bone in copy.pose.bones:
            if bone.custom_shape:
                bone.custom_shape = None  # Or each would be evaluated too.

    def go_to(self, frame: int) -> None:
        self._frame = frame
        for curve, setter in self._playing:
            setter(curve.evaluate(frame))

    def evaluated_bones(self) -> bpy.types.bpy_prop_collection:
        """The pose bones, after their constraints and drivers."""
        self.armature.update_tag()
        self._evaluated = self.armature.evaluated_get(evaluated_depsgraph(self._scene, self._frame))
        return self._evaluated.pose.bones

    def latest_bones(self) -> bpy.types.bpy_prop_collection:
        """As they were last evaluated, in whatever frame."""
        return self._evaluated.pose.bones if self._evaluated else self.evaluated_bones()


def visit(
    find: Callable[[], bpy.types.Object],
    frames: range,
    work: Callable[[StandIn, int], None],
    doing: str,
    *,
    with_action: bool,
    held: Held,
) -> Steps[None]:
    """Do some work at each frame, a slice at a time. No copy outlives a slice, so none is saved or undone to."""
    done = 0
    while done < len(frames):
        deadline = None
        with alone(find()) as (copy, scene):
            stand_in = StandIn(copy, scene, held, with_action=with_action)
            for frame in frames[done:]:
                stand_in.go_to(frame)
                work(stand_in, frame)
                done += 1
                deadline = deadline or time.monotonic() + _SLICE_SECONDS
                if time.monotonic() > deadline:
                    break
        yield f"{doing}, {done / len(frames):.0%}"
