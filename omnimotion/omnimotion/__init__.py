"""Whole-body human animation from text, music, speech, a reference clip and targets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from omnimotion_core.errors import OmniMotionError

if TYPE_CHECKING:
    from omnimotion.client import connect
    from omnimotion.generator import Generator
    from omnimotion.interface import MotionMaker
    from omnimotion_core.formats import load, load_rig, save_clips
    from omnimotion_core.formats.rigs import Rig
    from omnimotion_core.motion.motion import JOINT_NAMES, Motion
    from omnimotion_core.rendering.puppet import Puppet

__all__ = [
    "JOINT_NAMES",
    "Generator",
    "Motion",
    "MotionMaker",
    "OmniMotionError",
    "Puppet",
    "Rig",
    "connect",
    "load",
    "load_rig",
    "save_clips",
]

# The command line imports this package too, and its help should not wait for NumPy.
_MODULES = {
    "Generator": "omnimotion.generator",
    "MotionMaker": "omnimotion.interface",
    "Puppet": "omnimotion_core.rendering.puppet",
    "Rig": "omnimotion_core.formats.rigs",
    "connect": "omnimotion.client",
    **dict.fromkeys(("JOINT_NAMES", "Motion"), "omnimotion_core.motion.motion"),
    **dict.fromkeys(("load", "load_rig", "save_clips"), "omnimotion_core.formats"),
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'omnimotion' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
