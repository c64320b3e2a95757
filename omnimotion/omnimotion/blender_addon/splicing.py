"""Replace a range of an action's frames, and leave its curves the shape that they had outside it."""

import math

import bpy
from mathutils import Vector

from . import actions
from .steps import AddonError

_BISECTIONS = 30
_UNMOVED = 1e-6
_CUT_EXACTLY = ("CONSTANT", "LINEAR", "BEZIER")
"""A part of any other kind of segment, such as a bounce, is not of that kind."""


def splice(owner: bpy.types.ID, channels: actions.Channels, frames: range, whole: range) -> None:
    """``whole`` is the action's own frames. No key is added outside them, but in ``frames``."""
    for curve in actions.curves_of(owner):
        if curve.data_path in channels and (curve.modifiers or curve.sampled_points or curve.mute):
            cause = "is muted" if curve.mute else "has a modifier" if curve.modifiers else "has samples for keys"
            raise AddonError(f"New keys would not hold on {curve.data_path}, since its curve {cause}")
    edges = [frame for frame in (frames.start - 1, frames.stop) if frame in whole]
    for path, rows in channels.items():
        unkeyed = actions.values_of(owner, path)
        for index, values in enumerate(zip(*rows, strict=True)):
            curve = actions.find_curve(owner, path, index) or actions.add_curve(owner, path, index)
            if not curve.keyframe_points:
                actions.add_keys(curve, [frames.start], [unkeyed[index]])
            _replace(curve, frames, values, edges)


def _replace(curve: bpy.types.FCurve, frames: range, values: tuple[float, ...], edges: list[int]) -> None:
    keys = curve.keyframe_points
    for frame in edges:
        _cut(curve, frame)
    for place in reversed(range(len(keys))):
        if frames.start - 1 < keys[place].co.x < frames.stop:
            keys.remove(keys[place], fast=True)
    for key in keys:
        if key.co.x == frames.start - 1:
            key.interpolation = "LINEAR"
    shapes = _handles(curve)
    is_held = len(set(values)) == 1
    keyed = sorted({frames[0], frames[-1]}) if is_held else frames
    actions.add_keys(curve, keyed, values[: len(keyed)])
    _update_keeping(curve, shapes)


def _handles(curve: bpy.types.FCurve) -> dict[float, tuple[Vector, Vector]]:
    """By frame, for the keys beside a Bézier segment."""
    keys = list(curve.keyframe_points)
    return {
        key.co.x: (key.handle_left.copy(), key.handle_right.copy())
        for before, key in zip([*keys[:1], *keys], keys, strict=False)
        if "BEZIER" in (before.interpolation, key.interpolation)
    }


def _update_keeping(curve: bpy.types.FCurve, shapes: dict[float, tuple[Vector, Vector]]) -> None:
    """Automatic handles answer to their neighbours. The nearest that moves is freed and put back, until none does."""
    for _ in range(len(shapes) + 1):
        curve.update()
        shaped = [key for key in curve.keyframe_points if key.co.x in shapes]
        shifts = [
            (key.handle_left - shapes[key.co.x][0]).length + (key.handle_right - shapes[key.co.x][1]).length
            for key in shaped
        ]
        if max(shifts, default=0) < _UNMOVED:
            return
        key = shaped[shifts.index(max(shifts))]
        key.handle_left_type = key.handle_right_type = "FREE"
        key.handle_left, key.handle_right = shapes[key.co.x]


def _cut(curve: bpy.types.FCurve, frame: int) -> None:
    """Give a curve a key at a frame, without changing its values."""
    keys = curve.keyframe_points
    if any(key.co.x == frame for key in keys):
        return
    before = next((key for key in reversed(keys) if key.co.x < frame), None)
    after = next((key for key in keys if key.co.x > frame), None)
    kind = before.interpolation if before and after else "LINEAR"
    shapes = _handles(curve)
    frames = [frame]
    if before and after and kind == "BEZIER":
        leaving, left, right, arriving = _divided(before, after, frame)
        shapes[before.co.x] = (before.handle_left.copy(), leaving)
        shapes[frame] = (left, right)
        shapes[after.co.x] = (arriving, after.handle_right.copy())
    elif before and after and kind not in _CUT_EXACTLY:
        frames = list(range(math.floor(before.co.x) + 1, math.ceil(after.co.x)))
        kind = "LINEAR"
    values = [curve.evaluate(each) for each in frames]
    if before:
        before.interpolation = kind
    actions.add_keys(curve, frames, values)
    keys[-1].interpolation = kind
    _update_keeping(curve, shapes)


def _divided(before: bpy.types.Keyframe, after: bpy.types.Keyframe, frame: int) -> list[Vector]:
    """The four handles of the two parts of a Bézier segment, by de Casteljau's construction."""
    length = after.co.x - before.co.x

    def shortened(key: bpy.types.Keyframe, handle: Vector) -> Vector:
        """As Blender plays a handle that reaches past the other key."""
        return key.co.lerp(handle, length / max(abs(handle.x - key.co.x), length))

    points = [before.co, shortened(before, before.handle_right), shortened(after, after.handle_left), after.co]
    low, high = 0.0, 1.0
    for _ in range(_BISECTIONS):
        share = (low + high) / 2
        leaving, middle, arriving = (points[place].lerp(points[place + 1], share) for place in range(3))
        left = leaving.lerp(middle, share)
        right = middle.lerp(arriving, share)
        low, high = (share, high) if left.lerp(right, share).x < frame else (low, share)
    return [leaving, left, right, arriving]
