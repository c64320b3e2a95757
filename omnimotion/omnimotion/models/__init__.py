"""The models that come with the package, and how any is found."""

import os
from pathlib import Path

from omnimotion_engine.checkpoints import RECORD
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.settings import Settings


def built_in_models() -> dict[str, Path]:
    return {record.parent.name: record.parent for record in Path(__file__).parent.glob(f"*/{RECORD}")}


def find(model: str | os.PathLike[str] | None) -> Path:
    """The folder of a built-in or published model, by its name, or of any other, by its path."""
    model = Settings().model if model is None else model
    built_in = built_in_models()
    if model in built_in:
        return built_in[str(model)]
    path = Path(model).expanduser()
    if not path.exists():
        published = {}
        if (settings := Settings()).database_url or settings.sqlite_file.exists():
            from omnimotion_backend.stores.catalogue import Catalogue

            if model in (published := (catalogue := Catalogue()).models()):
                return catalogue.model_folder(published[str(model)]["checkpoint"])
        raise OmniMotionError(f'model: "{model}" is neither a folder nor one of {", ".join([*built_in, *published])}')
    return path.parent if path.name == RECORD or path.suffix == ".safetensors" else path
