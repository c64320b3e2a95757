"""The held-out clips that a model is scored on."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

from numpy import ndarray

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Split, Take
from omnimotion_engine.lengths import CLIP_FRAMES
from omnimotion_engine.pipeline import Pipeline
from omnimotion_engine.planning import style_of
from omnimotion_motion.motion import Motion
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import to_origin

_SHORTEST_FRAMES = 20
_LENGTH_STEP = 10


@dataclass(frozen=True)
class Clip:
    dataset: Dataset
    take: Take
    frames: slice
    texts: list[str]

    @property
    def length(self) -> int:
        return self.frames.stop - self.frames.start

    def reference(self) -> ndarray | None:
        """The frames of its take before it, or else those after. It shares none with them."""
        start = self.frames.start
        end = self.frames.stop
        for frames in (range(max(start - CLIP_FRAMES, 0), start), range(end, min(end + CLIP_FRAMES, self.take.frames))):
            if len(frames) >= _SHORTEST_FRAMES:
                return style_of(self.dataset.motion(self.take)[frames.start : frames.stop])
        return None

    def motion(self) -> Motion:
        return to_origin(self.dataset.motion(self.take)[self.frames])[0]


def clips_of(dataset: Dataset, split: Split) -> list[Clip]:
    """The middle of each span that its source captioned."""
    clips = []
    for take in dataset.takes(split):
        spans: dict[tuple[int, int], list[str]] = defaultdict(list)
        for caption in take.captions:
            if not caption.fact:
                spans[round(caption.start * FPS), min(round(caption.end * FPS), take.frames)].append(caption.text)
        for (start, end), texts in spans.items():
            if (frames := min(end - start, CLIP_FRAMES) // _LENGTH_STEP * _LENGTH_STEP) >= _SHORTEST_FRAMES:
                first = (start + end - frames) // 2
                clips.append(Clip(dataset, take, slice(first, first + frames), texts))
    return clips


def refusing_nothing(pipeline: Pipeline) -> Pipeline:
    """The same model without its vocabulary, since every caption of a split is scored, however odd."""
    denoiser = copy(pipeline.denoiser)
    denoiser.checkpoint = pipeline.checkpoint.model_copy(update={"vocabulary": None})
    return Pipeline(pipeline.text_encoder, pipeline.encoders, denoiser)


def kinds_for(pipeline: Pipeline, clips: Sequence[Clip]) -> dict[str, list[ndarray | None]]:
    """Each clip's reference in each kind of run. A clip that fills its take has none in either."""
    kinds: dict[str, list[ndarray | None]] = {"generated": [None] * len(clips)}
    if "reference" in pipeline.checkpoint.conditions:
        kinds["with_reference"] = [clip.reference() for clip in clips]
    return kinds
