"""Score global control: goals are taken from held-out clips, and the model is asked to meet them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Split
from omnimotion_engine import planning, requests
from omnimotion_engine.assets import Assets
from omnimotion_engine.clips import ClipRequest, Denoising
from omnimotion_engine.finishing import clean_up
from omnimotion_engine.pipeline import Pipeline
from omnimotion_engine.plan import Plan
from omnimotion_motion import features
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.goals import Goals
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, NAMES, joints
from omnimotion_motion.timing import FPS
from omnimotion_training.evaluation import metrics, physics
from omnimotion_training.evaluation.clips import Clip, clips_of, kinds_for, refusing_nothing
from omnimotion_training.evaluation.extractors import Extractors
from omnimotion_training.evaluation.metrics import Scores, TaskReport

PATTERNS = ("path", "wrists", "targets", "keyframes", "dense")
_WRISTS = joints("left_wrist", "right_wrist")
_EXTREMITIES = _WRISTS + joints("left_ankle", "right_ankle", "head")
_SHORTEST_FRAMES = 60
_AROUND_FRAMES = 5


class _Recorder:
    """Keeps what the denoiser was last asked, and what it made, before any kept pose is put back."""

    def __init__(self, denoiser: Denoising, *, corrected: bool) -> None:
        """Unless it is ``corrected``, the network gets the control condition and the sampler is told of no goals."""
        self._denoiser = denoiser
        self._corrected = corrected
        self.checkpoint = denoiser.checkpoint
        self.seen: dict[int, tuple[Goals | None, Motion]] = {}

    def sample(self, requests: Sequence[ClipRequest]) -> list[ndarray]:
        clips = self._denoiser.sample(requests if self._corrected else [replace(one, goals=None) for one in requests])
        for request, clip in zip(requests, clips, strict=True):
            self.seen[request.seed[0]] = (request.goals, features.decode(clip))
        return clips


def _plan(pattern: str, real: Motion, text: str, seed: int) -> tuple[Plan, ndarray]:
    """A plan with goals that a real motion meets, and which coordinates they give: (frames, joints, 3) bool."""
    random = np.random.default_rng(seed)
    assets = Assets()
    places = real.world_pose(BODY_JOINT_COUNT)[1]
    given = np.zeros(places.shape, bool)
    each_second = np.arange(real.frames - 1, 10, -FPS)
    fields: dict[str, Any] = {"text": text, "seconds": real.seconds, "seed": seed, "output": {"raw": True}}
    if pattern == "path":
        given[each_second, 0, ::2] = True
        fields["path"] = [
            {"time": frame / FPS, "x": places[frame, 0, 0], "z": places[frame, 0, 2]} for frame in each_second
        ]
    elif pattern == "keyframes":
        given[frames := [0, *each_second[::2]]] = True
        fields["keep"] = [{"motion": assets.name_for(real), "start": frame / FPS} for frame in frames]
    else:
        given[each_second, random.choice(_WRISTS if pattern == "wrists" else _EXTREMITIES, len(each_second))] = True
        given |= pattern == "dense"
        targeted = np.argwhere(given[..., 0]).tolist()
        fields["targets"] = [
            {"time": frame / FPS, "joint": NAMES[joint], "position": places[frame, joint]} for frame, joint in targeted
        ]
    return planning.plan(requests.parse(fields), assets), given


def _errors(motion: Motion, real: Motion, given: ndarray) -> ndarray:
    apart = motion[: real.frames].world_pose(BODY_JOINT_COUNT)[1] - real.world_pose(BODY_JOINT_COUNT)[1]
    return 100 * quat.length(apart * given)[given.any(2)]


def _sampled(pipeline: Pipeline, plans: Sequence[Plan], *, corrected: bool) -> list[tuple[Goals | None, Motion]]:
    """Each plan's goals and its one clip, in the clip's own frame."""
    recorder = _Recorder(pipeline.denoiser, corrected=corrected)
    refusing_nothing(Pipeline(pipeline.text_encoder, pipeline.encoders, recorder)).run(plans)
    return [recorder.seen[plan.seed] for plan in plans]


def _uncorrected(pipeline: Pipeline, plans: Sequence[Plan]) -> list[Motion]:
    made = _sampled(pipeline, plans, corrected=False)
    return [plan.start.apply(clip) for plan, (_, clip) in zip(plans, made, strict=True)]


def raw_errors(pipeline: Pipeline, pattern: str, clips: Sequence[Clip]) -> ndarray:
    """Centimetres from each goal of what the network makes, with no correction in the sampler or after it."""
    real = [clip.motion() for clip in clips]
    asked = [_plan(pattern, real[seed], clip.texts[0], seed) for seed, clip in enumerate(clips)]
    made = _uncorrected(pipeline, [plan for plan, _ in asked])
    return np.concatenate(list(map(_errors, made, real, [given for _, given in asked])))


def usable_clips(datasets: Sequence[Dataset], split: Split, most_clips: int | None) -> list[Clip]:
    clips = [clip for dataset in datasets for clip in clips_of(dataset, split) if clip.length >= _SHORTEST_FRAMES]
    if len(clips) < 2:
        raise OmniMotionError(f"the {split} split needs two captioned spans of 2 seconds or more")
    return clips[:: -(-len(clips) // (most_clips or len(clips)))]


def _jerk_ratio(motions: Sequence[Motion], givens: Sequence[ndarray]) -> float:
    """Jerk in the frames around the goals, against that of the others."""
    jerks = np.concatenate([physics.jerks(motion) for motion in motions])
    spread = np.ones(2 * _AROUND_FRAMES + 1)
    near = np.concatenate([np.convolve(given.any((1, 2)), spread, "same")[2:-1] > 0 for given in givens])
    return float(jerks[near].mean() / jerks[~near].mean())


def evaluate(
    pipeline: Pipeline,
    extractors: Extractors,
    datasets: Sequence[Dataset],
    split: Split,
    repeats: int,
    on_repeat: Callable[[int], None] = lambda done: None,
    most_clips: int | None = None,
) -> TaskReport:
    clips = usable_clips(datasets, split, most_clips)
    real = [clip.motion() for clip in clips]
    real_embedded = extractors.motions(real)
    scores: Scores = defaultdict(lambda: defaultdict(list))
    kinds = kinds_for(pipeline, clips)
    for repeat in range(repeats):
        for pattern in PATTERNS:
            asked = [
                _plan(pattern, motion, clip.texts[repeat % len(clip.texts)], repeat * len(clips) + number)
                for number, (clip, motion) in enumerate(zip(clips, real, strict=True))
            ]
            givens = [given for _, given in asked]
            by_kind = {"real": real}
            for kind, references in kinds.items():
                plans = [
                    replace(plan, reference=reference) for (plan, _), reference in zip(asked, references, strict=True)
                ]
                raw = _uncorrected(pipeline, plans)
                made = zip(plans, _sampled(pipeline, plans, corrected=True), strict=True)
                by_kind[kind] = [
                    plan.start.apply(clean_up(clip[: plan.frames], goals and goals[: plan.frames]))
                    for plan, (goals, clip) in made
                ]
                for name, motions in (("raw", raw), ("cleaned", by_kind[kind])):
                    errors = np.concatenate(list(map(_errors, motions, real, givens)))
                    scores[f"{pattern}_{name}_error_cm"][kind].append(float(errors.mean()))
                fid = metrics.frechet_distance(real_embedded, extractors.motions(by_kind[kind]))
                scores[f"{pattern}_fid"][kind].append(fid)
            for kind, motions in by_kind.items():
                slides = np.concatenate([[0], *map(physics.slides, motions)])
                scores[f"{pattern}_skate_cm_per_s"][kind].append(100 * float(slides.mean()))
                if pattern != "dense":
                    scores[f"{pattern}_jerk_at_goals_ratio"][kind].append(_jerk_ratio(motions, givens))
        on_repeat(repeat + 1)
    return TaskReport.of(split, len(clips), repeats, scores)
