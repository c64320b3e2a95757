"""Actions and their curves, with the slots of Blender 4.4 and without them."""

from array import array
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import bpy

Channels = Mapping[str, Sequence[Sequence[float]]]
"""By each property's path: a row of its values for each frame, or one row that holds throughout."""
_HAS_SLOTS = bpy.app.version >= (4, 4)
_LINEAR = bpy.types.Keyframe.bl_rna.properties["interpolation"].enum_items["LINEAR"].value
_CONSTANT_WITHIN = 1e-6


def action_of(owner: bpy.types.ID) -> bpy.types.Action | None:
    return owner.animation_data.action if owner.animation_data else None


def _holder(owner: bpy.types.ID) -> bpy.types.bpy_struct | None:
    """Whatever has the ``fcurves`` and ``groups`` that animate this object or these shape keys."""
    action = action_of(owner)
    if not (action and _HAS_SLOTS):
        return action
    slot = owner.animation_data.action_slot
    strips = [strip for layer in action.layers for strip in layer.strips]
    return strips[0].channelbag(slot) if slot and strips else None


def curves_of(owner: bpy.types.ID) -> list[bpy.types.FCurve]:
    holder = _holder(owner)
    return list(holder.fcurves) if holder else []


def find_curve(owner: bpy.types.ID, path: str, index: int) -> bpy.types.FCurve | None:
    holder = _holder(owner)
    return holder.fcurves.find(path, index=index) if holder else None


def add_curve(owner: bpy.types.ID, path: str, index: int) -> bpy.types.FCurve:
    """A bone's curves are grouped under its name, as Blender's own keying has them."""
    holder = _holder(owner)
    assert holder
    curve = holder.fcurves.new(path, index=index)
    holding, _, _ = _split(owner, path)
    if isinstance(holding, bpy.types.PoseBone):
        curve.group = holder.groups.get(holding.name) or holder.groups.new(holding.name)
    return curve


def add_keys(curve: bpy.types.FCurve, frames: Sequence[int], values: Sequence[float]) -> None:
    """Linear keys, after the curve's own. ``curve.update()`` then puts them in order."""
    keys = curve.keyframe_points
    count = len(keys)
    keys.add(len(values))
    points = array("f", [number for point in zip(frames, values, strict=True) for number in point])
    linear = array("i", [_LINEAR]) * len(values)
    for name, added in (("co", points), ("handle_left", points), ("handle_right", points), ("interpolation", linear)):
        width = len(added) // len(values)
        whole: array[Any] = array(added.typecode, [0]) * (width * len(keys))
        keys.foreach_get(name, whole)
        whole[width * count :] = added
        keys.foreach_set(name, whole)


def new_action(name: str, animated: Sequence[tuple[bpy.types.ID, Channels]], first_frame: int) -> bpy.types.Action:
    """Give each owner its channels. With no slots, all but the first owner need an action of their own."""
    first = bpy.data.actions.new(name)
    for number, (owner, channels) in enumerate(animated):
        _assign(owner, first if _HAS_SLOTS or not number else bpy.data.actions.new(f"{first.name} face"))
        for path, rows in channels.items():
            for index, values in enumerate(zip(*rows, strict=True)):
                keyed = values if max(values) - min(values) > _CONSTANT_WITHIN else values[:1]
                curve = add_curve(owner, path, index)
                add_keys(curve, range(first_frame, first_frame + len(keyed)), keyed)
                curve.update()
    return first


def _assign(owner: bpy.types.ID, action: bpy.types.Action) -> None:
    earlier = action_of(owner)
    animation = owner.animation_data or owner.animation_data_create()
    animation.action = action
    if earlier and not earlier.users:
        earlier.use_fake_user = True  # Or it would be lost when the file is saved.
    if _HAS_SLOTS:
        animation.action_slot = action.slots.new(owner.id_type, owner.name)
        layer = action.layers[0] if action.layers else action.layers.new("Layer")
        strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
        strip.channelbag(animation.action_slot, ensure=True)


def _split(owner: bpy.types.ID, path: str) -> tuple[bpy.types.bpy_struct, str, bool]:
    """What has a property, the property's name, and whether it is a custom one."""
    is_custom = path.endswith('"]')
    above, _, name = path.removesuffix('"]').rpartition('["' if is_custom else ".")
    return owner.path_resolve(above) if above else owner, bpy.utils.unescape_identifier(name), is_custom


def _value(owner: bpy.types.ID, path: str) -> Any:
    """By its path, a custom choice such as Rigify's ``torso_parent`` would give its name and not its number."""
    value = owner.path_resolve(path)
    holding, name, is_custom = _split(owner, path)
    return holding[name] if is_custom else value


def values_of(owner: bpy.types.ID, path: str) -> tuple[float, ...]:
    value = _value(owner, path)
    return tuple(value) if hasattr(value, "__len__") else (value,)


def setter(owner: bpy.types.ID, path: str, index: int) -> Callable[[float], None]:
    """What sets one number of a property as a curve does. It raises ``ValueError`` if the path leads to none."""
    current = _value(owner, path)
    holding, name, is_custom = _split(owner, path)
    if isinstance(current, str):
        raise ValueError(f"{path} is not a number")
    if hasattr(current, "__len__"):
        kind = type(current[index])
        store = partial(current.__setitem__, index)
    else:
        kind = type(current)
        store = partial(holding.__setitem__, name) if is_custom else partial(setattr, holding, name)
    return lambda value: store(kind(value))
