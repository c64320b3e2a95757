"""The one motion type, which every reader returns and every writer takes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy import ndarray

from omnimotion_motion import kinematics, props
from omnimotion_motion import quaternions as quat
from omnimotion_motion.audio import Cue, as_wav
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.face import bones
from omnimotion_motion.face.shapes import SHAPE_COUNT
from omnimotion_motion.gazes import Gaze
from omnimotion_motion.props import Hold, PropTrack
from omnimotion_motion.skeleton import EXPRESSION_COUNT, FOOT_JOINTS, JOINT_COUNT, NAMES, RELAXED, REST
from omnimotion_motion.things import Scene
from omnimotion_motion.timing import FPS

JOINT_NAMES = tuple(NAMES)


@dataclass(frozen=True)
class Miss:
    """A goal that a generated motion does not meet."""

    goal: str
    """As the request has it, such as ``targets[2]``."""
    joint: str
    time: float
    metres: float
    degrees: float

    def __str__(self) -> str:
        turned = f" and {self.degrees:.0f} degrees" if self.degrees >= 1 else ""
        return f"{self.goal}: {self.joint} misses by {self.metres:.2f} m{turned} at {self.time:.2f} s"


@dataclass(frozen=True, eq=False, repr=False)
class Motion:
    """An animation of SMPL-X's joints: metres, Y up, right-handed, ground at y = 0."""

    local_rotations: ndarray
    """(frames, 55, 4) unit quaternions, ``xyzw``, each relative to its parent."""
    root_position: ndarray
    """(frames, 3), the pelvis in world space."""
    fps: float
    expressions: ndarray
    """(frames, 100) FLAME expression weights."""
    betas: ndarray
    """SMPL-X body shape. It is carried from file to file; positions are those of the neutral body."""
    contacts: ndarray
    """(frames, 4) bool: left heel, left toes, right heel, right toes."""
    captured: ndarray
    """(55,) bool: which joints are real data."""
    gender: str = "neutral"
    seed: int | None = None
    """The seed that makes this motion again, if it was generated."""
    misses: tuple[Miss, ...] = ()
    audio: tuple[Cue, ...] = ()
    """What a video of it plays."""
    aims: ndarray | None = None
    """Its path and targets, which are met again on a rig."""
    face: ndarray = field(default_factory=lambda: np.zeros((0, SHAPE_COUNT), np.float32))
    """(frames, 52) weights from 0 to 1, in the order of ``FACE_SHAPES``."""
    lap: tuple[float, float, float] | None = None
    """If it is a loop: the turn about the origin in radians, and then the x and z, that take it to its next playing."""
    gazes: tuple[Gaze, ...] = ()
    """What it looks at, to which a rig's head is turned again."""
    holds: tuple[Hold, ...] = ()
    """How it handles props. Their tracks follow from this for any body and frame rate."""
    scene: Scene = field(default_factory=Scene)
    """The things around it, at our size. A rig is fitted to its seats and steps again."""

    def __post_init__(self) -> None:
        # A face at rest fits any number of frames, so code that builds a body need not think of it.
        if len(self.face) != self.frames and not self.face.any():
            object.__setattr__(self, "face", np.zeros((self.frames, SHAPE_COUNT), np.float32))

    @classmethod
    def of(cls, local_rotations: ndarray, root_position: ndarray, fps: float = FPS) -> Self:
        """A motion of the neutral body, with a neutral face and no contacts marked."""
        frames = len(root_position)
        return cls(
            local_rotations=np.asarray(local_rotations, np.float32),
            root_position=np.asarray(root_position, np.float32),
            fps=fps,
            expressions=np.zeros((frames, EXPRESSION_COUNT), np.float32),
            betas=np.zeros(16, np.float32),
            contacts=np.zeros((frames, len(FOOT_JOINTS)), bool),
            captured=np.ones(JOINT_COUNT, bool),
        )

    @classmethod
    def at_rest(cls) -> Self:
        """One frame of the body standing at the origin, with its arms out."""
        return cls.of(RELAXED[None].copy(), REST[:1].copy())

    @property
    def frames(self) -> int:
        return len(self.root_position)

    @property
    def seconds(self) -> float:
        return self.frames / self.fps

    @property
    def props(self) -> dict[str, PropTrack]:
        """Where each prop that it handles is in each frame, by the prop's name."""
        return props.tracks(self.holds, self.world_pose(), self.fps) if self.holds else {}

    def __repr__(self) -> str:
        return f"Motion({self.frames} frames at {self.fps:g} fps)"

    def __getitem__(self, frames: slice | ndarray) -> Self:
        first, _, step = frames.indices(self.frames) if isinstance(frames, slice) else (0, 0, 0)
        return replace(
            self,
            aims=None,
            lap=None,
            audio=tuple(replace(cue, at=cue.at - first / self.fps) for cue in self.audio if step == 1),
            gazes=tuple(gaze.delayed(-first / self.fps) for gaze in self.gazes if step == 1),
            holds=tuple(hold.delayed(-first / self.fps) for hold in self.holds if step == 1),
            local_rotations=self.local_rotations[frames],
            root_position=self.root_position[frames],
            expressions=self.expressions[frames],
            contacts=self.contacts[frames],
            face=self.face[frames],
        )

    def world_pose(self, joint_count: int = JOINT_COUNT) -> tuple[ndarray, ndarray]:
        """The first joints' world rotations (frames, joints, 4) and positions (frames, joints, 3)."""
        rotations = kinematics.to_world(self.local_rotations[:, :joint_count])
        return rotations, kinematics.positions(rotations, self.root_position)

    def joint_positions(self) -> ndarray:
        """(frames, 55, 3), world space, metres."""
        return self.world_pose()[1]

    def posed(self, local_rotations: ndarray, root_position: ndarray) -> Self:
        """This motion with other poses."""
        return replace(
            self,
            local_rotations=quat.unit(local_rotations).astype(np.float32),
            root_position=root_position.astype(np.float32),
        )

    def with_face(self, face: ndarray) -> Self:
        """This motion with other (frames, 52) weights, and with its jaw and eye joints turned to match."""
        face = np.asarray(face, np.float32)
        if face.shape != self.face.shape:
            raise OmniMotionError(f"the face must have the shape {self.face.shape}, not {face.shape}")
        if not np.isfinite(face).all():
            raise OmniMotionError("the face holds values that are not numbers")
        face = face.clip(0, 1)
        return replace(self, face=face, local_rotations=bones.following(face, self.local_rotations))

    def shown_face(self) -> ndarray:
        """The weights that a rig is given: its face, with the jaw and the gaze from its joints if only they move."""
        return bones.completed(self.face, self.local_rotations)

    def soundtrack(self) -> bytes:
        """Its music and speech as a WAV file of its own length, or no bytes if it has none."""
        return as_wav(self.audio, self.seconds) if self.audio else b""


def joined(motions: Sequence[Motion]) -> Motion:
    """One after another, with the first's other properties."""
    names = ("local_rotations", "root_position", "expressions", "contacts", "face")
    arrays: dict[str, Any] = {name: np.concatenate([getattr(motion, name) for motion in motions]) for name in names}
    misses = worst_of_each([miss for motion in motions for miss in motion.misses])
    return replace(motions[0], **arrays, misses=misses, lap=motions[0].lap if len(motions) == 1 else None)


def worst_of_each(misses: list[Miss]) -> tuple[Miss, ...]:
    """A goal that holds over a span may be missed in several pieces."""
    worst: dict[tuple[str, str], Miss] = {}
    for miss in misses:
        other = worst.setdefault((miss.goal, miss.joint), miss)
        if (miss.metres, miss.degrees) > (other.metres, other.degrees):
            worst[miss.goal, miss.joint] = miss
    return tuple(worst.values())
