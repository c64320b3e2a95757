"""Score dance or speech: each take's own audio is given, and no text."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy import ndarray
from scipy.signal import find_peaks

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Split
from omnimotion_encoders import music
from omnimotion_engine.lengths import CLIP_FRAMES
from omnimotion_engine.pipeline import Pipeline
from omnimotion_engine.plan import Plan, Segment
from omnimotion_engine.planning import AUDIO_PROMPTS
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.audio import Cue, Sound, loudness
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT, PARTS
from omnimotion_motion.timing import FPS
from omnimotion_training.data import pairs
from omnimotion_training.evaluation import metrics, rhythm
from omnimotion_training.evaluation.clips import Clip, kinds_for
from omnimotion_training.evaluation.extractors import Extractors
from omnimotion_training.evaluation.metrics import Scores, TaskReport

_FINGERS = PARTS["left_hand"] + PARTS["right_hand"]


def _clips(dataset: Dataset, split: Split, task: str) -> Iterator[tuple[Clip, Sound, ndarray]]:
    """Each clip, its take's sound, and the frames of its beats: for speech, its stresses."""
    origins = dataset.origins()
    for take in dataset.takes(split):
        path = pairs.audio_of(dataset, take)
        if path is None or pairs.kind_of(dataset, take, origins, path) != task:
            continue
        sound = Sound.read(path)
        if task == "music":
            frames = len(sound.music)
            beats = music.beats_of(sound.music)
        else:
            frames = len(sound.speech)
            beats = find_peaks(signals.smooth(loudness(sound.speech), 2), prominence=0.04)[0]
        frames = min(frames, take.frames)
        for first in range(0, max(frames - CLIP_FRAMES, 0) + 1, CLIP_FRAMES):
            if (length := min(frames - first, CLIP_FRAMES)) >= FPS:
                yield Clip(dataset, take, slice(first, first + length), []), sound, beats - first


def _hand_features(motion: Motion) -> ndarray:
    """Each finger's mean bend, how much that varies, and how fast, in radians and tenths of a second."""
    bends = quat.length(quat.to_axis_angle(motion.local_rotations[:, _FINGERS])).reshape(motion.frames, -1, 3).mean(2)
    return np.concatenate([bends.mean(0), bends.std(0), np.abs(np.diff(bends, axis=0)).mean(0) * FPS / 10])


def evaluate(
    task: str,
    pipeline: Pipeline,
    extractors: Extractors,
    datasets: Sequence[Dataset],
    split: Split,
    repeats: int,
    on_repeat: Callable[[int], None] = lambda done: None,
) -> TaskReport:
    found = [heard for dataset in datasets for heard in _clips(dataset, split, task)]
    if len(found) < 2:
        raise OmniMotionError(f"the {split} split needs 10 seconds of takes with {task}; see dataset add --audio")
    clips = [clip for clip, _, _ in found]
    parts = pipeline.checkpoint.parts
    real = [clip.motion() for clip in clips]
    kinds = kinds_for(pipeline, clips)
    with_hands = [number for number, motion in enumerate(real) if motion.captured[_FINGERS].all()]
    with_face = [number for number, motion in enumerate(real) if motion.captured[JOINT["jaw"]]]
    scores: Scores = defaultdict(lambda: defaultdict(list))

    def score(kind: str, motions: list[Motion]) -> tuple[ndarray, ndarray]:
        bodies = extractors.motions(motions)
        hands = np.stack([_hand_features(motion) for motion in motions])
        aligned = [
            rhythm.beat_alignment(rhythm.kinetic_speed(motion), beats)
            for motion, (_, _, beats) in zip(motions, found, strict=True)
        ]
        scores["beat_alignment"][kind].append(float(np.mean(aligned)))
        scores["diversity"][kind].append(metrics.diversity(bodies))
        return bodies, hands[with_hands]

    real_bodies, real_hands = score("real", real)
    for repeat in range(repeats):
        for kind, references in kinds.items():
            plans = []
            for number, ((clip, sound, _), reference) in enumerate(zip(found, references, strict=True)):
                plan = Plan(
                    (Segment(AUDIO_PROMPTS[task], clip.length),), repeat * len(clips) + number, reference=reference
                )
                cues = (Cue(sound, -clip.frames.start / FPS),)
                plans.append(replace(plan, music=cues) if task == "music" else replace(plan, speech=cues))
            made = pipeline.run(plans)
            bodies, hands = score(kind, made)
            figures = {"body_fid": metrics.frechet_distance(real_bodies, bodies)}
            if len(with_hands) > 1:
                wholes = np.hstack([real_bodies[with_hands], real_hands]), np.hstack([bodies[with_hands], hands])
                figures["whole_body_fid"] = metrics.frechet_distance(*wholes)
                figures["hand_fid"] = metrics.frechet_distance(real_hands, hands)
            if with_face and "jaw" in parts:
                jaws = [
                    np.concatenate([rhythm.jaw_opening(motions[number]) for number in with_face])
                    for motions in (real, made)
                ]
                figures["jaw_correlation"] = rhythm.correlation(*jaws)
            if with_face and any(real[number].expressions.any() for number in with_face):
                faces = [
                    np.concatenate([motions[number].expressions for number in with_face]) for motions in (real, made)
                ]
                figures["face_error"] = float(np.square(faces[0] - faces[1]).mean())
            for name, value in figures.items():
                scores[name][kind].append(value)
        on_repeat(repeat + 1)
    return TaskReport.of(split, len(clips), repeats, scores)
