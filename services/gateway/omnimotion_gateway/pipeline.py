"""From a plan to a motion: encode the texts, make one clip after another, and clean up."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_core.clips import CLIP_FRAMES, HISTORY_FRAMES, ClipRequest, Denoising, TextEncoding
from omnimotion_core.motion import features, transforms
from omnimotion_core.motion.cleanup import plant_feet
from omnimotion_core.motion.motion import Motion
from omnimotion_gateway.plan import Plan, Segment

_SMOOTHING_SECONDS = 0.04
_CROSS_FADE = np.sin(np.linspace(0, np.pi / 2, HISTORY_FRAMES, dtype=np.float32))[:, None] ** 2


class Pipeline:
    def __init__(self, text_encoder: TextEncoding, denoiser: Denoising) -> None:
        self._text_encoder, self._denoiser = text_encoder, denoiser

    def run(self, plans: Sequence[Plan]) -> list[Motion]:
        """Make the plans side by side."""
        texts = list(dict.fromkeys(segment.text for plan in plans for segment in plan.timeline))
        encoded = dict(zip(texts, self._text_encoder.encode(texts), strict=True))
        pieces = [plan.clips() for plan in plans]
        made: list[list[ndarray]] = [[] for _ in plans]
        for number in range(max(map(len, pieces), default=0)):
            active = [index for index, its in enumerate(pieces) if number < len(its)]
            requests = [_request(pieces[i], made[i], plans[i].seed, encoded[pieces[i][number].text]) for i in active]
            for index, request, clip in zip(active, requests, self._denoiser.sample(requests), strict=True):
                kept = pieces[index][number].frames
                if request.history is not None:
                    kept += HISTORY_FRAMES
                    clip[:HISTORY_FRAMES] += (1 - _CROSS_FADE) * (request.history - clip[:HISTORY_FRAMES])
                    made[index][-1] = made[index][-1][:-HISTORY_FRAMES]
                made[index].append(clip[:kept])
        return [_finished(np.concatenate(clips), plan) for clips, plan in zip(made, plans, strict=True)]


def _request(pieces: list[Segment], made: list[ndarray], seed: int, text: ndarray) -> ClipRequest:
    number = len(made)
    if not number:
        return ClipRequest(pieces[0].frames, (seed, 0), text)
    # What is left over from a long prompt is the start of a whole clip, not the action again in a hurry.
    left_over = pieces[number - 1].text == pieces[number].text
    frames = CLIP_FRAMES if left_over else HISTORY_FRAMES + pieces[number].frames
    return ClipRequest(frames, (seed, number), text, made[-1][-HISTORY_FRAMES:])


def clean_up(motion: Motion) -> Motion:
    return plant_feet(transforms.smooth(motion, _SMOOTHING_SECONDS))


def _finished(frames: ndarray, plan: Plan) -> Motion:
    motion = replace(features.decode(frames), seed=plan.seed)
    motion = motion if plan.raw else clean_up(motion)
    return transforms.resample(transforms.in_place(motion) if plan.in_place else motion, plan.fps)
