"""The models that come with the package."""

import os
from pathlib import Path

from omnimotion_core.errors import OmniMotionError
from omnimotion_core.settings import Settings
from omnimotion_core.stores.checkpoints import RECORD


def find(model: str | os.PathLike[str] | None) -> Path:
    """The folder of a built-in model, by its name, or of any other, by its path."""
    model = Settings().model if model is None else model
    built_in = {record.parent.name: record.parent for record in Path(__file__).parent.glob(f"*/{RECORD}")}
    if model in built_in:
        return built_in[str(model)]
    path = Path(model).expanduser()
    if not path.exists():
        raise OmniMotionError(f'model: "{model}" is neither a folder nor one of {", ".join(built_in)}')
    return path.parent if path.name == RECORD or path.suffix == ".safetensors" else path
