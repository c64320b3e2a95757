"""Short clips that follow a stick, each made from the frames that were last sent."""

from dataclasses import replace

import numpy as np

from omnimotion_engine.clip_inputs import ClipInputs
from omnimotion_engine.clips import ClipRequest, Denoising
from omnimotion_engine.constraints import Constraints, within_reach
from omnimotion_engine.stick import Course, Stick
from omnimotion_motion import features, signals, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.transforms import GROUND

NEW_FRAMES = 30
"""Of each clip, after its history."""
_NEW_PROMPT_FRAMES = 15
"""For so long after the words change, the frames that were sent still show the old ones."""
_SMOOTHING_SECONDS = 0.055
_SWAY_FRAMES = 4
"""The pelvis is held to its course, but for what is quicker than this."""


class Driver:
    def __init__(self, denoiser: Denoising, seed: int) -> None:
        self._denoiser = denoiser
        self._seed = seed
        self._course: Course | None = None
        self._course_began = 0
        self._prompt = ""
        self._prompt_began = 0

    def clip(
        self, stick: Stick, text: str, sent: Motion, frame: int, inputs: ClipInputs, into: int, targets: Constraints
    ) -> Motion:
        """The frames from ``frame`` on, with their feet not yet planted.

        Args:
            into: How far that frame is into the inputs.
            targets: Goals for other joints than the pelvis, counted from that frame.
        """
        history = sent.frames
        frames = inputs.checkpoint.lengths.whole_tokens(history + NEW_FRAMES)
        past = self._course[frame - history - self._course_began :][:history] if self._course else Course.of(sent)
        course = past.following(stick, frames - history)
        if (prompt := stick.prompt(text)) != self._prompt:
            self._prompt = prompt
            self._prompt_began = frame

        place = transforms.placement_at(sent, 0)
        goals = targets.goals(-history, frames - history).moved(place.inverse())
        goals.positions[history:, 0, ::2] = place.inverse().points(course.places[history:])[:, ::2]
        # The course's headings add up its turns, and the frames' own do not.
        headings = course.headings - 2 * np.pi * round((course.headings[0] - place.radians) / (2 * np.pi))
        goals.headings[history:] = headings[history:] - place.radians
        goals = within_reach(goals, frames) if targets else goals
        conditions = inputs.conditions(into - history, frames)
        request = ClipRequest(
            frames,
            (self._seed, frame),
            inputs.text(prompt),
            features.encode(sent),
            {**conditions, "control": inputs.encoders.encode("control", goals)},
            ("text", *conditions),
            goals=goals if targets else None,
            new_prompt=frame - self._prompt_began < _NEW_PROMPT_FRAMES,
        )
        clip = place.apply(features.decode(self._denoiser.sample([request])[0]))
        self._course = course
        self._course_began = frame - history
        return _on_course(transforms.smooth(clip, _SMOOTHING_SECONDS), course)[history:]


def _on_course(clip: Motion, course: Course) -> Motion:
    astray = np.unwrap(np.angle(np.exp(1j * (course.headings - transforms.headings(clip)))))
    rotations = clip.local_rotations.copy()
    rotations[:, 0] = quat.multiply(quat.about(quat.Y, signals.smooth(astray, _SWAY_FRAMES)), rotations[:, 0])
    shift = signals.smooth(course.places - clip.root_position * GROUND, _SWAY_FRAMES)
    return replace(clip, local_rotations=rotations, root_position=(clip.root_position + shift).astype(np.float32))
