"""One request, from the armature to its keys. Nothing of the user's changes until the last step."""

import math
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix, Vector

from . import actions, gltf, placing, posing, rigify, skin, splicing, stand_in
from .command import RESULT, Command, Report
from .skeleton import of_plain_armature
from .steps import AddonError, Steps

_SENT = "armature.glb"
_CONTEXT_SECONDS = 5
"""OmniMotion takes the style of a redone range from this much on each side of it."""
_NOTICED_METRES = 0.002
_UNCHANGED_METRES, _UNCHANGED_RADIANS, _UNCHANGED_SHARE = 2e-5, 1e-4, 1e-4


@dataclass(frozen=True)
class Order:
    armature: str
    request: dict[str, Any]
    title: str
    fps: float
    unit_metres: float
    first_frame: int
    """Of a new action."""
    redone: range | None
    """The frames of the armature's action to make anew, in place of a new action."""
    mapping: str | None


@dataclass(frozen=True)
class Outcome:
    summary: str
    seed: int
    warnings: list[str]


class Job:
    def __init__(self, order: Order, command: Command) -> None:
        self._order = order
        self._command = command
        armature = bpy.data.objects[order.armature]
        _check_usable(armature)
        self._bones = _layout(armature)
        self._skeleton = rigify.skeleton_of(armature) if rigify.is_rigify(armature) else of_plain_armature(armature)
        self._action = _action_to_redo(armature).name if order.redone else None
        self._metres = order.unit_metres * armature.matrix_world.median_scale
        """The length of a unit of the armature's own space."""
        self._strays: dict[str, float] = {}

    def _armature(self) -> bpy.types.Object:
        """The user works on meanwhile, so it is looked for and checked at every step."""
        name = self._order.armature
        armature = bpy.data.objects.get(name)
        if not armature or armature.type != "ARMATURE":
            raise AddonError(f'"{name}" was renamed or deleted while its motion was being made')
        if _layout(armature) != self._bones:
            raise AddonError(f'The bones of "{name}" were changed while its motion was being made')
        if self._action and getattr(actions.action_of(armature), "name", None) != self._action:
            raise AddonError(f'"{name}" was given another action while "{self._action}" was being redone')
        _check_usable(armature)
        return armature

    def steps(self) -> Steps[Outcome]:
        return self._redo(self._order.redone) if self._order.redone else self._make()

    def _make(self) -> Steps[Outcome]:
        order = self._order
        meshes = yield from skin.read(self._armature(), self._skeleton)
        character = gltf.Character(self._skeleton, placing.to_file(self._armature(), meshes, order.unit_metres))
        for mesh in meshes:
            character.add_mesh(mesh)
        output = order.request["output"] | {"rig": _SENT, "fps": order.fps}
        clip, moved, report = yield from self._generate(character, order.request | {"output": output})
        frames = range(order.first_frame, order.first_frame + clip.frames)
        controls = self._skeleton.controls_for(moved)
        held = self._held_in_new_action(controls)
        channels = yield from self._solve(clip, moved, frames, frames.start, held)
        yield from _wait_for_undo()
        body = {path: [values] for path, values in held.items()} | channels
        action = actions.new_action(order.title, [(self._armature(), body), *_faces(clip).items()], frames.start)
        action["omnimotion_seed"] = report.seed
        return self._outcome(f'Made "{action.name}"', frames, report)

    def _redo(self, frames: range) -> Steps[Outcome]:
        order = self._order
        whole = _keyed_frames(self._armature())
        if frames.stop <= whole.start or frames.start >= whole.stop:
            raise AddonError(f'"{self._action}" has frames {whole[0]} to {whole[-1]}, and none of those to redo')
        context = round(_CONTEXT_SECONDS * order.fps)
        first = min(max(frames.start - context, whole.start), frames.start)
        window = range(first, max(min(frames.stop + context, whole.stop), frames.stop))
        take: list[list[Matrix]] = []

        def sample(posed: stand_in.StandIn, frame: int) -> None:
            take.append(self._skeleton.local(posing.sampled(self._skeleton, posed.evaluated_bones())))

        yield from stand_in.visit(self._armature, window, sample, "Reading the action", with_action=True, held={})
        character = gltf.Character(self._skeleton, placing.to_file(self._armature(), [], order.unit_metres))
        character.add_take(take, order.fps)
        edit = {"motion": _SENT, "start": (frames.start - first) / order.fps, "end": (frames.stop - first) / order.fps}
        clip, moved, report = yield from self._generate(character, order.request | {"edit": edit})
        switched = self._switched(self._skeleton.controls_for(moved))
        channels = yield from self._solve(clip, moved, frames, first, switched)
        channels |= {path: [values] * len(frames) for path, values in switched.items()}
        yield from _wait_for_undo()
        armature = self._armature()
        changed = {path: rows for path, rows in channels.items() if self._changes(armature, path, rows, frames)}
        splicing.splice(armature, changed, frames, whole)
        armature.update_tag(refresh={"TIME"})
        return self._outcome(f'Redid "{self._action}"', frames, report)

    def _generate(
        self, character: gltf.Character, request: dict[str, Any]
    ) -> Steps[tuple[gltf.Clip, set[int], Report]]:
        """What OmniMotion made, the nodes that it moved, and what it said."""
        content = character.content()
        with tempfile.TemporaryDirectory(prefix="omnimotion-") as folder:
            Path(folder, _SENT).write_bytes(content)
            try:
                report = yield from self._command.generate(request, self._order.mapping, Path(folder))
            except AddonError as error:
                raise AddonError(str(error).replace(_SENT, f'"{self._order.armature}"')) from error
            clip = gltf.Clip(Path(folder, RESULT).read_bytes())
        sent = gltf.Clip(content)
        if clip.names != sent.names:
            raise AddonError(
                "The motion came back on another skeleton. The add-on and OmniMotion may differ in version"
            )
        return clip, clip.moved_since(sent, self._skeleton), report

    def _switched(self, controls: dict[str, int]) -> dict[str, tuple[float, ...]]:
        return {path: (1,) for path, limb in self._skeleton.switches.items() if controls.keys() & set(limb)}

    def _held_in_new_action(self, controls: dict[str, int]) -> dict[str, tuple[float, ...]]:
        """The values that make an action play the same, whatever pose another has left."""
        armature = self._armature()
        held = {path: actions.values_of(armature, path) for path in self._skeleton.settings}
        for name in (*controls, *self._skeleton.resting):
            held |= posing.at_rest(armature.pose.bones[name])
        return held | self._switched(controls)

    def _solve(
        self, clip: gltf.Clip, moved: set[int], frames: range, clip_start: int, held: dict[str, tuple[float, ...]]
    ) -> Steps[dict[str, list[tuple[float, ...]]]]:
        """The controls' channels in these frames. Bones that still end up out of place are noted."""
        skeleton = self._skeleton
        solver = posing.Solver(self._armature(), skeleton, skeleton.controls_for(moved), stretching=bool(self._action))
        trunk = posing.connected_trunk(self._armature(), skeleton, moved)
        # In an action of the user's, tweaks move the deform bones on purpose.
        judged = [place for place in sorted(moved) if not self._action or skeleton.nodes[place].source]

        def solve(posed: stand_in.StandIn, frame: int) -> None:
            poses = clip.poses(skeleton, (frame - clip_start) / self._order.fps)
            posing.carry_trunk(skeleton, trunk, poses)
            bones = solver.add_frame(posed, poses)
            for place in judged:
                node = skeleton.nodes[place]
                bone = bones[node.source if self._action else node.bone]
                wanted = poses[place] @ node.rest.inverted() @ bone.bone.head_local
                metres = (bone.head - wanted).length * self._metres
                self._strays[bone.name] = max(self._strays.get(bone.name, 0), metres)

        yield from stand_in.visit(self._armature, frames, solve, "Keying", with_action=bool(self._action), held=held)
        return solver.channels

    def _changes(self, armature: bpy.types.Object, path: str, rows: list[tuple[float, ...]], frames: range) -> bool:
        """Whether these values differ from the action's. If not, its own keys are better."""
        unkeyed = actions.values_of(armature, path)
        curves = [actions.find_curve(armature, path, index) for index in range(len(unkeyed))]
        for frame, new in zip(frames, rows, strict=True):
            old = [curve.evaluate(frame) if curve else value for curve, value in zip(curves, unkeyed, strict=True)]
            owner, _, name = path.rpartition(".")
            if name.startswith("rotation_"):
                mode = armature.path_resolve(owner).rotation_mode
                turn = posing.as_quaternion(old, mode).rotation_difference(posing.as_quaternion(new, mode))
                differs = 2 * Vector(turn[1:]).length > _UNCHANGED_RADIANS
            elif name == "location":
                differs = (Vector(old) - Vector(new)).length * self._metres > _UNCHANGED_METRES
            else:
                differs = math.dist(old, new) > _UNCHANGED_SHARE
            if differs:
                return True
        return False

    def _outcome(self, done: str, frames: range, report: Report) -> Outcome:
        warnings = [*report.warnings, *_stray_warnings(self._armature(), self._strays)]
        return Outcome(f"{done}, frames {frames[0]} to {frames[-1]}, with seed {report.seed}", report.seed, warnings)


def _layout(armature: bpy.types.Object) -> list[tuple[str, str, tuple[float, ...]]]:
    return [(bone.name, bone.rotation_mode, tuple(bone.bone.head_local)) for bone in armature.pose.bones]


def _check_usable(armature: bpy.types.Object) -> None:
    if armature.library:
        raise AddonError(f'"{armature.name}" is linked from another file. Make a library override of it')
    if not armature.data.bones:
        raise AddonError(f'"{armature.name}" has no bones')
    if armature.data.pose_position == "REST":
        raise AddonError(f'"{armature.name}" is shown in its Rest Position. Switch it to Pose Position')
    if armature.animation_data and armature.animation_data.use_tweak_mode:
        raise AddonError(f'An NLA strip of "{armature.name}" is being tweaked. Leave tweak mode first')


def _action_to_redo(armature: bpy.types.Object) -> bpy.types.Action:
    action = actions.action_of(armature)
    if not action or not any(curve.keyframe_points for curve in actions.curves_of(armature)):
        raise AddonError(f'"{armature.name}" has no action with keys to redo')
    if action.library:
        raise AddonError(f'"{action.name}" is linked from another file. Make it local first')
    return action


def _keyed_frames(armature: bpy.types.Object) -> range:
    firsts, lasts = zip(*(curve.range() for curve in actions.curves_of(armature) if curve.keyframe_points), strict=True)
    return range(round(min(firsts)), round(max(lasts)) + 1)


def _wait_for_undo() -> Steps[None]:
    """The other modes have undo steps of their own kinds, which would not record an action."""
    while bpy.context.mode not in ("OBJECT", "POSE"):
        yield "Waiting for Object or Pose Mode"


def _faces(clip: gltf.Clip) -> dict[bpy.types.Key, actions.Channels]:
    """A shape key that has a driver belongs to the rig, and one that is linked cannot be keyed."""
    faces: dict[bpy.types.Key, actions.Channels] = {}
    for name, curves in clip.shape_weights().items():
        body = bpy.data.objects.get(name)
        keys = body.data.shape_keys if body and body.type == "MESH" else None
        if not keys or keys.library:
            continue
        driven = {driver.data_path for driver in keys.animation_data.drivers} if keys.animation_data else set()
        paths = {shape.path_from_id("value"): curves[shape.name] for shape in keys.key_blocks if shape.name in curves}
        if channels := {path: [(value,) for value in curve] for path, curve in paths.items() if path not in driven}:
            faces[keys] = channels
    return faces


def _stray_warnings(armature: bpy.types.Object, strays: dict[str, float]) -> list[str]:
    """The first bone that is out of place, and the constraint nearest to it."""
    name = next((name for name, metres in strays.items() if metres > _NOTICED_METRES), None)
    if name is None:
        return []
    bone = armature.pose.bones[name]
    constrained = (each for each in (bone, *bone.parent_recursive, *bone.children) if each.constraints)
    active = ((each, rule) for each in constrained for rule in each.constraints if rule.enabled and rule.influence)
    causes = [f': see the constraint "{rule.name}" of "{each.name}"' for each, rule in active]
    return [
        f'The rig holds "{name}" up to {100 * strays[name]:.1f} cm from where the motion has it{"".join(causes[:1])}'
    ]
