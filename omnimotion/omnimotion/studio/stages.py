"""Make a scene with a cast, and find what the page says about it."""

from dataclasses import asdict, dataclass
from pathlib import Path

from omnimotion import MotionMaker, Staged
from omnimotion.studio import lanes, viewing, wording
from omnimotion.studio.brief import Brief, Request, with_files
from omnimotion.studio.desk import Progress
from omnimotion.studio.performances import MOST_MISSES, Made, check_length, fingerprint, rig_of, written
from omnimotion.studio.thumbnails import thumbnail
from omnimotion.studio.uploads import Uploads
from omnimotion_engine.misses import worst


@dataclass(frozen=True)
class Stage:
    staged: Staged
    request: Request
    prompts: list[list[lanes.Prompt]]
    """Of each character."""

    def save(self, path: Path, progress: Progress) -> list[float]:
        self.staged.save(path, on_progress=progress)
        return [number for motion in self.staged.values() for number in fingerprint(motion)]

    def made(self, stem: str, progress: Progress) -> Made:
        staged = self.staged
        glb, numbers = written(self.save, f"{stem}.glb", progress)
        figures = [
            viewing.figure(glb, staged.rigs[name], name)
            | {"name": name, "prompts": prompts, "sound_seconds": lanes.sound_seconds(member, motion)}
            for (name, motion), member, prompts in zip(staged.items(), self.request["cast"], self.prompts, strict=True)
        ]
        view = {
            "seconds": staged.seconds,
            "fps": staged.fps,
            "turn": viewing.to_request_axes(None),
            "figures": figures,
            "things": viewing.things(staged.scene),
            "thumbnail": thumbnail(next(iter(staged.values()))),
            "notes": [asdict(wording.of_miss(miss, self.request)) for miss in worst(staged.misses, MOST_MISSES)],
            "formats": ["glb", "fbx", "mp4", "png"],
        }
        return Made({"glb": glb, "wav": staged.soundtrack()}, view, numbers)


def stage(brief: Brief, maker: MotionMaker, uploads: Uploads, progress: Progress) -> Stage:
    asked = brief.asked()
    request = with_files(asked, lambda address: str(uploads.path(address)))
    rigs = [rig_of(member, uploads) for member in asked["cast"]]
    prompts = lanes.prompts_of_cast(request, filter(None, rigs))
    check_length(prompts[0][-1]["end"])
    for member, rig in zip(request["cast"], rigs, strict=True):
        if rig:
            member["output"]["rig"] = rig
    return Stage(maker.stage(request, on_progress=lambda made, seconds: progress(made / seconds)), asked, prompts)
