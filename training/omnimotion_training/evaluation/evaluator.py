"""Score a model on a split's own captions, beside the real motion that they describe."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy import ndarray
from pydantic import BaseModel

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Split
from omnimotion_engine.finishing import clean_up
from omnimotion_engine.pipeline import Pipeline
from omnimotion_engine.plan import Plan, Segment
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.features import PART_COLUMNS, encode
from omnimotion_motion.motion import Motion
from omnimotion_training.data import feature_cache
from omnimotion_training.evaluation import metrics, novelty, physics
from omnimotion_training.evaluation.clips import clips_of, kinds_for, refusing_nothing
from omnimotion_training.evaluation.extractors import Extractors
from omnimotion_training.evaluation.metrics import Estimate, Scores

REPEATS = 20
_PHYSICS_REPEATS = 3


class Report(BaseModel):
    split: Split
    clips: int
    repeats: int
    text: dict[str, dict[str, Estimate]]
    """Each figure for "real", "generated" and "with_reference". Real motion's FID is that of as many training clips."""
    physics: dict[str, dict[str, float]]
    """Each figure for "real", "raw" and "cleaned" motion."""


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
    clips = [clip for own in by_dataset for clip in own]
    if len(clips) < metrics.CANDIDATES:
        raise OmniMotionError(
            f"the {split} split has {len(clips)} clips with captions of their own; "
            f"R-precision needs {metrics.CANDIDATES}"
        )
    real = [clip.motion() for clip in clips]
    real_embedded = extractors.motions(real)
    pools = [_training_pool(dataset, len(own), extractors) for dataset, own in zip(datasets, by_dataset, strict=True)]
    pipeline = refusing_nothing(pipeline)
    references = kinds_for(pipeline, clips).get("with_reference")
    scores: Scores = defaultdict(lambda: defaultdict(list))
    made: list[tuple[list[str], ndarray]] = []
    kept: dict[str, list[Motion]] = defaultdict(list)
    for repeat in range(repeats):
        random = np.random.default_rng(repeat)
        texts = [clip.texts[random.integers(len(clip.texts))] for clip in clips]
        timelines = [(Segment(text, motion.frames),) for text, motion in zip(texts, real, strict=True)]
        plans = [Plan(timeline, repeat * len(clips) + index, raw=True) for index, timeline in enumerate(timelines)]
        raw = pipeline.run(plans)
        cleaned = [clean_up(motion) for motion in raw]
        made.append((texts, extractors.motions(cleaned)))
        embeddings = {"real": real_embedded, "generated": made[-1][1]}
        if references:
            plans = [
                replace(plan, raw=False, reference=reference) for plan, reference in zip(plans, references, strict=True)
            ]
            embeddings["with_reference"] = extractors.motions(pipeline.run(plans))
        meanings = extractors.texts(texts)
        order = random.permutation(len(clips))
        for kind, embedded in embeddings.items():
            for top, share in enumerate(metrics.r_precision(meanings, embedded, order), 1):
                scores[f"r_precision_top{top}"][kind].append(share)
            scores["multimodal_distance"][kind].append(metrics.multimodal_distance(meanings, embedded))
            scores["diversity"][kind].append(metrics.diversity(embedded))
        drawn = np.concatenate(
            [random.permutation(pool)[: len(own)] for pool, own in zip(pools, by_dataset, strict=True)]
        )
        if len(drawn) > 1:
            scores["fid"]["real"].append(metrics.frechet_distance(real_embedded, drawn))
        for kind in list(embeddings)[1:]:
            scores["fid"][kind].append(metrics.frechet_distance(real_embedded, embeddings[kind]))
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
    text = metrics.estimates(scores)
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
