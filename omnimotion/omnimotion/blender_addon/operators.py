"""The buttons' operators. From a button a job runs between redraws, and from a script it runs to its end."""

import time
from dataclasses import dataclass, field

import bpy

from . import settings
from .job import Job, Outcome
from .steps import AddonError, Steps

_TICK_SECONDS = 0.02


@dataclass
class Progress:
    """The one job that may be running, and what the panel says of the last."""

    steps: Steps[Outcome] | None = None
    doing: str = ""
    messages: list[tuple[str, str]] = field(default_factory=list)
    """Each has its level, as ``Operator.report`` takes it."""

    def stop(self) -> None:
        if self.steps:
            self.steps.close()
        self.steps = None


progress = Progress()


def armature_of(context: bpy.types.Context) -> bpy.types.Object | None:
    """The active object, or the armature that deforms it."""
    active = context.active_object
    return active if not active or active.type == "ARMATURE" else active.find_armature()


def _redraw(context: bpy.types.Context) -> None:
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if area.type == "VIEW_3D" and region.type == "UI":
                    region.tag_redraw()


class Animate(bpy.types.Operator):
    """Make an action for the active armature, or redo some frames of its action"""

    bl_idname = "omnimotion.animate"
    bl_label = "Generate Motion"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if progress.steps:
            cls.poll_message_set("A motion is already being made")
        elif not armature_of(context):
            cls.poll_message_set("Select an armature")
        elif context.mode not in ("OBJECT", "POSE"):
            cls.poll_message_set("Go to Object or Pose Mode")
        else:
            return True
        return False

    def execute(self, context: bpy.types.Context) -> set[str]:
        status = self._start(context)
        while status is None and (status := self._advance()) is None:
            time.sleep(_TICK_SECONDS)
        return status

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if status := self._start(context):
            return status
        self._timer = context.window_manager.event_timer_add(_TICK_SECONDS, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        shown = progress.doing
        status = self._advance()
        if status or progress.doing != shown:
            _redraw(context)
        if status:
            context.window_manager.event_timer_remove(self._timer)
        return status or {"PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        """Blender calls this when it opens another file or quits."""
        self._steps.close()
        progress.stop()
        context.window_manager.event_timer_remove(self._timer)

    def _start(self, context: bpy.types.Context) -> set[str] | None:
        progress.messages = []
        progress.doing = "Starting"
        self._scene = context.scene.name
        try:
            order = settings.order_of(context.scene, armature_of(context))
            self._steps = progress.steps = Job(order, settings.command_of(context)).steps()
        except AddonError as error:
            return self._fail(str(error))
        return None

    def _advance(self) -> set[str] | None:
        """Take a step. If it was the last, give the operator's status."""
        if progress.steps is not self._steps:
            return {"CANCELLED"}
        try:
            progress.doing = next(self._steps)
        except StopIteration as end:
            return self._finish(end.value)
        except (AddonError, OSError) as error:
            return self._fail(str(error))
        except BaseException:
            progress.stop()
            raise
        return None

    def _finish(self, outcome: Outcome) -> set[str]:
        if scene := bpy.data.scenes.get(self._scene):
            scene.omnimotion.seed = outcome.seed
        self._end([("INFO", outcome.summary), *(("WARNING", warning) for warning in outcome.warnings)])
        return {"FINISHED"}

    def _fail(self, cause: str) -> set[str]:
        self._end([("ERROR", cause)])
        return {"CANCELLED"}

    def _end(self, messages: list[tuple[str, str]]) -> None:
        progress.stop()
        progress.messages = messages
        for level, text in messages:
            self.report({level}, text)


class Cancel(bpy.types.Operator):
    """Stop making the motion, and change nothing"""

    bl_idname = "omnimotion.cancel"
    bl_label = "Cancel"

    def execute(self, context: bpy.types.Context) -> set[str]:
        progress.stop()
        return {"FINISHED"}
