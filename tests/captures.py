"""Small capture folders, and what a data set made of them says of each take."""

import json
import zipfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import built

from omnimotion_backend.stores.datasets import Dataset

_walk = cache(lambda: built.walk(frames=400))


def write(files):
    """A number is a motion of that many frames, a list is captions, and a dict is a split or a zip's members."""
    for name, content in files.items():
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int):
            _walk()[:content].save(path)
        elif isinstance(content, list):
            path.write_text("\n".join(json.dumps({"file": file, "text": text}) for file, text in content))
        elif path.suffix == ".zip":
            write({f".packing/{member}": inner for member, inner in content.items()})
            with zipfile.ZipFile(path, "w") as archive:
                for member in content:
                    archive.write(f".packing/{member}", member)
        else:
            path.write_text(json.dumps(content) if isinstance(content, dict) else content)


class Labels(NamedTuple):
    caption: str | None = None
    split: str = "train"
    audio: str | None = None


def labels(name="mine"):
    """By each take's number of frames, which is how a test knows it."""
    dataset = Dataset(name)
    found = {}
    for take in dataset:
        assert take.frames not in found
        assert dataset.motion(take).frames == take.frames
        caption = " + ".join(caption.text for caption in take.given_captions()) or None
        audio = next(((dataset.folder / asset).read_text() for asset in take.assets()), None)
        found[take.frames] = Labels(caption, take.split, audio)
    return found


def licences(name="mine"):
    """The texts of the licence files of each take's source."""
    dataset = Dataset(name)
    origins = dataset.origins()
    return {
        take.frames: {(dataset.folder / asset).read_text() for asset in origins[take.origin].assets()}
        for take in dataset
    }
