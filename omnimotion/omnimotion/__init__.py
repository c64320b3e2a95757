"""Whole-body human animation from text, music, speech, a reference clip and targets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from omnimotion_motion.errors import OmniMotionError

if TYPE_CHECKING:
    from omnimotion.client import connect
    from omnimotion.generator import Generator
    from omnimotion.interface import MotionMaker
    from omnimotion.motions import Motion, load
    from omnimotion.staged import Staged
    from omnimotion_characters.formats import load_rig, save_clips
    from omnimotion_characters.formats.rigs import Rig
    from omnimotion_characters.puppet import Puppet
    from omnimotion_motion.face.shapes import FACE_SHAPES
    from omnimotion_motion.motion import JOINT_NAMES

__all__ = [
    "FACE_SHAPES",
    "JOINT_NAMES",
    "Generator",
    "Motion",
    "MotionMaker",
    "OmniMotionError",
    "Puppet",
    "Rig",
    "Staged",
    "connect",
    "load",
    "load_rig",
    "save_clips",
]

# The command line imports this package too, and its help should not wait for NumPy.
_MODULES = {
    "Generator": "omnimotion.generator",
    "MotionMaker": "omnimotion.interface",
    "Puppet": "omnimotion_characters.puppet",
    "Rig": "omnimotion_characters.formats.rigs",
    "Staged": "omnimotion.staged",
    "connect": "omnimotion.client",
    "FACE_SHAPES": "omnimotion_motion.face.shapes",
    "JOINT_NAMES": "omnimotion_motion.motion",
    **dict.fromkeys(("Motion", "load"), "omnimotion.motions"),
    **dict.fromkeys(("load_rig", "save_clips"), "omnimotion_characters.formats"),
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'omnimotion' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
