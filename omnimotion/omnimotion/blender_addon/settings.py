"""What the user chooses: the add-on's preferences, and each scene's request."""

import json
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from .command import Command
from .job import Order
from .steps import AddonError

_INSTALLATION = json.loads(Path(__file__).with_name("installation.json").read_bytes())
"""The zip's writer says here where its own command is."""
# From 4.5, Blender marks a path that starts with // as an error unless its property allows that.
_RELATIVE_PATH = {"options": {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()}
_STILL: dict[str, set[str]] = {"options": set()}
"""Not to be animated."""


class Preferences(bpy.types.AddonPreferences):
    bl_idname = __package__

    program: StringProperty(
        name="Command", description="The omnimotion program", subtype="FILE_PATH", default=_INSTALLATION["program"]
    )
    model: StringProperty(name="Model", description="A model's name or folder. Leave it empty for the usual one")
    server: StringProperty(name="Server", description="HOST:PORT of a gateway to use in place of this machine")
    token: StringProperty(name="Token", description="The server's token, if it has one", subtype="PASSWORD")

    def draw(self, context: bpy.types.Context) -> None:
        for name in ("program", "model", "server", "token"):
            self.layout.prop(self, name)


class Settings(bpy.types.PropertyGroup):
    mode: EnumProperty(
        name="Make",
        items=[
            ("NEW", "New Action", "Make an action from a prompt or a sound"),
            ("REDO", "Redo Frames", "Make a range of frames of the armature's action anew"),
        ],
        **_STILL,
    )
    prompt: StringProperty(name="Prompt", description="What the character does. Semicolons part actions that follow")
    speech: StringProperty(name="Speech", description="Audio to speak", subtype="FILE_PATH", **_RELATIVE_PATH)
    music: StringProperty(name="Music", description="Audio to dance to", subtype="FILE_PATH", **_RELATIVE_PATH)
    seconds: FloatProperty(
        name="Seconds", description="At 0, as long as the sound, or 5 for each action", min=0, soft_max=60, **_STILL
    )
    speed: FloatProperty(
        name="Speed (m/s)", description="Travel evenly. At 0, the prompt decides", min=0, soft_max=8, **_STILL
    )
    loop: BoolProperty(name="Loop", description="Make the last frame lead into the first", **_STILL)
    in_place: BoolProperty(name="In Place", description="Take out the travel", **_STILL)
    first_frame: IntProperty(name="First Frame", description="The first frame to make anew", default=30, **_STILL)
    last_frame: IntProperty(name="Last Frame", description="The last frame to make anew", default=60, **_STILL)
    keep_seed: BoolProperty(name="Keep Seed", description="Use this seed rather than a new one", **_STILL)
    seed: IntProperty(name="Seed", description="The same seed and request give the same motion", min=0, **_STILL)
    mapping: StringProperty(
        name="Mapping",
        description="A mapping file, for an armature whose joints are not found",
        subtype="FILE_PATH",
        **_RELATIVE_PATH,
    )


def command_of(context: bpy.types.Context) -> Command:
    preferences = context.preferences.addons[__package__].preferences
    return Command(bpy.path.abspath(preferences.program), preferences.model, preferences.server, preferences.token)


def order_of(scene: bpy.types.Scene, armature: bpy.types.Object) -> Order:
    settings = scene.omnimotion
    prompts = [prompt.strip() for prompt in settings.prompt.split(";") if prompt.strip()]
    request: dict[str, Any] = {"timeline": [{"text": prompt} for prompt in prompts]}
    if settings.keep_seed:
        request["seed"] = settings.seed
    is_new = settings.mode == "NEW"
    sounds = {kind: _absolute(getattr(settings, kind)) for kind in ("speech", "music") if getattr(settings, kind)}
    if is_new:
        if not (prompts or sounds):
            raise AddonError("Give a prompt, or a file of speech or music")
        request |= {kind: [{"audio": path}] for kind, path in sounds.items()}
        request |= {name: round(getattr(settings, name), 4) for name in ("seconds", "speed") if getattr(settings, name)}
        request |= {"loop": settings.loop, "output": {"in_place": settings.in_place}}
    elif settings.last_frame < settings.first_frame:
        raise AddonError(f"The last frame, {settings.last_frame}, is before the first, {settings.first_frame}")
    elif len(prompts) > 1:
        raise AddonError("Frames are redone from one prompt, so leave out the semicolon")
    return Order(
        armature=armature.name,
        request=request,
        title="; ".join(prompts or [Path(path).stem for path in sounds.values()]),
        fps=scene.render.fps / scene.render.fps_base,
        unit_metres=1 if scene.unit_settings.system == "NONE" else scene.unit_settings.scale_length,
        first_frame=scene.frame_start,
        redone=None if is_new else range(settings.first_frame, settings.last_frame + 1),
        mapping=_absolute(settings.mapping) if settings.mapping and is_new else None,
    )


def _absolute(path: str) -> str:
    return str(Path(bpy.path.abspath(path)).resolve())
