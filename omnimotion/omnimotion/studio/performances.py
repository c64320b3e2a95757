"""Make a clip, a cycle or a recording, and find what the page says about it."""

import tempfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

import omnimotion
from omnimotion import Motion, MotionMaker, OmniMotionError, Rig
from omnimotion.studio import lanes, viewing, wording
from omnimotion.studio.brief import Brief, Request, at_our_size, with_files
from omnimotion.studio.desk import Progress
from omnimotion.studio.thumbnails import thumbnail
from omnimotion.studio.uploads import Uploads
from omnimotion_engine.misses import of_result, worst

MOST_SECONDS = 600
MOST_MISSES = 20
_FINGERPRINT_FRAMES = 5
_WITHOUT_RIG = (".npz", ".csv")


class Saver(Protocol):
    def __call__(self, path: Path, progress: Progress) -> list[float]:
        """Write a take in the format of a path's ending, and return the fingerprint of what was written."""


@dataclass(frozen=True)
class Made:
    """A take, before it is kept."""

    contents: dict[str, bytes]
    """Its files, by ending. The GLB is both what the page shows and what is downloaded."""
    view: dict[str, Any]
    fingerprint: list[float]


@dataclass(frozen=True)
class Performance:
    motion: Motion
    rig: Rig | None
    request: Request = field(default_factory=dict)
    prompts: list[lanes.Prompt] = field(default_factory=list)
    travelling: Motion | None = None
    """If it is in place: the same motion with its travel."""

    def save(self, path: Path, progress: Progress) -> list[float]:
        self.motion.save(path, rig=None if path.suffix in _WITHOUT_RIG else self.rig, on_progress=progress)
        return fingerprint(self.motion)

    def made(self, stem: str, progress: Progress) -> Made:
        contents = {ending: written(self.save, f"{stem}.{ending}", progress)[0] for ending in ("glb", "npz")}
        figure = viewing.figure(contents["glb"], self.rig)
        figure |= {"prompts": self.prompts, "sound_seconds": lanes.sound_seconds(self.request, self.motion)}
        if self.travelling:
            travel = (self.travelling.root_position - self.motion.root_position)[:, ::2] * figure["size"]
            figure["travel"] = travel.astype(float).round(4).tolist()
        missed = worst(of_result(self.motion, self.rig), MOST_MISSES)
        view = {
            "seconds": self.motion.seconds,
            "fps": self.motion.fps,
            "turn": viewing.to_request_axes(self.rig),
            "figures": [figure],
            "things": viewing.things(self.motion.scene.scaled(figure["size"])),
            "thumbnail": thumbnail(self.motion),
            "notes": [asdict(wording.of_miss(miss, self.request)) for miss in missed],
            "formats": ["glb", "fbx", "bvh", *vrm_formats(self.rig), "npz", "csv", "mp4", "png"],
        }
        return Made(contents | {"wav": self.motion.soundtrack()}, view, fingerprint(self.motion))


def perform(brief: Brief, maker: MotionMaker, uploads: Uploads, progress: Progress) -> Performance:
    asked = brief.asked()
    request = with_files(asked, lambda address: str(uploads.path(address)))
    rig = rig_of(asked, uploads)
    if brief.kind == "drive":
        return Performance(omnimotion.load(uploads.path(brief.drive.get("recording", ""))), rig)
    sized = _sized_for(rig, request, maker) if rig else request
    in_place = request.get("output", {}).get("in_place", False)
    passes = [None, False] if in_place and brief.kind == "clip" else [None]

    def generate(number: int) -> Motion:
        def report(made: float, seconds: float) -> None:
            check_length(seconds)
            progress((number + made / seconds) / len(passes))

        # An edit would be saved into the file that it came from, which the page cannot show.
        return replace(maker.generate(request=sized, in_place=passes[number], on_progress=report), edit=None)

    motion, *travelling = map(generate, range(len(passes)))
    return Performance(motion, rig, asked, lanes.prompts(request, rig, motion.seconds), *travelling)


def _sized_for(rig: Rig, request: Request, maker: MotionMaker) -> Request:
    if isinstance(maker, omnimotion.Generator):
        return request | {"output": request["output"] | {"rig": rig}}
    return at_our_size(request, rig)


def rig_of(request: Request, uploads: Uploads) -> Rig | None:
    return uploads.rig(address) if (address := request.get("output", {}).get("rig")) else None


def check_length(seconds: float) -> None:
    if seconds > MOST_SECONDS:
        raise OmniMotionError(f"seconds: the studio shows up to {MOST_SECONDS} s, and this take has {seconds:.0f}")


def vrm_formats(rig: Rig | None) -> list[str]:
    if rig is None:
        return ["vrma"]
    return ["vrm", "vrma"] if rig.file.name.lower().endswith(".vrm") else []


def written(save: Saver, name: str, progress: Progress) -> tuple[bytes, list[float]]:
    """A file's content and its fingerprint."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        try:
            numbers = save(path, progress)
        except OmniMotionError as error:
            raise OmniMotionError(str(error).replace(str(path), name)) from error
        return path.read_bytes(), numbers


def fingerprint(motion: Motion) -> list[float]:
    sampled = motion[np.linspace(0, motion.frames - 1, _FINGERPRINT_FRAMES).astype(int)]
    return [motion.seconds, *sampled.joint_positions()[:, ::4].astype(float).round(4).ravel().tolist()]
