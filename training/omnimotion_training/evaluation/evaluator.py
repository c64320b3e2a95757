"""Score a model on a split's own captions, beside the real motion that they describe."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from pydantic import BaseModel

from omnimotion_core.clips import CLIP_FRAMES
from omnimotion_core.errors import OmniMotionError
from omnimotion_core.motion.features import PART_COLUMNS, encode
from omnimotion_core.motion.motion import FPS, Motion
from omnimotion_core.motion.transforms import to_origin
from omnimotion_core.stores.datasets import Dataset
from omnimotion_core.stores.takes import Split, Take
from omnimotion_gateway.pipeline import Pipeline, clean_up
from omnimotion_gateway.plan import Plan, Segment
from omnimotion_training.data import feature_cache
from omnimotion_training.evaluation import metrics, novelty, physics
from omnimotion_training.evaluation.extractors import Extractors
from omnimotion_training.evaluation.metrics import Estimate

REPEATS = 20
_SHORTEST_FRAMES, _LENGTH_STEP = 20, 10
_PHYSICS_REPEATS = 3


class Report(BaseModel):
    split: Split
    clips: int
    repeats: int
    text: dict[str, dict[str, Estimate]]
    """Each figure for "real" and "generated" motion. Real motion's FID is that of as many training clips."""
    physics: dict[str, dict[str, float]]
    """Each figure for "real", "raw" and "cleaned" motion."""


@dataclass(frozen=True)
class Clip:
    """The middle of a span that its source captioned."""

    dataset: Dataset
    take: Take
    frames: slice
    texts: list[str]

    def motion(self) -> Motion:
        return to_origin(self.dataset.motion(self.take)[self.frames])[0]


def clips_of(dataset: Dataset, split: Split) -> list[Clip]:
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


def evaluate(
    pipeline: Pipeline,
    extractors: Extractors,
    datasets: Sequence[Dataset],
    split: Split,
    repeats: int = REPEATS,
    on_repeat: Callable[[int], None] = lambda done: None,
) -> Report:
    """Each repeat draws a caption for every clip, and makes a new motion of the clip's length from it."""
    by_dataset = [clips_of(dataset, split) for dataset in datasets]
    clips = [clip for its in by_dataset for clip in its]
    if len(clips) < metrics.CANDIDATES:
        raise OmniMotionError(
            f"the {split} split has {len(clips)} clips with captions of their own; "
            f"R-precision needs {metrics.CANDIDATES}"
        )
    real = [clip.motion() for clip in clips]
    real_embedded = extractors.motions(real)
    pools = [_training_pool(dataset, len(its), extractors) for dataset, its in zip(datasets, by_dataset, strict=True)]
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    made: list[tuple[list[str], ndarray]] = []
    kept: dict[str, list[Motion]] = defaultdict(list)
    for repeat in range(repeats):
        random = np.random.default_rng(repeat)
        texts = [clip.texts[random.integers(len(clip.texts))] for clip in clips]
        timelines = [(Segment(text, motion.frames),) for text, motion in zip(texts, real, strict=True)]
        raw = pipeline.run([Plan(it, repeat * len(clips) + index, raw=True) for index, it in enumerate(timelines)])
        cleaned = [clean_up(motion) for motion in raw]
        made.append((texts, extractors.motions(cleaned)))
        meanings, order = extractors.texts(texts), random.permutation(len(clips))
        for kind, embedded in (("real", real_embedded), ("generated", made[-1][1])):
            for top, share in enumerate(metrics.r_precision(meanings, embedded, order), 1):
                scores[f"r_precision_top{top}"][kind].append(share)
            scores["multimodal_distance"][kind].append(metrics.multimodal_distance(meanings, embedded))
            scores["diversity"][kind].append(metrics.diversity(embedded))
        drawn = np.concatenate(
            [random.permutation(pool)[: len(its)] for pool, its in zip(pools, by_dataset, strict=True)]
        )
        if len(drawn) > 1:
            scores["fid"]["real"].append(metrics.frechet_distance(real_embedded, drawn))
        scores["fid"]["generated"].append(metrics.frechet_distance(real_embedded, made[-1][1]))
        if repeat < _PHYSICS_REPEATS:
            for kind, motions in (("real", real), ("raw", raw), ("cleaned", cleaned)):
                kept[kind] += motions
        on_repeat(repeat + 1)

    for (texts, embedded), (next_texts, next_embedded) in zip(made, made[1:] + made[:1], strict=True):
        pairs = {"real": (texts, real_embedded)}
        if repeats > 1:
            pairs["generated"] = (texts + next_texts, np.concatenate([embedded, next_embedded]))
        for kind, pair in pairs.items():
            if (spread := metrics.multimodality(*pair)) is not None:
                scores["multimodality"][kind].append(spread)
    asked = [text for texts, _ in made[:_PHYSICS_REPEATS] for text in texts]
    figures: dict[str, dict[str, float]] = defaultdict(dict)
    for kind, motions in kept.items():
        for name, value in physics.measure(motions, asked).items():
            figures[name][kind] = value
    figures |= _novelty(real, kept["cleaned"][: len(real)], datasets)
    text = {name: {kind: Estimate.of(values) for kind, values in kinds.items()} for name, kinds in scores.items()}
    return Report(split=split, clips=len(clips), repeats=repeats, text=text, physics=figures)


def _training_pool(dataset: Dataset, needed: int, extractors: Extractors) -> ndarray:
    """Embeddings of enough training clips that the repeats draw different ones."""
    clips = clips_of(dataset, "train")
    chosen = np.random.default_rng(0).permutation(len(clips))[: 6 * needed]
    return extractors.motions([clips[index].motion() for index in chosen])


def _novelty(real: list[Motion], cleaned: list[Motion], datasets: Sequence[Dataset]) -> dict[str, dict[str, float]]:
    takes = [take for dataset in datasets for take in feature_cache.load(dataset, "train", PART_COLUMNS["jaw"].stop)]
    distances = novelty.nearest_distances([encode(motion) for motion in real + cleaned], takes).reshape(2, -1)
    if np.isnan(distances).all():
        return {}
    medians = (100 * np.nanmedian(distances, axis=1)).tolist()
    return {"nearest_training_clip_cm": dict(zip(("real", "cleaned"), medians, strict=True))}
