"""The OmniMotion tab of the 3D viewport's sidebar."""

import textwrap

import bpy

from .operators import Animate, Cancel, armature_of, progress

_ICONS = {"INFO": "CHECKMARK", "WARNING": "ERROR", "ERROR": "CANCEL"}
_LETTER_PIXELS, _MARGIN_PIXELS = 6.5, 70
"""At the interface's usual scale. A label does not wrap itself."""
_FEWEST_LETTERS = 12
_LABEL_SHARE = 0.34
"""Blender's own share would cut the labels short at the sidebar's usual width."""


class Panel(bpy.types.Panel):
    bl_idname = "OMNIMOTION_PT_panel"
    bl_label = "OmniMotion"
    bl_category = "OmniMotion"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        armature = armature_of(context)
        layout.label(text=armature.name if armature else "Select an armature", icon="ARMATURE_DATA", translate=False)
        _draw_settings(layout, context.scene.omnimotion)
        button = layout.row()
        button.scale_y = 1.5
        if progress.steps:
            button.operator(Cancel.bl_idname, icon="X")
            layout.label(text=progress.doing, icon="TIME")
        else:
            button.operator(Animate.bl_idname, icon="PLAY")
        pixels = context.region.width / context.preferences.system.ui_scale - _MARGIN_PIXELS
        for level, text in progress.messages:
            box = layout.box().column(align=True)
            for number, line in enumerate(textwrap.wrap(text, max(int(pixels / _LETTER_PIXELS), _FEWEST_LETTERS))):
                box.label(text=line, icon="BLANK1" if number else _ICONS[level], translate=False)


def _draw_settings(layout: bpy.types.UILayout, settings: bpy.types.PropertyGroup) -> None:
    layout.row().prop(settings, "mode", expand=True)
    prompt = layout.column(align=True)
    prompt.label(text="Prompt:")
    prompt.prop(settings, "prompt", text="")
    if settings.mode == "NEW":
        for name in ("speech", "music", "mapping"):
            row = layout.split(factor=_LABEL_SHARE)
            row.label(text=f"{name.capitalize()}:")
            row.prop(settings, name, text="")
        numbers = layout.column(align=True)
        numbers.prop(settings, "seconds")
        numbers.prop(settings, "speed")
        switches = layout.row()
        switches.prop(settings, "loop")
        switches.prop(settings, "in_place")
    else:
        frames = layout.column(align=True)
        frames.prop(settings, "first_frame")
        frames.prop(settings, "last_frame")
    layout.prop(settings, "keep_seed")
    seed = layout.row()
    seed.active = settings.keep_seed
    seed.prop(settings, "seed")
