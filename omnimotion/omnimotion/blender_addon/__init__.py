"""The Blender add-on. It runs in Blender's own Python, from 3.10, and imports only what comes with that.

It sends an armature to ``omnimotion generate`` as a glTF file, and turns the keys that come back into an action.
"""

import bpy

from . import operators, panel, settings

bl_info = {
    "name": "OmniMotion",
    "description": "Animate an armature from a prompt or a sound",
    "blender": (3, 4, 0),
    "location": "3D Viewport > Sidebar > OmniMotion",
    "category": "Animation",
}
_CLASSES = (settings.Preferences, settings.Settings, operators.Animate, operators.Cancel, panel.Panel)


def register() -> None:
    for registered in _CLASSES:
        bpy.utils.register_class(registered)
    bpy.types.Scene.omnimotion = bpy.props.PointerProperty(type=settings.Settings)


def unregister() -> None:
    operators.progress.stop()
    del bpy.types.Scene.omnimotion
    for registered in reversed(_CLASSES):
        bpy.utils.unregister_class(registered)
