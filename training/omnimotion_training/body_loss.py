"""Score the motion that ships: the joints that a prediction's rotations and summed velocity put in the world.

Tensors here are (columns, clips, frames), so that every operation runs along whole rows in memory.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from omnimotion_motion.features import COLUMNS, PART_COLUMNS
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, FOOT_JOINTS, OFFSETS, PARENTS
from omnimotion_motion.timing import FPS

_FLESH = 0.08
"""No joint should come nearer to the floor than this, in metres, unless the real one does."""
_SWINGING_WEIGHT = 0.1
"""Of the error in a foot's velocity while it is off the floor."""
_SLIDE_KNEE = 0.15
_MISS_KNEE = 0.03
"""Errors in a foot's metres a second, and in a goal's metres, count by their square below these and linearly above."""
_METRES_A_RADIAN = 0.5
"""What a missed heading costs, as a distance."""
_LEAST_SQUARED_LENGTH = 1e-4
"""Keeps the gradient finite where a predicted axis is near zero."""


def _chains() -> Tensor:
    """(joints, 3 axes, joints): how far along each axis of each joint above it a joint lies from the pelvis."""
    chains = np.zeros((BODY_JOINT_COUNT, 3, BODY_JOINT_COUNT), np.float32)
    for joint in range(1, BODY_JOINT_COUNT):
        chains[joint] = chains[PARENTS[joint]]
        chains[joint, :, PARENTS[joint]] += OFFSETS[joint]
    return torch.from_numpy(chains)


_CHAINS = _chains()


class Body(NamedTuple):
    joints: Tensor
    """(joints, 3, clips, frames), over the pelvis's place on the floor and without the heading."""
    heading: Tensor
    """(clips, frames)."""
    track: Tensor
    """(2, clips, frames): x and z."""

    def over_floor(self, joints: list[int] | slice) -> Tensor:
        """(joints, 2, clips, frames): some joints' x and z in the clip's frame."""
        chosen = self.joints[joints]
        return _turned(chosen[:, 0], chosen[:, 2], self.heading).transpose(0, 1) + self.track


class BodyErrors(NamedTuple):
    """Each is (clips,)."""

    joints: Tensor
    floor: Tensor
    feet: Tensor
    goals: Tensor


def _turned(x: Tensor, z: Tensor, heading: Tensor) -> Tensor:
    cosine, sine = heading.cos(), heading.sin()
    return torch.stack([cosine * x + sine * z, cosine * z - sine * x])


def _unit(vectors: Tensor) -> Tensor:
    return vectors * (vectors.square().sum(1, keepdim=True) + _LEAST_SQUARED_LENGTH).rsqrt()


def _cross(first: Tensor, second: Tensor) -> Tensor:
    (ax, ay, az), (bx, by, bz) = first.unbind(1), second.unbind(1)
    return torch.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], 1)


def body_of(features: Tensor, anchoring: Tensor, tracked: Tensor) -> Body:
    """What ``anchor_heading`` and ``decode`` make of (clips, frames, columns) features, with a gradient.

    Args:
        tracked: (clips,) bool: those that go through ``anchor_track`` too.
    """
    columns = features[..., PART_COLUMNS["body"]].permute(2, 0, 1).contiguous()
    x, y = (_unit(axis) for axis in columns[COLUMNS["rotations"]].unflatten(0, (-1, 2, 3)).unbind(1))
    middle, apart = _unit(x + y), _unit(x - y)
    axes = torch.cat([(middle + apart) * 0.5**0.5, (middle - apart) * 0.5**0.5, _cross(apart, middle)])
    joints = (_CHAINS.to(axes.device).flatten(1) @ axes.flatten(1)).view(x.shape)
    joints = joints + functional.pad(columns[COLUMNS["height"]], (0, 0, 0, 0, 1, 1))
    turns = columns[COLUMNS["turn_rate"]][0] / FPS
    summed = turns.cumsum(-1) - turns
    sine, cosine = columns[COLUMNS["heading"]]
    heading = summed + _drift(sine * summed.cos() - cosine * summed.sin(), anchoring)
    left, forward = columns[COLUMNS["velocity"]] / FPS
    steps = _turned(left, forward, heading)
    track = steps.cumsum(-1) - steps
    return Body(joints, heading, track + tracked[:, None] * _drift(columns[COLUMNS["track"]] - track, anchoring))


def _drift(lacking: Tensor, anchoring: Tensor) -> Tensor:
    """What changes slowly in (..., frames), from the first frame on."""
    slow = lacking @ anchoring
    return slow - slow[..., :1]


def _soft_length(squares: Tensor, knee: float) -> Tensor:
    return (squares + knee**2).sqrt() - knee


def _foot_velocities(body: Body) -> Tensor:
    """(4, 2, clips, frames - 1), to the left and forward as the body faces, so that a wrong turn counts only once."""
    x, z = (body.over_floor(FOOT_JOINTS).diff(dim=-1) * FPS).unbind(1)
    return _turned(x, z, -body.heading[:, :-1]).transpose(0, 1)


def errors(
    predicted: Tensor, real: Tensor, goal_joints: Tensor, goal_headings: Tensor, anchoring: Tensor, tracked: Tensor
) -> BodyErrors:
    """Compare (clips, frames, columns) features, in their own units.

    Args:
        goal_joints: (clips, frames, joints, 2) bool: which joints were given a place over the floor, and a height.
        goal_headings: (clips, frames) bool.
        anchoring: ``anchoring_filter`` for this many frames.
        tracked: As ``body_of`` takes it.
    """
    made, true = body_of(predicted, anchoring, tracked), body_of(real, anchoring, tracked)
    gaps = made.joints - true.joints
    sunk = (true.joints[:, 1].clamp(max=_FLESH) - made.joints[:, 1]).relu()

    # Against the real velocity and not against zero, or the model would learn to slide less by walking less.
    slides = (_foot_velocities(made) - _foot_velocities(true)).square().sum(1)
    contacts = real[..., COLUMNS["contacts"]].permute(2, 0, 1).clamp(0, 1)
    bearing = _SWINGING_WEIGHT + contacts[..., 1:] * contacts[..., :-1]

    placed, raised = goal_joints.permute(3, 2, 0, 1)
    level_misses = (made.over_floor(slice(None)) - true.over_floor(slice(None))).square().sum(1)
    misses = level_misses + raised * gaps[:, 1].square()
    turns = (_METRES_A_RADIAN * (made.heading - true.heading)).square()
    missed = (_soft_length(misses, _MISS_KNEE) * placed).sum((0, 2)) / placed.sum((0, 2)).clamp(min=1)
    turned = (_soft_length(turns, _MISS_KNEE) * goal_headings).sum(1) / goal_headings.sum(1).clamp(min=1)
    return BodyErrors(
        joints=gaps.square().mean((0, 1, 3)),
        floor=sunk.square().sum(0).mean(1),
        feet=(_soft_length(slides, _SLIDE_KNEE) * bearing).mean((0, 2)),
        goals=missed + turned,
    )
