"""One motion of a batch, as a job's item."""

from collections.abc import Callable, Sequence

from numpy import ndarray

from omnimotion_backend.queue.worker import Attempt
from omnimotion_backend.rpc import motions, tensors
from omnimotion_backend.stores import objects
from omnimotion_engine import misses, planning
from omnimotion_engine.clips import ClipRequest, Denoising
from omnimotion_engine.pipeline import Pipeline
from omnimotion_gateway import move_set_job, stage_job
from omnimotion_gateway.stored_assets import StoredAssets, written
from omnimotion_motion.errors import ConflictError, OverLimitError, UnavailableError
from omnimotion_proto.v1.inference_pb2 import Tensor
from omnimotion_proto.v1.motion_pb2 import Summary
from omnimotion_proto.v1.request_pb2 import GenerateRequest, StageRequest

_WORTH_SAVING_FRAMES = 900
"""A shorter motion is made again sooner than its clips are stored."""


class _Resuming:
    """Saves each clip, and gives back those of an earlier attempt. All else follows from the clips."""

    def __init__(self, denoiser: Denoising, attempt: Attempt, saves: bool) -> None:
        self._denoiser = denoiser
        self.checkpoint = denoiser.checkpoint
        self._attempt = attempt
        self._saves = saves
        self._store = attempt.catalogue.objects
        self._count = 0
        self._saved = {*self._store.names(attempt.prefix)} if saves and attempt.lease.attempt > 1 else set()

    def sample(self, requests: Sequence[ClipRequest]) -> list[ndarray]:
        return [self._clip(request) for request in requests]

    def _clip(self, request: ClipRequest) -> ndarray:
        self._attempt.check()
        key = f"{self._attempt.prefix}{self._count}"
        self._count = self._count + 1
        if key in self._saved:
            return tensors.unpacked(
                Tensor.FromString(objects.get(self._store, key)), key, request.frames, tensors.ANY_SIZE
            )
        try:
            (clip,) = self._denoiser.sample([request])
        except OverLimitError as error:
            raise UnavailableError(str(error)) from error
        if self._saves:
            objects.put(self._store, key, tensors.packed(clip).SerializeToString())
        return clip


def run(pipeline_for: Callable[[str], Pipeline], attempt: Attempt) -> tuple[bytes, Summary]:
    """``pipeline_for`` gives the pipeline of the checkpoint that the job is pinned to."""
    try:
        if attempt.lease.name.endswith(move_set_job.ENDING):
            return move_set_job.run(_pipeline(pipeline_for, attempt, saves=False), attempt)
        if attempt.lease.payload.startswith(stage_job.MARK):
            request = StageRequest.FromString(attempt.lease.payload.removeprefix(stage_job.MARK))
            pipeline = _pipeline(pipeline_for, attempt, saves=False)
            return stage_job.made(request, StoredAssets(attempt.catalogue), pipeline, attempt.check, most_misses=1)
        return _one_motion(pipeline_for, attempt)
    except ConflictError as error:
        # The services are being given a new checkpoint, one by one.
        raise UnavailableError(str(error)) from error


def _pipeline(pipeline_for: Callable[[str], Pipeline], attempt: Attempt, *, saves: bool) -> Pipeline:
    parts = pipeline_for(attempt.lease.checkpoint)
    return Pipeline(parts.text_encoder, parts.encoders, _Resuming(parts.denoiser, attempt, saves))


def _one_motion(pipeline_for: Callable[[str], Pipeline], attempt: Attempt) -> tuple[bytes, Summary]:
    request = GenerateRequest.FromString(attempt.lease.payload)
    assets = StoredAssets(attempt.catalogue)
    plan = planning.plan(request, assets)
    (motion,) = _pipeline(pipeline_for, attempt, saves=plan.frames >= _WORTH_SAVING_FRAMES).run([plan])
    rig = assets.rig_for(request.output)
    content = written(motion, attempt.lease.name, rig, assets.edit(request), request.output, attempt.check)
    worst = misses.worst(misses.of_result(motion, rig), 1)
    return content, motions.summary(motion.frames, motion.fps, plan.seed, worst)
